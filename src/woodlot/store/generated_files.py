"""Files that set-up or validation wrote and git does not ignore. They stay out of a review while unchanged."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePath

from woodlot.store.json_file import JsonFile

Seen = dict[str, tuple[str, str]]  # by path: the file's size and time, and its digest


class GeneratedFiles:
    def __init__(self, record: Path, worktree: Path) -> None:
        self._file = JsonFile(record, Seen)
        self._worktree = worktree
        self._seen = self._file.read() or {}

    def unchanged(self, path: str) -> bool:
        if path not in self._seen:
            return False
        stamp, digest = self._seen[path]
        return stamp == self.stamp(path) or digest == self._digest(path)

    def add(self, paths: Iterable[str]) -> None:
        if fresh := {
            path: (self.stamp(path), self._digest(path)) for path in paths if not self.unchanged(path)
        }:
            self._seen |= fresh
            self._file.write(self._seen)

    def forget(self, paths: Iterable[str]) -> None:
        """These files, and the files in these folders, are wanted after all."""
        wanted = [PurePath(path) for path in paths]
        kept = {
            path: seen
            for path, seen in self._seen.items()
            if not any(map(PurePath(path).is_relative_to, wanted))
        }
        if kept != self._seen:
            self._seen = kept
            self._file.write(self._seen)

    def stamp(self, path: str) -> str:
        try:
            stat = (self._worktree / path).lstat()
        except OSError:
            return ""
        return f"{stat.st_size} {stat.st_ctime_ns}"

    def _digest(self, path: str) -> str:
        file = self._worktree / path
        if file.is_symlink():
            return f"link to {os.readlink(file)}"
        if not file.is_file():
            return ""
        import hashlib  # loads OpenSSL, which most commands can do without

        with file.open("rb") as content:
            return f"{file.stat().st_mode:o} {hashlib.file_digest(content, 'sha256').hexdigest()}"
