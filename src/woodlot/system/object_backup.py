"""Hard links to a repository's objects and LFS files, from which deleted ones can be put back.

git needs a confined process to be able to add objects, and whoever can add a file to a folder can also delete one. The
links lie in a folder that is read-only to such a process. They take no space while the originals exist.
"""

import os
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.system import folders, locks
from woodlot.system.repository import Repository

_STORES = ("objects", "lfs/objects")  # below the git directory
# These files are named after their content, so an old copy is never wrong.
_OBJECT_FILE = re.compile(r"[0-9a-f]{38,}|pack-[0-9a-f]+\.(pack|idx|promisor|mtimes)")
_KEPT_AFTER_DELETION = 24 * 3600  # seconds
_INTERVAL = 1.0  # seconds between looks at the object store


class ObjectBackup:
    """The backup of one repository's objects."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._git_dir = repository.git_dir
        self._folder = repository.own_folder / "object-backup"
        self._verified = self._folder / "verified"  # its time is when git last had all that it needs

    @contextmanager
    def kept_current(self) -> Iterator[None]:
        """During the block, back up new objects and put lost ones back, within about a second."""
        self._refresh()
        ended = threading.Event()
        threading.Thread(target=self._watch, args=[ended], daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def _watch(self, ended: threading.Event) -> None:
        """Follow the object store's changes, whenever no other process is doing that."""
        lock = self._repository.lock_path("object-backup")
        # Taking the lock would create the folder of a repository that has been deleted.
        while not ended.wait(_INTERVAL) and self._git_dir.is_dir():
            # After an error, the next turn tries again.
            with suppress(OSError, WoodlotError), locks.try_lock(lock, "backing up objects") as held:
                if held:
                    self._follow_changes(ended)

    def _follow_changes(self, ended: threading.Event) -> None:
        last_times = None
        while not ended.is_set():
            times = _folder_times(self._git_dir / "objects")
            if times != last_times:
                self._refresh()
                self.restore_if_lost()
            last_times = times
            ended.wait(_INTERVAL)

    def _refresh(self) -> None:
        """Link the objects that are new, and let go of those that were deleted over a day ago, as by `git gc`."""
        originals = _object_files(self._git_dir)
        links = _object_files(self._folder)
        _link(originals - links, self._git_dir, self._folder)

        long_ago = time.time() - _KEPT_AFTER_DELETION
        expired = [name for name in links - originals if self._deleted_at(name) < long_ago]
        if expired and not self.has_lost_objects():
            for name in expired:
                (self._folder / name).unlink(missing_ok=True)

    def restore(self, deleted_since: float = 0) -> None:
        """Put back the objects that have been deleted, or only those deleted since that time."""
        _link(self._deleted_since(deleted_since), self._folder, self._git_dir)
        with suppress(FileNotFoundError):  # the whole repository is gone
            (self._git_dir / "objects/info").mkdir(exist_ok=True)

    def has_lost_objects(self) -> bool:
        """Whether object files have been deleted, and a ref, a reflog or an index now lacks an object.

        That tells a careless `rm` from `git gc`, which deletes only what is packed or not needed.
        """
        verified_at = self._verified.stat().st_mtime if self._verified.exists() else 0
        now = time.time() - 1  # a file's times come from a coarser clock
        if not self._deleted_since(verified_at):
            return False

        everything = ["--all", "--reflog", "--indexed-objects"]
        walk = ["rev-list", "--quiet", "--objects", "--missing=allow-promisor", *everything]
        if self._repository.git.run(*walk, accept=range(256)).code != 0:
            return True
        self._verified.touch()
        os.utime(self._verified, (now, now))
        return False

    def restore_if_lost(self) -> None:
        if self.has_lost_objects():
            self.restore()

    def delete(self) -> None:
        """Delete the links. Lost objects are restored first."""
        self.restore_if_lost()
        folders.delete(self._folder)

    def _deleted_since(self, moment: float) -> list[str]:
        """Return the backed-up files whose originals have been deleted since that time."""
        missing = _object_files(self._folder) - _object_files(self._git_dir)
        return [name for name in missing if self._deleted_at(name) >= moment]

    def _deleted_at(self, name: str) -> float:
        """Return when the original of a link was deleted, which is when the file's link count last changed."""
        with suppress(FileNotFoundError):
            return (self._folder / name).stat().st_ctime
        return 0


def _folder_times(store: Path) -> dict[str, int]:
    """Return when each folder of an object store last gained or lost a file."""
    with os.scandir(store) as entries:
        return {entry.name: entry.stat().st_mtime_ns for entry in entries}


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
