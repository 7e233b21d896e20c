"""Where removed worktrees go. A removal is a rename, so it is instant and loses nothing."""

import errno
import os
from pathlib import Path

import msgspec

from woodlot.model.feature import Feature, Record
from woodlot.system import files


class Receipt(Record, frozen=True):
    feature: Feature
    tip: str | None  # where its branch was
    removed_at: str


class TrashEntry:
    """One removed worktree: its files, its git directory, and the receipt that proves it is ours."""

    def __init__(self, feature: Feature) -> None:
        # Inside the git directory, `git clean` cannot reach it and test runners do not crawl it.
        self.path = Path(feature.git_dir, "woodlot", "trash", feature.id)
        self._receipt = self.path / "receipt.json"
        self.admin_dir = self.path / "git"
        self._beside = feature.worktree.parent / ".woodlot-trash" / feature.id

    @property
    def worktree(self) -> Path:
        return self._beside if self._beside.exists() else self.path / "worktree"

    def receipt(self) -> Receipt | None:
        data = files.read_bytes(self._receipt)
        return msgspec.json.decode(data, type=Receipt) if data else None

    def write_receipt(self, receipt: Receipt) -> None:
        files.write_atomically(self._receipt, msgspec.json.encode(receipt), durable=True)

    def take_worktree(self, folder: Path) -> None:
        try:
            os.rename(folder, self.path / "worktree")
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            # The worktree is on another file system, so its trash must be too.
            files.write_if_changed(self._beside.parent / ".gitignore", b"*\n")
            os.rename(folder, self._beside)
