"""Transitions that take a feature towards its target: updating its base, merging it, and pushing a pull request."""

from msgspec.structs import replace

from woodlot.model.errors import WrongState
from woodlot.model.features.lifecycle import Phase, check_step
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Landing, Need, PullRequest, Revert, Review, Status, Update
from woodlot.model.landing.ci import CiStatus
from woodlot.model.sessions.pipeline import Stage
from woodlot.model.transitions.blocks import unblock
from woodlot.model.transitions.hosted import LANDED, add_pending_decision
from woodlot.model.transitions.phases import enter_phase, refuse_abandoned
from woodlot.model.transitions.reviews import carry_approval, reopen
from woodlot.model.transitions.stages import finish_stage

# The fields of a pull request that keep their values when another commit is pushed.
_KEPT_ACROSS_PUSHES = ("last_ci_result", "reported", "rounds", "activity", "imported_comments", "unanswered")
# The fields that every `pr` sets, even if it pushes the same commit again.
_SET_BY_EVERY_PUSH = (
    "repository",
    "server",
    "base",
    "approved_at",
    "closed",
    "checked",
    "with_task",
    "stuck",
)


def merge(feature: Feature, now: str) -> Feature:
    """Move an approved feature to the merged phase."""
    merged = enter_phase(feature, Phase.MERGED, now)
    if feature.approval is None:
        raise WrongState(f"{feature.name} is not approved", hint=command("review", feature.name))
    return _landed(replace(merged, follows_remote=False), feature.approval.tree)


def accept_report(feature: Feature, now: str) -> Feature:
    """Close a feature whose request is a report. It has nothing to land."""
    assert feature.review is not None and feature.review.report
    return _landed(enter_phase(feature, Phase.MERGED, now), feature.review.tree)


def merge_elsewhere(
    feature: Feature, tree: str, now: str, *, base: str = "", commit: str = "", flags: tuple[str, ...] = ()
) -> Feature:
    """Mark the feature as merged because someone has landed `tree` without woodlot.

    `base` is what its change is measured from, and `commit` is the one that brought it. Either may be unknown.
    """
    refuse_abandoned(feature)
    if feature.phase not in (Phase.IMPLEMENTING, Phase.REVIEW):
        check_step(feature.phase, Phase.MERGED, feature.name)
    merged = replace(
        unblock(feature), phase=Phase.MERGED, merged_at=now, merged_as=commit, merged_from=base, flags=flags
    )
    return _landed(merged, tree)


def follow_remote(feature: Feature) -> Feature:
    """Record that the feature's change has landed on the remote, which the local target may lag behind."""
    return replace(feature, follows_remote=True)


def _landed(feature: Feature, tree: str) -> Feature:
    """Close a merged feature, and record the tree that landed."""
    # A session that was started by hand loses its hold, so that it can go on to other work.
    holder = feature.holder if feature.holder and feature.holder.spawned else None
    feature = replace(
        finish_stage(add_pending_decision(feature, LANDED)),
        holder=holder,
        former_sessions=(),
        landed_tree=tree,
        reverted=None,
        background_checks=(),
    )
    return replace(feature, stage=Stage.DONE, status=Status.DONE)


def record_revert(feature: Feature, revert: Revert) -> Feature:
    """Record the revert for which the feature has been opened again."""
    return replace(feature, reverted=revert)


def begin_landing(feature: Feature, landing: Landing) -> Feature:
    """Record a move of the target branch before it is made."""
    return replace(feature, landing=landing)


def forget_landing(feature: Feature) -> Feature:
    """Drop a recorded move of the target branch."""
    return replace(feature, landing=None)


def finish_landing(feature: Feature, now: str) -> Feature:
    """Mark the feature as merged into the branch that its recorded landing moved."""
    assert feature.landing is not None
    return merge(replace(feature, target=feature.landing.target), now)


def follow_parent(feature: Feature, parent: Feature, fork: str) -> Feature:
    """Give a stacked feature the target of its parent, which has landed, and `fork` as its base."""
    from_remote = parent.base_branch.endswith(f"/{parent.target}")
    base = parent.base_branch if from_remote else parent.target
    return replace(
        feature,
        target=parent.target,
        base_branch=base,
        base_commit=fork,
        follows_remote=parent.follows_remote,
    )


def set_parent_state(feature: Feature, parent_state: str) -> Feature:
    """Record the version of its parent that a stacked feature has been updated to."""
    return replace(feature, parent_state=parent_state)


def retarget(feature: Feature, target: str, base_branch: str) -> Feature:
    return replace(feature, target=target, base_branch=base_branch)


def set_conflicting_branch(feature: Feature, branch: str) -> Feature:
    """Record the branch that a merge failed on, which `update` will merge in. An empty name clears it."""
    return replace(feature, conflicting_branch=branch)


def left_with_conflicts(feature: Feature, paths: tuple[str, ...]) -> Feature:
    """Record the files that an update left to resolve."""
    return replace(feature, conflicts=paths)


def record_conflicts_sought(feature: Feature, request: Review | None, stamp: str) -> Feature:
    """Record that `request` has been tried against the target, unless the feature has another request by now."""
    has_same_change = request and feature.review and feature.review.tree == request.tree
    return replace(feature, conflicts_sought_at=stamp) if has_same_change else feature


def record_merge_sought(feature: Feature, stamp: str) -> Feature:
    """Record that the target has been searched for the feature's change."""
    return replace(feature, merge_sought_at=stamp)


def begin_update(feature: Feature, plan: Update) -> Feature:
    """Record an update before it is made."""
    return replace(feature, updating=plan)


def finish_update(feature: Feature, plan: Update, conflicts: tuple[str, ...]) -> Feature:
    """Record a finished update.

    In review, conflicts send the feature back to work, and an approval is either carried over or dropped.
    """
    feature = replace(
        feature,
        updating=None,
        first_base=feature.first_base or feature.base_commit,
        base_commit=feature.base_commit if plan.theirs else plan.base,
        remote_tip=plan.base if plan.theirs else feature.remote_tip,
        conflicts=conflicts,
        conflicting_branch=feature.conflicting_branch if plan.theirs else "",
    )
    if feature.phase is not Phase.REVIEW:
        return feature
    if conflicts:
        return reopen(feature)
    if plan.approved and feature.approval:
        return carry_approval(feature, base=plan.base, tree=plan.new_tree, commit=plan.new_head)
    return replace(feature, approval=None)


def push_to(feature: Feature, remote: str) -> Feature:
    """Record the remote that the feature's branch is pushed to."""
    return replace(feature, remote=remote)


def begin_push(feature: Feature, commit: str, pushed_by_others: tuple[str, ...]) -> Feature:
    """Record a commit before it is pushed, and the tips that others have pushed to the same branch."""
    return replace(
        feature, pushed=tuple(dict.fromkeys([*feature.pushed, commit])), found_pushed=pushed_by_others
    )


def cancel_push(feature: Feature, pushed_before: tuple[str, ...]) -> Feature:
    """Forget the commit that `begin_push` recorded, since the remote has not taken it."""
    return replace(feature, pushed=pushed_before)


def track_pull_request(feature: Feature, latest: PullRequest) -> Feature:
    """Record a push to the feature's pull request, and move the feature to the stage that monitors it.

    `latest` is the pull request as it would be if this push had been its first.
    """
    if feature.pr and feature.pr.number == latest.number:
        pr = feature.pr
    else:
        pr = PullRequest(latest.number, latest.url)

    if pr.pushed != latest.pushed:
        earlier = tuple(commit for commit in feature.pushed if commit != latest.pushed)
        kept = {field: getattr(pr, field) for field in _KEPT_ACROSS_PUSHES}
        pr = replace(latest, earlier=earlier, **kept)
        feature = unblock(feature, Need.PR)

    renewed = {field: getattr(latest, field) for field in _SET_BY_EVERY_PUSH}
    return replace(feature, pr=replace(pr, **renewed), remote_tip=latest.pushed, stage=Stage.PR_MONITORING)


def record_poll_error(feature: Feature, reason: str) -> Feature:
    """Record why the pull request could not be polled, which leaves its CI and its place in a queue unknown."""
    assert feature.pr is not None
    pr = replace(feature.pr, ci_status=CiStatus.UNKNOWN, in_merge_queue=False, problem=reason)
    return replace(feature, pr=pr)


def record_retarget_error(feature: Feature, reason: str) -> Feature:
    """Record why the pull request could not be retargeted after its parent was merged."""
    assert feature.pr is not None
    return replace(feature, pr=replace(feature.pr, stuck=reason))


def record_forge_comments(feature: Feature, activity: str, unresolved: list[str]) -> Feature:
    """Record the digests of the pull request's unresolved comments. The new ones count as unanswered."""
    pr = feature.pr
    assert pr is not None
    unanswered = tuple(key for key in unresolved if key in pr.unanswered or key not in pr.imported_comments)
    imported = tuple(dict.fromkeys([*pr.imported_comments, *unresolved]))
    return replace(
        feature, pr=replace(pr, activity=activity, imported_comments=imported, unanswered=unanswered)
    )


def comments_answered(feature: Feature) -> Feature:
    """Mark the pull request's comments as answered.

    Only a person's `pr` does this. A push that woodlot makes by itself answers none.
    """
    assert feature.pr is not None
    return replace(feature, pr=replace(feature.pr, unanswered=()))
