"""Hard links to a repository's objects and LFS files, from which deleted ones can be put back.

git needs a confined process to be able to add objects, and whoever can add a file to a folder can also delete one. The
links lie in a folder that is read-only to such a process. They take no space while the originals exist.
"""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from woodlot.system import folders
from woodlot.system.repository import Repository

_STORES = ("objects", "lfs/objects")  # below the git directory
# These files are named after their content, so an old copy is never wrong.
_OBJECT_FILE = re.compile(r"[0-9a-f]{38,}|pack-[0-9a-f]+\.(pack|idx|promisor|mtimes)")
_KEPT_AFTER_DELETION = 24 * 3600  # seconds


class ObjectBackup:
    """The backup of one repository's objects."""

    def __init__(self, repository: Repository) -> None:
        self._git_dir = repository.git_dir
        self._folder = repository.own_folder / "object-backup"

    def refresh(self) -> None:
        """Link the objects that are new, and let go of those that were deleted over a day ago, as by `git gc`."""
        self.restore_if_wiped()
        originals = _object_files(self._git_dir)
        links = _object_files(self._folder)
        _link(originals - links, self._git_dir, self._folder)

        for name in links - originals:
            if self._deleted_at(name) < time.time() - _KEPT_AFTER_DELETION:
                (self._folder / name).unlink(missing_ok=True)

    def restore(self, deleted_since: float = 0) -> None:
        """Put back the objects that have been deleted, or only those deleted since that time."""
        missing = _object_files(self._folder) - _object_files(self._git_dir)
        _link(
            [name for name in missing if self._deleted_at(name) >= deleted_since], self._folder, self._git_dir
        )
        (self._git_dir / "objects/info").mkdir(parents=True, exist_ok=True)

    def is_wiped(self) -> bool:
        """Whether the repository's object store has been emptied. git itself never removes `objects/info`."""
        return self._folder.is_dir() and not (self._git_dir / "objects/info").is_dir()

    def restore_if_wiped(self) -> None:
        if self.is_wiped():
            self.restore()

    def delete(self) -> None:
        """Delete the links. An object store that has been emptied is restored first."""
        self.restore_if_wiped()
        folders.delete(self._folder)

    def _deleted_at(self, name: str) -> float:
        """Return when the original of a link was deleted, which is when the file's link count last changed."""
        with suppress(FileNotFoundError):
            return (self._folder / name).stat().st_ctime
        return 0


def _object_files(root: Path) -> set[str]:
    """Return the object files of the stores below `root`, as paths from there."""
    paths = set()
    for store in _STORES:
        for folder, _, names in os.walk(root / store):
            relative_folder = folder.removeprefix(f"{root}/")
            paths |= {f"{relative_folder}/{name}" for name in names if _OBJECT_FILE.fullmatch(name)}
    return paths


def _link(names: Iterable[str], source: Path, destination: Path) -> None:
    """Give each of these files below `source` a hard link of the same name below `destination`."""
    for name in names:
        link = destination / name
        # git may have packed the file meanwhile, and some file systems have no hard links.
        with suppress(OSError):
            link.parent.mkdir(parents=True, exist_ok=True)
            os.link(source / name, link)
