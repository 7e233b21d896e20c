"""The fleet for a display that stays open: quick rows every moment, and what needs git filled in behind them."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.conflicts import forecast
from woodlot.operations.queries import status
from woodlot.operations.queries.ahead_behind import git_states
from woodlot.operations.sessions.tokens import token_use
from woodlot.operations.worktree import diff as change
from woodlot.store.event_log import Json
from woodlot.store.home import Home
from woodlot.system import files

_MAX_AGE = 20  # seconds for which details stand when nothing says that they have changed


class _Details(NamedTuple):
    stamp: object
    at: float
    tree: str
    values: Json


class Board:
    def __init__(self, home: Home) -> None:
        self.fleet = Fleet(home)
        self._details: dict[str, _Details] = {}
        self._clashes: dict[str, list[str]] = {}

    def rows(self, *, everything: bool) -> list[Json]:
        known = {name: details.values for name, details in self._details.copy().items()}
        rows = status.overview(self.fleet, everything=everything, known=known)
        return [row | {"clashes": self._clashes.get(row["name"], [])} for row in rows]

    def fill_in(self, cancelled: Callable[[], bool]) -> None:
        features = self.fleet.registry.read().unfinished()
        before = {name: details.tree for name, details in self._details.items()}
        for feature in features:
            if cancelled():
                return
            with suppress(Problem, OSError):
                self._renew(feature)
        self._details = {
            feature.name: self._details[feature.name] for feature in features if feature.name in self._details
        }
        if before != {name: details.tree for name, details in self._details.items()}:
            changed = (
                feature
                for feature in features
                if feature.open
                and feature.name in self._details
                and self._details[feature.name].values["files"]
            )
            found = forecast(self.fleet, [feature for feature in changed if not cancelled()])
            self._clashes = {
                entry.name: [entry.target] * bool(entry.with_base) + list(entry.with_features)
                for entry in found
            }

    def _renew(self, feature: Feature) -> None:
        space = Workspace(self.fleet, feature)
        stamp, last = (feature, files.modified_at(space.files.activity)), self._details.get(feature.name)
        if last and last.stamp == stamp and time.monotonic() - last.at < _MAX_AGE:
            return
        base, tree, _, _ = change.diff(self.fleet, feature)
        changes = change.changed_files(feature, base, tree)
        size = {
            "files": len(changes),
            "added": sum(file.added for file in changes),
            "deleted": sum(file.deleted for file in changes),
        }
        values = (
            git_states(self.fleet, [feature])[feature.name]
            | size
            | {"tokens": token_use(self.fleet, feature)}
        )
        self._details[feature.name] = _Details(
            stamp, time.monotonic(), f"{tree} {values.get('behind')}", values
        )
