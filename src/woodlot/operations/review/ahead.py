"""Asking for a request's check ahead. The supervisor then runs it, in `landing.check_ahead`."""

from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.record import Feature, Review
from woodlot.model.transitions import phases
from woodlot.model.transitions.phases import BackgroundCheck
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.stacks import open_parent
from woodlot.store.check_results import REUSED_SECONDS
from woodlot.system import clock


def can_check_ahead(workspace: Workspace, review: Review) -> bool:
    """Whether the commit that this request would land as is worth checking while it waits for a person."""
    feature = workspace.feature
    if not workspace.config.check_ahead:
        return False
    if feature.controller:  # its controller lands it, and so checks it
        return False
    if open_parent(workspace.fleet, feature):  # what it will land as is not known until its parent has landed
        return False
    if review.had_no_command:  # there is nothing to run, unless it brings the project's first tests
        return workspace.checks_once_landed(review.tree) is not None
    return bool(review.passed) or review.carried_over


def refresh_check_ahead(workspace: Workspace) -> None:
    """Ask for another check ahead if a merge could not use the last result."""
    review = workspace.feature.review
    if review is None or not can_check_ahead(workspace, review) or _has_usable_result(workspace):
        return

    def with_check_wanted(feature: Feature) -> Feature:
        if feature.review is None:
            return feature
        return phases.request_background_check(feature, BackgroundCheck.AHEAD)

    workspace.update(with_check_wanted)
    wake_supervisor(workspace.fleet)


def _has_usable_result(workspace: Workspace) -> bool:
    """Whether the last check ahead is recent and, for a merge, was made on the target's present tip."""
    feature = workspace.feature
    result = feature.merge_check
    if result is None or clock.seconds_since(result.at) > REUSED_SECONDS:
        return False
    return landing_verb(feature) == "pr" or result.onto == workspace.repository.git.tip(feature.target)
