"""Deleting the checkouts that are kept only to save time."""

from woodlot.operations.core.fleet import Fleet
from woodlot.store.shelves import WARM, all_shelves
from woodlot.system import locks
from woodlot.system.repository import Repository


def drop_kept_checkouts(fleet: Fleet, repository: Repository | None) -> int:
    """Returns how many there were. A trial that is using one keeps it."""
    dropped = 0
    for shelf in all_shelves(fleet.home, repository.git_dir if repository else None):
        with (
            locks.try_lock(shelf.lock, "deleting")
            if shelf.name == WARM
            else locks.lock(shelf.lock, "deleting") as held
        ):
            dropped += bool(held) and shelf.clear()
    return dropped
