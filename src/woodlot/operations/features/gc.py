"""Measuring the trash, and emptying it of what is old enough."""

import time
from contextlib import suppress

from woodlot.model.features.record import Feature, Record
from woodlot.model.supervisor.jobs import Job
from woodlot.model.text import counted
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id
from woodlot.operations.core.operation import operation, query
from woodlot.store.launchers import job_command
from woodlot.store.spares import delete_spares
from woodlot.store.trash import KEPT_DAYS, Receipt, Trash, TrashEntry, nested_owner
from woodlot.system import clock, environment, files, folders, programs, worktrees
from woodlot.system.repository import Repository

LARGE_TRASH = 1_000_000_000
_SWEEP_PAUSE = 3600  # seconds before what could not be deleted is tried again unasked


class Trashed(Record, frozen=True):
    """A removed worktree."""

    name: str  # the key that its feature had
    id: str  # its feature's id, which `restore` takes too
    repo: str  # the main checkout
    removed_at: str  # when it was removed
    size: int  # in bytes
    deleted: bool  # this run deleted it
    undeletable: list[str]  # the paths that this run could not delete


@operation("gc")
def sweep(fleet: Fleet, *, everything: bool, repository: Repository | None = None) -> list[Trashed]:
    if fleet.caller.actor.kind == "person":
        deleted = delete_spares(fleet.home, repository.git_dir if repository else None)
        if deleted:
            fleet.report.step(f"Deleted {counted(deleted, 'spare checkout')}")
    features = trashed_features(fleet, repository)
    return list(filter(None, (_sweep_one(fleet, feature, delete=everything) for feature in features)))


@operation("gc")
def sweep_new_and_expired(fleet: Fleet) -> None:
    """Measuring all of a large trash after each removal would slow every other command."""
    for receipt in Trash(fleet.home).receipts(emptying_too=True):
        if receipt.size is None or _expired(receipt):
            _sweep_one(fleet, receipt.feature, delete=False)


def _sweep_one(fleet: Fleet, feature: Feature, *, delete: bool) -> Trashed | None:
    """Measures it, and deletes it if asked to or if it has expired."""
    trash, entry = Trash(fleet.home), TrashEntry(feature)
    size = folders.disk_usage(entry.path) + folders.disk_usage(entry.beside)
    with trash.entry_locked(feature.id):
        receipt = trash.receipt(feature.id, emptying_too=True)
        # One whose feature is live is in the middle of being removed or restored.
        if receipt is None or by_id(fleet, feature.id):
            return None
        doomed = delete or _expired(receipt)
        trash.record(receipt.measured(size, emptying=doomed))
        stuck = _delete(fleet, receipt) if doomed else []
    removed_at = clock.iso(receipt.removed_at)
    return Trashed(feature.key, feature.id, feature.repo, removed_at, size, doomed and not stuck, stuck)


@operation("gc")
def trashed_features(fleet: Fleet, repository: Repository | None = None) -> list[Feature]:
    features = (receipt.feature for receipt in Trash(fleet.home).receipts(emptying_too=True))
    return [feature for feature in features if not repository or feature.git_dir == str(repository.git_dir)]


@query
def trash_size(fleet: Fleet) -> int:
    """As last measured. It has what is new measured, and what has expired deleted, in the background."""
    if not fleet.caller.sandboxed:
        start_sweep_if_due(fleet, measure=True)
    return sum(receipt.size or 0 for receipt in Trash(fleet.home).receipts(emptying_too=True))


def start_sweep_if_due(fleet: Fleet, *, measure: bool) -> None:
    """In the background, so that no command waits for it."""
    home = fleet.home
    receipts, mark = Trash(home).receipts(emptying_too=True), home.trash / "swept"
    swept_at = files.modified_at(mark)
    unmeasured = measure and any(
        receipt.size is None and receipt.removed_at > swept_at for receipt in receipts
    )
    if unmeasured or (any(map(_expired, receipts)) and time.time() - swept_at > _SWEEP_PAUSE):
        with suppress(OSError):
            mark.touch()
            programs.detach(
                job_command(home, Job.SWEEP_TRASH),
                env=environment.minimal(fleet.env),
                log=home.supervisor_log,
            )


def _expired(receipt: Receipt) -> bool:
    return receipt.emptying or time.time() - receipt.removed_at > KEPT_DAYS * 86400


def _delete(fleet: Fleet, receipt: Receipt) -> list[str]:
    """Returns the paths that it could not delete."""
    feature = receipt.feature
    entry, repository = TrashEntry(feature), fleet.repository(feature)
    if stuck := folders.delete(entry.path) + folders.delete(entry.beside):
        return stuck
    if repository.git_dir.is_dir():
        with fleet.lock_repository(repository, "worktrees", "emptying the trash"):
            worktrees.unlock(repository, nested_owner(feature))
            repository.git.delete_refs(feature.ref(""))
    Trash(fleet.home).forget(feature.id)
    fleet.files(feature).forget_environment()
    return folders.delete(fleet.files(feature).path)
