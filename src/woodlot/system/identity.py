"""Telling a process from a later one with the same pid. The hook imports this module, so it must stay quick to
import.
"""

import sys

if sys.platform == "linux":
    with open("/proc/sys/kernel/random/boot_id", "rb") as _boot_id:
        _BOOT = _boot_id.read(8).decode()


def start_time(pid: int) -> str | None:
    """Return an opaque mark of when a process started, or None if it is not running."""
    if sys.platform == "linux":
        # Ticks since boot, unlike psutil's wall-clock time, do not move when the clock is set.
        try:
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as stat:
                state, *fields = stat.read(1024).rpartition(b")")[2].split()
        except (FileNotFoundError, ProcessLookupError):
            return None
        if state in b"ZX":  # a zombie, or dead
            return None
        start_ticks = fields[18].decode()
        return f"{_BOOT}-{start_ticks}"
    else:  # noqa: RET505 (mypy picks the branch by platform)
        import psutil  # slow to import, and not needed on Linux

        try:
            process = psutil.Process(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                return None
            # The hash is of the start time as the kernel has it; create_time() shifts when the clock is set.
            return str(hash(process))
        except psutil.NoSuchProcess:
            return None
