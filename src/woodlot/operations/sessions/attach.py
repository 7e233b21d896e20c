"""Finding the way to an agent's terminal."""

from woodlot.model.feature import Feature
from woodlot.model.names import command
from woodlot.model.problem import WrongState
from woodlot.model.session_results import Attachment
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.sessions.whereabouts import in_own_terminal, no_running_agent
from woodlot.system import tmux


@operation("attach")
@relayed
def attachment(fleet: Fleet, feature: Feature) -> Attachment:
    socket = feature.agent.tmux_socket if feature.agent else ""
    server = tmux.Tmux(socket, fleet.env)
    pane = server.find(feature.id) if socket else None
    if pane is None and in_own_terminal(feature):
        raise WrongState(
            f"the agent of {feature.name} runs in a terminal of yours", hint="go to that terminal"
        )
    if pane is None and agent_running(feature):
        raise WrongState(
            f"the agent of {feature.name} is running, but its tmux pane cannot be found",
            hint=f"`{command('stop', feature.name)}`, then `{command('resume', feature.name)}`",
        )
    if pane is None:
        raise no_running_agent(feature)
    focus = ["select-window", "-t", pane.id, ";", "select-pane", "-t", pane.id, ";"]
    inside = tmux.current_socket(fleet.env) == socket
    args = [*server.command, *focus, "switch-client" if inside else "attach-session", "-t", pane.session_id]
    # Inside another server, tmux would refuse to nest.
    env = {name: value for name, value in fleet.context.env.items() if inside or name != "TMUX"}
    return Attachment(args, env, takes_terminal=not inside)
