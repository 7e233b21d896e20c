"""What `conflicts` worked out the last time, for one repository. Deleting it costs time, and changes no answer."""

from contextlib import suppress
from pathlib import Path

import msgspec

from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile


class Measured(msgspec.Struct, frozen=True):
    """A feature's change."""

    stamp: str  # a digest of all that it was worked out from
    fork: str
    tree: str
    paths: list[str]
    with_base: list[str]


class Forecasts(msgspec.Struct):
    rules: str = ""  # a digest of the settings that merges go by
    changes: dict[str, Measured] = {}  # by the feature's id
    pairs: dict[str, list[str]] = {}  # the conflicts of two changes, by their forks and trees


def read_forecasts(home: Home, git_dir: Path, rules: str) -> Forecasts:
    kept = _file(home, git_dir).read()
    return kept if kept and kept.rules == rules else Forecasts(rules)


def write_forecasts(home: Home, git_dir: Path, forecasts: Forecasts) -> None:
    with suppress(OSError):
        _file(home, git_dir).write(forecasts)


def _file(home: Home, git_dir: Path) -> JsonFile[Forecasts]:
    return JsonFile(home.repository(git_dir) / "forecasts.json", Forecasts, is_cache=True)
