"""`history` says who did what to a feature, and `events` what has happened in the fleet."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import cast

import msgspec

from woodlot.model.errors import BadInput, NotFound
from woodlot.model.features.events import Event
from woodlot.model.features.history import WAITED, HistoryEntry
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find, in_one_repository, key_of
from woodlot.operations.core.operation import query


@query
def history(fleet: Fleet, name: str | None) -> list[HistoryEntry]:
    """Return a feature's history, oldest entry first. If several features have had the name, the newest is meant."""
    feature_id = find(fleet, None).id if name is None else newest_id_for(fleet, name)
    return history_of_id(fleet, feature_id)


def history_of_id(fleet: Fleet, feature_id: str) -> list[HistoryEntry]:
    """Return the history of the feature with this id, oldest entry first."""
    lines = fleet.registry.history.newest_first(fleet.registry.read().last_history, feature_id, "id")
    entries = []
    for line in reversed(list(lines)):
        with suppress(msgspec.ValidationError):  # a damaged line spoils only itself
            entries.append(msgspec.convert(line, HistoryEntry))
    entries = [entry for entry in entries if entry.action != WAITED]  # nobody did those

    for feature in fleet.registry.read().features.values():
        if feature.host and feature.id == feature_id:
            # Imported here to keep the hosts subsystem out of local commands.
            from woodlot.operations.hosts.commands import agents_history_on_host

            return sorted([*entries, *agents_history_on_host(fleet, feature)], key=lambda entry: entry.ts)
    return entries


def newest_id_for(fleet: Fleet, name: str) -> str:
    """Return the id of the newest feature called `name`, even if only the history still knows of it."""
    contents = fleet.registry.read()
    known = {feature.id: (feature.bare_name, feature.repo) for feature in contents.features.values()}
    leads = {
        feature.id: feature.lead_id for feature in contents.features.values() if feature.lead_id in known
    }
    live_ids = {feature.id for feature in contents.unfinished()}
    for line in fleet.registry.history.newest_first(contents.last_history, name.rpartition(":")[2]):
        with suppress(KeyError, TypeError):
            known.setdefault(line["id"], (line["feature"], line["repo"]))

    try:
        matches = in_one_repository(fleet, name, known, leads)
    except BadInput:
        # The name is ambiguous. As for any command, a live feature goes before those that are gone.
        matches = in_one_repository(
            fleet, name, {feature_id: known[feature_id] for feature_id in live_ids}, leads
        )
        if not matches:
            raise
    return matches[0] if matches else find(fleet, name).id


@query
def events(fleet: Fleet, name: str | None, limit: int) -> list[Event]:
    """Return the newest `limit` events, oldest first, of the feature called `name` or of the whole fleet."""
    contents = fleet.registry.read()
    key = _key_in_log(fleet, name)
    newest = list(islice(fleet.registry.log.newest_first(contents.last_events, key), limit))
    if name is not None and not newest:
        key_of(fleet, contents, name)  # raises if there is no such feature
    return cast(list[Event], newest[::-1])


def _key_in_log(fleet: Fleet, name: str | None) -> str | None:
    """Return the key under which a feature's events are logged. If its record is gone, that is taken to be `name`."""
    if not name:
        return name
    try:
        return key_of(fleet, fleet.registry.read(), name)
    except NotFound:
        return name


@query
def follow_events(fleet: Fleet, name: str | None, limit: int) -> Iterator[Event]:
    """Yield the newest `limit` events, and then each new one, for ever."""
    log = fleet.registry.log
    key = _key_in_log(fleet, name)
    with fleet.registry.transaction():  # so that no event falls between the offset and the earlier events
        offset = log.size()
        earlier = events(fleet, name, limit)
    yield from earlier

    while True:
        new_events, offset = log.read_from(offset)
        for event in new_events:
            if key is None or key == event.get("feature"):
                yield cast(Event, event)
        time.sleep(0.2)
