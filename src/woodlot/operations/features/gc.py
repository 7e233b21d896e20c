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

LARGE_TRASH = 1_000_000_000  # bytes
_SWEEP_PAUSE = 3600  # seconds before what could not be deleted is tried again automatically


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
    """Measure each worktree in the trash, and delete those that have expired, or with `everything` all of them.

    If the caller is a person, the spare checkouts are deleted too.
    """
    if fleet.caller.actor.kind == "person":
        deleted = delete_spares(fleet.home, repository.git_dir if repository else None)
        if deleted:
            fleet.report.step(f"Deleted {counted(deleted, 'spare checkout')}")

    results = []
    for feature in trashed_features(fleet, repository):
        result = _sweep_one(fleet, feature, delete=everything)
        if result:
            results.append(result)
    return results


@operation("gc")
def sweep_new_and_expired(fleet: Fleet) -> None:
    """Measure what is new in the trash, and delete what has expired.

    The rest is skipped, because measuring all of a large trash after each removal would slow every other command.
    """
    for receipt in Trash(fleet.home).receipts(emptying_too=True):
        if receipt.size is None or _is_expired(receipt):
            _sweep_one(fleet, receipt.feature, delete=False)


def _sweep_one(fleet: Fleet, feature: Feature, *, delete: bool) -> Trashed | None:
    """Measure a feature's worktree in the trash, and delete it if `delete` is set or it has expired.

    Return None if the feature is no longer in the trash, or is on its way in or out.
    """
    trash = Trash(fleet.home)
    entry = TrashEntry(feature)
    size = folders.disk_usage(entry.path) + folders.disk_usage(entry.beside)

    with trash.entry_locked(feature.id):
        receipt = trash.receipt(feature.id, emptying_too=True)
        # A feature that is still live is in the middle of being removed or restored.
        if receipt is None or by_id(fleet, feature.id):
            return None
        should_delete = delete or _is_expired(receipt)
        trash.record(receipt.measured(size, emptying=should_delete))
        undeletable = _delete(fleet, receipt) if should_delete else []

    removed_at = clock.iso(receipt.removed_at)
    deleted = should_delete and not undeletable
    return Trashed(feature.key, feature.id, feature.repo, removed_at, size, deleted, undeletable)


@operation("gc")
def trashed_features(fleet: Fleet, repository: Repository | None = None) -> list[Feature]:
    """Return the records in the trash of every feature that has a worktree of `repository`, or else all of them."""
    features = [receipt.feature for receipt in Trash(fleet.home).receipts(emptying_too=True)]
    if repository is None:
        return features
    lead_ids = {feature.lead_id for feature in features if feature.git_dir == str(repository.git_dir)}
    return [feature for feature in features if feature.lead_id in lead_ids]


@query
def trash_size(fleet: Fleet) -> int:
    """Return the size of the trash in bytes, as last measured, and start a background sweep if one is due."""
    if not fleet.caller.sandboxed:
        start_sweep_if_due(fleet, measure=True)
    return sum(receipt.size or 0 for receipt in Trash(fleet.home).receipts(emptying_too=True))


def start_sweep_if_due(fleet: Fleet, *, measure: bool) -> None:
    """Start a background sweep if something in the trash has expired or, with `measure`, has not been measured."""
    home = fleet.home
    receipts = Trash(home).receipts(emptying_too=True)
    marker = home.trash / "swept"
    swept_at = files.modified_at(marker)

    has_unmeasured = any(receipt.size is None and receipt.removed_at > swept_at for receipt in receipts)
    has_expired = any(_is_expired(receipt) for receipt in receipts)
    pause_is_over = time.time() - swept_at > _SWEEP_PAUSE
    if (measure and has_unmeasured) or (has_expired and pause_is_over):
        with suppress(OSError):
            marker.touch()
            command = job_command(home, Job.SWEEP_TRASH)
            programs.detach(command, env=environment.minimal(fleet.env), log=home.supervisor_log)


def _is_expired(receipt: Receipt) -> bool:
    """Whether a removed worktree is old enough to delete, or its deletion has begun already."""
    return receipt.emptying or time.time() - receipt.removed_at > KEPT_DAYS * 86400


def _delete(fleet: Fleet, receipt: Receipt) -> list[str]:
    """Delete a removed feature's worktree, refs and own folder for good. Return the paths that could not be deleted."""
    feature = receipt.feature
    entry = TrashEntry(feature)
    repository = fleet.repository(feature)
    undeletable = folders.delete(entry.path) + folders.delete(entry.beside)
    if undeletable:
        return undeletable

    if repository.git_dir.is_dir():
        with fleet.lock_repository(repository, "worktrees", "emptying the trash"):
            worktrees.unlock(repository, nested_owner(feature))
            repository.git.delete_refs(feature.ref(""))
    Trash(fleet.home).forget(feature.id)
    fleet.files(feature).forget_environment()
    return folders.delete(fleet.files(feature).path)
