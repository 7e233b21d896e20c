"""What is left of a feature across repositories, when the records of some of them are gone for good."""

from woodlot.model.features.record import Feature
from woodlot.model.text import listed
from woodlot.model.transitions import groups
from woodlot.operations.core.fleet import Fleet
from woodlot.store.registry import Contents


def lost_members(contents: Contents, feature: Feature) -> list[str]:
    """Return the names of an unfinished group's members that have no record, or one that has been closed."""
    if feature.finished:
        return []
    known_ids = _remaining_ids(contents, feature)
    return [member.name for member in feature.group if member.id not in known_ids]


def go_on_without_lost_members(fleet: Fleet, feature: Feature) -> Feature:
    """Make a feature of the members that remain, and return its lead."""
    contents = fleet.registry.read()
    lost = lost_members(contents, feature)
    if not lost:
        return fleet.lead(feature)

    fleet.warn(
        f"the record of {feature.name} in {listed(lost)} is lost, so any worktree that it has there stays"
    )
    known_ids = _remaining_ids(contents, feature)
    remaining = [member for member in contents.members(feature) if member.id in known_ids]
    with fleet.registry.transaction() as registry:
        for member in remaining:
            registry.put(groups.without_lost_members(registry.current(member), known_ids))
    return fleet.lead(fleet.current(feature))


def _remaining_ids(contents: Contents, feature: Feature) -> set[str]:
    unfinished = {member.id for member in contents.members(feature) if not member.finished}
    return unfinished | contents.unreadable_ids()  # `doctor --fix` may yet repair those
