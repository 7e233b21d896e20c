"""A cache of the runs that evidence is made from, so that features on the same base share its run."""

import time
from contextlib import suppress
from pathlib import Path

from woodlot.model.evidence.runs import Run
from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import files

_KEPT_SECONDS = 86400


class MeasuredRuns:
    """The saved runs of one repository. A key stands for all that a run depends on."""

    def __init__(self, home: Home, git_dir: Path) -> None:
        self._folder = home.repository(git_dir) / "measured"

    def get(self, key: str) -> Run | None:
        """Return the saved run, unless it is too old or its file is damaged."""
        file = self._file(key)
        return None if _is_old(file.path) else file.read()

    def put(self, key: str, run: Run) -> None:
        """Save a run, and delete the old ones."""
        with suppress(OSError):  # it then runs again
            self._file(key).write(run)
            for file in self._folder.iterdir():
                if _is_old(file):
                    file.unlink()

    def lock(self, key: str) -> Path:
        """Return the path of the lock that is held while the run for this key is under way."""
        return self._folder / f"{key}.lock"

    def _file(self, key: str) -> JsonFile[Run]:
        return JsonFile(self._folder / f"{key}.json", Run, is_cache=True)


def _is_old(file: Path) -> bool:
    return time.time() - files.modified_at(file) > _KEPT_SECONDS
