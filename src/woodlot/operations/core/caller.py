"""Who is running this command: a person, or an agent and the feature that it holds."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from woodlot.model.authority import MARKERS, PERSON_ONLY_FLAGS, refusal
from woodlot.model.feature import Feature, Process
from woodlot.model.problem import Problem
from woodlot.system import processes


class Caller(NamedTuple):
    is_agent: bool = False
    session: str = ""
    process: Process | None = None
    held: Feature | None = None
    sandboxed: bool = False  # it cannot see the other processes, so it must not judge or start any

    def permit(self, action: str, feature: Feature | None = None, **flags: bool) -> None:
        """Refuse what this caller may not do. `flags` says which options were given."""
        if not self.is_agent:
            return
        held = self.held.name if self.held else None
        given = [f"--{flag}" for flag, value in flags.items() if value]
        for step in (action, *PERSON_ONLY_FLAGS.intersection(given)):
            if refused := refusal(step, held, feature.name if feature else None):
                raise Problem(refused[0], hint=refused[1])


def identify_caller(features: Iterable[Feature], home: Path) -> Caller:
    env = os.environ
    session = env.get("CLAUDE_CODE_SESSION_ID") or env.get("CODEX_THREAD_ID", "")
    pid = env.get("CLAUDE_PID", "")
    process = processes.identify(int(pid)) if pid.isdecimal() else None
    holding = [feature for feature in features if feature.holder]
    # Markers can be unset, so ancestry counts too. It is costly, and only a live holder can be an ancestor.
    live = {holder: feature for feature in holding if (holder := live_holder(feature))}
    lineage = [process, *processes.ancestors()] if live else []
    by_process = [live[ancestor] for ancestor in lineage if ancestor in live]
    by_name = [feature for feature in holding if feature.name == env.get("WOODLOT_FEATURE")]
    by_session = [feature for feature in holding if feature.holder and session in feature.holder.sessions]
    held = next(iter(by_name + by_session + by_process), None)
    is_agent = held is not None or any(env.get(marker) for marker in MARKERS)
    # In a pid namespace of its own, a shell cannot see the agent that runs it.
    hidden = (bool(pid) and process is None) or any(not agent_running(feature) for feature in by_name)
    confined = "WOODLOT_CONFINED" in env or (home.exists() and not os.access(home, os.W_OK))
    return Caller(is_agent, session, process, held, sandboxed=hidden or confined)


def live_holder(feature: Feature) -> Process | None:
    process = feature.holder.process if feature.holder else None
    return process if processes.alive(process) else None


def agent_running(feature: Feature) -> bool:
    """Whether the agent that woodlot launched is running, or being set up."""
    agent = feature.agent
    return agent is not None and (processes.alive(agent.runner) or processes.alive(agent.process))
