"""Transitions that keep the members of a group together, and that record one which has landed before the others."""

from collections.abc import Container

from msgspec.structs import replace

from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Approval, EarlyLanding, Feature, LandedChange, Need, Review
from woodlot.model.landing.pull_requests import has_pushed_approval
from woodlot.model.transitions import reviews
from woodlot.model.transitions.blocks import unblock


def keep_in_step(other: Feature, before: Feature, after: Feature) -> Feature:
    """Return `other`, given that another member of its group has changed from `before` to `after`.

    A group has one request and one approval. What takes either from one member takes it from all.
    """
    if other.phase is not Phase.REVIEW or not other.open:
        return other
    if before.phase is Phase.REVIEW and after.phase is Phase.IMPLEMENTING:
        return reviews.reopen(other)
    if before.approval and not after.approval:
        return replace(other, approval=None)
    return other


def land_early(
    member: Feature, landed: EarlyLanding, own_commit: str, flags: tuple[str, ...] = ()
) -> Feature:
    """Record that a member's change is on its target, while the group stays open.

    `own_commit` is the commit of its branch that has the landed tree. Its change is measured from there now, so it
    counts as a member without one. `flags` say what was irregular about a merge on the forge.
    """
    has_landed_its_request = member.review is not None and member.review.tree == landed.tree
    if member.pr and member.pr.pushed == own_commit and member.approval and has_pushed_approval(member):
        has_landed_its_request = True
        own_commit = member.approval.commit  # an update may have carried the approval to a newer one

    if member.early_landing:
        earlier = LandedChange(member.early_landing.base, member.early_landing.tree)
        member = replace(member, landed_before=(*member.landed_before, earlier))
    target = member.landing.target if member.landing else member.target
    member = replace(
        member,
        early_landing=landed,
        follows_remote=member.landing is None,
        landing=None,
        target=target,
        base_commit=own_commit,
        remote_tip="",
        flags=flags,
    )
    if member.pr:
        member = replace(unblock(member, Need.PR), pr=replace(member.pr, merged=True))

    review = member.review
    if review is None:
        return member
    if not has_landed_its_request:
        # What the request took back from the landed round is a change now, which nobody has seen as one.
        return replace(member, review=replace(review, base=own_commit, is_empty=False), approval=None)
    review = replace(review, base=own_commit, parents=(own_commit,), since="", is_empty=True)
    approval = member.approval
    if approval:
        approval = Approval(review.tree, own_commit, approval.at, review.submission)
    return replace(member, review=review, approval=approval, merge_check=None)


def postpone_landing(member: Feature) -> Feature:
    """Forget a member's recorded move, but keep its target, which the members that have moved had too."""
    assert member.landing is not None
    return replace(member, target=member.landing.target, landing=None)


def without_superseded_early_landing(member: Feature) -> Feature:
    """Forget the early landing of a merged member that has landed more since. Its history still has it."""
    if replace(member, early_landing=None).landed_nothing:
        return member
    return replace(member, early_landing=None)


def land_by_pull_request(member: Feature) -> Feature:
    """Have a member land by pull request, as its group does, even if it has none of its own."""
    return replace(member, land="pr")


def with_earlier_tree(review: Review, member: Feature, base_tree: str) -> Review:
    """Give a member's request the tree that a person saw last, even if it is the same, or else that of its base."""
    return replace(review, since=review.since or member.seen_tree or member.opened_tree or base_tree)


def without_lost_members(member: Feature, known_ids: Container[str]) -> Feature:
    """Take the members that are lost out of a group. Any request, and its approval, was of all of them, so it goes."""
    if member.phase is Phase.REVIEW:
        member = reviews.reopen(replace(member, landing=None))
    return replace(member, group=tuple(other for other in member.group if other.id in known_ids))
