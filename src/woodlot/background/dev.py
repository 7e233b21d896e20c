"""The process that keeps a feature's dev server."""

from woodlot.background.environment import in_environment_of
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.worktree.dev import keep_server


def serve(fleet: Fleet, feature: Feature, script: str) -> None:
    keep_server(in_environment_of(fleet, feature), feature, script)
