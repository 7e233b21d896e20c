"""Locks between processes. The kernel frees one when its holder dies, and the file says who that was."""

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
from woodlot.system.lock_notes import lock_note, read_lock_note

_NOTICEABLE = 1  # seconds


class Note(msgspec.Struct, frozen=True):
    """Left in the lock file while it is held."""

    process: Process
    purpose: str
    since: float


class Lock:
    def __init__(self, descriptor: int, killed: Note | None) -> None:
        self._descriptor = descriptor
        # Until the mess of a killed holder is cleared up, the note must cover its time too.
        self._since = killed.since if killed else time.time()
        self.killed = killed  # the previous holder, if it died holding the lock
        self.purpose = ""

    def still_ours(self) -> bool:
        """False once the file has been deleted, when another process can lock a new one."""
        return os.fstat(self._descriptor).st_nlink > 0

    def describe(self, purpose: str) -> None:
        self.purpose, me = purpose, processes.myself()
        note = lock_note(me.pid, me.started, purpose, self._since)
        os.pwrite(self._descriptor, note.ljust(1024), 0)  # one write, so no reader sees an empty file


@contextmanager
def try_lock(path: Path, purpose: str) -> Iterator[Lock | None]:
    with _opened(path) as descriptor:
        if _acquire(descriptor):
            with _held(descriptor, path, purpose) as held:
                yield held
            return
    yield None


@contextmanager
def lock(
    path: Path, purpose: str, on_wait: Callable[[Note], None] = lambda _: None, *, brief: bool = False
) -> Iterator[Lock]:
    """`on_wait` is told once who holds the lock, if the wait is long enough to notice.

    Nobody runs a program under a `brief` lock, so a job can wait even for the supervisor that started it.
    """
    while True:
        with _opened(path) as descriptor:
            if not _acquire(descriptor):
                if not brief:
                    _refuse_to_wait_for_ancestor(path)
                _queue(descriptor, path, on_wait)
            with _held(descriptor, path, purpose) as held:
                if held.still_ours():
                    yield held
                    return


def holder(path: Path) -> Note | None:
    """Who holds the lock now. Only reads, so it works in a sandbox."""
    note = _note(path)
    return note if note and processes.alive(note.process) else None


def killed_while(path: Path) -> str | None:
    """What the last holder was doing, if it died holding the lock."""
    note = _note(path)
    return note.purpose if note and not processes.alive(note.process) else None


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _held(descriptor: int, path: Path, purpose: str) -> Iterator[Lock]:
    held = Lock(descriptor, _note(path))
    try:
        held.describe(purpose)
        yield held
    finally:
        os.ftruncate(descriptor, 0)


def _refuse_to_wait_for_ancestor(path: Path) -> None:
    if (above := holder(path)) and above.process in processes.ancestors():
        raise BadInput(
            f"this runs inside a script of the woodlot command that is {above.purpose}, and would wait for it for ever",
            hint="run it after that command, not from a hook; `woodlot merge --clean` merges and cleans",
        )


def _queue(descriptor: int, path: Path, on_wait: Callable[[Note], None]) -> None:
    """The kernel serves waiters in turn. Polling would let newcomers pass one for minutes."""

    def tell() -> None:
        if note := holder(path):
            on_wait(note)

    notice = threading.Timer(_NOTICEABLE, tell)
    notice.start()
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    finally:
        notice.cancel()


def _acquire(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _note(path: Path) -> Note | None:
    found = read_lock_note(str(path))
    return found and Note(Process(*found[:2]), *found[2:])
