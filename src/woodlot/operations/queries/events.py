"""`events`: what has happened in the fleet."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import cast

from woodlot.model.events import Event
from woodlot.model.problem import NotFound
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import key_of
from woodlot.operations.core.operation import query


@query
def events(fleet: Fleet, name: str | None, limit: int) -> list[Event]:
    """The newest `limit`, oldest first."""
    contents = fleet.registry.read()
    key = _key(fleet, name)
    found = list(islice(fleet.registry.log.newest_first(contents.last_events, key), limit))
    if name is not None and not found:
        key_of(fleet, contents, name)
    return cast(list[Event], found[::-1])


def _key(fleet: Fleet, name: str | None) -> str | None:
    """The log also has features whose records are gone."""
    with suppress(NotFound):
        return name and key_of(fleet, fleet.registry.read(), name)
    return name


@query
def follow_events(fleet: Fleet, name: str | None, limit: int) -> Iterator[Event]:
    """The newest `limit`, then each new one, for ever."""
    log, key = fleet.registry.log, _key(fleet, name)
    with fleet.registry.transaction():  # so that none falls between the two
        offset, earlier = log.size(), events(fleet, name, limit)
    yield from earlier
    while True:
        fresh, offset = log.read_on(offset)
        yield from (cast(Event, event) for event in fresh if key in (None, event.get("feature")))
        time.sleep(0.2)
