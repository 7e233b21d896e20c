"""Running the gate for each of a feature's repositories, until all have been checked against the same files."""

from woodlot.model.errors import CheckError
from woodlot.model.features.record import Review
from woodlot.model.text import listed
from woodlot.model.transitions import groups
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review import refusals
from woodlot.operations.review.commit_hooks import MAX_PASSES
from woodlot.operations.review.gate import Gate, nothing_changed_error


def freeze_all(
    workspace: Workspace, message: str, *, anyway: bool, keep_in_review: bool
) -> dict[Workspace, Review]:
    """Check every worktree of a feature, and return the request of each. `Gate` describes the flags.

    One repository's hooks or check may rewrite files that another's check has read. That one is then run again.
    """
    if not workspace.feature.group:
        return {workspace: Gate(workspace, anyway=anyway, keep_in_review=keep_in_review).freeze(message)}

    _refuse_before_any_check(workspace)
    gates: dict[Workspace, Gate] = {}
    reviews: dict[Workspace, Review] = {}
    to_check = workspace.set_up_order
    for _ in range(MAX_PASSES):
        for member in to_check:
            gates[member] = Gate(member, anyway=anyway, keep_in_review=keep_in_review)
            with member.labelling_errors():
                reviews[member] = gates[member].freeze(message)

        trees = {member: member.snapshot(store_large=True).tree for member in workspace.members}
        to_check = [
            member for member in reviews if not _was_checked_on(trees, member, gates[member], reviews[member])
        ]
        if not to_check:
            if all(review.is_empty for review in reviews.values()):
                raise nothing_changed_error(workspace, [])
            return _compared_with_one_round(reviews)

    names = listed(member.feature.member.name for member in to_check)
    raise CheckError(
        f"the checks keep changing files in each other's repositories, so that of {names} is never up to date",
        hint="have git ignore the files that they write",
    )


def _refuse_before_any_check(workspace: Workspace) -> None:
    """Refuse at once what needs no check to see: a conflict or another branch anywhere, or no change at all."""
    has_change = False
    for member in workspace.members:
        with member.labelling_errors():
            refusals.refuse_conflict(member)
            member.require_own_branch()
            base = member.fork_point(*member.parents())
            has_change |= bool(member.changed_since(member.git.tree_of(base)))
    if not has_change:
        raise nothing_changed_error(workspace, [])


def _was_checked_on(trees: dict[Workspace, str], member: Workspace, gate: Gate, review: Review) -> bool:
    """Whether a member's request has the tree that it has now, and its check saw the others' present trees."""
    return review.tree == trees[member] and all(peer.tree == trees[peer.workspace] for peer in gate.peers)


def _compared_with_one_round(reviews: dict[Workspace, Review]) -> dict[Workspace, Review]:
    """If any request has changed since the last review, give each the tree to compare it with."""
    if not any(review.since for review in reviews.values()):
        return reviews
    return {
        member: groups.with_earlier_tree(review, member.feature, member.git.tree_of(review.base))
        for member, review in reviews.items()
    }
