"""Reading an agent's pane."""

from woodlot.model.feature import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.system.tmux import Screen, Tmux


def pane_screen(fleet: Fleet, feature: Feature) -> Screen | None:
    """None unless it runs in a pane of ours."""
    agent = feature.agent
    if agent is None or agent.foreground or not agent.tmux_socket:
        return None
    tmux = Tmux(agent.tmux_socket, fleet.env)
    return tmux.screen(pane) if (pane := tmux.find(feature.id)) else None
