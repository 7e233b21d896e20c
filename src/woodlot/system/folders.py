"""Measuring and deleting a folder without following a symlink or entering another file system."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def disk_usage(root: Path) -> int:
    return sum(found.st_blocks * 512 for _, found in _walk(root, unlock=False))


def delete(root: Path) -> list[str]:
    """Returns the paths that could not be deleted."""
    stuck: list[str] = []
    for path, found in reversed(list(_walk(root, unlock=True))):
        try:
            os.rmdir(path) if stat.S_ISDIR(found.st_mode) else os.unlink(path)
        except FileNotFoundError:
            pass
        except OSError:
            if not (stuck and stuck[-1].startswith(f"{path}/")):  # a folder is only kept by what is in it
                stuck.append(path)
    return stuck


def _walk(root: Path, *, unlock: bool) -> Iterator[tuple[str, os.stat_result]]:
    """A folder comes just before all that is in it."""
    pending, device = [str(root)], None
    while pending:
        with suppress(OSError):
            found = os.lstat(path := pending.pop())
            yield path, found
            device = found.st_dev if device is None else device
            if stat.S_ISDIR(found.st_mode) and found.st_dev == device:
                if unlock and found.st_mode & 0o700 != 0o700:  # as in Go's module cache
                    os.chmod(path, 0o700)
                pending += (f"{path}/{name}" for name in os.listdir(path))
