"""Binding an agent's session to a feature."""

from woodlot.model import transitions
from woodlot.model.feature import Feature
from woodlot.operations.fleet import Fleet


def follow_session(fleet: Fleet, feature: Feature, session: str) -> None:
    """The holder has a new session id, after `/clear`, a fork or a resume."""
    fleet.update(feature, lambda now: transitions.add_session(now, session))
