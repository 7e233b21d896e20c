"""What git says of the approved features, for a display that stays open."""

import time

from woodlot.model.feature import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.queries.ahead_behind import GitState, git_states

_MAX_AGE = 5  # seconds


class ApprovedStates:
    """Asks git every few seconds: a commit or a stash elsewhere changes whether a feature can merge."""

    def __init__(self) -> None:
        self._features: list[Feature] = []
        self._states: dict[str, GitState] = {}
        self._asked_at = 0.0

    def of(self, fleet: Fleet) -> dict[str, GitState]:
        """By key."""
        features = _approved(fleet)
        if features != self._features or time.monotonic() - self._asked_at > _MAX_AGE:
            self._states = git_states(fleet, features)
            self._features = features
            self._asked_at = time.monotonic()
        return self._states


def _approved(fleet: Fleet) -> list[Feature]:
    return [feature for feature in fleet.registry.read().unfinished() if feature.approval and feature.open]
