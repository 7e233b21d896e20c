"""Reading the index of features that woodlot keeps for the hook, which is quicker to read than the registry."""

import json
import os

from woodlot.model import shared_names
from woodlot.model.guard.index_entry import Entry, entries_in, registry_stamp
from woodlot.system.platforms.identity import is_running


def read(home: str) -> list[Entry] | None:
    """Return the features in the index, or None if it is missing, damaged or out of date with the registry."""
    try:
        stamp = registry_stamp(os.stat(f"{home}/{shared_names.REGISTRY}"))
    except FileNotFoundError:
        return []
    try:
        with open(f"{home}/{shared_names.GUARD_INDEX}", "rb") as file:
            index = json.loads(file.read())
        return entries_in(index) if index["stamp"] == stamp else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def parse(text: str) -> list[Entry]:
    """Return the features in the JSON text of an index."""
    return entries_in(json.loads(text))


def holder_alive(feature: Entry) -> bool:
    """Whether the session that holds a feature is still running, or must be assumed to be."""
    if not feature.pid:
        # A session that was started by hand may have given no pid. That does not mean that it has ended.
        return feature.held and not feature.spawned
    return is_running(feature.pid, feature.started)
