"""What runs in a feature's pane: the rest of set-up, then the agent, then the record of how it ended."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress

from msgspec.structs import replace

from woodlot.agents.catalog import client_for
from woodlot.agents.client import Client
from woodlot.model import transitions
from woodlot.model.feature import Feature, Need, Process
from woodlot.model.problem import Problem
from woodlot.model.text import printable
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.preparation.steps import StepFailed, prepare
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.sessions.activity import Watcher
from woodlot.operations.sessions.confine import confine
from woodlot.operations.sessions.first_prompt import agent_of, open_conversation
from woodlot.operations.worktree.variables import feature_environment
from woodlot.system import clock, environment, logs, processes
from woodlot.system.tmux import Tmux

_LOOK_INTERVAL = 1.0


def run_agent(fleet: Fleet, feature: Feature) -> int:
    """Returns the agent's exit code."""
    with fleet.working_on(feature, "starting") as feature:
        if not _ours(feature):
            return 1  # the command that started this pane was killed before it could record it
    exit_code: int | None = None
    try:
        space = Workspace(fleet, prepare(fleet, feature))
        client = client_for(agent_of(feature).kind, space.config)
        # An agent without hooks may do one prompt and exit, so it is run again for the next.
        while (exit_code := _run(space, client)) == 0 and not client.hooked and _has_more(space):
            pass
        return exit_code or 0
    except StepFailed:
        exit_code = 0  # blocked already, and no crash
        raise
    except (Problem, OSError) as problem:
        exit_code, reason = 0, printable(f"the agent could not start: {problem}")
        fleet.update(feature, lambda now: transitions.block(now, Need.AGENT, reason, clock.now()))
        raise
    finally:
        fleet.update(
            feature, lambda now: transitions.end_run(now, exit_code, clock.now()) if _ours(now) else now
        )
        wake_supervisor(fleet.home)


def _ours(feature: Feature) -> bool:
    return feature.agent is not None and feature.agent.runner == processes.myself()


def _has_more(space: Workspace) -> bool:
    space.feature = space.fleet.current(space.feature)
    return bool(space.feature.outbox) and not agent_of(space.feature).stopping


def _run(space: Workspace, client: Client) -> int:
    space.require_worktree()
    require_trust(space.fleet, space.repository, space.settings)
    agent, home = agent_of(space.feature), space.fleet.home
    terminal = {name: os.environ[name] for name in environment.TERMINAL if name in os.environ}
    launched = {
        name: value for name, value in space.launch_environment.items() if name not in environment.TERMINAL
    }
    env = feature_environment(space, space.site, launched | space.files.environment("agent") | terminal)
    env |= {"WOODLOT_FEATURE": space.feature.name, "WOODLOT_HOME": str(home.path)}
    args, prompted = open_conversation(space, client, env)
    if "/" not in args[0] and not shutil.which(
        args[0], path=env["PATH"]
    ):  # it is installed in the main checkout
        args[0] = shutil.which(args[0], path=launched.get("PATH")) or args[0]
    if agent.confined:
        args, env = confine(space, args), env | {"WOODLOT_CONFINED": "1"}
    logs.cap(space.files.activity)
    space.files.signal("launch")
    child = subprocess.Popen(args, cwd=space.feature.worktree, env=env)
    process, watcher = (
        processes.identify(child.pid),
        Watcher(space.fleet, space.feature, client, env, prompted=prompted),
    )
    try:
        signal.signal(signal.SIGINT, lambda *_: None)  # from here on, Ctrl-C in the pane is the agent's
        space.update(lambda feature: _started(feature, process))
        exited = processes.exit_alarm(child)
        while not exited.wait(_LOOK_INTERVAL):
            wake_supervisor(home)  # in case it was killed
            if client.hooked:
                watcher.look()
    finally:
        processes.end([process])
        _keep_last_screen(space)
        space.files.signal("end")  # which makes a checkpoint due
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _started(feature: Feature, process: Process | None) -> Feature:
    holder = feature.holder
    if holder and not processes.alive(holder.process):  # its hook may have reported in already
        holder = replace(holder, process=process)
    return replace(feature, agent=replace(agent_of(feature), process=process), holder=holder)


def _keep_last_screen(space: Workspace) -> None:
    agent = agent_of(space.feature)
    tmux = Tmux(agent.tmux_socket)
    with suppress(Problem, OSError):
        if not agent.foreground and (pane := tmux.find(space.feature.id)):
            space.files.last_screen.write_text(
                printable("\n".join(tmux.screen(pane).lines).strip()) + "\n", encoding="utf-8"
            )
