"""Transitions for a feature that runs on a host.

Such a feature has two records: one on the host, and a local one on the controller, the machine that started it.
The local record mirrors the host's up to review and no further. What a host reports never approves, lands or reopens
anything.
"""

import os

from msgspec.structs import replace

from woodlot.model.features.lifecycle import PREPARING, Phase
from woodlot.model.features.record import Feature, Need, PendingDecision, Review, Status
from woodlot.model.review.request_id import request_id
from woodlot.model.sessions.pipeline import Stage
from woodlot.model.transitions.blocks import forget_notifications
from woodlot.model.transitions.phases import clear_work_state
from woodlot.model.transitions.reviews import carry_approval, withdraw_request

# The decisions that a controller sends to a host.
REVISE = "revise"
LANDED = "landed"
REMOVE = "remove"
_APPLIED_IDS_KEPT = 50
# The fields that the local record copies from the host's as they are.
_MIRRORED_FIELDS = (
    "created_at",
    "initialized_at",
    "validated_at",
    "validation_passed",
    "validation_summary",
    "baseline_failure",
    "notes",
    "finished_stages",
    "artifacts",
    "unsaved",
    "changed_outside",
)
_MIRRORED_PHASES = (*PREPARING, Phase.IMPLEMENTING, Phase.REVIEW)


def assign_to_host(draft: Feature, host: str) -> Feature:
    """Assign a draft record to a host, which has yet to confirm that it started the feature."""
    return replace(draft, host=host, unconfirmed=True, at_work=True, creator=None)


def confirm_spawn(feature: Feature) -> Feature:
    """Record that the host has started the feature."""
    return replace(feature, unconfirmed=False)


def mirror_host_record(local: Feature, on_host: Feature, *, at_work: bool, now: str) -> Feature:
    """Update the local record of a hosted feature from the host's record."""
    is_landing = local.landing is not None and local.open
    if local.finished or is_landing:
        return local
    if on_host.finished:
        return record_removal(local, now)
    if local.pending_decision or not local.open or on_host.phase not in _MIRRORED_PHASES:
        return local

    in_review_on_host = on_host.phase is Phase.REVIEW
    if local.review:
        is_same_request = in_review_on_host and local.host_request_id == remote_request_id(on_host.review)
        if not is_same_request:
            local = replace(withdraw_request(local), host_request_id="", background_checks=(), opinion=None)
    if local.phase is Phase.REVIEW and not in_review_on_host:
        local = forget_notifications(local)

    if not local.blocked_by(Need.PR) and on_host.open:
        local = replace(local, status=on_host.status, block=on_host.block)
        if not local.approval:
            local = replace(local, waiting_since=on_host.waiting_since)

    stage = local.stage if local.stage is Stage.PR_MONITORING else on_host.stage
    agent = on_host.agent
    if agent is not None:
        agent = replace(agent, runner=None, process=None, tmux_socket="")
    mirrored = {name: getattr(on_host, name) for name in _MIRRORED_FIELDS}
    return replace(local, phase=on_host.phase, stage=stage, agent=agent, at_work=at_work, **mirrored)


def remote_request_id(review: Review | None) -> str:
    """Return an id for a host's request together with its check's result, or "" if there is no request."""
    if review is None:
        return ""
    # The result is part of the id because it may change while the request stays the same.
    return f"{request_id(review)} {review.checked_at} {bool(review.objection)}"


def record_fetched_request(feature: Feature, review: Review, host_request_id: str) -> Feature:
    """Store a request that was fetched from the host, and verified against the local git objects."""
    return replace(
        feature,
        review=review,
        host_request_id=host_request_id,
        base_commit=review.base,
        conflicting_branch="",
    )


def carry_approval_from(feature: Feature, before: Feature, commit: str) -> Feature:
    """Approve the feature's new request, which is the change that was approved in `before` on a newer base."""
    assert feature.review is not None
    approved = replace(feature, review=before.review, approval=before.approval)
    return carry_approval(approved, base=feature.review.base, tree=feature.review.tree, commit=commit)


def add_pending_decision(feature: Feature, verb: str) -> Feature:
    """Record a decision that the feature's host has yet to be told. A local feature is unchanged.

    Call this before the transition that makes the decision, because that transition may void the approval.
    """
    if not feature.host:
        return feature

    if feature.approval:
        approved_commit = feature.approval.commit
    elif feature.pending_decision:
        approved_commit = feature.pending_decision.approved
    else:
        approved_commit = ""

    return replace(
        feature,
        pending_decision=PendingDecision(os.urandom(6).hex(), verb, approved_commit),
        unconfirmed=False,
        at_work=verb == REVISE,
        removing=verb == REMOVE,
        host_request_id="" if verb == REVISE else feature.host_request_id,
    )


def clear_pending_decision(feature: Feature, decision: PendingDecision, messages: tuple[str, ...]) -> Feature:
    """Record that the host has received this decision and these messages. A newer decision stays pending."""
    outbox = tuple(message for message in feature.outbox if message not in messages)
    pending = None if feature.pending_decision == decision else feature.pending_decision
    return replace(feature, pending_decision=pending, outbox=outbox)


def record_removal(feature: Feature, now: str) -> Feature:
    """Record that the feature is gone from its host. It is cleaned if the controller merged it, else abandoned."""
    feature = replace(clear_work_state(feature), pending_decision=None, at_work=False, unconfirmed=False)
    if feature.merged_at:
        return replace(feature, phase=Phase.CLEANED, cleaned_at=now)
    return replace(feature, status=Status.ABANDONED)


def record_applied(feature: Feature, ids: tuple[str, ...]) -> Feature:
    """Record, on the host, the ids of notices and messages that were applied, so that none is applied twice."""
    return replace(feature, applied_notices=(*feature.applied_notices, *ids)[-_APPLIED_IDS_KEPT:])


def set_sent_comments(feature: Feature, sent_comments: dict[str, str]) -> Feature:
    """Record, on the host, which comments the controller has sent to the agent."""
    return replace(feature, sent_comments=sent_comments)


def record_pushed_by_controller(feature: Feature, commits: tuple[str, ...]) -> Feature:
    """Record, on the host, which of the feature's commits the controller has pushed to a remote."""
    return replace(feature, pushed=commits)
