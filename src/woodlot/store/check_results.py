"""What checks have said of trees, for a day. Deleting any of it costs time, and changes no answer."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from woodlot.model.feature import Record
from woodlot.store.home import Home
from woodlot.system import files

KEPT_SECONDS = 86400


class Remembered(Record, frozen=True):
    passed: bool
    summary: str
    at: float
    where: str  # for people to read
    feature: str  # that it was run for
    message: str = ""  # of a failure
    output: str = ""
    accepted: bool = False  # a person has said to go on from this failure
    flaky: bool = False


class _Filed(Record, frozen=True):
    name: str  # so that a file in the wrong place says nothing
    result: Remembered


class CheckResults:
    """A key stands for all that a result depends on, and a place for the kind of checkout that it came from."""

    def __init__(self, home: Home, git_dir: Path) -> None:
        self._folder = home.repository(git_dir) / "results"

    def get(self, key: str, places: str) -> list[Remembered]:
        """Newest first. `places` is a pattern."""
        found = []
        for file in self._folder.glob(f"{key}.{places}.json"):
            with suppress(OSError, ValueError):
                filed = msgspec.json.decode(file.read_bytes(), type=_Filed)
                if filed.name == file.name and 0 <= time.time() - filed.result.at < KEPT_SECONDS:
                    found.append(filed.result)
        return sorted(found, key=lambda result: -result.at)

    def put(self, key: str, place: str, result: Remembered) -> None:
        file = self._folder / f"{key}.{place}.json"
        with suppress(OSError):
            files.write_atomically(file, msgspec.json.encode(_Filed(file.name, result)))
            for old in self._folder.iterdir():
                if time.time() - files.modified_at(old) > 2 * KEPT_SECONDS:
                    old.unlink()

    def accept(self, key: str, place: str) -> None:
        for result in self.get(key, place):
            self.put(key, place, replace(result, accepted=True))

    def forget(self, key: str) -> None:
        for file in self._folder.glob(f"{key}.*.json"):
            with suppress(OSError):
                file.unlink()

    def lock(self, key: str, place: str) -> Path:
        return (
            self._folder.with_name("running") / f"{key[:4]}.{place}.lock"
        )  # a short name bounds how many pile up
