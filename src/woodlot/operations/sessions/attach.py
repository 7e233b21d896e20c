"""Finding the way to an agent's terminal."""

from woodlot.model.feature import Feature
from woodlot.model.names import command
from woodlot.model.problem import WrongState
from woodlot.model.session_results import Attachment
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.hosts.relayed import relayed
from woodlot.system import tmux


@operation("attach")
@relayed
def attachment(fleet: Fleet, feature: Feature) -> Attachment:
    socket = feature.agent.tmux_socket if feature.agent else ""
    server = tmux.Tmux(socket, fleet.env)
    pane = server.find(feature.id) if socket else None
    if pane is None and feature.agent and feature.agent.foreground and agent_running(feature):
        raise WrongState(
            f"the agent of {feature.name} runs in the foreground", hint="go to the terminal that spawned it"
        )
    if pane is None:
        raise WrongState(f"{feature.name} has no running agent", hint=command("resume", feature.name))
    focus = ["select-window", "-t", pane.id, ";", "select-pane", "-t", pane.id, ";"]
    inside = tmux.current_socket(fleet.env) == socket
    args = [*server.command, *focus, "switch-client" if inside else "attach-session", "-t", pane.session_id]
    # Inside another server, tmux would refuse to nest.
    env = {name: value for name, value in fleet.context.env.items() if inside or name != "TMUX"}
    return Attachment(args, env, takes_terminal=not inside)
