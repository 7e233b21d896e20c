"""Stacked features, where a child is built on the tree that its parent submitted."""

from woodlot.model.features.record import Feature

_LANDED = "landed"


def version_of(parent: Feature) -> str:
    """Return an id for the version of a parent that a child would build on.

    The id is empty while there is no such version, as during a revision.
    """
    if parent.merged_at:
        return _LANDED
    review = parent.review
    if not (parent.open and review and review.tree):
        return ""
    if parent.approval:
        return parent.approval.commit
    return " ".join([review.tree, *review.parents])


def has_moved_on(parent: Feature | None, child: Feature) -> bool:
    """Whether the parent has a version that the child has not been updated to."""
    return (
        parent is not None
        and child.parent_state != _LANDED
        and version_of(parent) not in ("", child.parent_state)
    )


def is_stacked_on(child: Feature, parent: Feature) -> bool:
    """Whether the child is stacked on this parent, which lasts until the parent lands or is abandoned."""
    return child.parent == parent.id and parent.open and child.target == parent.branch
