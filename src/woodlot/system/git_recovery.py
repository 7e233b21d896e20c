"""Clearing up after a woodlot command that was killed while git was running."""

import time
from contextlib import suppress
from itertools import chain
from pathlib import Path

from woodlot.model.features.record import Process
from woodlot.system import environment, files, processes, programs
from woodlot.system.locks import Note
from woodlot.system.repository import Repository

_CLOCK_SLACK = 0.05  # file times come from a coarser clock than time.time()
_PATIENCE = 20  # seconds
_BRIEF = 2  # seconds for which a lock may simply be in use
_LOCKED_FOLDERS = ("refs/**", "worktrees/*", "reftable", "worktrees/*/reftable")
# These run for hours, behind a pager or for an editor.
_ONLY_READ = {"log", "show", "blame", "cat-file", "fsmonitor--daemon", "credential-cache--daemon"}


def recover(repository: Repository, killed: Note) -> None:
    """End what the command left running, then remove the lock files that its git left behind."""
    processes.end(processes.tagged(environment.PARENT, programs.parent_tag(killed.process)))
    clear_locks(repository, killed.since)


def clear_locks(repository: Repository, since: float) -> None:
    """Remove the lock files made since then that no running git can own."""
    git_dir = repository.git_dir
    # The main checkout's index.lock is not here: woodlot's git never takes it.
    candidates = chain(
        (git_dir / name for name in ("HEAD.lock", "config.lock", "packed-refs.lock", "packed-refs.new")),
        *(files.matching(git_dir, f"{folder}/*.lock") for folder in _LOCKED_FOLDERS),
    )
    suspects = {
        path: made for path in candidates if (made := files.modified_at(path)) >= since - _CLOCK_SLACK
    }
    if suspects:
        _clear_unowned(suspects, [git_dir, repository.root, *(_worktree_of(path) for path in suspects)])


def clear_index_lock(admin_dir: Path) -> None:
    """Remove a worktree's index.lock if the git that made it has crashed."""
    lock = admin_dir / "index.lock"
    if made := files.modified_at(lock):
        # An editor with git built in has no process of that name, so it gets time to finish.
        time.sleep(min(_BRIEF, max(0, made + _BRIEF - time.time())))
        if not any(processes.having_open(lock)):
            _clear_unowned({lock: made}, [_worktree_of(lock)])


def is_abandoned_lock(lock: Path) -> bool:
    old = 0 < files.modified_at(lock) < time.time() - _BRIEF
    return old and not _rivals([_worktree_of(lock)]) and not any(processes.having_open(lock))


def _rivals(folders: list[Path]) -> list[Process]:
    return [
        process
        for process, name in processes.working_in(*folders)
        if name.startswith("git") and _may_lock(process)
    ]


def _clear_unowned(suspects: dict[Path, float], folders: list[Path]) -> None:
    """Any git that is at work now could own one. Once those have ended, a lock that is unchanged has no owner."""
    rivals = _rivals(folders)
    deadline = time.monotonic() + _PATIENCE
    while any(map(processes.alive, rivals)):
        if time.monotonic() > deadline:
            return
        time.sleep(0.05)
    for path, made in suspects.items():
        if files.modified_at(path) == made:
            path.unlink(missing_ok=True)


def _may_lock(git: Process) -> bool:
    # The first plain word is the subcommand, or else an option's value, which errs on the safe side.
    words = (word for word in processes.arguments(git)[1:] if not word.startswith("-"))
    return next(words, "") not in _ONLY_READ


def _worktree_of(lock: Path) -> Path:
    for admin_dir in lock.parents[:2]:
        with suppress(OSError):
            return (admin_dir / (admin_dir / "gitdir").read_text().strip()).resolve().parent
    return lock.parent
