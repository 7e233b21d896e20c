"""`run`: a command with a feature's folder, ports and variables."""

import os

from woodlot.model.authority import MARKERS
from woodlot.model.feature import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.variables import feature_environment
from woodlot.system import environment


def run_environment(fleet: Fleet, feature: Feature) -> dict[str, str]:
    fleet.caller.permit("run", feature)
    space = Workspace(fleet, feature)
    space.require_worktree()
    # An agent's command must not come out as a person's.
    markers = {name: os.environ[name] for name in MARKERS if name in os.environ}
    return feature_environment(space, space.site, environment.inherited()) | markers
