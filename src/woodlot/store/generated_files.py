"""Files that set-up or validation wrote and git does not ignore. They stay out of a review while unchanged."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePath

from woodlot.store.json_file import JsonFile

Fingerprints = dict[str, tuple[str, str]]  # by path: the file's size and time, and its digest


class GeneratedFiles:
    """The list of one worktree's generated files, which is kept in the file `record`."""

    def __init__(self, record: Path, worktree: Path) -> None:
        self._file = JsonFile(record, Fingerprints)
        self._worktree = worktree
        self._fingerprints = self._file.read() or {}

    def unchanged(self, path: str) -> bool:
        """Whether this is a generated file that has not changed since it was recorded."""
        if path not in self._fingerprints:
            return False
        stamp, digest = self._fingerprints[path]
        return stamp == self.stamp(path) or digest == self._digest(path)

    def add(self, paths: Iterable[str]) -> None:
        """Record these files, as they are now, as generated."""
        changed = {}
        for path in paths:
            if not self.unchanged(path):
                changed[path] = (self.stamp(path), self._digest(path))
        if changed:
            self._fingerprints |= changed
            self._file.write(self._fingerprints)

    def forget(self, paths: Iterable[str]) -> None:
        """Stop treating these files, and the files in these folders, as generated."""
        wanted_paths = [PurePath(path) for path in paths]
        kept = {}
        for path, fingerprint in self._fingerprints.items():
            if not any(PurePath(path).is_relative_to(wanted) for wanted in wanted_paths):
                kept[path] = fingerprint
        if kept != self._fingerprints:
            self._fingerprints = kept
            self._file.write(self._fingerprints)

    def stamp(self, path: str) -> str:
        """Return a file's size and change time as text, or "" if it is missing."""
        try:
            stat = (self._worktree / path).lstat()
        except OSError:
            return ""
        return f"{stat.st_size} {stat.st_ctime_ns}"

    def _digest(self, path: str) -> str:
        """Return a file's mode and hash, or a link's target, or "" for anything else."""
        file = self._worktree / path
        if file.is_symlink():
            return f"link to {os.readlink(file)}"
        if not file.is_file():
            return ""
        import hashlib  # slow to import, as it loads OpenSSL, and most commands do not need it

        with file.open("rb") as content:
            return f"{file.stat().st_mode:o} {hashlib.file_digest(content, 'sha256').hexdigest()}"
