"""What runs in a feature's pane: the rest of set-up, the agent, and the record of how it ended."""

import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from woodlot.clients.catalog import client_for
from woodlot.clients.client import Client
from woodlot.model.errors import WoodlotError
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
from woodlot.operations.sessions.confine import checked_sandbox, running
from woodlot.operations.sessions.early_start import set_up_meanwhile, starts_early
from woodlot.operations.sessions.first_prompt import agent_of, open_conversation
from woodlot.operations.sessions.stalls import StallWatcher
from woodlot.operations.setup.steps import StepFailed, copy_included_files, prepare
from woodlot.operations.worktree.variables import feature_environment
from woodlot.system import clock, environment, logs, processes, programs

_LOOK_INTERVAL = 1.0


@operation("resume")
def run_agent(fleet: Fleet, feature: Feature) -> int:
    """Finish set-up, run the feature's agent until it exits, record how it ended, and return its exit code."""
    with fleet.working_on(feature, Purpose.STARTING) as feature:
        if not _is_own_run(feature):
            return 1  # the command that started this pane was killed before it could record it

    exit_code: int | None = None
    try:
        workspace = Workspace(fleet, feature)
        client = client_for(agent_of(feature).kind, workspace.config)
        if starts_early(workspace, client):
            copy_included_files(workspace)
        else:
            workspace = Workspace(fleet, prepare(fleet, feature))
        # An agent without hooks may do one prompt and exit, so it is run again for the next.
        exit_code = _run(workspace, client)
        while exit_code == 0 and not client.hooked and _has_messages_to_run(workspace):
            exit_code = _run(workspace, client)
        return exit_code or 0
    except StepFailed:
        exit_code = 0  # blocked already, and no crash
        raise
    except (WoodlotError, OSError) as error:
        exit_code = 0
        reason = printable(f"the agent could not start: {error}")
        fleet.update(feature, lambda current: blocks.block(current, Need.AGENT, reason, clock.now()))
        raise
    finally:
        _record_end(fleet, feature, exit_code)
        wake_supervisor(fleet)


def _record_end(fleet: Fleet, feature: Feature, exit_code: int | None) -> None:
    """Record how the run ended, unless another runner has taken this one's place."""

    def ended(current: Feature) -> Feature:
        if not _is_own_run(current):
            return current
        return runs.end_run(current, exit_code, clock.now())

    fleet.update(feature, ended)


def _is_own_run(feature: Feature) -> bool:
    """Whether the record names this process as the agent's runner."""
    return feature.agent is not None and feature.agent.runner == processes.myself()


def _has_messages_to_run(workspace: Workspace) -> bool:
    """Whether messages wait for the agent, and it is neither being stopped nor waiting for a slot."""
    return bool(workspace.reload().outbox) and not (
        agent_of(workspace.feature).stopping or workspace.feature.awaits_slot
    )


def _run(workspace: Workspace, client: Client) -> int:
    """Run the agent's process once, watching it until it exits, and return its exit code."""
    workspace.require_worktree()
    require_trust(workspace.fleet, workspace.repository, workspace.settings)
    launched = workspace.launch_environment
    env = _agent_environment(workspace)
    sandbox = checked_sandbox(workspace, client, env)  # first, as a confined agent is allowed more
    args, variables, prompted = open_conversation(workspace, client, env)
    env |= variables
    sandbox = sandbox._replace(env={**sandbox.env, **variables})
    if "/" not in args[0] and not programs.find(args[0], env):  # it is installed in the main checkout
        args[0] = programs.find(args[0], launched) or args[0]

    logs.cap(workspace.files.activity)
    logs.cap(workspace.files.turn_log)
    workspace.files.forget_questions()
    workspace.files.signal("launch")
    watcher = Watcher(workspace.fleet, workspace.feature, client, env, prompted=prompted)
    stall_watcher = StallWatcher(workspace, client, env, prompted=prompted)
    with set_up_meanwhile(workspace) as look_at_set_up, running(workspace, args, sandbox) as agent:
        looks = [look_at_set_up, stall_watcher.look]
        if client.hooked:
            return _watch(workspace, agent.child, agent.pid, [*looks, watcher.look])
        # Without a hook to report them, refused writes are read from the screen.
        look_for_refusals = partial(_note_refusals_on_screen, workspace, agent.policy)
        exit_code = _watch(workspace, agent.child, agent.pid, [*looks, look_for_refusals])
        look_for_refusals()
        return exit_code


def _agent_environment(workspace: Workspace) -> dict[str, str]:
    """Return the variables that the agent runs with, before its client adds its own."""
    fleet = workspace.fleet
    agent_only = environment.with_stale_paths_replaced(workspace.files.environment("agent"), fleet.env)
    start = environment.with_current_terminal(workspace.launch_environment | agent_only, fleet.env)
    before_set_up = workspace.feature.phase in PREPARING
    env = feature_environment(workspace, workspace.site, start, before_set_up=before_set_up)
    return env | {"WOODLOT_FEATURE": workspace.feature.key, "WOODLOT_HOME": str(fleet.home.path)}


def _note_refusals_on_screen(workspace: Workspace, policy: Policy | None) -> None:
    """Record the writes that the agent's screen says its sandbox refused."""
    with suppress(WoodlotError, OSError):
        screen = pane_screen(workspace.fleet, workspace.feature) if policy else None
        if screen and policy:
            note_refused_writes(workspace, policy, "\n".join(screen.lines), workspace.feature.worktree)


def _watch(
    workspace: Workspace, child: subprocess.Popen[bytes], pid: int, looks: list[Callable[[], None]]
) -> int:
    """Record the agent's process, call each of `looks` every second until it exits, and return its exit code.

    `child` is the agent, or the sandbox around it.
    """
    process = processes.identify(pid)
    try:
        signal.signal(signal.SIGINT, lambda *_: None)  # from here on, Ctrl-C in the pane is the agent's
        workspace.update(
            lambda feature: runs.record_process(feature, process, holder_alive=bool(live_holder(feature)))
        )
        exited = processes.exit_event(child)
        while not exited.wait(_LOOK_INTERVAL):
            wake_supervisor(workspace.fleet)  # in case it was killed
            for look in looks:
                look()
    finally:
        processes.end([process])
        _keep_last_screen(workspace)
        workspace.files.signal("end")  # which makes a checkpoint due
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _keep_last_screen(workspace: Workspace) -> None:
    """Save what the agent's pane shows, so that it can be read after the pane has closed."""
    with suppress(WoodlotError, OSError):
        screen = pane_screen(workspace.fleet, workspace.feature)
        if screen:
            text = printable("\n".join(screen.lines).strip())
            workspace.files.last_screen.write_text(f"{text}\n", encoding="utf-8")
