"""What a repository's checkouts and branches were like at the last look for changes that agents should not make."""

import json
import os
from contextlib import suppress
from pathlib import Path

from woodlot.store.home import Home
from woodlot.system import files

Look = dict[str, list[str]]  # the status of each checkout, and each repository's branches and their moves


class LookFile:
    def __init__(self, home: Home, git_dir: Path) -> None:
        self._path = home.repository(git_dir) / "last-look.json"

    def time(self) -> float:
        return files.modified_at(self._path)

    def read(self) -> Look:
        with suppress(ValueError, TypeError):
            return dict(json.loads(files.read_bytes(self._path) or b"{}"))
        return {}

    def write(self, look: Look, began: float) -> None:
        files.write_atomically(self._path, json.dumps(look).encode())
        os.utime(self._path, (began, began))
