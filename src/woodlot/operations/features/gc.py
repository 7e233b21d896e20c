"""Measuring the trash, and emptying it of what is old enough."""

import time
from contextlib import suppress

from msgspec.structs import replace

from woodlot.model.feature import Record
from woodlot.operations.core.fleet import Fleet, repository_of
from woodlot.store.home import Home
from woodlot.store.launchers import background_command
from woodlot.store.trash import KEPT_DAYS, Receipt, Trash, TrashEntry, nested_owner
from woodlot.system import clock, environment, files, folders, programs, worktrees

LARGE_TRASH = 1_000_000_000
_SWEEP_PAUSE = 3600  # seconds before what could not be deleted is tried again unasked


class Item(Record, frozen=True):
    name: str
    id: str
    repo: str
    removed_at: str
    size: int
    deleted: bool
    undeletable: list[str]


def sweep(fleet: Fleet, *, everything: bool) -> list[Item]:
    trash, items = Trash(fleet.home), []
    for listed in trash.receipts(emptying_too=True):
        feature, entry = listed.feature, TrashEntry(listed.feature)
        size = folders.disk_usage(entry.path) + folders.disk_usage(entry.beside)
        with trash.entry_locked(feature.id):
            receipt = trash.receipt(feature.id, emptying_too=True)
            # One whose feature is live is in the middle of being removed or restored.
            if receipt is None or any(live.id == feature.id for live in fleet.registry.read().unfinished()):
                continue
            doomed = everything or _expired(receipt)
            trash.record(replace(receipt, size=size, emptying=doomed))
            stuck = _delete(fleet, receipt) if doomed else []
        items.append(
            Item(
                feature.name,
                feature.id,
                feature.repo,
                clock.iso(receipt.removed_at),
                size,
                doomed and not stuck,
                stuck,
            )
        )
    return items


def trash_size(home: Home) -> int:
    return sum(receipt.size or 0 for receipt in Trash(home).receipts(emptying_too=True))


def sweep_if_due(home: Home, *, measure: bool) -> None:
    """In the background, so that no command waits for it."""
    receipts, mark = Trash(home).receipts(emptying_too=True), home.trash / "swept"
    swept_at = files.modified_at(mark)
    unmeasured = measure and any(
        receipt.size is None and receipt.removed_at > swept_at for receipt in receipts
    )
    if unmeasured or (any(map(_expired, receipts)) and time.time() - swept_at > _SWEEP_PAUSE):
        with suppress(OSError):
            mark.touch()
            programs.detach(
                background_command(home, "sweep"), env=environment.minimal(), log=home.supervisor_log
            )


def _expired(receipt: Receipt) -> bool:
    return receipt.emptying or time.time() - receipt.removed_at > KEPT_DAYS * 86400


def _delete(fleet: Fleet, receipt: Receipt) -> list[str]:
    feature, entry, repository = receipt.feature, TrashEntry(receipt.feature), repository_of(receipt.feature)
    if stuck := folders.delete(entry.path) + folders.delete(entry.beside):
        return stuck
    if repository.git_dir.is_dir():
        with fleet.lock_repository(repository, "worktrees", "emptying the trash"):
            worktrees.unlock(repository, nested_owner(feature))
            refs = repository.git.run("for-each-ref", "--format=delete %(refname)", feature.ref("")).out
            repository.git.run("update-ref", "--stdin", stdin=refs)
    Trash(fleet.home).forget(feature.id)
    return folders.delete(fleet.files(feature).path)
