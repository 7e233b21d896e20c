"""Asking for a request's check ahead, which the supervisor then runs."""

from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.record import Review
from woodlot.model.transitions import phases
from woodlot.model.transitions.phases import BackgroundCheck
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.stacks import open_parent
from woodlot.store.check_results import REUSED_SECONDS
from woodlot.system import clock


def can_check_ahead(workspace: Workspace, review: Review) -> bool:
    feature = workspace.feature
    if not workspace.config.check_ahead or feature.desk:  # its desk lands it, and so checks it
        return False
    if open_parent(workspace.fleet, feature):  # what it will land as is not known until its parent has landed
        return False
    if review.had_no_command:  # unless it brings the project's first tests
        return workspace.checks_detected_in(review.tree) is not None
    return bool(review.passed) or review.carried_over


def refresh_check_ahead(workspace: Workspace) -> None:
    """Check ahead again if a merge could not use the last result."""
    feature = workspace.feature
    if not (feature.review and can_check_ahead(workspace, feature.review)) or _has_current_result(workspace):
        return
    workspace.update(lambda now: phases.want_side_check(now, BackgroundCheck.AHEAD) if now.review else now)
    wake_supervisor(workspace.fleet)


def _has_current_result(workspace: Workspace) -> bool:
    feature, last = workspace.feature, workspace.feature.merge_check
    if last is None or clock.seconds_since(last.at) > REUSED_SECONDS:
        return False
    return landing_verb(feature) == "pr" or last.onto == workspace.repository.git.tip(feature.target)
