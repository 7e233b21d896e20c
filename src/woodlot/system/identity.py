"""Telling a process from a later one with the same pid. The hook uses this, so it stays light."""

import sys

if sys.platform == "linux":
    with open("/proc/sys/kernel/random/boot_id", "rb") as _boot_id:
        _BOOT = _boot_id.read(8).decode()


def start_time(pid: int) -> str | None:
    """An opaque mark of when a process started, or None if it is not running."""
    if sys.platform == "linux":
        # Ticks since boot, unlike psutil's wall-clock time, do not move when the clock is set.
        try:
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as stat:
                state, *fields = stat.read(1024).rpartition(b")")[2].split()
        except (FileNotFoundError, ProcessLookupError):
            return None
        return None if state in b"ZX" else f"{_BOOT}-{fields[18].decode()}"
    else:  # noqa: RET505 (mypy picks the branch by platform)
        import psutil

        try:
            process = psutil.Process(pid)
            # Its hash is of the start time as the kernel has it; create_time() shifts when the clock is set.
            return None if process.status() == psutil.STATUS_ZOMBIE else str(hash(process))
        except psutil.NoSuchProcess:
            return None
