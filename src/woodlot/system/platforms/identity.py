"""Telling a process from a later one with the same pid. The hook imports this module, so it must stay quick to
import.
"""

import os

from woodlot.system.platforms.current import IS_LINUX

UNKNOWN = (
    "unknown"  # the start time of a process that exists and cannot be inspected, as from inside a sandbox
)

if IS_LINUX:
    with open("/proc/sys/kernel/random/boot_id", "rb") as _boot_id:
        _BOOT = _boot_id.read(8).decode()


def start_time(pid: int) -> str | None:
    """Return an opaque mark of when a process started, which may be `UNKNOWN`, or None if it is not running."""
    if pid <= 0:
        return None
    return _from_proc(pid) if IS_LINUX else _from_psutil(pid)


def is_running(pid: int, started: str | None) -> bool:
    """Whether the process with this pid and start time is still running, or cannot be shown to have ended."""
    current = start_time(pid)
    if current is None or not started:
        return False
    return current == started or UNKNOWN in (current, started)


def _from_proc(pid: int) -> str | None:
    # Ticks since boot, unlike psutil's wall-clock time, do not move when the clock is set.
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as stat:
            state, *fields = stat.read(1024).rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    except PermissionError:  # /proc is mounted with `hidepid`, and this is another user's process
        return None
    if state in b"ZX":  # a zombie, or dead
        return None
    start_ticks = fields[18].decode()
    return f"{_BOOT}-{start_ticks}"


def _from_psutil(pid: int) -> str | None:
    import psutil  # slow to import, and not needed on Linux

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        # The hash is of the start time as the kernel has it; create_time() shifts when the clock is set.
        return str(hash(process))
    except psutil.NoSuchProcess:
        return None
    except (psutil.Error, OSError, SystemError):
        return UNKNOWN if _exists(pid) else None


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:  # a sandbox may forbid signals too
        return True
    return True
