"""`events`: what has happened in the fleet."""

import time
from collections.abc import Iterator
from itertools import islice

from woodlot.operations.core.fleet import Fleet
from woodlot.store.event_log import Json


def events(fleet: Fleet, name: str | None, limit: int) -> list[Json]:
    """The newest `limit`, oldest first."""
    contents = fleet.registry.read()
    found = list(islice(fleet.registry.log.newest_first(contents.last_events, name), limit))
    if name is not None and not found:
        fleet.resolve_name(contents, name)
    return found[::-1]


def follow_events(fleet: Fleet, name: str | None, limit: int) -> Iterator[Json]:
    """The newest `limit`, then each new one, for ever."""
    log = fleet.registry.log
    with fleet.registry.transaction():  # so that none falls between the two
        offset, earlier = log.size(), events(fleet, name, limit)
    yield from earlier
    while True:
        fresh, offset = log.read_on(offset)
        yield from (event for event in fresh if name in (None, event.get("feature")))
        time.sleep(0.2)
