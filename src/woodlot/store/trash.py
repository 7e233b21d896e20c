"""Where removed worktrees go. A removal is a rename, so it is instant and loses nothing."""

import errno
import os
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from msgspec.structs import replace

from woodlot.model.features.record import Feature, Record
from woodlot.store import migrate
from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import files, folders, locks, worktrees

KEPT_DAYS = 14
_RECEIPT = "receipt.json"  # a copy inside each entry, from which `doctor --fix` repairs the receipt


class Receipt(Record, frozen=True):
    """The proof that a trash entry is woodlot's. Nothing is ever deleted without one."""

    feature: Feature
    tip: str | None  # the commit that its branch was at
    admin_name: str  # the name of its folder in .git/worktrees
    removed_at: float
    size: int | None = None  # measured later, so that the removal is quick
    emptying: bool = False  # deletion has begun, so it can no longer be restored

    def about(self, feature: Feature) -> "Receipt":
        """Return the receipt with another record of its feature."""
        return replace(self, feature=feature)

    def measured(self, size: int, *, emptying: bool) -> "Receipt":
        """Return the receipt with the entry's size, and whether its deletion has begun."""
        return replace(self, size=size, emptying=emptying)


def _read_receipt(path: Path) -> Receipt | None:
    receipt = JsonFile(path, Receipt).read_if_whole()
    if receipt is None:
        return None
    return receipt.about(migrate.upgrade_feature(receipt.feature))


def nested_owner(feature: Feature) -> str:
    """Return the owner's name under which the worktrees that lay inside a removed one are locked."""
    return f"trash {feature.id}"


class TrashEntry:
    """One removed worktree: its files and its git directory."""

    def __init__(self, feature: Feature) -> None:
        self.path = self.folder_in(Path(feature.git_dir), feature.id)
        self.admin_dir = self.path / "git"
        # Where the files go if the worktree is on another file system than the git directory.
        self.beside = feature.outer_folder(feature.worktree).parent / ".woodlot-trash" / feature.id

    @staticmethod
    def folder_in(git_dir: Path, feature_id: str) -> Path:
        """Return the folder of a feature's entry in a repository's trash."""
        # Inside the git directory, `git clean` cannot reach it and test runners do not crawl it.
        return git_dir / "woodlot" / "trash" / feature_id

    @staticmethod
    def copy_of_receipt(folder: Path) -> Receipt | None:
        """Return the copy of the receipt that is inside an entry's folder, if it can be read."""
        return _read_receipt(folder / _RECEIPT)

    @property
    def worktree(self) -> Path:
        """Where the removed worktree's files are now."""
        return self.beside if self.beside.exists() else self.path / "worktree"

    def take(self, folder: Path | None, admin_dir: Path) -> None:
        """Move a worktree and its git directory into the trash.

        `folder` is None if only the git directory is the feature's.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        folders.make_private(self.path.parent)
        if folder and os.path.lexists(folder):
            try:
                os.rename(folder, self.path / "worktree")
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                # The worktree is on another file system, so its trash must be too.
                files.write_if_changed(self.beside.parent / ".gitignore", b"*\n")
                folders.make_private(self.beside.parent)
                os.rename(folder, self.beside)
        admin_dir.rename(self.admin_dir)
        # A shell that is still in there must not reach a later worktree of the same name.
        with suppress(OSError):
            if self.worktree.exists():
                worktrees.link_to_git_dir(self.worktree, self.admin_dir)


class Trash:
    """The receipts of the trash entries of all repositories."""

    def __init__(self, home: Home) -> None:
        self.home = home

    def record(self, receipt: Receipt) -> None:
        """Save a receipt, and a copy of it inside its entry."""
        JsonFile(self._file(receipt.feature.id), Receipt).write(receipt)
        entry = TrashEntry(receipt.feature)
        if entry.path.is_dir():
            with suppress(OSError):
                JsonFile(entry.path / _RECEIPT, Receipt).write(receipt)

    def require_readable(self, feature_id: str) -> None:
        """Raise DamagedFile if the feature has a receipt that cannot be read."""
        JsonFile(self._file(feature_id), Receipt).read()

    def receipt(self, feature_id: str, *, emptying_too: bool = False) -> Receipt | None:
        """Return a feature's receipt, if it has one.

        An entry that is being deleted counts only with `emptying_too`.
        """
        receipt = _read_receipt(self._file(feature_id))
        if receipt and receipt.emptying and not emptying_too:
            return None
        return receipt

    def receipts(self, *, emptying_too: bool = False) -> list[Receipt]:
        """Return all the receipts, oldest first."""
        receipts = []
        for file in self.home.trash.glob("*.json"):
            receipt = self.receipt(file.stem, emptying_too=emptying_too)
            if receipt is not None:
                receipts.append(receipt)
        return sorted(receipts, key=lambda receipt: receipt.removed_at)

    def forget(self, feature_id: str) -> None:
        """Delete a feature's receipt."""
        self._file(feature_id).unlink(missing_ok=True)

    def entry_locked(self, feature_id: str) -> AbstractContextManager[locks.Lock]:
        """Hold the lock of a feature's trash entry."""
        return locks.lock(self.home.feature(feature_id) / "trash.lock", "using the trash")

    def _file(self, feature_id: str) -> Path:
        return self.home.trash / f"{feature_id}.json"
