"""A frozen request against the world: whether it is still true, and what would land with it."""

from woodlot.model.errors import Conflict, WrongState
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Approval, Feature, Need, Review
from woodlot.model.text import listed
from woodlot.model.transitions.phases import refuse_closed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.system import diffs, locks
from woodlot.system.diffs import Commit
from woodlot.system.git import Git


def review_of(feature: Feature) -> Review:
    refuse_closed(feature)
    if feature.review and feature.phase is Phase.REVIEW:
        return feature.review
    if feature.phase in PREPARING or feature.blocked_by(Need.PAUSE):  # `ready` would be refused
        hint = f"wait for it or, if it has stopped, run `{command('advance', feature.name)}`"
    else:
        hint = f"wait for its agent, or submit it yourself with `{command('ready', feature.name)}`"
    raise WrongState(f"{feature.name} is not ready for review", hint=hint)


def approval_of(feature: Feature) -> Approval:
    """Return the approval of a feature that is in review. Refuse if it has none."""
    review_of(feature)
    if feature.approval is None:
        raise WrongState(f"{feature.name} is not approved", hint=command("review", feature.name))
    return feature.approval


def changed_after_approval_error(feature: Feature, changed: list[str]) -> Conflict:
    return Conflict(
        f"{feature.name} changed after you approved it: {listed(changed)}",
        hint=command("review", feature.name),
    )


def running_check(fleet: Fleet, feature: Feature) -> Review | None:
    """The request that is being checked, which a person may read meanwhile."""
    busy = locks.holder(fleet.home.feature_lock(feature.key))
    running = busy and busy.purpose in (Purpose.CHECKING, Purpose.QUEUED) and feature.open
    return fleet.current(feature).checking if running else None


def branch_as_reviewed(workspace: Workspace) -> bool:
    """The branch is where it was at review or, since the approval, still has the approved commit and tree."""
    review, git, approval = review_of(workspace.feature), workspace.git, workspace.feature.approval
    if git.current_branch() != workspace.feature.branch:
        return False
    if approval:
        return git.tree_of("HEAD") == review.tree and git.is_ancestor(approval.commit, "HEAD")
    return workspace.parents() == review.parents or git.head() == unrecorded_approval(workspace)


def commit_request(git: Git, review: Review) -> str:
    """Return a commit of the request: the branch's tip if that has it all, and otherwise a new one."""
    if len(review.parents) == 1 and git.tree_of(review.parents[0]) == review.tree:
        return review.parents[0]
    return git.commit(review.tree, review.parents, review.message)


def unrecorded_approval(workspace: Workspace) -> str | None:
    """The commit that an `approve` of this request made before it was killed."""
    git, review = workspace.gate_git, review_of(workspace.feature)
    made = git.resolve(workspace.feature.ref("approved"))
    same = made and has_reviewed_files(workspace, made) and git.message_of(made) == review.message.strip()
    return made if same else None


def has_reviewed_files(workspace: Workspace, commit: str) -> bool:
    review, git = review_of(workspace.feature), workspace.repository.git
    return git.tree_of(commit) == review.tree and tuple(git.parents(commit)) == review.parents


def incoming(workspace: Workspace, review: Review, target: str) -> list[Commit]:
    """A feature made from origin/main needs the commits that a local main is behind by, as themselves."""
    feature, git = workspace.feature, workspace.repository.git
    from_remote = feature.base_branch.endswith(f"/{target}") and not git.tip(feature.base_branch)
    tip = git.tip(target)
    if (
        target != feature.target
        or tip is None
        or not (from_remote or workspace.took_from_upstream(review.base, tip))
    ):
        return []
    lacking = diffs.commits_between(git, [tip], [review.base])
    if not lacking or git.commits(
        "--no-merges", review.base, without=[tip, *workspace.upstream_tips(target)]
    ):
        return []
    # What the target has dropped since the review was not shown as coming with it.
    dropped = review.onto and len(git.commits(review.base, without=[tip, review.onto])) < len(lacking)
    return [] if dropped else lacking
