"""What `run` and `open` start in a feature's worktree."""

from woodlot.model.errors import BadInput
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import MARKERS
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.base_checkout import base_checkout
from woodlot.operations.worktree.variables import feature_environment
from woodlot.system import environment, programs


@operation("run")
def run_environment(fleet: Fleet, feature: Feature, *, base: bool = False) -> dict[str, str]:
    """Return the variables for `woodlot run`.

    PWD is where to run: the worktree or, with `base`, a checkout of the commit that the feature started from.
    """
    workspace = Workspace(fleet, feature)
    workspace.require_worktree()
    # An agent's command must not come out as a person's.
    markers = environment.only(fleet.context.env, MARKERS)
    site = base_checkout(workspace) if base else workspace.site
    return feature_environment(workspace, site, fleet.env) | markers


@query
def editor_for(fleet: Fleet, feature: Feature) -> str:
    """Return the person's editor as a shell command, the way that git takes it."""
    configured = Workspace(fleet, feature).git.setting("core.editor")
    installed = "code" if programs.find("code", fleet.env) else ""
    editor = fleet.env.get("VISUAL") or fleet.env.get("EDITOR") or configured or installed
    if editor:
        return editor
    raise BadInput("no editor is set", hint="set VISUAL or EDITOR")
