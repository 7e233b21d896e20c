"""What runs in a feature's pane: the rest of set-up, the agent, and the record of how it ended."""

import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from woodlot.clients.catalog import client_for
from woodlot.clients.client import Client
from woodlot.model.errors import Problem
from woodlot.model.features.lifecycle import PREPARING, Purpose
from woodlot.model.features.record import Feature, Need
from woodlot.model.sandbox.policy import Policy
from woodlot.model.text import printable
from woodlot.model.transitions import blocks, runs
from woodlot.operations.core.caller import live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.sandbox.refused_writes import note_refused_writes
from woodlot.operations.sessions.activity import Watcher
from woodlot.operations.sessions.agent_state import pane_screen
from woodlot.operations.sessions.confine import running
from woodlot.operations.sessions.early_start import set_up_meanwhile, starts_early
from woodlot.operations.sessions.first_prompt import agent_of, open_conversation
from woodlot.operations.sessions.stalls import StallWatcher
from woodlot.operations.setup.steps import StepFailed, copy_included_files, prepare
from woodlot.operations.worktree.variables import feature_environment
from woodlot.system import clock, environment, logs, processes, programs

_LOOK_INTERVAL = 1.0


@operation("resume")
def run_agent(fleet: Fleet, feature: Feature) -> int:
    """Returns the agent's exit code."""
    with fleet.working_on(feature, Purpose.STARTING) as feature:
        if not _ours(feature):
            return 1  # the command that started this pane was killed before it could record it
    exit_code: int | None = None
    try:
        space = Workspace(fleet, feature)
        client = client_for(agent_of(feature).kind, space.config)
        if starts_early(space, client):
            copy_included_files(space)
        else:
            space = Workspace(fleet, prepare(fleet, feature))
        # An agent without hooks may do one prompt and exit, so it is run again for the next.
        while (exit_code := _run(space, client)) == 0 and not client.hooked and _has_more(space):
            pass
        return exit_code or 0
    except StepFailed:
        exit_code = 0  # blocked already, and no crash
        raise
    except (Problem, OSError) as problem:
        exit_code, reason = 0, printable(f"the agent could not start: {problem}")
        fleet.update(feature, lambda now: blocks.block(now, Need.AGENT, reason, clock.now()))
        raise
    finally:
        fleet.update(feature, lambda now: runs.end_run(now, exit_code, clock.now()) if _ours(now) else now)
        wake_supervisor(fleet)


def _ours(feature: Feature) -> bool:
    return feature.agent is not None and feature.agent.runner == processes.myself()


def _has_more(space: Workspace) -> bool:
    return bool(space.reload().outbox) and not (
        agent_of(space.feature).stopping or space.feature.awaits_place
    )


def _run(space: Workspace, client: Client) -> int:
    space.require_worktree()
    require_trust(space.fleet, space.repository, space.settings)
    home = space.fleet.home
    launched = space.launch_environment
    own = environment.revived(space.files.environment("agent"), space.fleet.env)
    start = environment.in_terminal(launched | own, space.fleet.env)
    env = feature_environment(space, space.site, start, before_set_up=space.feature.phase in PREPARING)
    env |= {"WOODLOT_FEATURE": space.feature.key, "WOODLOT_HOME": str(home.path)}
    args, variables, prompted = open_conversation(space, client, env)
    env |= variables
    if "/" not in args[0] and not programs.find(args[0], env):  # it is installed in the main checkout
        args[0] = programs.find(args[0], launched) or args[0]
    logs.cap(space.files.activity)
    logs.cap(space.files.turn_log)
    space.files.forget_questions()
    space.files.signal("launch")
    watcher = Watcher(space.fleet, space.feature, client, env, prompted=prompted)
    stall_watcher = StallWatcher(space, client, env, prompted=prompted)
    with set_up_meanwhile(space) as look_at_set_up, running(space, client, args, env) as agent:
        looks = [look_at_set_up, stall_watcher.look]
        if client.hooked:
            return _watch(space, agent.child, agent.pid, [*looks, watcher.look])
        # Without a hook to report them, refused writes are read from the screen.
        look_for_refusals = partial(_note_refusals_on_screen, space, agent.policy)
        exit_code = _watch(space, agent.child, agent.pid, [*looks, look_for_refusals])
        look_for_refusals()
        return exit_code


def _note_refusals_on_screen(space: Workspace, policy: Policy | None) -> None:
    with suppress(Problem, OSError):
        screen = pane_screen(space.fleet, space.feature) if policy else None
        if screen and policy:
            note_refused_writes(space, policy, "\n".join(screen.lines), space.feature.worktree)


def _watch(
    space: Workspace, child: subprocess.Popen[bytes], pid: int, looks: list[Callable[[], None]]
) -> int:
    """`child` is the agent, or the bubblewrap around it."""
    process = processes.identify(pid)
    try:
        signal.signal(signal.SIGINT, lambda *_: None)  # from here on, Ctrl-C in the pane is the agent's
        space.update(lambda feature: runs.started(feature, process, holder_alive=bool(live_holder(feature))))
        exited = processes.exit_alarm(child)
        while not exited.wait(_LOOK_INTERVAL):
            wake_supervisor(space.fleet)  # in case it was killed
            for look in looks:
                look()
    finally:
        processes.end([process])
        _keep_last_screen(space)
        space.files.signal("end")  # which makes a checkpoint due
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _keep_last_screen(space: Workspace) -> None:
    with suppress(Problem, OSError):
        if screen := pane_screen(space.fleet, space.feature):
            text = printable("\n".join(screen.lines).strip())
            space.files.last_screen.write_text(f"{text}\n", encoding="utf-8")
