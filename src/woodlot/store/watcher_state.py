"""The state of a repository's checkouts and branches when they were last examined for changes by agents."""

import os
from pathlib import Path

from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import files

Look = dict[str, list[str]]  # the status of each checkout, and each repository's branches and their moves


class LookFile:
    """The file that holds the last look at a repository, for the next look to be compared with."""

    def __init__(self, home: Home, git_dir: Path) -> None:
        self._file = JsonFile(home.repository(git_dir) / "last-look.json", Look, is_cache=True)

    def time(self) -> float:
        """Return when the last look began."""
        return files.modified_at(self._file.path)

    def read(self) -> Look:
        return self._file.read() or {}

    def write(self, look: Look, began: float) -> None:
        """Save a look, with the time at which it began."""
        self._file.write(look)
        os.utime(self._file.path, (began, began))
