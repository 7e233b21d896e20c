"""Working on a whole folder, without following a symlink or entering another file system."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from woodlot.system import files


def disk_usage(root: Path) -> int:
    return sum(found.st_blocks * 512 for _, found in _walk(root, unlock=False))


def files_in(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    return ((path, found) for path, found in _walk(root, unlock=False) if not stat.S_ISDIR(found.st_mode))


def make_private(folder: Path) -> None:
    """Close a folder to other users, if it exists and is this user's."""
    with suppress(OSError):
        mode = stat.S_IMODE(folder.stat().st_mode)
        if mode & 0o077:
            folder.chmod(mode & ~0o077)


def copy_files_linked_outside(root: Path) -> None:
    """Replace each file that has a hard link outside this folder with a copy of its own."""
    inside: dict[int, list[str]] = {}  # by inode
    total: dict[int, int] = {}
    for path, found in files_in(root):
        if stat.S_ISREG(found.st_mode) and found.st_nlink > 1:
            inside.setdefault(found.st_ino, []).append(path)
            total[found.st_ino] = found.st_nlink
    for inode, paths in inside.items():
        if len(paths) < total[inode]:
            for path in paths:
                _replace_with_copy(path)


def _replace_with_copy(path: str) -> None:
    import shutil  # slow to import

    copy = os.path.join(os.path.dirname(path), f".copy{files.TEMPORARY}")
    with suppress(FileNotFoundError):  # a server that set-up started may have removed it
        shutil.copy2(path, copy)
        os.replace(copy, path)


def delete(root: Path) -> list[str]:
    """Returns the paths that could not be deleted."""
    stuck: list[str] = []
    folders: list[str] = []
    for path, found in _walk(root, unlock=True):
        if stat.S_ISDIR(found.st_mode):
            folders.append(path)
        elif not _gone_after(os.unlink, path):
            stuck.append(path)
    # A folder that is only kept by what is in it is not worth naming.
    explained = {os.path.dirname(path) for path in stuck}
    for path in reversed(folders):
        if not _gone_after(os.rmdir, path):
            if path not in explained:
                stuck.append(path)
            explained.add(os.path.dirname(path))
    return stuck


def _gone_after(remove: Callable[[str], None], path: str) -> bool:
    try:
        remove(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True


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
