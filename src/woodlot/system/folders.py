"""Working on a whole folder, without following a symlink or entering another file system."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from woodlot.system import files


def disk_usage(root: Path) -> int:
    """Return the bytes that a folder and everything in it take up on disk."""
    return sum(status.st_blocks * 512 for _, status in _walk(root, unlock=False))


def files_in(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the path and `lstat` result of everything under `root` that is not a folder."""
    return ((path, status) for path, status in _walk(root, unlock=False) if not stat.S_ISDIR(status.st_mode))


def make_private(folder: Path) -> None:
    """Close a folder to other users, if it exists and is this user's."""
    with suppress(OSError):
        mode = stat.S_IMODE(folder.stat().st_mode)
        if mode & 0o077:
            folder.chmod(mode & ~0o077)


def copy_files_linked_outside(root: Path) -> None:
    """Replace each file that has a hard link outside this folder with a copy of its own."""
    paths_by_inode: dict[int, list[str]] = {}
    link_counts: dict[int, int] = {}
    for path, status in files_in(root):
        if stat.S_ISREG(status.st_mode) and status.st_nlink > 1:
            paths_by_inode.setdefault(status.st_ino, []).append(path)
            link_counts[status.st_ino] = status.st_nlink

    for inode, paths in paths_by_inode.items():
        if len(paths) < link_counts[inode]:
            for path in paths:
                _replace_with_copy(path)


def _replace_with_copy(path: str) -> None:
    copy = os.path.join(os.path.dirname(path), f".copy{files.TEMPORARY}")
    with suppress(FileNotFoundError):  # a server that set-up started may have removed it
        shutil.copy2(path, copy)
        os.replace(copy, path)


def delete(root: Path) -> list[str]:
    """Delete a folder and everything in it. Return the paths that could not be deleted."""
    undeleted: list[str] = []
    folders: list[str] = []
    for path, status in _walk(root, unlock=True):
        if stat.S_ISDIR(status.st_mode):
            folders.append(path)
        elif not _try_remove(os.unlink, path):
            undeleted.append(path)

    # A folder is not listed if it remains only because something inside it does.
    not_empty = {os.path.dirname(path) for path in undeleted}
    for path in reversed(folders):
        if not _try_remove(os.rmdir, path):
            if path not in not_empty:
                undeleted.append(path)
            not_empty.add(os.path.dirname(path))
    return undeleted


def delete_empty_parents(path: Path, *, up_to: Path) -> None:
    """Delete the folders above `path` that are empty, as far as `up_to` and including it."""
    for parent in path.parents:
        if parent.is_relative_to(up_to):
            with suppress(OSError):
                parent.rmdir()


def _try_remove(remove: Callable[[str], None], path: str) -> bool:
    """Call `remove` on a path, and return whether the path is now gone."""
    try:
        remove(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True


def _walk(root: Path, *, unlock: bool) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the path and `lstat` result of `root` and everything under it, each folder before its contents.

    With `unlock`, first give the owner full access to each folder. Paths that cannot be read are skipped.
    """
    pending = [str(root)]
    root_device = None
    while pending:
        path = pending.pop()
        with suppress(OSError):
            status = os.lstat(path)
            yield path, status

            if root_device is None:
                root_device = status.st_dev
            if stat.S_ISDIR(status.st_mode) and status.st_dev == root_device:
                if unlock and status.st_mode & 0o700 != 0o700:  # Go's module cache has read-only folders
                    os.chmod(path, 0o700)
                pending += (f"{path}/{name}" for name in os.listdir(path))
