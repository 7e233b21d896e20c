"""Bringing an agent back: the same conversation, in the same worktree, with the same arguments."""

import time

from msgspec.structs import replace

from woodlot.agents.catalog import client_for
from woodlot.model import prompts
from woodlot.model.feature import Agent, Feature, Need
from woodlot.model.lifecycle import Phase
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sessions.launch import launch, require_programs
from woodlot.operations.sessions.send import queue_message
from woodlot.operations.sessions.stop import end_agent
from woodlot.system import environment

_STAGGER = 5  # seconds, at most, that one agent gets to itself


def resumable(fleet: Fleet) -> list[str]:
    fleet.caller.permit("resume")
    return [
        feature.name
        for feature in fleet.registry.read().unfinished()
        if feature.agent and feature.open and not agent_running(feature)
        if not feature.blocked_by(Need.STEP)
    ]


def resume(
    fleet: Fleet, feature: Feature, *, fresh: bool = False, kind: str = "", foreground: bool = False
) -> Feature:
    """`fresh`, or another `kind` of agent, starts a new conversation."""
    fleet.caller.permit("resume", feature)
    if not feature.open:
        raise Problem(f"{feature.name} is {feature.status}", hint="woodlot list")
    space = Workspace(fleet, feature)
    agent = replace(_agent(space, fresh, kind), foreground=foreground)
    if agent_running(feature) and not (fresh or kind):
        raise Problem(f"the agent of {feature.name} is running", hint=command("attach", feature.name))
    client = client_for(agent.kind, space.config)
    # Only the agent gets these. The feature's scripts go on with the environment that it was started with.
    for_agent = space.files.environment("agent") | environment.for_a_client()
    env = space.launch_environment | for_agent
    require_programs(agent, client, env.get("PATH"))
    if fresh or kind:
        end_agent(fleet, feature)
    with fleet.working_on(feature, "starting") as space.feature:
        space.files.save_environment(for_agent, "agent")
        continuing = bool(agent.conversation and client.transcripts(agent.conversation, env))
        if feature.agent and not (continuing or fresh or kind):
            fleet.report.warn(
                f"{feature.name} has no conversation to resume, so its agent starts afresh with the task"
            )
        launch(space, replace(agent, hooked=client.hooked))
        if continuing and _was_at_work(space.feature):
            space.update(queue_message(space.files, prompts.CARRY_ON))
        return space.feature


def await_start(fleet: Fleet, feature: Feature) -> None:
    """Agents that start together race to refresh one login, and all but one can lose it."""
    began = time.time()
    while feature.agent and feature.agent.hooked and time.time() - began < _STAGGER:
        pulse = fleet.files(feature).pulse()
        if (pulse.launched_at or 0) > began - 1 and pulse.heard_at:
            break
        time.sleep(0.1)


def _agent(space: Workspace, fresh: bool, kind: str) -> Agent:
    feature = space.feature
    by_hand = feature.holder.sessions[-1] if feature.holder and feature.holder.sessions else ""
    agent = feature.agent or Agent("claude", conversation=by_hand)
    if kind and kind != agent.kind:
        # Its arguments were the other's.
        return Agent(kind, unattended=agent.unattended, confined=agent.confined)
    return replace(agent, conversation="") if fresh or kind else agent


def _was_at_work(feature: Feature) -> bool:
    waiting = feature.blocked_by(Need.PAUSE, Need.CHECKS)
    return feature.phase is Phase.IMPLEMENTING and not feature.outbox and not waiting
