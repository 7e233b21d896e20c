"""How much room each host has."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from woodlot.model.feature import Feature

AUTO = "auto"  # in place of a host's name: the one with most room


class Room(NamedTuple):
    """Of a host."""

    most: int | None
    cores: int  # which stands for its size where there is no `most`
    reachable: bool


def working_on_hosts(features: Iterable[Feature]) -> Counter[str]:
    return Counter(twin.host for twin in features if twin.host and twin.at_work and twin.open)


def most_room(rooms: Mapping[str, Room], working: Counter[str]) -> str | None:
    """One that is full comes last."""
    free = {name: (room.most or room.cores) - working[name] for name, room in rooms.items() if room.reachable}
    return max(free, key=lambda name: (free[name] > 0 or not rooms[name].most, free[name]), default=None)
