"""What the dashboard shows of the selected feature."""

from woodlot.model.feature import Feature
from woodlot.model.pipeline import Stage
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import query
from woodlot.system import files
from woodlot.system.tmux import Tmux


@query
def agents_screen(fleet: Fleet, feature: Feature) -> str:
    """What it shows now or, if it has stopped, what it showed last."""
    if feature.agent and feature.agent.runner and feature.agent.tmux_socket:
        tmux = Tmux(feature.agent.tmux_socket, fleet.env)
        if pane := tmux.find(feature.id):
            return "\n".join(tmux.screen(pane).lines)
    return (files.read_bytes(fleet.files(feature).last_screen) or b"").decode(errors="replace")


@query
def plan(fleet: Fleet, feature: Feature) -> str:
    """Its plan, or failing that its brainstorm, or its task."""
    path = feature.artifacts.get(Stage.PLAN) or feature.artifacts.get(Stage.BRAINSTORM)
    return (path and files.read_text(feature.worktree / path)) or fleet.files(feature).task()


@query
def script_log(fleet: Fleet, feature: Feature) -> str:
    return files.tail(fleet.files(feature).log, 30_000).decode(errors="replace")
