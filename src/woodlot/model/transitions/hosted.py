"""A feature on a host has a record there, and a twin at its desk, which follows it up to review and no further.

What a host says never approves, lands or reopens anything.
"""

import os

from msgspec.structs import replace

from woodlot.model.features.lifecycle import PREPARING, Phase
from woodlot.model.features.record import Feature, Need, Owed, Review, Status
from woodlot.model.review.request_id import request_id
from woodlot.model.sessions.pipeline import Stage
from woodlot.model.transitions.phases import let_go
from woodlot.model.transitions.reviews import carry_approval, withdraw_request

REVISE, LANDED, REMOVE = "revise", "landed", "remove"
_HEEDED_KEPT = 50
_HOSTS_TO_SAY = (
    *("created_at", "initialized_at", "validated_at", "validation_passed", "validation_summary"),
    *("baseline_failure", "notes", "finished_stages", "artifacts", "unsaved", "changed_outside"),
)


def placed(draft: Feature, host: str) -> Feature:
    return replace(draft, host=host, unconfirmed=True, at_work=True, creator=None)


def confirmed(twin: Feature) -> Feature:
    return replace(twin, unconfirmed=False)


def following(twin: Feature, theirs: Feature, *, at_work: bool, now: str) -> Feature:
    """`theirs` is the host's record."""
    if twin.finished or (twin.landing and twin.open):
        return twin
    if theirs.finished:
        return removed(twin, now)
    if twin.owed or not twin.open or theirs.phase not in (*PREPARING, Phase.IMPLEMENTING, Phase.REVIEW):
        return twin
    if twin.review and not (theirs.phase is Phase.REVIEW and twin.offered == offer_id(theirs.review)):
        twin = replace(withdraw_request(twin), offered="", side_checks=(), opinion=None)
    if twin.phase is Phase.REVIEW and theirs.phase is not Phase.REVIEW:
        twin = replace(twin, notified=())
    if not twin.blocked_by(Need.PR) and theirs.open:
        twin = replace(twin, status=theirs.status, block=theirs.block)
        twin = twin if twin.approval else replace(twin, waiting_since=theirs.waiting_since)
    return replace(
        twin,
        phase=theirs.phase,
        stage=twin.stage if twin.stage is Stage.PR_MONITORING else theirs.stage,
        agent=theirs.agent and replace(theirs.agent, runner=None, process=None, tmux_socket=""),
        at_work=at_work,
        **{name: getattr(theirs, name) for name in _HOSTS_TO_SAY},
    )


def offer_id(review: Review | None) -> str:
    """With the check's result, which may change while the request stays the same."""
    return f"{request_id(review)} {review.checked_at} {bool(review.objection)}" if review else ""


def fetched(twin: Feature, review: Review, offered: str) -> Feature:
    """`review` has been checked against the objects here."""
    return replace(twin, review=review, offered=offered, base_commit=review.base, clashed_with="")


def approval_carried(twin: Feature, before: Feature, commit: str) -> Feature:
    """Its new request is the change that `before` had approved, on a newer base."""
    assert twin.review is not None
    approved = replace(twin, review=before.review, approval=before.approval)
    return carry_approval(approved, base=twin.review.base, tree=twin.review.tree, commit=commit)


def owing(twin: Feature, verb: str) -> Feature:
    """Call it before the change that the host is to hear of, which may void the approval."""
    if not twin.host:
        return twin
    approved = twin.approval.commit if twin.approval else twin.owed.approved if twin.owed else ""
    owed = Owed(os.urandom(6).hex(), verb, approved)
    return replace(
        twin,
        owed=owed,
        unconfirmed=False,
        at_work=verb == REVISE,
        removing=verb == REMOVE,
        offered="" if verb == REVISE else twin.offered,
    )


def paid(twin: Feature, owed: Owed, messages: tuple[str, ...]) -> Feature:
    outbox = tuple(message for message in twin.outbox if message not in messages)
    return replace(twin, owed=None if twin.owed == owed else twin.owed, outbox=outbox)


def removed(twin: Feature, now: str) -> Feature:
    """Cleaned only if it was merged from here."""
    twin = replace(let_go(twin), owed=None, at_work=False, unconfirmed=False)
    if twin.merged_at:
        return replace(twin, phase=Phase.CLEANED, cleaned_at=now)
    return replace(twin, status=Status.ABANDONED)


def heeding(guest: Feature, ids: tuple[str, ...]) -> Feature:
    return replace(guest, heeded=(*guest.heeded, *ids)[-_HEEDED_KEPT:])


def given_comments(guest: Feature, sent_comments: dict[str, str]) -> Feature:
    return replace(guest, sent_comments=sent_comments)


def pushed_by_desk(feature: Feature, commits: tuple[str, ...]) -> Feature:
    """Record, on the host, which of the feature's commits its desk has pushed to a remote."""
    return replace(feature, pushed=commits)
