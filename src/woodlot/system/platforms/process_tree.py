"""Finding the descendants of a process, and keeping hold of those whose parent has ended."""

import os
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress

from woodlot.system.platforms.current import IS_LINUX

CAN_ADOPT_ORPHANS = IS_LINUX
_PR_SET_CHILD_SUBREAPER = 36


def passing_over_unreadable() -> suppress:
    """Return a context that ignores whatever psutil raises for a process that it cannot read."""
    import psutil  # slow to import

    # On macOS, reading arguments or an environment now and then raises OSError(0), or SystemError in psutil 7.2.2.
    return suppress(psutil.Error, OSError, SystemError)


def all_pids() -> list[int]:
    """Return the pid of every process on the machine, or none in a sandbox that forbids listing them."""
    import psutil

    with passing_over_unreadable():
        return [pid for pid in psutil.pids() if pid > 0]  # macOS lists its kernel as 0
    return []


def descendant_pids(pid: int) -> list[int]:
    """Return the pids of a process's children, their children, and so on."""
    import psutil

    if IS_LINUX:
        with passing_over_unreadable():
            return [child.pid for child in psutil.Process(pid).children(recursive=True)]
        return []

    # On macOS, psutil's `children()` fails as a whole if any one process on the machine cannot be read.
    children = defaultdict(list)
    for candidate in all_pids():
        with passing_over_unreadable():
            children[psutil.Process(candidate).ppid()].append(candidate)

    found = []
    parents = [pid]
    while parents:
        generation = children.pop(parents.pop(), [])
        found += generation
        parents += generation
    return found


def session_pids(leaders: Container[int]) -> set[int]:
    """Return the pids in the sessions that these pids lead or once led. An orphan stays in its session."""
    found = set()
    for pid in all_pids():
        with suppress(OSError):
            if os.getsid(pid) in leaders:
                found.add(pid)
    return found


def adopt_orphans() -> None:
    """Make this process the parent of any descendant whose own parent exits, where the system can.

    A daemon can then still be found, even one that wipes its environment, as Redis and nginx do.
    """
    if CAN_ADOPT_ORPHANS:
        import ctypes  # slow to import

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
