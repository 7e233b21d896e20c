"""File locks between processes. The kernel frees a lock when its holder dies, and the file says who that was."""

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from woodlot.model.errors import BadInput
from woodlot.model.features.record import Process
from woodlot.system import processes
from woodlot.system.lock_notes import encode_lock_note, read_lock_note

_NOTICEABLE_WAIT = 1  # seconds


class LockNote(msgspec.Struct, frozen=True):
    """Who holds a lock, why and since when. It is written in the lock file while the lock is held."""

    process: Process
    purpose: str
    since: float


class Lock:
    """A lock that this process holds."""

    def __init__(self, descriptor: int, killed: LockNote | None) -> None:
        self._descriptor = descriptor
        # Until what a killed holder left is cleared up, the note must cover that holder's time too.
        self._since = killed.since if killed else time.time()
        self.killed = killed  # the previous holder, if it died holding the lock
        self.purpose = ""

    def file_still_exists(self) -> bool:
        """Whether the lock file still exists. Once it is deleted, another process can lock a new one."""
        return os.fstat(self._descriptor).st_nlink > 0

    def describe(self, purpose: str) -> None:
        """Write this process and its `purpose` into the lock file, for others to read."""
        self.purpose = purpose
        me = processes.myself()
        note = encode_lock_note(me.pid, me.started, purpose, self._since)
        os.pwrite(self._descriptor, note.ljust(1024), 0)  # one write, so no reader sees an empty file


@contextmanager
def try_lock(path: Path, purpose: str) -> Iterator[Lock | None]:
    """Hold the lock at `path` if it is free. Otherwise yield None without waiting."""
    with _opened(path) as descriptor:
        if _try_acquire(descriptor):
            with _held(descriptor, path, purpose) as held:
                yield held
            return
    yield None


@contextmanager
def lock(
    path: Path, purpose: str, on_wait: Callable[[LockNote], None] = lambda _: None, *, brief: bool = False
) -> Iterator[Lock]:
    """Wait for the lock at `path`, and hold it.

    `on_wait` is told once who holds the lock, if the wait is long enough to notice. A `brief` lock is one that
    nobody runs a program under, so a job may wait for it even if the supervisor that started the job holds it.
    """
    while True:
        with _opened(path) as descriptor:
            if not _try_acquire(descriptor):
                if not brief:
                    _refuse_to_wait_for_ancestor(path)
                _wait_for_lock(descriptor, path, on_wait)
            with _held(descriptor, path, purpose) as held:
                if held.file_still_exists():
                    yield held
                    return


def holder(path: Path) -> LockNote | None:
    """Return the note of the live process that holds a lock, if any. This only reads, so it works in a sandbox."""
    note = _read_note(path)
    if note and processes.alive(note.process):
        return note
    return None


def interrupted_purpose(path: Path) -> str | None:
    """Return the purpose of a lock's last holder if it died holding the lock, and otherwise None."""
    note = _read_note(path)
    if note and not processes.alive(note.process):
        return note.purpose
    return None


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    """Yield a descriptor of the lock file, creating the file if needed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _held(descriptor: int, path: Path, purpose: str) -> Iterator[Lock]:
    """Keep this process's note in a lock file that it has just locked, and erase the note at the end."""
    held = Lock(descriptor, _read_note(path))
    try:
        held.describe(purpose)
        yield held
    finally:
        os.ftruncate(descriptor, 0)


def _refuse_to_wait_for_ancestor(path: Path) -> None:
    """Raise if an ancestor of this process holds the lock, since waiting for it would be a deadlock."""
    note = holder(path)
    if note and note.process in processes.ancestors():
        raise BadInput(
            f"this runs inside a script of the woodlot command that is {note.purpose}, and would wait for it for ever",
            hint="run it after that command, not from a hook; `woodlot merge --clean` merges and cleans",
        )


def _wait_for_lock(descriptor: int, path: Path, on_wait: Callable[[LockNote], None]) -> None:
    """Block until the lock is ours. If that takes a while, tell `on_wait` who holds it."""

    def report_holder() -> None:
        note = holder(path)
        if note:
            on_wait(note)

    timer = threading.Timer(_NOTICEABLE_WAIT, report_holder)
    timer.start()
    try:
        # The kernel serves waiters in order. With polling, newcomers could overtake a waiter for minutes.
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    finally:
        timer.cancel()


def _try_acquire(descriptor: int) -> bool:
    """Take the lock if it is free, and return whether it was."""
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _read_note(path: Path) -> LockNote | None:
    """Return the note in a lock file, whether or not its process is still running."""
    fields = read_lock_note(str(path))
    if fields is None:
        return None
    pid, started, purpose, since = fields
    return LockNote(Process(pid, started), purpose, since)
