"""The fleet's state for a display that stays open. Rows are quick to read, and what needs git is cached."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.features.view import FeatureView, TokenUse
from woodlot.model.review.patch import FileChange
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import features_in
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.conflicts import forecast
from woodlot.operations.queries import status
from woodlot.operations.queries.ahead_behind import GitState, git_states
from woodlot.operations.queries.diff import change_of, changed_files
from woodlot.operations.sessions.tokens import token_use
from woodlot.system import files

_MAX_AGE = 20  # seconds for which details are reused when nothing says that they have changed
_APPROVED_GIT_MAX_AGE = 5  # seconds for which the git state of approved features is reused


class _Details(NamedTuple):
    """The parts of a row that are slow to read."""

    stamp: object = None  # the record and the time of the agent's last activity, when these were read
    read_at: float = 0
    tree: str = ""
    git: GitState = GitState()
    files: Sequence[FileChange] = ()
    tokens: TokenUse | None = None


class LiveRow(NamedTuple):
    """One feature's row in the dashboard."""

    view: FeatureView
    files: Sequence[FileChange]
    tokens: TokenUse | None
    conflicts_with: list[str]  # the target and the other features that it would conflict with


class LiveStatus:
    """The dashboard's rows. `rows` is quick, and uses the details that `refresh_details` has cached."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._details: dict[str, _Details] = {}
        self._conflicts: dict[str, list[str]] = {}
        self._approved = ApprovedStates()

    def rows(self, *, everything: bool) -> list[LiveRow]:
        """Return the rows without asking git. With `everything`, finished features are included."""
        cached = dict(self._details)  # a copy, as another thread may be refreshing them
        known = {key: details.git for key, details in cached.items()}
        rows = []
        for view in status.overview(self.fleet, everything=everything, known=known):
            details = cached.get(view.name, _Details())
            rows.append(LiveRow(view, details.files, details.tokens, self._conflicts.get(view.name, [])))
        return rows

    def refresh_details(self, cancelled: Callable[[], bool]) -> None:
        """Read the stale details from git again, and then the conflicts if any feature's files have changed."""
        features = features_in(self.fleet, None)
        inputs_before = self._forecast_inputs()
        for feature in features:
            if cancelled():
                return
            with suppress(WoodlotError, OSError):
                self._refresh_if_stale(feature)

        for key, state in self._approved.of(self.fleet).items():
            if key in self._details:
                self._details[key] = self._details[key]._replace(git=state)
        # Forget the features that have finished.
        self._details = {
            feature.key: self._details[feature.key] for feature in features if feature.key in self._details
        }
        if inputs_before != self._forecast_inputs():
            self._forecast_conflicts(features, cancelled)

    def _refresh_if_stale(self, feature: Feature) -> None:
        """Read a feature's details again, unless they are recent and neither its record nor its agent has changed."""
        workspace = Workspace(self.fleet, feature)
        stamp = (self.fleet.members(feature), files.modified_at(workspace.files.activity))
        cached = self._details.get(feature.key)
        if cached and cached.stamp == stamp and time.monotonic() - cached.read_at < _MAX_AGE:
            return

        if not feature.host:
            base, tree, _, _ = change_of(self.fleet, feature)
        elif feature.review:
            # A call to the host for each feature would be too many, so use only what has been fetched.
            base = feature.review.base
            tree = feature.review.tree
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

    def _forecast_conflicts(self, features: list[Feature], cancelled: Callable[[], bool]) -> None:
        """Work out what each open feature that has changes would conflict with."""
        changed = []
        for feature in features:
            details = self._details.get(feature.key)
            if feature.open and details and details.files and not cancelled():
                changed.append(feature)

        conflicts = {}
        for entry in forecast(self.fleet, changed):
            with_target = [entry.target] if entry.with_base else []
            conflicts[entry.name] = [*with_target, *entry.with_features]
        self._conflicts = conflicts

    def _forecast_inputs(self) -> dict[str, object]:
        """Return what the forecast of conflicts depends on. While this stays the same, so does the forecast."""
        return {key: (details.tree, details.git.behind) for key, details in self._details.items()}


class ApprovedStates:
    """A short-lived cache of the approved features' git states.

    It expires within seconds, because a commit or a stash elsewhere changes whether a feature can merge.
    """

    def __init__(self) -> None:
        self._features: list[Feature] = []
        self._states: dict[str, GitState] = {}
        self._asked_at = 0.0

    def of(self, fleet: Fleet) -> dict[str, GitState]:
        """Return the git state of each open, approved feature, by key."""
        features = _approved_features(fleet)
        if features != self._features or time.monotonic() - self._asked_at > _APPROVED_GIT_MAX_AGE:
            self._states = git_states(fleet, features)
            self._features = features
            self._asked_at = time.monotonic()
        return self._states


def _approved_features(fleet: Fleet) -> list[Feature]:
    return [feature for feature in features_in(fleet, None) if feature.approval and feature.open]
