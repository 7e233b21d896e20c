"""Towards the target: a base that moves, a merge, a push."""

from msgspec.structs import replace

from woodlot.model.errors import WrongState
from woodlot.model.features.lifecycle import Phase, check_step
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Landing, Need, PullRequest, Status, Update
from woodlot.model.landing.ci import CiStatus
from woodlot.model.sessions.pipeline import Stage
from woodlot.model.transitions.blocks import unblock
from woodlot.model.transitions.hosted import LANDED, owing
from woodlot.model.transitions.phases import refuse_abandoned, step
from woodlot.model.transitions.reviews import carry_approval, reopen
from woodlot.model.transitions.stages import finish_stage


def merge(feature: Feature, now: str) -> Feature:
    merged = step(feature, Phase.MERGED, now)
    if feature.approval is None:
        raise WrongState(f"{feature.name} is not approved", hint=command("review", feature.name))
    return _landed(merged, feature.approval.tree)


def merge_elsewhere(feature: Feature, tree: str, now: str, flags: tuple[str, ...] = ()) -> Feature:
    """Someone has landed `tree` without woodlot, so the record catches up with what has happened."""
    refuse_abandoned(feature)
    if feature.phase not in (Phase.IMPLEMENTING, Phase.REVIEW):
        check_step(feature.phase, Phase.MERGED, feature.name)
    return _landed(replace(unblock(feature), phase=Phase.MERGED, merged_at=now, flags=flags), tree)


def _landed(feature: Feature, tree: str) -> Feature:
    # A session started by hand may go on to other work.
    holder = feature.holder if feature.holder and feature.holder.spawned else None
    feature = replace(
        finish_stage(owing(feature, LANDED)),
        holder=holder,
        former_sessions=(),
        landed_tree=tree,
        side_checks=(),
    )
    return replace(feature, stage=Stage.DONE, status=Status.DONE)


def begin_landing(feature: Feature, landing: Landing) -> Feature:
    return replace(feature, landing=landing)


def forget_landing(feature: Feature) -> Feature:
    return replace(feature, landing=None)


def finish_landing(feature: Feature, now: str) -> Feature:
    assert feature.landing is not None
    return merge(replace(feature, target=feature.landing.target), now)


def follow_parent(feature: Feature, parent: Feature, fork: str) -> Feature:
    """The feature that it was built on has landed."""
    from_remote = parent.base_branch.endswith(f"/{parent.target}")
    base = parent.base_branch if from_remote else parent.target
    return replace(feature, target=parent.target, base_branch=base, base_commit=fork)


def followed(feature: Feature, parent_state: str) -> Feature:
    return replace(feature, parent_state=parent_state)


def retarget(feature: Feature, target: str, base_branch: str) -> Feature:
    return replace(feature, target=target, base_branch=base_branch)


def clashed(feature: Feature, branch: str) -> Feature:
    """`update` will bring that branch in. With none, it will not."""
    return replace(feature, clashed_with=branch)


def left_with_conflicts(feature: Feature, paths: tuple[str, ...]) -> Feature:
    return replace(feature, conflicts=paths)


def begin_update(feature: Feature, plan: Update) -> Feature:
    return replace(feature, updating=plan)


def finish_update(feature: Feature, plan: Update, conflicts: tuple[str, ...]) -> Feature:
    feature = replace(
        feature,
        updating=None,
        first_base=feature.first_base or feature.base_commit,
        base_commit=feature.base_commit if plan.theirs else plan.base,
        conflicts=conflicts,
        clashed_with=feature.clashed_with if plan.theirs else "",
    )
    if feature.phase is not Phase.REVIEW:
        return feature
    if conflicts:
        return reopen(feature)
    if plan.approved and feature.approval:
        return carry_approval(feature, base=plan.base, tree=plan.new_tree, commit=plan.new_head)
    return replace(feature, approval=None)


def push_to(feature: Feature, remote: str) -> Feature:
    return replace(feature, remote=remote)


def begin_push(feature: Feature, commit: str, theirs: tuple[str, ...]) -> Feature:
    return replace(feature, pushed=tuple(dict.fromkeys([*feature.pushed, commit])), found_pushed=theirs)


def track(feature: Feature, opened: PullRequest) -> Feature:
    """`opened` is the pull request as it would be if this push had been its first."""
    known = (
        feature.pr
        if feature.pr and feature.pr.number == opened.number
        else PullRequest(opened.number, opened.url)
    )
    if known.pushed != opened.pushed:
        earlier = tuple(commit for commit in feature.pushed if commit != opened.pushed)
        kept = ("verdict", "reported", "rounds", "activity", "heard", "unanswered")
        known = replace(opened, earlier=earlier, **{field: getattr(known, field) for field in kept})
        feature = unblock(feature, Need.PR)
    renewed = (
        "repository",
        "server",
        "base",
        "approved_at",
        "closed",
        "checked",
        "with_task",
        "stuck",
    )
    pr = replace(known, **{field: getattr(opened, field) for field in renewed})
    return replace(feature, pr=pr, stage=Stage.PR_MONITORING)


def lose_sight(feature: Feature, why: str) -> Feature:
    assert feature.pr is not None
    return replace(feature, pr=replace(feature.pr, ci_status=CiStatus.UNKNOWN, problem=why))


def stuck(feature: Feature, why: str) -> Feature:
    assert feature.pr is not None
    return replace(feature, pr=replace(feature.pr, stuck=why))


def heard(feature: Feature, activity: str, unresolved: list[str]) -> Feature:
    pr = feature.pr
    assert pr is not None
    unanswered = tuple(key for key in unresolved if key in pr.unanswered or key not in pr.heard)
    known = tuple(dict.fromkeys([*pr.heard, *unresolved]))
    return replace(feature, pr=replace(pr, activity=activity, heard=known, unanswered=unanswered))


def comments_answered(feature: Feature) -> Feature:
    """By a person's `pr`. A push that woodlot makes by itself answers none."""
    assert feature.pr is not None
    return replace(feature, pr=replace(feature.pr, unanswered=()))
