"""Reading an agent's pane."""

from woodlot.model.features.record import Feature
from woodlot.model.sessions.activity import ActivityState
from woodlot.operations.core.caller import agent_running, live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.system.tmux import Screen, Tmux


def pane_screen(fleet: Fleet, feature: Feature) -> Screen | None:
    """None unless it runs in a pane of ours."""
    agent = feature.agent
    if agent is None or agent.foreground or not agent.tmux_socket:
        return None
    tmux = Tmux(agent.tmux_socket, fleet.env)
    return tmux.screen(pane) if (pane := tmux.find(feature.id)) else None


# FOLDED IN: What a feature's agent is doing, as far as its log can still be believed.


def current_activity(fleet: Fleet, feature: Feature) -> ActivityState:
    pulse = fleet.files(feature).pulse()
    if agent_running(feature) and feature.agent and feature.agent.process is None:
        return ActivityState()  # still setting up
    if agent_running(feature) or live_holder(feature):
        return pulse.as_shown()
    known_to_have_stopped = feature.agent or feature.holder is None or feature.holder.process
    return pulse.stopped() if known_to_have_stopped else pulse
