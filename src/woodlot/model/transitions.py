"""Every way in which a feature's phase or status may change."""

from msgspec.structs import replace

from woodlot.model.feature import (
    Approval,
    Block,
    EarlierRequest,
    Feature,
    Holder,
    Need,
    Process,
    Review,
    Status,
    Submission,
)
from woodlot.model.lifecycle import PREPARING, Phase, check_step
from woodlot.model.names import command
from woodlot.model.pipeline import Stage, next_stage
from woodlot.model.problem import Problem

MAX_FAILED_CHECKS = 3

_TIMESTAMPS = {
    Phase.CREATED: "created_at",
    Phase.INITIALIZED: "initialized_at",
    Phase.VALIDATED: "validated_at",
    Phase.MERGED: "merged_at",
    Phase.CLEANED: "cleaned_at",
}


def _step(feature: Feature, phase: Phase, now: str) -> Feature:
    _refuse_abandoned(feature)
    check_step(feature.phase, phase)
    stamp = {_TIMESTAMPS[phase]: now} if phase in _TIMESTAMPS else {}
    return replace(unblock(feature), phase=phase, **stamp)


def _refuse_abandoned(feature: Feature) -> None:
    if feature.status is Status.ABANDONED:
        raise Problem(f"{feature.name} was abandoned", hint=command("restore", feature.name))


def _refuse_outside_review(feature: Feature) -> None:
    _refuse_abandoned(feature)
    if feature.phase is not Phase.REVIEW:
        raise Problem(f"{feature.name} is not in review", hint=command("show", feature.name))


def prepare(feature: Feature, phase: Phase, now: str) -> Feature:
    """One of the steps from nothing to implementing."""
    if phase not in (*PREPARING, Phase.IMPLEMENTING):
        raise Problem(f"{phase} is not reached by preparing a worktree")
    return _step(feature, phase, now)


def resume_at(feature: Feature, phase: Phase, now: str) -> Feature:
    """A new record for a worktree that has a past: one that is adopted, or restored."""
    check_step(feature.phase, Phase.CREATED)
    feature = replace(feature, created_at=feature.created_at or now)
    if phase in (Phase.MERGED, Phase.CLEANED):
        merged_at = feature.merged_at or now
        return replace(feature, phase=Phase.MERGED, stage=Stage.DONE, status=Status.DONE, merged_at=merged_at)
    # No tree has been checked, so `review` will check one before anything can be approved.
    unchecked = Review("", (), feature.base_commit, "", None, "not checked yet")
    return replace(feature, phase=phase, review=unchecked if phase is Phase.REVIEW else None)


def submit(feature: Feature, review: Review, now: str) -> Feature:
    """Put a frozen tree before a person, in place of any earlier one."""
    _refuse_abandoned(feature)
    if next_stage(feature.mode, feature.stage):
        raise Problem(f"{feature.name} has stages left after {feature.stage}")
    if feature.phase is not Phase.REVIEW:
        feature = replace(_step(feature, Phase.REVIEW, now), waiting_since=now)
    feature = feature if feature.stage is Stage.PR_MONITORING else _finish_stage(feature)
    return replace(_withdraw_request(feature), review=review, failed_checks=0, conflicts=())


def _withdraw_request(feature: Feature) -> Feature:
    """It is remembered, because a tree's id alone may later stand for other commits."""
    review, approval = feature.review, feature.approval
    gone = [EarlierRequest(review.tree, (approval.commit,) if approval else review.parents)] if review else []
    earlier = tuple(dict.fromkeys([*feature.earlier_requests, *gone]))
    return replace(feature, review=None, approval=None, earlier_requests=earlier)


def _finish_stage(feature: Feature) -> Feature:
    if feature.stage in feature.finished_stages:
        return feature
    return replace(feature, finished_stages=(*feature.finished_stages, feature.stage))


def pause(feature: Feature, now: str) -> Feature:
    document = feature.artifacts.get(feature.stage)
    reason = f"{feature.stage} is finished" + (f"; read {document}" if document else "")
    return block(_finish_stage(_between_stages(feature)), Need.PAUSE, reason, now)


def begin_next_stage(feature: Feature) -> Feature:
    stage = next_stage(_between_stages(feature).mode, feature.stage)
    return replace(_finish_stage(unblock(feature)), stage=stage)


def _between_stages(feature: Feature) -> Feature:
    _refuse_abandoned(feature)
    if feature.phase is not Phase.IMPLEMENTING or next_stage(feature.mode, feature.stage) is None:
        raise Problem(f"{feature.name} has no stage to go on to", hint=command("show", feature.name))
    return feature


def fail_check(feature: Feature, reason: str, now: str) -> Feature:
    """The agent gets a few tries at the gate before a person is called."""
    feature = replace(feature, failed_checks=feature.failed_checks + 1)
    if feature.failed_checks < MAX_FAILED_CHECKS or feature.blocked_by(Need.CHECKS):
        return feature
    return block(feature, Need.CHECKS, f"checks failed {feature.failed_checks} times: {reason}", now)


def approve(feature: Feature, approval: Approval) -> Feature:
    _refuse_outside_review(feature)
    if feature.review is None or feature.review.tree != approval.tree:
        raise Problem(
            f"{approval.tree} is not the tree under review for {feature.name}",
            hint=command("review", feature.name),
        )
    return replace(feature, approval=approval, seen_tree=approval.tree)


def reopen(feature: Feature) -> Feature:
    """The one step back: out of review, with any approval void."""
    _refuse_outside_review(feature)
    return replace(_withdraw_request(unblock(feature)), phase=Phase.IMPLEMENTING, landing=None, notified=())


def merge(feature: Feature, now: str) -> Feature:
    merged = _step(feature, Phase.MERGED, now)
    if feature.approval is None:
        raise Problem(f"{feature.name} is not approved", hint=command("approve", feature.name))
    return _landed(merged, feature.approval.tree)


def merge_elsewhere(feature: Feature, tree: str, now: str) -> Feature:
    """Someone has landed `tree` without woodlot, so the record catches up with what has happened."""
    _refuse_abandoned(feature)
    if feature.phase not in (Phase.IMPLEMENTING, Phase.REVIEW):
        check_step(feature.phase, Phase.MERGED)
    return _landed(replace(unblock(feature), phase=Phase.MERGED, merged_at=now), tree)


def _landed(feature: Feature, tree: str) -> Feature:
    # A session started by hand may go on to other work.
    holder = feature.holder if feature.holder and feature.holder.spawned else None
    feature = replace(_finish_stage(feature), holder=holder, former_sessions=(), landed_tree=tree)
    return replace(feature, stage=Stage.DONE, status=Status.DONE)


def carry_approval(feature: Feature, *, base: str, tree: str, commit: str) -> Feature:
    """The same change now lies on a newer base. What the checks said was about the earlier tree."""
    _refuse_outside_review(feature)
    review, approval = feature.review, feature.approval
    assert review is not None and approval is not None
    approval = replace(approval, tree=tree, commit=commit, of=approved_submission(feature))
    moved = replace(review, tree=tree, base=base, parents=(commit,), since="", carried_over=True)
    return approve(replace(feature, review=as_it_stands(moved)), approval)


def approved_submission(feature: Feature) -> Submission:
    assert feature.review is not None and feature.approval is not None
    # An earlier release recorded only the commit.
    return feature.approval.of or replace(feature.review.submission, parents=(feature.approval.commit,))


def as_it_stands(review: Review) -> Review:
    if not review.carried_over or review.passed is None:
        return review
    return replace(review, passed=None, summary="not checked since the update; it will be before it lands")


def reborn(old: Feature, now: str) -> Feature:
    """A new record for the worktree that `old` had. Its agent can be resumed."""
    stage = next(
        (
            stage
            for stage in reversed((*old.finished_stages, old.stage))
            if stage not in (Stage.DONE, Stage.PR_MONITORING)
        ),
        Stage.WORK,
    )
    fresh = replace(
        _withdraw_request(_let_go(old)),
        phase=None,
        status=Status.ACTIVE,
        stage=stage,
        agent=old.agent and replace(old.agent, runner=None, process=None, stopping=False),
        started_at=now,
        merged_at="",
        cleaned_at="",
        landed_tree="",
        pr=None,
        flags=(),
        landing=None,
        answer=None,
        failed_checks=0,
    )
    return resume_at(fresh, old.phase if old.phase in PREPARING else Phase.IMPLEMENTING, now)


def go_on_after_merge(feature: Feature, now: str) -> Feature:
    """A merged feature begins another life in the same worktree, with the same agent."""
    return replace(reborn(feature, now), agent=feature.agent, holder=feature.holder)


def clean(feature: Feature, now: str) -> Feature:
    return _let_go(_step(feature, Phase.CLEANED, now))


def abandon(feature: Feature) -> Feature:
    _refuse_abandoned(feature)
    if feature.status is Status.DONE:
        raise Problem(f"{feature.name} is merged already", hint=command("clean", feature.name))
    return replace(_let_go(feature), status=Status.ABANDONED)


def _let_go(feature: Feature) -> Feature:
    return replace(feature, block=None, holder=None, former_sessions=(), outbox=(), removing=False)


def block(feature: Feature, need: Need, reason: str, now: str) -> Feature:
    if not feature.open or feature.block == Block(need, reason):
        return feature
    return replace(feature, status=Status.BLOCKED, block=Block(need, reason), waiting_since=now)


def unblock(feature: Feature, *needs: Need) -> Feature:
    """Lift a block, or with `needs` only a block of those kinds."""
    if feature.block is None or (needs and feature.block.need not in needs):
        return feature
    status = Status.ACTIVE if feature.status is Status.BLOCKED else feature.status
    return replace(feature, status=status, block=None)


def end_run(feature: Feature, exit_code: int | None, now: str) -> Feature:
    """The agent's run is over: as asked, by its own choice, or by a crash (no exit code, or not 0)."""
    agent = feature.agent
    if agent is None or agent.runner is None:
        return feature
    ended = replace(agent, runner=None, process=None, stopping=False, exit_code=exit_code)
    feature = replace(unblock(feature, Need.INPUT), agent=ended)
    if agent.stopping or not feature.open:
        return feature
    if exit_code != 0:
        return replace(feature, status=Status.CRASHED, waiting_since=now)
    if feature.phase is Phase.IMPLEMENTING and feature.block is None:
        return block(feature, Need.AGENT, "the agent exited before it was ready", now)
    return feature


def revive(feature: Feature) -> Feature:
    """An agent is about to run again."""
    feature = replace(
        unblock(feature, Need.AGENT, Need.INPUT),
        notified=tuple(key for key in feature.notified if key != "crash"),
    )
    if feature.status is not Status.CRASHED:
        return feature
    return replace(feature, status=Status.BLOCKED if feature.block else Status.ACTIVE)


def hold(feature: Feature, holder: Holder) -> Feature:
    """Hand the feature to a new holder. The sessions of the old one stay barred from the main checkout."""
    earlier = feature.former_sessions + (feature.holder.sessions if feature.holder else ())
    former = tuple(session for session in earlier if session not in holder.sessions)
    started_by_hand = dict.fromkeys(holder.sessions, "claude")
    return replace(
        feature, holder=holder, former_sessions=former, conversations=started_by_hand | feature.conversations
    )


def add_session(feature: Feature, session: str, process: Process | None = None) -> Feature:
    """The holder goes on under this session id, which a spawned agent will also be resumed with."""
    holder = feature.holder
    if holder is None:
        return feature
    sessions = (*(known for known in holder.sessions if known != session), session)
    agent = (
        replace(feature.agent, conversation=session) if feature.agent and holder.spawned else feature.agent
    )
    former = tuple(known for known in feature.former_sessions if known != session)
    kind = agent.kind if agent and holder.spawned else "claude"
    feature = replace(feature, conversations=feature.conversations | {session: kind})
    return replace(
        feature,
        holder=replace(holder, sessions=sessions, process=process or holder.process),
        agent=agent,
        former_sessions=former,
    )
