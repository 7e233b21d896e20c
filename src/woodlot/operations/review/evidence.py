"""The `evidence` command: having a feature's change measured, and waiting for the result."""

import time

from woodlot.model.errors import Internal, WrongState
from woodlot.model.evidence.result import Evidence, combine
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
    if feature.review and not (feature.open and workspace.config.evidence):
        return evidence_so_far(workspace, feature.review.base, feature.review.tree)
    if not workspace.config.evidence:
        return evidence_so_far(workspace, feature.base_commit, "")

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
    base, tree = location_of(workspace).current_change()
    request_evidence(workspace, base, tree, deep=deep, retry=True)
    return base, tree


def _wait(workspace: Workspace, deadline: float) -> Evidence:
    """Wait until the change that the record asks for has been measured, showing each step."""
    fleet = workspace.fleet
    last_step = ""
    while True:
        feature = workspace.reload()
        wanted = feature.measurement
        if wanted is None:
            raise WrongState(
                f"{feature.name} changed while it was being measured", hint=command("evidence", feature.name)
            )
        result = evidence_so_far(workspace, wanted.base, wanted.tree)
        if not feature.awaits_evidence or time.monotonic() > deadline:
            return result
        if feature.failing_action == Action.MEASURE:
            raise Internal("measuring keeps failing", hint=f"see {fleet.home.supervisor_log}")

        if result.step != last_step:
            fleet.report.step(f"Measuring: {result.step}")
            last_step = result.step
        wake_if_needed(fleet)
        fleet.report.pause(_POLL_SECONDS)
