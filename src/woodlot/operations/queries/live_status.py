"""The fleet for a display that stays open: quick rows every moment, and what needs git filled in behind them."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.features.view import FeatureView, TokenUse
from woodlot.model.review.patch import FileChange
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.conflicts import forecast
from woodlot.operations.queries import status
from woodlot.operations.queries.ahead_behind import GitState, git_states
from woodlot.operations.queries.diff import change_of, changed_files
from woodlot.operations.sessions.tokens import token_use
from woodlot.system import files

_MAX_AGE = 20  # seconds for which details stand when nothing says that they have changed


class _Details(NamedTuple):
    stamp: object = None
    at: float = 0
    tree: str = ""
    git: GitState = GitState()
    files: Sequence[FileChange] = ()
    tokens: TokenUse | None = None


class LiveRow(NamedTuple):
    view: FeatureView
    files: Sequence[FileChange]
    tokens: TokenUse | None
    clashes: list[str]  # its target, and the features that it would conflict with


class Board:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._details: dict[str, _Details] = {}
        self._clashes: dict[str, list[str]] = {}
        self._approved = ApprovedStates()

    def rows(self, *, everything: bool) -> list[LiveRow]:
        details = defaultdict(_Details, self._details)
        known = {key: found.git for key, found in details.items()}
        return [
            LiveRow(
                view, details[view.name].files, details[view.name].tokens, self._clashes.get(view.name, [])
            )
            for view in status.overview(self.fleet, everything=everything, known=known)
        ]

    def fill_in(self, cancelled: Callable[[], bool]) -> None:
        features = self.fleet.registry.read().unfinished()
        before = self._contents()
        for feature in features:
            if cancelled():
                return
            with suppress(WoodlotError, OSError):
                self._renew(feature)
        for key, state in self._approved.of(self.fleet).items():
            if key in self._details:
                self._details[key] = self._details[key]._replace(git=state)
        self._details = {
            feature.key: self._details[feature.key] for feature in features if feature.key in self._details
        }
        if before != self._contents():
            changed = (
                feature
                for feature in features
                if feature.open and feature.key in self._details and self._details[feature.key].files
            )
            found = forecast(self.fleet, [feature for feature in changed if not cancelled()])
            self._clashes = {
                entry.name: [entry.target] * bool(entry.with_base) + list(entry.with_features)
                for entry in found
            }

    def _renew(self, feature: Feature) -> None:
        workspace = Workspace(self.fleet, feature)
        stamp, last = (feature, files.modified_at(workspace.files.activity)), self._details.get(feature.key)
        if last and last.stamp == stamp and time.monotonic() - last.at < _MAX_AGE:
            return
        if not feature.host:
            base, tree, _, _ = change_of(self.fleet, feature)
        elif feature.review:  # a call for each feature would be too many, so only what has been fetched
            base, tree = feature.review.base, feature.review.tree
        else:
            base = tree = feature.base_commit
        self._details[feature.key] = _Details(
            stamp,
            time.monotonic(),
            tree,
            git_states(self.fleet, [feature])[feature.key],
            changed_files(self.fleet, feature, base, tree),
            token_use(self.fleet, feature),
        )

    def _contents(self) -> dict[str, object]:
        """While this stays the same, so does the forecast."""
        return {key: (details.tree, details.git.behind) for key, details in self._details.items()}


# FOLDED IN: What git says of the approved features, for a display that stays open.

_APPROVED_MAX_AGE = 5  # seconds


class ApprovedStates:
    """Asks git every few seconds: a commit or a stash elsewhere changes whether a feature can merge."""

    def __init__(self) -> None:
        self._features: list[Feature] = []
        self._states: dict[str, GitState] = {}
        self._asked_at = 0.0

    def of(self, fleet: Fleet) -> dict[str, GitState]:
        """By key."""
        features = _approved(fleet)
        if features != self._features or time.monotonic() - self._asked_at > _APPROVED_MAX_AGE:
            self._states = git_states(fleet, features)
            self._features = features
            self._asked_at = time.monotonic()
        return self._states


def _approved(fleet: Fleet) -> list[Feature]:
    return [feature for feature in fleet.registry.read().unfinished() if feature.approval and feature.open]
