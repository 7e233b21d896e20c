"""Clearing up after a woodlot command that was killed while git was running."""

import os
import time
from contextlib import suppress
from pathlib import Path

from woodlot.model.features.record import Process
from woodlot.system import environment, files, processes, programs
from woodlot.system.locks import LockNote
from woodlot.system.repository import Repository

_CLOCK_SLACK = 0.05  # file times come from a coarser clock than time.time()
_MAX_WAIT = 20  # seconds to wait for running git commands to end
_NORMAL_LOCK_AGE = 2  # seconds for which a lock may simply be in use
_LOCK_FILES = ("HEAD.lock", "config.lock", "packed-refs.lock", "packed-refs.new")
_LOCKED_FOLDERS = ("refs/**", "worktrees/*", "reftable", "worktrees/*/reftable")
# These take no lock, and can run for hours behind a pager or for an editor.
_READ_ONLY_COMMANDS = {"log", "show", "blame", "cat-file", "fsmonitor--daemon", "credential-cache--daemon"}


def recover(repository: Repository, killed: LockNote) -> None:
    """End what a killed command left running, then remove the lock files that its git left behind."""
    processes.end(processes.tagged(environment.PARENT, programs.parent_tag(killed.process)))
    clear_locks(repository, killed.since)


def clear_locks(repository: Repository, since: float) -> None:
    """Remove git's lock files that were made at or after the time `since`, and that no running git can own."""
    git_dir = repository.git_dir
    # The main checkout's index.lock is not among them: woodlot's git never takes it.
    candidates = [git_dir / name for name in _LOCK_FILES]
    for folder in _LOCKED_FOLDERS:
        candidates += files.matching(git_dir, f"{folder}/*.lock")

    recent_locks = {}
    for path in candidates:
        modified = files.modified_at(path)
        if modified >= since - _CLOCK_SLACK:
            recent_locks[path] = modified

    if recent_locks:
        worktrees = [_worktree_of(path) for path in recent_locks]
        _clear_unowned(recent_locks, [git_dir, repository.root, *worktrees])


def clear_index_lock(admin_dir: Path) -> None:
    """Remove a worktree's index.lock if the git that made it has crashed."""
    lock = admin_dir / "index.lock"
    modified = files.modified_at(lock)
    if not modified:
        return

    # An editor with git built in has no process of that name, so it gets time to finish.
    seconds_left = max(0, modified + _NORMAL_LOCK_AGE - time.time())
    time.sleep(min(_NORMAL_LOCK_AGE, seconds_left))
    if not any(processes.having_open(lock)):
        _clear_unowned({lock: modified}, [_worktree_of(lock)])


def is_abandoned_lock(lock: Path) -> bool:
    """Whether a git lock file is more than a moment old, and no running process can own it."""
    old = 0 < files.modified_at(lock) < time.time() - _NORMAL_LOCK_AGE
    if not (old and processes.can_list()):
        return False
    return not _possible_lock_owners([_worktree_of(lock)]) and not any(processes.having_open(lock))


def _possible_lock_owners(folders: list[Path]) -> list[Process]:
    """Return the git processes that are working in these folders and may hold a lock."""
    return [
        process
        for process, name in processes.working_in(*folders)
        if name.startswith("git") and _may_lock(process)
    ]


def _clear_unowned(locks: dict[Path, float], folders: list[Path]) -> None:
    """Wait for the git processes in `folders` to end, then delete the lock files that have not changed.

    `locks` maps each file to its modification time. Nothing is deleted if a git is still running after the wait.
    """
    if not processes.can_list():
        return

    # Any git that is at work now could own a lock. Once those have ended, an unchanged lock has no owner.
    owners = _possible_lock_owners(folders)
    deadline = time.monotonic() + _MAX_WAIT
    while any(map(processes.alive, owners)):
        if time.monotonic() > deadline:
            return
        time.sleep(0.05)

    for path, modified in locks.items():
        if files.modified_at(path) == modified:
            path.unlink(missing_ok=True)


def _may_lock(git: Process) -> bool:
    """Whether a git process is running a subcommand that could take a lock."""
    # The first plain word is the subcommand, or else an option's value, which errs on the safe side.
    words = (word for word in processes.arguments(git)[1:] if not word.startswith("-"))
    return next(words, "") not in _READ_ONLY_COMMANDS


def _worktree_of(lock: Path) -> Path:
    """Return the linked worktree that a lock file belongs to, or else the folder that the file is in."""
    for admin_dir in lock.parents[:2]:
        with suppress(OSError):
            dot_git = os.fsdecode((admin_dir / "gitdir").read_bytes()).strip()
            return (admin_dir / dot_git).resolve().parent
    return lock.parent
