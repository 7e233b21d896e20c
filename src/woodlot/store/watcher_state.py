"""What a repository's checkouts and branches were like at the last look for changes that agents should not make."""

import os
from pathlib import Path

from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import files

Look = dict[str, list[str]]  # the status of each checkout, and each repository's branches and their moves


class LookFile:
    def __init__(self, home: Home, git_dir: Path) -> None:
        self._file = JsonFile(home.repository(git_dir) / "last-look.json", Look, is_cache=True)

    def time(self) -> float:
        return files.modified_at(self._file.path)

    def read(self) -> Look:
        return self._file.read() or {}

    def write(self, look: Look, began: float) -> None:
        self._file.write(look)
        os.utime(self._file.path, (began, began))
