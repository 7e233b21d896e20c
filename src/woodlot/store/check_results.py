"""The results of checks: a cache of recent ones, which only saves time, and failures, which are kept for good."""

import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from woodlot.model.features.record import FailedRun, Record
from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import files, folders

REUSED_SECONDS = 4 * 3600
_KEPT_SECONDS = 2 * 86400  # a lock file must outlast the longest run


class SavedResult(Record, frozen=True):
    key: str  # repeated here, so that a file under the wrong name is ignored
    passed: bool | None
    summary: str
    at: float
    where: str  # where it ran, for people to read
    feature: str  # the feature that it was run for
    message: str = ""  # the error message, if it failed
    output: str = ""
    lacks_script: bool = False
    accepted: bool = False  # a person has chosen to continue despite this failure


class CheckResults:
    """The results for one repository. A key stands for all that a result depends on."""

    def __init__(self, home: Home, git_dir: Path) -> None:
        self._results = home.repository(git_dir) / "results"
        self._failures = home.repository(git_dir) / "failures"

    def get(self, key: str) -> SavedResult | None:
        """Return the last result, unless it is too old or its file is damaged."""
        result = self._result_file(key).read()
        if result is None:
            return None
        is_recent = 0 <= time.time() - result.at < REUSED_SECONDS
        return result if result.key == key and is_recent else None

    def put(self, result: SavedResult) -> None:
        """Cache a result, and delete the old ones."""
        with suppress(OSError):  # the check then runs again
            self._result_file(result.key).write(result)
            for file in self._results.iterdir():
                if time.time() - files.modified_at(file) > _KEPT_SECONDS:
                    file.unlink()

    def accept(self, key: str) -> None:
        """Record that a person has chosen to continue despite the failure under this key."""
        result = self.get(key)
        if result:
            self.put(replace(result, accepted=True))

    def lock(self, key: str) -> Path:
        """Return the path of the lock that is held while the check for this key runs."""
        return self._results / f"{key}.lock"

    def last_failure(self, key: str) -> FailedRun | None:
        """Return the last failed run under this key, however old, or None if there was none."""
        file = self._failure_file(key)
        if not file.path.exists():
            return None
        # A damaged file has lost the details, but still shows that there was a failure.
        return file.read_if_whole() or FailedRun(files.modified_at(file.path), "an earlier run")

    def put_failure(self, key: str, failure: FailedRun) -> None:
        file = self._failure_file(key)
        if file.path.is_dir():
            folders.delete(file.path)
        file.write(failure)

    def _result_file(self, key: str) -> JsonFile[SavedResult]:
        return JsonFile(self._results / f"{key}.json", SavedResult, is_cache=True)

    def _failure_file(self, key: str) -> JsonFile[FailedRun]:
        return JsonFile(self._failures / f"{key}.json", FailedRun)
