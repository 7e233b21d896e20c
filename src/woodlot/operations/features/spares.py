"""Spare checkouts, which are made ahead so that a new feature need not wait for git to write its files.

A spare holds tracked files only. Set-up runs after it is taken, as in any new worktree.
"""

import os
import shutil
import time
import zlib
from contextlib import suppress
from pathlib import Path

from woodlot.model.errors import BadInput, WoodlotError, WrongState
from woodlot.model.results import Result
from woodlot.model.settings.config import Config
from woodlot.model.supervisor.jobs import Job
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.base_branch import resolve_base
from woodlot.store.launchers import job_command
from woodlot.store.settings import CONFIG_FILE, read_settings
from woodlot.store.spares import FOLDER_PREFIX, Spare, SpareSlot, spare_slots
from woodlot.system import folders, locks, programs, tracked_files, worktrees
from woodlot.system.programs import Killed
from woodlot.system.repository import Repository


class Warmed(Result, frozen=True):
    """What `warm` did."""

    spares: int  # how many are ready
    made: int  # how many of them it made


@operation("warm")
def warm(fleet: Fleet, repository: Repository) -> Warmed:
    """Make each of the repository's configured spares that is missing."""
    config = read_settings(fleet.home, repository).config
    if not config.spares:
        raise BadInput("this repository keeps no spares", hint=f"set `spares = 2` or so in {CONFIG_FILE}")
    if repository.git.is_sparse():
        raise WrongState(
            "spares do not work with a sparse checkout",
            hint="`git sparse-checkout disable`, or set `spares = 0`",
        )
    made = 0
    for slot in spare_slots(fleet.home, repository.git_dir, config.spares):
        with fleet.lock(slot.lock, repository, "making a spare"):
            if _ready_spare(slot) is None:
                _make_spare(repository, config, slot)
                made += 1
    return Warmed(config.spares, made)


def fill_from_spare(workspace: Workspace) -> bool:
    """Fill the feature's empty worktree from a spare. Return whether there was one to take."""
    if workspace.repository.git.is_sparse():
        return False
    for slot in spare_slots(workspace.fleet.home, workspace.repository.git_dir, workspace.config.spares):
        with locks.try_lock(slot.lock, "taking a spare") as held:
            if held and _take_spare(workspace, slot):
                return True
    return False


def refill_spares(workspace: Workspace) -> None:
    """Make the missing spares in the background."""
    fleet = workspace.fleet
    if not fleet.caller.sandboxed and not workspace.repository.git.is_sparse():
        with suppress(OSError):
            args = job_command(fleet.home, Job.MAKE_SPARES, str(workspace.repository.git_dir))
            programs.detach(["nice", *args], env=fleet.env, log=fleet.home.supervisor_log)


def _ready_spare(slot: SpareSlot) -> Spare | None:
    """Return the slot's spare if it is complete, or else None."""
    spare = slot.read()
    return spare if spare and spare.whole and spare.index.exists() else None


def _make_spare(repository: Repository, config: Config, slot: SpareSlot) -> None:
    """Check out the base branch as a new spare in `slot`, with an index of its own."""
    commit = resolve_base(repository, "", config).commit
    place = _folder_for_spare(repository, config, slot)
    spare = Spare(str(place), True, commit, tracked_files.conversion_digest(repository))
    slot.clear()
    slot.write(Spare(spare.place))  # so that after a kill, the folder is still known as ours to delete
    folders.delete(place)
    spare.files.mkdir(parents=True)
    folders.make_private(place)
    git = repository.git.in_folder(
        spare.files,
        GIT_DIR=str(repository.git_dir),
        GIT_WORK_TREE=str(spare.files),
        GIT_INDEX_FILE=str(spare.index),
    )
    git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", commit, timeout=3600)
    # git reads again every file that is as new as its index. Doing that now saves `new` the time.
    time.sleep(1.1)
    git.run("update-index", "-q", "--refresh", "--ignore-submodules", "--force-write-index", accept=(0, 1))
    slot.write(spare)


def _folder_for_spare(repository: Repository, config: Config, slot: SpareSlot) -> Path:
    """Choose a folder on the worktrees' file system, where no tool crawls it."""
    name = f"{FOLDER_PREFIX}{slot.name}-{zlib.crc32(os.fsencode(slot.lock)):08x}"
    worktree_folder = repository.worktree_folder(config.worktree_dir)
    if worktree_folder.is_relative_to(repository.root):
        return repository.own_folder / name
    return worktree_folder / f".{name}"


def _take_spare(workspace: Workspace, slot: SpareSlot) -> bool:
    """Use up the slot's spare, and return whether that filled the worktree. If not, the worktree is empty."""
    repository = workspace.repository
    worktree = workspace.feature.worktree
    spare = _ready_spare(slot)
    admin_dir = repository.admin_dir(worktree)
    if spare is None or admin_dir is None:
        return False

    try:
        slot.write(Spare(spare.place))  # from here on, it no longer counts as complete
        if _has_same_conversions(workspace, spare) and _move_in(repository, spare, worktree, admin_dir):
            return True
    except Killed:
        raise
    except (OSError, WoodlotError):
        pass  # the spare is damaged
    finally:
        slot.clear()

    folders.delete(worktree)
    (admin_dir / "index").unlink(missing_ok=True)
    worktrees.link_to_git_dir(worktree, admin_dir)
    worktrees.make_private(worktree)
    return False


def _has_same_conversions(workspace: Workspace, spare: Spare) -> bool:
    """Whether the spare was written with the line endings and filters that the worktree needs.

    git does not rewrite an unchanged file when those settings change.
    """
    git = workspace.repository.git.at(workspace.feature.worktree)
    commit = workspace.feature.base_commit if workspace.feature.own_branch else git.head()
    changed = git.changed_paths(spare.commit, commit) if spare.commit != commit else []
    if any(path.endswith(".gitattributes") for path in changed):
        return False
    return spare.conversions == tracked_files.conversion_digest(workspace.repository)


def _move_in(repository: Repository, spare: Spare, worktree: Path, admin_dir: Path) -> bool:
    """Make the spare's files the worktree's. Return whether it now holds its commit's files and nothing else."""
    git = repository.git.at(worktree)
    folders.delete(worktree)
    spare.files.rename(worktree)
    worktrees.make_private(worktree)
    worktrees.link_to_git_dir(worktree, admin_dir)
    shutil.move(spare.index, admin_dir / "index")
    worktrees.check_out(repository, worktree)
    undeletable = [folders.delete(worktree / path) for path in tracked_files.untracked(git)]
    return not any(undeletable)
