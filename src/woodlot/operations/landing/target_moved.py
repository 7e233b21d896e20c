"""What the supervisor does for a feature when its target has moved, whoever moved it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from woodlot.model.errors import Conflict, WoodlotError
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.landing.conflict_rules import is_for_agent_to_resolve
from woodlot.model.transitions import landings
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.merged_elsewhere import notice_merge
from woodlot.operations.landing.update import bring_base_in
from woodlot.operations.review.conflicts import conflicts_with_latest
from woodlot.operations.review.ready import submit
from woodlot.operations.review.submitted import review_of
from woodlot.system.programs import Killed
from woodlot.system.ref_files import targets_stamp


@operation(JOB)
def send_back_conflicts(fleet: Fleet, feature: Feature) -> None:
    """Have the agent resolve a conflict between its request and the target, before a person reads the request."""
    stamp = targets_stamp(fleet.members(feature))
    with _errors_as_warnings(fleet, feature):  # the review then names the conflict
        if _has_conflicts(Workspace(fleet, feature)):
            _update(fleet, feature)
    fleet.update(feature, lambda current: landings.record_conflicts_sought(current, feature.review, stamp))


def _has_conflicts(workspace: Workspace) -> bool:
    if not is_for_agent_to_resolve(workspace.feature):
        return False
    return any(conflicts_with_latest(member, review_of(member.feature)) for member in workspace.members)


def _update(fleet: Fleet, seen: Feature) -> None:
    """Bring the target in, unless the request has been answered or replaced since it was `seen`."""
    with fleet.working_on(seen, Purpose.UPDATING) as feature, fleet.acting_as_woodlot():
        if feature.review != seen.review or feature.approval:
            return
        workspace = Workspace(fleet, feature)
        with suppress(Conflict):  # the expected outcome, of which the agent has been told
            bring_base_in(workspace, tell_agent=True)
            submit(workspace, keep_in_review=True)  # it merged after all, as the target has moved again


@operation(JOB)
def look_for_merge(fleet: Fleet, feature: Feature) -> None:
    """Notice if a feature that a queued task waits for has landed without woodlot."""
    stamp = targets_stamp(fleet.members(feature))
    with _errors_as_warnings(fleet, feature):
        notice_merge(fleet, feature)
    fleet.update(feature, lambda current: landings.record_merge_sought(current, stamp))


@contextmanager
def _errors_as_warnings(fleet: Fleet, feature: Feature) -> Iterator[None]:
    """Turn an error into a warning, so that the job is not repeated until the target moves. A kill is passed on."""
    try:
        yield
    except Killed:
        raise
    except WoodlotError as error:
        fleet.warn(f"{feature.name}: {error.message}")
