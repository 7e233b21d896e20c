"""`history`: who did what to a feature."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import cast

import msgspec

from woodlot.model.errors import BadInput, NotFound
from woodlot.model.features.events import Event
from woodlot.model.features.history import HistoryEntry
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find, in_one_repository, key_of
from woodlot.operations.core.operation import query


@query
def history(fleet: Fleet, name: str | None) -> list[HistoryEntry]:
    """Oldest first. Of features that have had one name in one repository, the latest."""
    feature_id = find(fleet, None).id if name is None else _latest(fleet, name)
    lines = fleet.registry.history.newest_first(fleet.registry.read().last_deeds, feature_id, "id")
    deeds = []
    for line in reversed(list(lines)):
        with suppress(msgspec.ValidationError):  # a damaged line spoils only itself
            deeds.append(msgspec.convert(line, HistoryEntry))
    twins = (
        found for found in fleet.registry.read().features.values() if found.host and found.id == feature_id
    )
    if twin := next(twins, None):
        from woodlot.operations.hosts.commands import agents_deeds  # most fleets do without

        return sorted([*deeds, *agents_deeds(fleet, twin)], key=lambda deed: deed.ts)
    return deeds


def _latest(fleet: Fleet, name: str) -> str:
    contents = fleet.registry.read()
    known = {feature.id: (feature.bare_name, feature.repo) for feature in contents.features.values()}
    live = {feature.id for feature in contents.unfinished()}
    for line in fleet.registry.history.newest_first(contents.last_deeds, name.rpartition(":")[2]):
        with suppress(KeyError, TypeError):
            known.setdefault(line["id"], (line["feature"], line["repo"]))
    try:
        meant = in_one_repository(fleet, name, known)
    except BadInput:  # as for any command, a feature that is still there goes before those that are gone
        meant = in_one_repository(fleet, name, {id: known[id] for id in live})
        if not meant:
            raise
    return meant[0] if meant else find(fleet, name).id


# FOLDED IN: `events`: what has happened in the fleet.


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
