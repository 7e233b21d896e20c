"""Reading the index that woodlot keeps for the hook."""

import json
import os

from woodlot.model import shared_names
from woodlot.model.guard.index_entry import Entry, entries_in, stamp
from woodlot.system.identity import start_time


def read(home: str) -> list[Entry] | None:
    """None if it is not true of the registry as it is now."""
    try:
        wanted = stamp(os.stat(f"{home}/{shared_names.REGISTRY}"))
    except FileNotFoundError:
        return []
    try:
        with open(f"{home}/{shared_names.GUARD_INDEX}", "rb") as file:
            index = json.loads(file.read())
        return entries_in(index) if index["stamp"] == wanted else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def parse(text: str) -> list[Entry]:
    return entries_in(json.loads(text))


def holder_alive(feature: Entry) -> bool:
    if not feature.pid:  # for a session started by hand, "could not tell" is not "gone"
        return feature.held and not feature.spawned
    return start_time(feature.pid) == feature.started
