"""Keeping a stacked feature, and its pull request, on the latest version of its parent."""

from woodlot.forges.forge import Forge
from woodlot.model.errors import WoodlotError
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.landing import pull_requests, stacks
from woodlot.model.landing.pull_requests import PullRequestStatus, pr_of
from woodlot.model.text import printable
from woodlot.model.transitions import landings
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.pr import push_and_open
from woodlot.operations.landing.update import bring_base_in
from woodlot.operations.review.ahead import refresh_check_ahead
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.ready import submit
from woodlot.system.programs import Killed


@operation(JOB)
def follow_parent(fleet: Fleet, feature: Feature) -> None:
    """Update a stacked feature whose parent has changed, and submit it again if it is waiting for review.

    Each version of the parent is tried once. A conflict goes to the agent, and the review says if it was left behind.
    """
    with fleet.working_on(feature, Purpose.UPDATING) as feature, fleet.acting_as_woodlot():
        workspace = Workspace(fleet, feature)
        records = fleet.registry.read().features.values()
        parent = next((other for other in records if other.id == feature.parent), None)
        if parent is None or not feature.open or feature.landing or not stacks.has_moved_on(parent, feature):
            return

        try:
            if feature.updating or _needs_update(workspace, parent):
                bring_base_in(workspace, tell_agent=True)
            awaits_review = workspace.feature.phase is Phase.REVIEW and not workspace.feature.approval
            if awaits_review and location_of(workspace).is_request_outdated():
                submit(workspace, keep_in_review=True)
        except Killed:
            raise
        except WoodlotError as error:
            fleet.warn(f"{feature.name} follows {parent.name}: {error.message}")

        workspace.update(lambda current: landings.set_parent_state(current, stacks.version_of(parent)))
        refresh_check_ahead(workspace)  # which had to wait until the parent had landed


def _needs_update(workspace: Workspace, parent: Feature) -> bool:
    """Whether the parent's files have changed, or the feature lands by a pull request.

    The parent's approval changes only its commit. A pull request must be built on that commit, but a merge need not.
    """
    parent_tree = None
    if parent.merged_at:
        parent_tree = parent.landed_tree
    elif parent.review:
        parent_tree = parent.review.tree

    base_tree = workspace.repository.git.tree_of(workspace.feature.base_commit)
    return parent_tree != base_tree or landing_verb(workspace.feature) == "pr"


def retarget_pull_request(fleet: Fleet, feature: Feature, forge: Forge, status: PullRequestStatus) -> Feature:
    """Move a pull request whose parent has been merged to the target, with only its own change. Return the record.

    Only the change that a person had pushed is pushed again. A newer one waits for their `pr`.
    """
    with fleet.working_on(feature, Purpose.PUSHING) as feature, fleet.acting_as_woodlot():
        workspace = Workspace(fleet, feature)
        pr = pr_of(feature)
        if not (feature.open and pull_requests.needs_retargeting(feature)):
            return feature

        has_old_parent = not _lies_on_what_landed(workspace)
        reason = ""
        try:
            is_unmoved = status.base == pr.base  # the forge may move it by itself
            if is_unmoved and not has_old_parent:  # otherwise it is moved after its next push
                forge.retarget_pull(pr.number, feature.target)
            if pull_requests.has_pushed_approval(feature):
                bring_base_in(workspace, tell_agent=True)
                push_and_open(workspace)
        except Killed:
            raise
        except WoodlotError as error:
            reason = printable(error.message)

        if has_old_parent and not pull_requests.has_pushed_approval(workspace.feature):
            reason = pull_requests.HAS_OLD_PARENT
        if reason:
            workspace.update(lambda current: landings.record_retarget_error(current, reason))
    return workspace.feature


def _lies_on_what_landed(workspace: Workspace) -> bool:
    """Whether the version of its parent that the feature's pull request is built on adds nothing to what was merged."""
    feature, git = workspace.feature, workspace.repository.git
    parent = by_id(workspace.fleet, feature.parent)
    if parent is None or not parent.merged_at:
        return False
    built_on = pr_of(feature).pushed_base or feature.base_commit
    fork = git.merge_base(built_on, parent.merged_from or parent.base_commit) or parent.base_commit
    merged = git.merge_trees(parent.landed_tree, built_on, base=fork)
    return merged.clean and merged.tree == parent.landed_tree
