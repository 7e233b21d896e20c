"""Finding the way to an agent's terminal."""

from woodlot.model.feature import Feature
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.operations.caller import agent_running
from woodlot.operations.fleet import Fleet
from woodlot.operations.look import overview
from woodlot.system import tmux


def attach_command(fleet: Fleet, feature: Feature) -> list[str]:
    """The tmux command that shows the agent's pane in the caller's terminal."""
    fleet.caller.permit("attach", feature)
    socket = feature.agent.tmux_socket if feature.agent else ""
    server = tmux.Tmux(socket)
    pane = server.find(feature.id) if socket else None
    if pane is None and feature.agent and feature.agent.foreground and agent_running(feature):
        raise Problem(
            f"the agent of {feature.name} runs in the foreground", hint="go to the terminal that spawned it"
        )
    if pane is None:
        raise Problem(f"{feature.name} has no running agent", hint=command("resume", feature.name))
    verb = "switch-client" if tmux.current_socket() == socket else "attach-session"
    focus = ["select-window", "-t", pane.id, ";", "select-pane", "-t", pane.id, ";"]
    return [*server.command, *focus, verb, "-t", pane.session_id]


def longest_waiting(fleet: Fleet) -> Feature:
    """Inside a worktree, its own feature."""
    contents = fleet.registry.read()
    running = (
        contents.features[row["name"]] for row in overview(fleet, known={}) if "attach" in row["verbs"]
    )
    if feature := fleet.here(contents) or next(running, None):
        return feature
    raise Problem("no agent is running", hint="woodlot list")
