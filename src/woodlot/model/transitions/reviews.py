"""Transitions that take a feature into review, to an approval, and back to work."""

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
from woodlot.model.transitions import measurements
from woodlot.model.transitions.blocks import block, forget_notifications, unblock
from woodlot.model.transitions.phases import (
    BackgroundCheck,
    clear_background_check,
    enter_phase,
    refuse_abandoned,
)
from woodlot.model.transitions.stages import finish_stage

MAX_FAILED_CHECKS = 3


def refuse_outside_review(feature: Feature) -> None:
    refuse_abandoned(feature)
    if feature.phase is not Phase.REVIEW:
        raise WrongState(f"{feature.name} is not in review", hint=command("show", feature.name))


def last_seen(feature: Feature, base: str, tree: str) -> str:
    """Return the tree that a person was last shown, or "" if there is none or it was this very change."""
    last_tree = feature.seen_tree or feature.opened_tree
    # On another base, the same files are another change: they undo whatever that base has added.
    is_same_change = last_tree == tree and feature.seen_base in ("", base)
    return "" if is_same_change else last_tree


def submit(feature: Feature, review: Review, now: str) -> Feature:
    """Put the feature into review with this request, in place of any earlier one."""
    refuse_abandoned(feature)
    if next_stage(feature.mode, feature.stage):
        raise WrongState(
            f"{feature.name} has stages left after {feature.stage}", hint=command("show", feature.name)
        )
    if feature.phase is not Phase.REVIEW:
        feature = replace(enter_phase(feature, Phase.REVIEW, now), waiting_since=now)
    if feature.stage is not Stage.PR_MONITORING:
        feature = finish_stage(feature)
    # This request is about its target, so no later update may take it to a branch that it once failed on.
    conflicting_branch = feature.conflicting_branch if feature.conflicting_branch == feature.target else ""
    return replace(
        withdraw_request(feature),
        review=review,
        failed_checks=0,
        conflicts=(),
        checking=None,
        awaits_slot=False,
        conflicting_branch=conflicting_branch,
        conflicts_sought_at="",
    )


def withdraw_request(feature: Feature) -> Feature:
    """Remove the feature's request and its approval, and add the request to the earlier ones."""
    review = feature.review
    earlier = list(feature.earlier_requests)
    if review:
        # The commits are remembered because a tree's id alone may later stand for other commits.
        commits = (feature.approval.commit,) if feature.approval else review.parents
        withdrawn = EarlierRequest(review.tree, commits, review.base)
        if withdrawn not in earlier[-1:]:
            earlier.append(withdrawn)
        if review.message and not review.report and review.message not in feature.earlier_messages:
            feature = replace(feature, earlier_messages=(*feature.earlier_messages, review.message))

    feature = clear_background_check(feature, BackgroundCheck.AHEAD)
    return replace(feature, review=None, approval=None, merge_check=None, earlier_requests=tuple(earlier))


def record_merge_check(
    feature: Feature, checked: Review, result: MergeCheck, flaky: FailedRun | None
) -> Feature:
    """Record the check of the commit that the request `checked` would land as.

    The feature is unchanged if it has another request by now, since the result says nothing about that one.
    """
    if feature.review != checked or not feature.open:
        return feature
    feature = replace(feature, review=replace(checked, flaky=flaky or checked.flaky))
    if result.target != feature.target:  # a `merge --into`
        return feature
    failures = 0 if result.passed else feature.failed_ahead
    return replace(
        clear_background_check(feature, BackgroundCheck.AHEAD), merge_check=result, failed_ahead=failures
    )


def found_flaky(feature: Feature, failure: FailedRun) -> Feature:
    """Record that the check of the feature's request, which had passed, has now failed on the same files."""
    assert feature.review is not None
    return replace(feature, review=replace(feature.review, flaky=failure))


def count_failed_check_ahead(feature: Feature) -> Feature:
    """Count one more time that the check ahead has sent the feature back to its agent."""
    return replace(feature, failed_ahead=feature.failed_ahead + 1)


def fail_check(feature: Feature, reason: str, now: str) -> Feature:
    """Count a failed `ready`. After MAX_FAILED_CHECKS in a row, block the feature for a person."""
    feature = replace(feature, failed_checks=feature.failed_checks + 1)
    if feature.failed_checks < MAX_FAILED_CHECKS or feature.blocked_by(Need.CHECKS):
        return feature
    return block(feature, Need.CHECKS, f"checks failed {feature.failed_checks} times: {reason}", now)


def approve(feature: Feature, approval: Approval) -> Feature:
    """Record an approval, which must be of the tree that is under review."""
    refuse_outside_review(feature)
    if feature.review is None or feature.review.tree != approval.tree:
        raise Conflict(
            f"{approval.tree} is not the tree under review for {feature.name}",
            hint=command("review", feature.name),
        )
    tree = approval.tree
    return replace(
        feature, approval=approval, opened_tree=tree, seen_tree=tree, seen_base=feature.review.base
    )


def reopen(feature: Feature) -> Feature:
    """Move the feature from review back to implementing, and void any approval. This is the only step back."""
    refuse_outside_review(feature)
    feature = measurements.cancel(feature)
    feature = forget_notifications(feature)
    return replace(withdraw_request(unblock(feature)), phase=Phase.IMPLEMENTING, landing=None)


def carry_approval(feature: Feature, *, base: str, tree: str, commit: str) -> Feature:
    """Keep the approval of a change that an update has moved onto a newer base.

    The check's result is dropped, because it was about the earlier tree.
    """
    refuse_outside_review(feature)
    review = feature.review
    approval = feature.approval
    assert review is not None and approval is not None
    approval = replace(approval, tree=tree, commit=commit, of=approved_submission(feature))
    moved = replace(review, tree=tree, base=base, parents=(commit,), since="", carried_over=True)
    return approve(replace(feature, review=without_stale_result(moved), merge_check=None), approval)


def approved_submission(feature: Feature) -> Submission:
    """Return the request as the person saw it when they approved it."""
    assert feature.approval is not None and feature.approval.of is not None
    return feature.approval.of


def without_stale_result(review: Review) -> Review:
    """Return the request without its check's result, if an update has changed the tree since that check."""
    if not review.carried_over or review.passed is None:
        return review
    return replace(
        review,
        passed=None,
        checked_at="",
        checked_in="",
        summary="not checked since the update; it will be before it lands",
    )


def for_display(feature: Feature) -> Feature:
    """Return the feature as people are shown it: without a check's result that an update has made stale."""
    review = feature.review
    if review and review.carried_over:
        return replace(feature, review=without_stale_result(review))
    return feature


def propose(feature: Feature, message: str) -> Feature:
    """Record the commit message that is proposed for the next request."""
    prepared = feature.message_prepared and message == feature.proposed_message
    return replace(feature, proposed_message=message, message_prepared=prepared, checking=None)


def begin_check(feature: Feature, request: Review) -> Feature:
    """Record the request that `ready` has begun to check."""
    return replace(feature, checking=request)


def reword(feature: Feature, message: str) -> Feature:
    """Give the request a commit message that the person has edited."""
    assert feature.review is not None
    review = replace(feature.review, message=message)
    return replace(feature, review=review, proposed_message=message, message_prepared=True, merge_check=None)


def begin_review_round(feature: Feature, at: float, reviewer: str) -> Feature:
    """Record that a round of review began at `at`. `reviewer` is the agent to ask for a second opinion, if any."""
    earlier = tuple(filter(None, [*feature.earlier_submitted_at, feature.submitted_at]))
    opinion = Opinion(reviewer) if reviewer else None
    return replace(feature, submitted_at=at, earlier_submitted_at=earlier, opinion=opinion)


def record_opinion(feature: Feature, opinion: Opinion) -> Feature:
    """Record the outcome of a second opinion."""
    return replace(feature, opinion=opinion)


def comments_sent(feature: Feature, numbers: Iterable[int]) -> Feature:
    """Record that these comments are in the message that was posted last."""
    sent = {str(number): feature.outbox[-1] for number in numbers}
    return replace(feature, sent_comments=feature.sent_comments | sent)


def comment_unsent(feature: Feature, number: int) -> Feature:
    """Mark a comment as not sent."""
    rest = {key: message for key, message in feature.sent_comments.items() if key != str(number)}
    return replace(feature, sent_comments=rest)


def base_of(feature: Feature, tree: str) -> str:
    """Return the base on which a person saw this tree, or else that of its latest request, or "" if it has none."""
    if tree == feature.seen_tree and feature.seen_base:
        return feature.seen_base
    return _latest_base_of(feature, tree)


def _latest_base_of(feature: Feature, tree: str) -> str:
    requests = withdraw_request(feature).earlier_requests
    for request in reversed(requests):
        if request.tree == tree:
            return request.base
    return ""


def record_opened(feature: Feature, tree: str) -> Feature:
    """Record that a person has looked at this tree."""
    return replace(feature, opened_tree=tree)


def record_answered(feature: Feature, tree: str) -> Feature:
    """Record that a person has responded to this tree, such as by sending it back."""
    return replace(feature, opened_tree=tree, seen_tree=tree, seen_base=_latest_base_of(feature, tree))


def forget_reviews(feature: Feature) -> Feature:
    """Have the next request shown whole, as if no person had seen an earlier one."""
    return replace(feature, seen_tree="", seen_base="", opened_tree="")
