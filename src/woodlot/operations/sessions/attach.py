"""Finding an agent's terminal, and what to tell a caller when there is none."""

from woodlot.model.errors import WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.hosts.shared_results import Attachment
from woodlot.model.transitions.phases import reopening_command
from woodlot.operations.core.caller import agent_running, live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.hosts.relayed import relayed
from woodlot.system import tmux


@operation("attach")
@relayed
def attachment(fleet: Fleet, feature: Feature) -> Attachment:
    """Return the tmux command and environment that take the caller to the agent's pane."""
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


def in_own_terminal(feature: Feature) -> bool:
    """Whether the feature's agent runs in a person's terminal: in the foreground, or started by hand."""
    if agent_running(feature):
        return feature.agent is not None and feature.agent.foreground
    return feature.holder is not None and not feature.holder.spawned and live_holder(feature) is not None


def how_to_watch(fleet: Fleet, feature: Feature) -> str:
    """Return a command that shows this caller what a running agent is doing."""
    can_attach = not fleet.caller.is_agent and not in_own_terminal(feature)
    return command("attach" if can_attach else "show", feature.name)


def how_to_get_an_agent(feature: Feature) -> str:
    """Return the hint for a caller who needs this feature's agent, and cannot reach one."""
    if not feature.open:
        return reopening_command(feature)
    if in_own_terminal(feature):
        return "type it in the terminal where you started the agent"
    if not feature.host and not (feature.worktree / ".git").exists():
        return command("restore", feature.name)
    return command("resume", feature.name)


def no_running_agent(feature: Feature) -> WrongState:
    """Return the error for a feature that has no running agent."""
    return WrongState(f"{feature.name} has no running agent", hint=how_to_get_an_agent(feature))
