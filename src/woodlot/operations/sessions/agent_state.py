"""Reading what a feature's agent is doing, from its pane and its activity log."""

from woodlot.model.features.record import Feature
from woodlot.model.sessions.activity import ActivityState
from woodlot.operations.core.caller import agent_running, live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.system.tmux import Screen, Tmux


def pane_screen(fleet: Fleet, feature: Feature) -> Screen | None:
    """Return what the agent's tmux pane shows, or None if it has no pane that woodlot started."""
    agent = feature.agent
    if agent is None or agent.foreground or not agent.tmux_socket:
        return None
    tmux = Tmux(agent.tmux_socket, fleet.env)
    pane = tmux.find(feature.id)
    return tmux.screen(pane) if pane else None


def current_activity(fleet: Fleet, feature: Feature) -> ActivityState:
    """Return the agent's state from its activity log, corrected for whether its process is running."""
    state = fleet.files(feature).agent_activity()
    if agent_running(feature) and feature.agent and feature.agent.process is None:
        return ActivityState()  # still setting up
    if agent_running(feature) or live_holder(feature):
        return state.as_shown()
    known_to_have_stopped = feature.agent or feature.holder is None or feature.holder.process
    return state.stopped() if known_to_have_stopped else state
