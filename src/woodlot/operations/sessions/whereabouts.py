"""Where a feature's agent is, and what to tell a caller who finds none."""

from woodlot.model.feature import Feature
from woodlot.model.names import command
from woodlot.model.problem import WrongState
from woodlot.model.transitions.phases import reopening_command
from woodlot.operations.core.caller import agent_running, live_holder
from woodlot.operations.core.fleet import Fleet


def in_own_terminal(feature: Feature) -> bool:
    """Its agent runs in the foreground, or was started by hand."""
    if agent_running(feature):
        return feature.agent is not None and feature.agent.foreground
    return feature.holder is not None and not feature.holder.spawned and live_holder(feature) is not None


def how_to_watch(fleet: Fleet, feature: Feature) -> str:
    """A command that shows this caller what a running agent is doing."""
    can_attach = not fleet.caller.is_agent and not in_own_terminal(feature)
    return command("attach" if can_attach else "show", feature.name)


def way_to_an_agent(feature: Feature) -> str:
    if not feature.open:
        return reopening_command(feature)
    if in_own_terminal(feature):
        return "type it in the terminal where you started the agent"
    if not feature.host and not (feature.worktree / ".git").exists():
        return command("restore", feature.name)
    return command("resume", feature.name)


def no_running_agent(feature: Feature) -> WrongState:
    return WrongState(f"{feature.name} has no running agent", hint=way_to_an_agent(feature))
