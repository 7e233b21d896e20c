"""A feature that is built on another's submitted tree."""

from woodlot.model.features.record import Feature

_LANDED = "landed"


def state_of(parent: Feature) -> str:
    """Names the version that a child would build on. Empty while there is none, as during a revision."""
    if parent.merged_at:
        return _LANDED
    review = parent.review
    if not (parent.open and review and review.tree):
        return ""
    return parent.approval.commit if parent.approval else " ".join([review.tree, *review.parents])


def has_moved_on(parent: Feature | None, child: Feature) -> bool:
    return (
        parent is not None
        and child.parent_state != _LANDED
        and state_of(parent) not in ("", child.parent_state)
    )


def lies_on(child: Feature, parent: Feature) -> bool:
    """Until the parent lands or is given up."""
    return child.parent == parent.id and parent.open and child.target == parent.branch
