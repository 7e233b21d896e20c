"""What a feature needs of a person, and what they have been told."""

from collections.abc import Iterable

from msgspec.structs import replace

from woodlot.model.features.record import Block, Feature, Need, Status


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


def announced(feature: Feature, needs: Iterable[str]) -> Feature:
    return replace(feature, notified=tuple(needs))


def saved(feature: Feature) -> Feature:
    return replace(feature, unsaved="")


def fail_to_save(feature: Feature, why: str) -> Feature:
    return replace(feature, unsaved=why)


def saw_change_outside(feature: Feature, names: Iterable[str]) -> Feature:
    return replace(feature, changed_outside=tuple(dict.fromkeys([*feature.changed_outside, *names])))


def job_keeps_dying(feature: Feature, job: str, what_to_say: str) -> Feature:
    return replace(feature, failing_action=job, failing_job=what_to_say)


def job_recovered(feature: Feature) -> Feature:
    return replace(feature, failing_action="", failing_job="")
