"""Starting a feature's tmux session."""

from woodlot.clients.catalog import client_for
from woodlot.clients.client import Client
from woodlot.model.errors import WrongState
from woodlot.model.features import names
from woodlot.model.features.record import Agent, Feature, Process
from woodlot.model.results import Done
from woodlot.model.settings.config import Config
from woodlot.model.supervisor.jobs import Job
from woodlot.model.transitions import runs
from woodlot.operations.core.caller import agent_running, live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sandbox.mode import confinement_mode, require_sandbox
from woodlot.operations.sessions.attach import how_to_watch
from woodlot.operations.sessions.confine import require_one_sandbox, settle_confinement
from woodlot.store.launchers import job_command
from woodlot.system import clock, processes, programs, tmux
from woodlot.system.environment import Environment


def require_programs(
    fleet: Fleet, agent: Agent, client: Client, config: Config, saved: Environment | None = None
) -> None:
    """Raise unless the agent's program is installed and may run hooks, with tmux and the sandbox if it needs them.

    `saved` is the environment that the agent will run in, if that is not the caller's.
    """
    if confinement_mode(config, agent) == "always":
        require_sandbox(saved or fleet.env)
        require_one_sandbox(agent, client, config, saved or fleet.env)
    if not agent.foreground:
        tmux.require_tmux(fleet.env)
    if client.program[0].startswith("/") or "/" not in client.program[0]:  # any other is in the worktree
        advice = "; if this shell finds it, add --take-env to `woodlot resume`" if saved else ""
        programs.require(client.program[0], client.install_hint + advice, saved or fleet.env)
    client.require_hooks_allowed(saved or fleet.env)


def launch(workspace: Workspace, agent: Agent, did: str = "") -> None:
    """Start the tmux session that finishes any set-up and then runs the agent, and record the run.

    The caller must hold the feature's lock, which the session waits for. An agent in the foreground gets no session:
    the caller goes on to `run_agent` itself.
    """
    fleet, feature, home = workspace.fleet, workspace.feature, workspace.fleet.home
    if agent_running(feature) or live_holder(feature):
        by_hand = feature.holder is not None and not feature.holder.spawned
        raise WrongState(
            f"{feature.name} has a running agent already",
            hint="end it in its own terminal first" if by_hand else names.command("show", feature.name),
        )

    workspace.require_worktree()  # given a missing folder, tmux would start in another one
    client = client_for(agent.kind, workspace.config)
    require_programs(fleet, agent, client, workspace.config, workspace.files.environment())
    agent = settle_confinement(workspace, agent, client)
    if agent.foreground:
        pane = tmux.Pane("", processes.myself().pid, "", "", "")
    else:
        name = f"woodlot-{names.slug(feature.name)}"
        args = job_command(home, Job.RUN_AGENT, feature.id)
        server = tmux.Tmux(tmux.current_socket(fleet.env), fleet.env)
        pane = server.start(name, feature.id, feature.worktree, args)
        server.add_status_line_and_popup(
            pane,
            status_file=workspace.files.status_line,
            popup=job_command(home, Job.REVIEW_POPUP, feature.id),
        )

    # Should the runner be gone already, its pid still marks a run, which the supervisor will find dead.
    runner = processes.identify(pane.pid) or Process(pane.pid, "")
    run = runs.Run(runner, pane.socket, pane.session_name, pane.session_id, client.hooked)
    workspace.update(lambda feature: runs.launch(feature, agent, run, clock.now()), did=did)
    wake_supervisor(fleet)


def relaunch(workspace: Workspace) -> None:
    """Launch the feature's own agent again, in tmux."""
    assert workspace.feature.agent is not None
    launch(workspace, runs.in_terminal(workspace.feature.agent, foreground=False))


def spawned(fleet: Fleet, feature: Feature) -> Done:
    """Return the result that tells the caller that a feature was spawned, and how to follow it."""
    next_step = f"`woodlot list` to follow it, or `{how_to_watch(fleet, feature)}` to watch"
    if not feature.description:
        send = names.command("send", feature.name, "TEXT")
        next_step = (
            f"it has no task yet; `{send}` to give it one, or `{how_to_watch(fleet, feature)}` to watch"
        )
    return Done(feature, f"Spawned {feature.name} {feature.location}", next_step)
