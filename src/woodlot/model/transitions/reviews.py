"""Into review, to an approval, and back."""

from collections.abc import Iterable

from msgspec.structs import replace

from woodlot.model.errors import Conflict, WrongState
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.names import command
from woodlot.model.features.record import (
    Approval,
    EarlierRequest,
    FailedRun,
    Feature,
    MergeCheck,
    Need,
    Opinion,
    Review,
    Submission,
)
from woodlot.model.sessions.pipeline import Stage, next_stage
from woodlot.model.transitions.blocks import block, unblock
from woodlot.model.transitions.phases import BackgroundCheck, refuse_abandoned, side_check_done, step
from woodlot.model.transitions.stages import finish_stage

MAX_FAILED_CHECKS = 3


def refuse_outside_review(feature: Feature) -> None:
    refuse_abandoned(feature)
    if feature.phase is not Phase.REVIEW:
        raise WrongState(f"{feature.name} is not in review", hint=command("show", feature.name))


def last_seen(feature: Feature, tree: str) -> str:
    """The tree that a person was shown before this one, if there was another."""
    seen = feature.seen_tree or feature.opened_tree
    return "" if seen == tree else seen


def submit(feature: Feature, review: Review, now: str) -> Feature:
    """Put a frozen tree before a person, in place of any earlier one."""
    refuse_abandoned(feature)
    if next_stage(feature.mode, feature.stage):
        raise WrongState(
            f"{feature.name} has stages left after {feature.stage}", hint=command("show", feature.name)
        )
    if feature.phase is not Phase.REVIEW:
        feature = replace(step(feature, Phase.REVIEW, now), waiting_since=now)
    feature = feature if feature.stage is Stage.PR_MONITORING else finish_stage(feature)
    # This request is about its target, so no later update may take it to a branch that it once failed on.
    clashed_with = feature.clashed_with if feature.clashed_with == feature.target else ""
    return replace(
        withdraw_request(feature),
        review=review,
        failed_checks=0,
        conflicts=(),
        checking=None,
        awaits_place=False,
        clashed_with=clashed_with,
    )


def withdraw_request(feature: Feature) -> Feature:
    """It is remembered, because a tree's id alone may later stand for other commits."""
    review, approval = feature.review, feature.approval
    gone = (
        [EarlierRequest(review.tree, (approval.commit,) if approval else review.parents, review.base)]
        if review
        else []
    )
    earlier = tuple(dict.fromkeys([*feature.earlier_requests, *gone]))
    if review and review.message and review.message not in feature.earlier_messages:
        feature = replace(feature, earlier_messages=(*feature.earlier_messages, review.message))
    feature = side_check_done(feature, BackgroundCheck.AHEAD)
    return replace(feature, review=None, approval=None, merge_check=None, earlier_requests=earlier)


def merge_checked(feature: Feature, checked: Review, result: MergeCheck, flaky: FailedRun | None) -> Feature:
    """The commit that `checked` would land as has been checked. That says nothing of any other request."""
    if feature.review != checked or not feature.open:
        return feature
    feature = replace(feature, review=replace(checked, flaky=flaky or checked.flaky))
    if result.target != feature.target:  # a `merge --into`
        return feature
    failures = 0 if result.passed else feature.failed_ahead
    return replace(side_check_done(feature, BackgroundCheck.AHEAD), merge_check=result, failed_ahead=failures)


def failed_ahead(feature: Feature) -> Feature:
    return replace(feature, failed_ahead=feature.failed_ahead + 1)


def fail_check(feature: Feature, reason: str, now: str) -> Feature:
    """The agent gets a few tries at the gate before a person is called."""
    feature = replace(feature, failed_checks=feature.failed_checks + 1)
    if feature.failed_checks < MAX_FAILED_CHECKS or feature.blocked_by(Need.CHECKS):
        return feature
    return block(feature, Need.CHECKS, f"checks failed {feature.failed_checks} times: {reason}", now)


def approve(feature: Feature, approval: Approval) -> Feature:
    refuse_outside_review(feature)
    if feature.review is None or feature.review.tree != approval.tree:
        raise Conflict(
            f"{approval.tree} is not the tree under review for {feature.name}",
            hint=command("review", feature.name),
        )
    return replace(feature, approval=approval, seen_tree=approval.tree)


def reopen(feature: Feature) -> Feature:
    """The one step back: out of review, with any approval void."""
    refuse_outside_review(feature)
    return replace(withdraw_request(unblock(feature)), phase=Phase.IMPLEMENTING, landing=None, notified=())


def carry_approval(feature: Feature, *, base: str, tree: str, commit: str) -> Feature:
    """The same change now lies on a newer base. What the checks said was about the earlier tree."""
    refuse_outside_review(feature)
    review, approval = feature.review, feature.approval
    assert review is not None and approval is not None
    approval = replace(approval, tree=tree, commit=commit, of=approved_submission(feature))
    moved = replace(review, tree=tree, base=base, parents=(commit,), since="", carried_over=True)
    return approve(replace(feature, review=as_it_stands(moved), merge_check=None), approval)


def approved_submission(feature: Feature) -> Submission:
    assert feature.approval is not None and feature.approval.of is not None
    return feature.approval.of


def as_it_stands(review: Review) -> Review:
    if not review.carried_over or review.passed is None:
        return review
    return replace(
        review,
        passed=None,
        checked_at="",
        checked_in="",
        summary="not checked since the update; it will be before it lands",
    )


def as_shown(feature: Feature) -> Feature:
    review = feature.review
    return replace(feature, review=as_it_stands(review)) if review and review.carried_over else feature


def propose(feature: Feature, message: str) -> Feature:
    prepared = feature.message_prepared and message == feature.proposed_message
    return replace(feature, proposed_message=message, message_prepared=prepared, checking=None)


def begin_check(feature: Feature, request: Review) -> Feature:
    return replace(feature, checking=request)


def reword(feature: Feature, message: str) -> Feature:
    """The person has edited the message of the request."""
    assert feature.review is not None
    review = replace(feature.review, message=message)
    return replace(feature, review=review, proposed_message=message, message_prepared=True, merge_check=None)


def entered(feature: Feature, at: float, reviewer: str) -> Feature:
    """A new round has begun. `reviewer` is the agent that should read it, if any."""
    earlier = tuple(filter(None, [*feature.earlier_submitted_at, feature.submitted_at]))
    opinion = Opinion(reviewer) if reviewer else None
    return replace(feature, submitted_at=at, earlier_submitted_at=earlier, opinion=opinion)


def opined(feature: Feature, opinion: Opinion) -> Feature:
    return replace(feature, opinion=opinion)


def comments_sent(feature: Feature, numbers: Iterable[int]) -> Feature:
    """They are in the message that was posted last."""
    sent = {str(number): feature.outbox[-1] for number in numbers}
    return replace(feature, sent_comments=feature.sent_comments | sent)


def comment_unsent(feature: Feature, number: int) -> Feature:
    rest = {key: message for key, message in feature.sent_comments.items() if key != str(number)}
    return replace(feature, sent_comments=rest)


def base_of(feature: Feature, tree: str) -> str:
    """What an earlier request for that tree was measured from, if that is known."""
    known = withdraw_request(feature).earlier_requests
    return next((earlier.base for earlier in reversed(known) if earlier.tree == tree), "")


def opened(feature: Feature, tree: str) -> Feature:
    return replace(feature, opened_tree=tree)


def answered(feature: Feature, tree: str) -> Feature:
    return replace(feature, seen_tree=tree)
