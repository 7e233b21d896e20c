"""What runs in a feature's pane: the rest of set-up, then the agent, then the record of how it ended."""

import signal
import subprocess
from contextlib import suppress

from msgspec.structs import replace

from woodlot.agents.catalog import client_for
from woodlot.agents.client import Launch
from woodlot.model import prompts, transitions
from woodlot.model.config import AgentConfig
from woodlot.model.feature import Agent, Feature, Need, Process
from woodlot.model.problem import Problem
from woodlot.model.text import printable
from woodlot.operations.confine import confine
from woodlot.operations.feature_environment import feature_environment
from woodlot.operations.fleet import Fleet
from woodlot.operations.prepare import StepFailed, prepare
from woodlot.operations.trust import require_trust
from woodlot.operations.wake import wake_supervisor
from woodlot.operations.workspace import Workspace
from woodlot.system import clock, processes
from woodlot.system.tmux import Tmux


def run_agent(fleet: Fleet, feature: Feature) -> None:
    with fleet.working_on(feature, "starting") as feature:
        if feature.agent is None or feature.agent.runner != processes.myself():
            return  # the command that started this pane was killed before it could record it
    exit_code = None
    try:
        exit_code = _run(Workspace(fleet, prepare(fleet, feature)))
    except StepFailed:
        exit_code = 0  # blocked already, and no crash
        raise
    except (Problem, OSError) as problem:
        exit_code, reason = 0, printable(f"the agent could not start: {problem}")
        fleet.update(feature, lambda now: transitions.block(now, Need.AGENT, reason, clock.now()))
        raise
    finally:
        fleet.update(feature, lambda now: _ended(now, exit_code))


def _ended(feature: Feature, exit_code: int | None) -> Feature:
    ours = feature.agent is not None and feature.agent.runner == processes.myself()
    return transitions.end_run(feature, exit_code, clock.now()) if ours else feature


def _run(space: Workspace) -> int:
    space.require_worktree()
    require_trust(space.fleet, space.repository, space.settings)
    env = feature_environment(space, space.feature.worktree)
    env |= {"WOODLOT_FEATURE": space.feature.name, "WOODLOT_HOME": str(space.fleet.home.path)}
    args = _command(space, env)
    if _agent(space.feature).confined:
        args, env = confine(space, args), env | {"WOODLOT_CONFINED": "1"}
    space.files.forget_typing()
    space.files.signal("launch")
    child = subprocess.Popen(args, cwd=space.feature.worktree, env=env)
    process = processes.identify(child.pid)
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # from here on, Ctrl-C in the pane is the agent's
        space.update(lambda feature: _started(feature, process))
        while child.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                child.wait(3)
            wake_supervisor(space.fleet.home)  # in case it was killed
    finally:
        processes.end([process])
        _keep_last_screen(space)
        space.files.signal("end")  # which makes a checkpoint due
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _started(feature: Feature, process: Process | None) -> Feature:
    holder = feature.holder
    if holder and not processes.alive(holder.process):  # its hook may have reported in already
        holder = replace(holder, process=process)
    return replace(feature, agent=replace(_agent(feature), process=process), holder=holder)


def _command(space: Workspace, env: dict[str, str]) -> list[str]:
    agent = _agent(space.feature)
    client = client_for(agent.kind)
    resume = bool(agent.conversation) and client.can_resume(agent.conversation, env)
    if not resume:
        conversation = client.new_conversation()
        space.update(lambda feature: transitions.add_session(feature, conversation))
    validation = space.validation_command
    return client.command(
        Launch(
            home=space.fleet.home,
            folder=space.files.path,
            agent=_agent(space.feature),
            args=space.config.agents.get(agent.kind, AgentConfig()).args + agent.args,
            briefing=prompts.briefing(space.feature, validation),
            prompt=""
            if resume
            else prompts.opening(space.feature, space.files.task(), again=bool(agent.conversation)),
            resume=resume,
            allowed_commands=["woodlot ready", "woodlot revise", "woodlot update", validation],
        )
    )


def _agent(feature: Feature) -> Agent:
    assert feature.agent is not None
    return feature.agent


def _keep_last_screen(space: Workspace) -> None:
    tmux = Tmux(_agent(space.feature).tmux_socket)
    with suppress(Problem, OSError):
        if pane := tmux.find(space.feature.id):
            space.files.last_screen.write_text(printable("\n".join(tmux.screen(pane).lines).strip()) + "\n")
