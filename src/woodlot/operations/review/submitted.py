"""Questions about a submitted request: whether a feature has one, and how it relates to the branch and the target."""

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
    """Return the feature's submitted request. Refuse if the feature is not in review."""
    refuse_closed(feature)
    if feature.review and feature.phase is Phase.REVIEW:
        return feature.review

    if feature.phase in PREPARING or feature.blocked_by(Need.PAUSE):  # `ready` would be refused
        hint = f"wait for it or, if it has stopped, run `{command('advance', feature.name)}`"
    else:
        hint = f"wait for its agent, or submit it yourself with `{command('ready', feature.name)}`"
    raise WrongState(f"{feature.name} is not ready for review", hint=hint)


def reviews_of(workspace: Workspace) -> list[Review]:
    """Return the request of each of the feature's repositories. Refuse if the feature is not in review."""
    return [review_of(member.feature) for member in workspace.members]


def checks_summary(workspace: Workspace) -> str:
    """Return what the checks of a feature in review said at `ready`."""
    return "; ".join(
        member.feature.labelled(review_of(member.feature).summary) for member in workspace.members
    )


def approval_of(feature: Feature) -> Approval:
    """Return the approval of a feature that is in review. Refuse if it has none."""
    review_of(feature)
    if feature.approval is None:
        raise WrongState(f"{feature.name} is not approved", hint=command("review", feature.name))
    return feature.approval


def changed_after_approval_error(feature: Feature, changed: list[str]) -> Conflict:
    return Conflict(
        f"{feature.name} changed after you approved it: {listed(feature.path_prefix + path for path in changed)}",
        hint=command("review", feature.name),
    )


def review_being_checked(fleet: Fleet, feature: Feature) -> Review | None:
    """Return the request whose check is running now, if there is one. A person may read it meanwhile."""
    lock_holder = locks.holder(fleet.home.feature_lock(feature.key))
    if lock_holder and lock_holder.purpose in (Purpose.CHECKING, Purpose.QUEUED) and feature.open:
        return fleet.current(feature).checking
    return None


def is_branch_as_reviewed(workspace: Workspace) -> bool:
    """Whether the worktree is on its branch, and that branch is where the request or its approval left it."""
    review = review_of(workspace.feature)
    git = workspace.git
    approval = workspace.feature.approval
    if git.current_branch() != workspace.feature.branch:
        return False
    if approval:  # later commits are harmless if they change no file
        return git.tree_of("HEAD") == review.tree and git.is_ancestor(approval.commit, "HEAD")
    return workspace.parents() == review.parents or git.head() == unrecorded_approval(workspace)


def commit_request(git: Git, review: Review) -> str:
    """Return a commit of the request: the branch's tip if that has the whole change, and otherwise a new one."""
    if len(review.parents) == 1 and git.tree_of(review.parents[0]) == review.tree:
        return review.parents[0]
    return git.commit(review.tree, review.parents, review.message)


def unrecorded_approval(workspace: Workspace) -> str | None:
    """Return the commit that an `approve` of this request made before it was killed, if there is one."""
    git = workspace.gate_git
    review = review_of(workspace.feature)
    commit = git.resolve(workspace.feature.ref("approved"))
    if commit and has_reviewed_files(workspace, commit) and git.message_of(commit) == review.message.strip():
        return commit
    return None


def has_reviewed_files(workspace: Workspace, commit: str) -> bool:
    """Whether a commit has the request's tree and the request's parents."""
    review = review_of(workspace.feature)
    git = workspace.repository.git
    return git.tree_of(commit) == review.tree and tuple(git.parents(commit)) == review.parents


def incoming_commits(workspace: Workspace, review: Review, target: str) -> list[Commit]:
    """Return the commits of the target's upstream that lie under the request and would land with it.

    For example, a feature that was made from origin/main brings the commits that the local main is behind by.
    """
    feature = workspace.feature
    git = workspace.repository.git
    started_from_remote = feature.base_branch.endswith(f"/{target}") and not git.tip(feature.base_branch)
    tip = git.tip(target)
    if target != feature.target or tip is None:
        return []
    if not (started_from_remote or workspace.took_from_upstream(review.base, tip)):
        return []

    missing = diffs.commits_between(git, [tip], [review.base])
    if not missing:
        return []
    not_from_upstream = git.commits(
        "--no-merges", review.base, without=[tip, *workspace.upstream_tips(target)]
    )
    if not_from_upstream:
        return []

    if review.onto:
        # A commit that the target has dropped since the review was not shown as coming with the request.
        missing_at_review_too = git.commits(review.base, without=[tip, review.onto])
        if len(missing_at_review_too) < len(missing):
            return []
    return missing
