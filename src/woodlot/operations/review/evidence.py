"""The `evidence` command: having a feature's change measured, and waiting for the result."""

import time

from woodlot.model.errors import Internal, WrongState
from woodlot.model.evidence.result import Evidence, combine, turned_off
from woodlot.model.features import groups
from woodlot.model.features.lifecycle import PREPARING
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.supervisor.decisions import Action
from woodlot.model.transitions.phases import refuse_closed
from woodlot.operations.core.ask_supervisor import STILL_RUNNING, ask_supervisor, seconds_to_wait
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import wake_if_needed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.evidence.request import evidence_so_far, request_evidence
from woodlot.operations.review.location.interface import location_of

_POLL_SECONDS = 0.1


@operation("evidence")
def evidence(fleet: Fleet, feature: Feature, *, deep: bool = False) -> Evidence:
    """Return the evidence about a feature's request or, before it has one, its worktree.

    A person waits until it is complete. An agent's shell would time out, so an agent may get only a part.
    """
    workspace = Workspace(fleet, feature)
    is_switched_on = any(member.config.evidence for member in workspace.members)
    if feature.review and not (feature.open and is_switched_on):
        return evidence_so_far(workspace, *_current_change(workspace))
    if not is_switched_on:
        return turned_off(feature.base_commit, "")

    deadline = float("inf")
    if fleet.caller.is_agent:
        deadline = time.monotonic() + seconds_to_wait(fleet)
        answer = ask_supervisor(fleet, feature, "evidence --deep" if deep else "evidence")
        if answer.summary == STILL_RUNNING:  # the record may still name an earlier change
            return combine(feature.base_commit, "", [], step="waiting for another command")
    else:
        measure_current_change(workspace, deep=deep)
    return _wait(workspace, deadline)


@operation("evidence")
def measure_deeply(fleet: Fleet, feature: Feature) -> Evidence:
    """Have each hunk of a feature's request undone in turn, and return at once with what is known so far."""
    workspace = Workspace(fleet, feature)
    return evidence_so_far(workspace, *measure_current_change(workspace, deep=True))


def measure_current_change(workspace: Workspace, *, deep: bool) -> tuple[str, str]:
    """Ask for the feature's change to be measured, and return its base and its tree."""
    feature = workspace.feature
    refuse_closed(feature)
    if feature.phase in PREPARING:
        raise WrongState(f"{feature.name} is not set up yet", hint=command("show", feature.name))
    base, tree = _current_change(workspace)
    request_evidence(workspace, base, tree, deep=deep, retry=True)
    return base, tree


def _current_change(workspace: Workspace) -> tuple[str, str]:
    """Return the base and the tree of the feature's request or, if it has none, of its files as they are."""
    changes = [location_of(member).current_change() for member in workspace.members]
    return groups.joined(base for base, _ in changes), groups.joined(tree for _, tree in changes)


def _wait(workspace: Workspace, deadline: float) -> Evidence:
    """Wait until the change that the record asks for has been measured, showing each step."""
    fleet = workspace.fleet
    name = workspace.feature.name
    last_step = ""
    while True:
        workspace.reload()
        records = [member.feature for member in workspace.members]
        wanted = next((record.measurement for record in records if record.measurement), None)
        if wanted is None:
            raise WrongState(f"{name} changed while it was being measured", hint=command("evidence", name))
        result = evidence_so_far(
            workspace, wanted.group_base or wanted.base, wanted.group_tree or wanted.tree
        )
        if not any(record.awaits_evidence for record in records) or time.monotonic() > deadline:
            return result
        if any(record.failing_action == Action.MEASURE for record in records):
            raise Internal("measuring keeps failing", hint=f"see {fleet.home.supervisor_log}")

        if result.step != last_step:
            fleet.report.step(f"Measuring: {result.step}")
            last_step = result.step
        wake_if_needed(fleet)
        fleet.report.pause(_POLL_SECONDS)
