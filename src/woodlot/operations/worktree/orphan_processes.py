"""The processes that a feature's scripts and its agent have left running."""

from woodlot.model.features.record import Feature, Process
from woodlot.model.features.view import OrphanProcess
from woodlot.system import environment, processes
from woodlot.system.platforms import sandbox


def left_running(feature: Feature) -> list[OrphanProcess]:
    """Return the feature's processes that are neither woodlot's own nor descendants of its running agent."""
    agent_process = feature.agent.process if feature.agent else None
    under_agent = processes.with_descendants([agent_process] if agent_process else [])
    commands = {process: processes.arguments(process) for process in feature_processes(feature) - under_agent}
    return [
        OrphanProcess(process.pid, " ".join(words).strip())
        for process, words in sorted(commands.items(), key=lambda item: item[0].pid)
        if words and not _is_woodlots(words)
    ]


def _is_woodlots(words: list[str]) -> bool:
    """Whether this command line is a sandbox, a background job or a script monitor."""
    is_sandbox = words[0].rpartition("/")[2] == sandbox.NAME
    return is_sandbox or "woodlot.background" in words or "woodlot.system.script_monitor" in words


def feature_processes(feature: Feature) -> set[Process]:
    """Return the processes that carry the feature's tag, their descendants, and the rest of their sessions.

    The caller, its ancestors and the fleet's own services are left out.
    """
    tagged = set(processes.tagged(environment.OWNER, feature.id))
    if not tagged:
        return set()
    callers = set(processes.ancestors())
    roots = tagged - callers
    # An orphan whose environment is wiped, or hidden as on macOS, is still in the session of its script or agent.
    roots |= processes.in_sessions({root.pid for root in roots}) - callers
    return processes.without_fleet_services(processes.with_descendants(roots), tagged)


def started_by_agent(feature: Feature) -> set[Process]:
    """Return those of the feature's processes that its agent started."""
    return feature_processes(feature).intersection(processes.tagged("WOODLOT_FEATURE", feature.key))


def untagged_in_pane(feature: Feature) -> set[Process]:
    """Return the processes in the session of the agent's pane on which the feature's tag cannot be seen.

    macOS hides the environment of its own programs, such as a shell that the agent left in the background.
    """
    agent = feature.agent
    if agent is None or agent.runner is None or agent.foreground:
        return set()
    if processes.identify(agent.runner.pid) != agent.runner:
        return set()  # its pid may now lead another session
    in_pane = processes.in_sessions({agent.runner.pid})
    return in_pane.difference(processes.tagged(environment.OWNER, feature.id))
