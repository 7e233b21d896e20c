"""Starting a feature's tmux session."""

from msgspec.structs import replace

from woodlot.agents.catalog import client_for
from woodlot.agents.client import Client
from woodlot.model import names, transitions
from woodlot.model.feature import Agent, Feature, Holder, Process
from woodlot.model.problem import Problem
from woodlot.operations.core.caller import agent_running, live_holder
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.store.launchers import background_command
from woodlot.system import clock, processes, programs, tmux
from woodlot.system.bubblewrap import require_bubblewrap


def require_programs(agent: Agent, client: Client, path: str | None = None) -> None:
    if agent.confined:
        require_bubblewrap()
    if not agent.foreground:
        tmux.require_tmux()
    if client.program[0].startswith("/") or "/" not in client.program[0]:  # any other is in the worktree
        hint = client.install_hint + "; if this shell finds it, add --take-env to `woodlot resume`" * bool(
            path
        )
        programs.require(client.program[0], hint, path)


def launch(space: Workspace, agent: Agent) -> None:
    """The session finishes any set-up, then runs the agent. Needs the feature's lock, which it waits for.

    For an agent in the foreground there is no session: the caller goes on to `run_agent` itself.
    """
    feature, home = space.feature, space.fleet.home
    if agent_running(feature) or live_holder(feature):
        raise Problem(f"{feature.name} has a running agent already", hint=names.command("show", feature.name))
    space.require_worktree()  # given a missing folder, tmux would start in another one
    require_programs(agent, client_for(agent.kind, space.config), space.files.environment().get("PATH"))
    if agent.foreground:
        pane = tmux.Pane("", processes.myself().pid, "", "", "")
    else:
        name, args = f"woodlot-{names.slug(feature.name)}", background_command(home, "pane", feature.id)
        server = tmux.Tmux(tmux.current_socket())
        pane = server.start(name, feature.id, feature.worktree, args)
        server.furnish(
            pane, status_file=space.files.status_line, popup=background_command(home, "review", feature.id)
        )
    space.update(lambda feature: _launched(feature, agent, pane))
    wake_supervisor(home)


def relaunch(space: Workspace) -> None:
    assert space.feature.agent is not None
    launch(space, replace(space.feature.agent, foreground=False))


def _launched(feature: Feature, agent: Agent, pane: tmux.Pane) -> Feature:
    # Should the runner be gone already, its pid still marks a run, which the supervisor will find dead.
    runner = processes.identify(pane.pid) or Process(pane.pid, "")
    agent = replace(
        agent, runner=runner, process=None, stopping=False, tmux_socket=pane.socket, exit_code=None
    )
    if not (feature.holder and feature.holder.spawned):
        sessions = tuple(filter(None, [agent.conversation]))
        feature = transitions.hold(feature, Holder(sessions, clock.now(), spawned=True))
    return replace(
        transitions.revive(feature),
        agent=agent,
        tmux_session=pane.session_name,
        tmux_session_id=pane.session_id,
    )
