"""Keeping a stacked feature on the latest version of its parent."""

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
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.pr import publish
from woodlot.operations.landing.update import bring_base_in
from woodlot.operations.review.ahead import refresh_check_ahead
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.ready import submit
from woodlot.system.programs import Killed


@operation(JOB)
def follow_parent(fleet: Fleet, feature: Feature) -> None:
    """Each version is tried once. A conflict goes to its agent, and the review says if it was left behind."""
    with fleet.working_on(feature, Purpose.UPDATING) as feature, fleet.by_itself():
        workspace = Workspace(fleet, feature)
        parent = next(
            (found for found in fleet.registry.read().features.values() if found.id == feature.parent), None
        )
        if not (parent and feature.open and not feature.landing and stacks.has_moved_on(parent, feature)):
            return
        try:
            if feature.updating or _is_worth_it(workspace, parent):
                bring_base_in(workspace, tell_agent=True)
            if (
                workspace.feature.phase is Phase.REVIEW
                and not workspace.feature.approval
                and location_of(workspace).is_request_outdated()
            ):
                submit(workspace, staying=True)
        except Killed:
            raise
        except WoodlotError as problem:
            fleet.warn(f"{feature.name} follows {parent.name}: {problem.message}")
        workspace.update(lambda now: landings.followed(now, stacks.state_of(parent)))
        refresh_check_ahead(workspace)  # which had to wait until the parent had landed


def _is_worth_it(workspace: Workspace, parent: Feature) -> bool:
    """An approval changes only the parent's commit. A pull request needs that, and a merge does not."""
    tree = parent.landed_tree if parent.merged_at else parent.review and parent.review.tree
    return (
        tree != workspace.repository.git.tree_of(workspace.feature.base_commit)
        or landing_verb(workspace.feature) == "pr"
    )


# FOLDED IN: A pull request whose parent has been merged moves to the target, with only its own change.


def restack(fleet: Fleet, feature: Feature, forge: Forge, seen: PullRequestStatus) -> Feature:
    """Only the change that a person had pushed is pushed again. A newer one waits for their `pr`."""
    with fleet.working_on(feature, Purpose.PUSHING) as feature, fleet.by_itself():
        workspace, pr = Workspace(fleet, feature), pr_of(feature)
        if not (feature.open and pull_requests.is_left_behind(feature)):
            return feature
        try:
            if seen.base == pr.base:
                forge.move_pull(pr.number, feature.target)
            if pull_requests.has_pushed_approval(feature):
                bring_base_in(workspace, tell_agent=True)
                publish(workspace)
        except Killed:
            raise
        except WoodlotError as problem:
            why = printable(problem.message)
            workspace.update(lambda now: landings.stuck(now, why))
    return workspace.feature
