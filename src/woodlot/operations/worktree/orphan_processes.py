"""The processes that a feature's scripts and its agent have left running."""

from woodlot.model.features.record import Feature, Process
from woodlot.model.features.view import OrphanProcess
from woodlot.system import environment, processes


def left_running(feature: Feature) -> list[OrphanProcess]:
    """Neither woodlot's own, nor those that its running agent still has in hand."""
    in_hand = processes.with_descendants(filter(None, [feature.agent.process] if feature.agent else []))
    commands = {process: processes.arguments(process) for process in started_for(feature) - in_hand}
    return [
        OrphanProcess(process.pid, " ".join(words).strip())
        for process, words in sorted(commands.items(), key=lambda item: item[0].pid)
        if words and not _is_woodlots(words)
    ]


def _is_woodlots(words: list[str]) -> bool:
    is_sandbox = words[0].rpartition("/")[2] == "bwrap"
    return is_sandbox or "woodlot.background" in words or "woodlot.system.script_monitor" in words


def started_for(feature: Feature) -> set[Process]:
    """By their tag, or by descent from one that has it. The caller and what it runs in are spared."""
    tagged = set(processes.tagged(environment.OWNER, feature.id))
    if not tagged:
        return set()
    callers = set(processes.ancestors())
    family = processes.with_descendants(tagged - callers)
    return family - processes.with_descendants(filter(processes.serves_the_fleet, family - tagged))


def started_by_agent(feature: Feature) -> set[Process]:
    return started_for(feature).intersection(processes.tagged("WOODLOT_FEATURE", feature.key))
