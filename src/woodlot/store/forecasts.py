"""What `conflicts` worked out the last time, for one repository. Deleting it costs time, and changes no answer."""

import json
from contextlib import suppress
from pathlib import Path

import msgspec

from woodlot.store.home import Home
from woodlot.system import files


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
    with suppress(OSError, ValueError):
        # json, not msgspec: a file's name may not be UTF-8.
        kept = msgspec.convert(json.loads(_file(home, git_dir).read_bytes()), Forecasts)
        if kept.rules == rules:
            return kept
    return Forecasts(rules)


def write_forecasts(home: Home, git_dir: Path, forecasts: Forecasts) -> None:
    with suppress(OSError):
        files.write_if_changed(_file(home, git_dir), json.dumps(msgspec.to_builtins(forecasts)).encode())


def _file(home: Home, git_dir: Path) -> Path:
    return home.repository(git_dir) / "forecasts.json"
