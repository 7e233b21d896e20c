"""Transitions that record why a feature needs a person, and what that person has been told."""

from collections.abc import Iterable

from msgspec.structs import replace

from woodlot.model.features.record import Block, Feature, Need, Status
from woodlot.model.landing import merge_queue


def block(feature: Feature, need: Need, reason: str, now: str) -> Feature:
    """Block the feature until a person acts. A closed feature, or one that has this block already, is unchanged."""
    if not feature.open or feature.block == Block(need, reason):
        return feature
    return replace(feature, status=Status.BLOCKED, block=Block(need, reason), waiting_since=now)


def unblock(feature: Feature, *needs: Need) -> Feature:
    """Lift the feature's block. If `needs` are given, only a block of one of those kinds is lifted."""
    if feature.block is None or (needs and feature.block.need not in needs):
        return feature
    status = Status.ACTIVE if feature.status is Status.BLOCKED else feature.status
    return replace(feature, status=status, block=None)


def record_notified(feature: Feature, needs: Iterable[str]) -> Feature:
    """Record the keys of the needs that the person has been notified of."""
    return replace(feature, notified=tuple(needs))


def forget_notifications(feature: Feature) -> Feature:
    """Let each need be announced again, except a removal from the merge queue, which outlasts a round of work."""
    return record_notified(
        feature, (key for key in feature.notified if key.startswith(merge_queue.NOTIFICATION))
    )


def clear_checkpoint_error(feature: Feature) -> Feature:
    """Record that a checkpoint succeeded."""
    return replace(feature, unsaved="")


def record_checkpoint_error(feature: Feature, reason: str) -> Feature:
    """Record why a checkpoint failed."""
    return replace(feature, unsaved=reason)


def record_outside_changes(feature: Feature, names: Iterable[str]) -> Feature:
    """Record files and branches outside the worktree that changed while the feature's agent or check ran."""
    return replace(feature, changed_outside=tuple(dict.fromkeys([*feature.changed_outside, *names])))


def record_failing_job(feature: Feature, job: str, description: str) -> Feature:
    """Record that one of the supervisor's jobs keeps dying for this feature."""
    return replace(feature, failing_action=job, failing_job=description)


def clear_failing_job(feature: Feature) -> Feature:
    """Record that the job that kept dying works again."""
    return replace(feature, failing_action="", failing_job="")
