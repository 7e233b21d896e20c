"""A frozen request against the world: whether it is still true, and what would land with it."""

from woodlot.model.errors import WrongState
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need, Review
from woodlot.model.transitions import hosted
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


def running_check(fleet: Fleet, feature: Feature) -> Review | None:
    """The request that is being checked, which a person may read meanwhile."""
    busy = locks.holder(fleet.home.feature_lock(feature.key))
    running = busy and busy.purpose in (Purpose.CHECKING, Purpose.QUEUED) and feature.open
    return fleet.current(feature).checking if running else None


def with_its_request(fleet: Fleet, feature: Feature) -> Feature:
    """That of a feature on a host may not have been fetched yet."""
    if feature.host and not feature.review:
        catch_up(workspace := Workspace(fleet, feature))
        return workspace.feature
    return feature


def catch_up(workspace: Workspace, *, renew: bool = False) -> list[str]:
    """With a feature's host, if it has one that answers. Returns what has changed there since `ready`."""
    if not workspace.feature.host:
        return []
    from woodlot.operations.hosts.offers import offer_if_reachable  # most fleets do without

    offer = offer_if_reachable(workspace, renew=renew)
    if offer and workspace.feature.offered not in ("", hosted.offer_id(offer.review)):
        return ["its request"]  # it could not be taken in, as another command has the feature's lock
    return (offer.since_frozen or ["its branch or its checks"]) if offer and offer.outdated else []


def shown_review(fleet: Fleet, feature: Feature) -> Review:
    review = running_check(fleet, feature) or review_of(with_its_request(fleet, feature))
    if not review.tree:
        raise WrongState(f"{feature.name} has not been checked yet", hint=command("review", feature.name))
    return review


def is_outdated(workspace: Workspace) -> bool:
    """Whether the request is no longer true of the worktree, the branch or, before approval, the checks."""
    review = review_of(workspace.feature)
    if workspace.feature.host:
        return bool(catch_up(workspace)) or workspace.feature.review != review
    other_checks = (
        review.checks
        and not workspace.feature.approval
        and workspace.validation_command not in ("", review.checks.validation)
    )
    return bool(
        not review.tree
        or workspace.changed_since(review.tree)
        or not branch_as_reviewed(workspace)
        or other_checks
    )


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
