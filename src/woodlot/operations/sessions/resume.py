"""Bringing an agent back: the same conversation, in the same worktree, with the same arguments."""

import time

from woodlot.clients.catalog import client_for
from woodlot.model.errors import WrongState
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose
from woodlot.model.features.record import Agent, Feature, Need
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.spawning.queue import crashed_at_work
from woodlot.model.transitions import runs
from woodlot.model.transitions.phases import refuse_closed
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import features_in
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.sessions.attach import how_to_watch
from woodlot.operations.sessions.launch import launch, require_programs
from woodlot.operations.sessions.stop import end_agent
from woodlot.system import environment
from woodlot.system.repository import Repository

_STAGGER = 5  # seconds, at most, that one agent gets to itself


@operation("resume")
def resumable(fleet: Fleet, repository: Repository | None = None) -> list[Feature]:
    """Return the features whose agents have stopped and can be resumed, in one repository or in all."""
    return [feature for feature in features_in(fleet, repository) if _is_resumable(feature)]


def _is_resumable(feature: Feature) -> bool:
    if not (feature.agent and feature.open) or agent_running(feature) or feature.blocked_by(Need.STEP):
        return False
    if not feature.host:
        return True
    return not (feature.at_work or feature.phase is Phase.REVIEW or feature.blocked_by(Need.PAUSE))


@operation("resume")
@relayed
def resume(
    fleet: Fleet,
    feature: Feature,
    *,
    fresh: bool = False,
    kind: str = "",
    foreground: bool = False,
    take_env: bool = False,
    confine: bool = False,
    no_confine: bool = False,
) -> Done:
    """Start the feature's agent again. `fresh`, or another `kind` of agent, starts a new conversation."""
    refuse_closed(feature)
    if agent_running(feature) and not (fresh or kind):
        raise WrongState(f"the agent of {feature.name} is running", hint=how_to_watch(fleet, feature))

    workspace = Workspace(fleet, feature)
    if take_env:
        workspace.take_environment()

    agent = runs.in_terminal(runs.agent_to_resume(feature, fresh=fresh, kind=kind), foreground=foreground)
    agent = runs.with_confine_flag(agent, _confine_flag(confine=confine, no_confine=no_confine))
    client = client_for(agent.kind, workspace.config)
    # Only the agent gets these. The feature's scripts go on with the environment that it was started with.
    for_agent = workspace.files.environment("agent") | environment.client_variables(fleet.env)
    env = workspace.launch_environment | for_agent
    require_programs(fleet, agent, client, workspace.config, env)
    if fresh or kind:
        end_agent(fleet, feature)

    with fleet.working_on(feature, Purpose.STARTING):
        workspace.reload()
        workspace.files.save_environment(for_agent, "agent")
        _launch_again(workspace, agent, meant_afresh=bool(fresh or kind))
    return Done(workspace.feature, f"Resumed {feature.name}", how_to_watch(fleet, workspace.feature))


def _confine_flag(*, confine: bool, no_confine: bool) -> str:
    """Return the confinement mode that the flags ask for, or "" if neither was given."""
    if confine:
        return "always"
    if no_confine:
        return "never"
    return ""


def resume_unasked(workspace: Workspace) -> None:
    """Resume an agent that crashed at work. Needs the feature's lock."""
    # Checked again here, as a `ready` that outlived the agent may have held the lock before.
    if workspace.feature.agent and crashed_at_work(workspace.feature):
        _launch_again(
            workspace, runs.in_terminal(workspace.feature.agent, foreground=False), meant_afresh=False
        )


def _launch_again(workspace: Workspace, agent: Agent, *, meant_afresh: bool) -> None:
    """Launch the agent, and tell it to carry on if its conversation was at work.

    Warn if the conversation is lost, unless a new one was wanted.
    """
    feature = workspace.feature
    env = workspace.launch_environment | workspace.files.environment("agent")
    continuing = client_for(agent.kind, workspace.config).can_resume(agent.conversation, env)
    if feature.agent and not (continuing or meant_afresh):
        workspace.fleet.warn(
            f"{feature.name} has no conversation to resume, so its agent starts afresh with the task"
        )
    launch(workspace, agent, did="resume")
    if continuing and _was_at_work(workspace.feature):
        workspace.update(queue_message(workspace.files, prompts.CARRY_ON))


@query
@relayed
def await_start(fleet: Fleet, feature: Feature) -> None:
    """Wait a few seconds for a resumed agent's first hook call, before the next agent is resumed.

    Agents that start together race to refresh one login, and all but one can lose it.
    """
    began = time.time()
    while feature.agent and feature.agent.hooked and time.time() - began < _STAGGER:
        state = fleet.files(feature).agent_activity()
        if (state.launched_at or 0) > began - 1 and state.heard_at:
            break
        time.sleep(0.1)


def _was_at_work(feature: Feature) -> bool:
    """Whether the agent has work to carry on with, and no message waits that would prompt it anyway."""
    waiting = feature.blocked_by(Need.PAUSE, Need.CHECKS)
    return feature.phase in (*PREPARING, Phase.IMPLEMENTING) and not feature.outbox and not waiting
