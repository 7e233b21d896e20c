"""A cache of what `conflicts` last worked out for one repository. Deleting it costs time, and changes no answer."""

from contextlib import suppress
from pathlib import Path

import msgspec

from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile


class Measured(msgspec.Struct, frozen=True):
    """A feature's change, as far as a forecast of conflicts needs it."""

    stamp: str  # a digest of all that it was worked out from
    fork: str  # the commit that the change is measured from
    tree: str
    paths: list[str]  # the files that it changes
    with_base: list[str]  # the files in which it conflicts with its base


class Forecasts(msgspec.Struct):
    rules: str = ""  # a digest of the settings that merges go by
    changes: dict[str, Measured] = {}  # by the feature's id
    pairs: dict[str, list[str]] = {}  # the conflicts of two changes, by their forks and trees


def read_forecasts(home: Home, git_dir: Path, rules: str) -> Forecasts:
    """Return the cached forecasts, or empty ones if they were made under other `rules`."""
    cached = _file(home, git_dir).read()
    if cached and cached.rules == rules:
        return cached
    return Forecasts(rules)


def write_forecasts(home: Home, git_dir: Path, forecasts: Forecasts) -> None:
    with suppress(OSError):
        _file(home, git_dir).write(forecasts)


def _file(home: Home, git_dir: Path) -> JsonFile[Forecasts]:
    return JsonFile(home.repository(git_dir) / "forecasts.json", Forecasts, is_cache=True)
