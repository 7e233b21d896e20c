"""Starting a feature's tmux session."""

from msgspec.structs import replace

from woodlot.agents.catalog import client_for
from woodlot.model import names, transitions
from woodlot.model.feature import Agent, Feature, Holder, Process
from woodlot.model.problem import Problem
from woodlot.operations.caller import agent_running, live_holder
from woodlot.operations.wake import wake_supervisor
from woodlot.operations.workspace import Workspace
from woodlot.store.launchers import background_command
from woodlot.system import clock, processes, programs, tmux
from woodlot.system.bubblewrap import require_bubblewrap


def require_programs(agent: Agent, path: str | None = None) -> None:
    client = client_for(agent.kind)
    if agent.confined:
        require_bubblewrap()
    tmux.require_tmux()
    programs.require(client.program, client.install_hint, path)


def launch(space: Workspace) -> None:
    """The session finishes any set-up, then runs the agent. Needs the feature's lock, which it waits for."""
    feature, home = space.feature, space.fleet.home
    assert feature.agent is not None
    if agent_running(feature) or live_holder(feature):
        raise Problem(
            f"{feature.name} has a running agent already", hint=names.command("attach", feature.name)
        )
    space.require_worktree()  # given a missing folder, tmux would start in another one
    require_programs(feature.agent, space.files.environment().get("PATH"))
    args = background_command(home, "pane", feature.id)
    name = f"woodlot-{names.slug(feature.name)}"
    pane = tmux.Tmux(tmux.current_socket()).start(name, feature.id, feature.worktree, args)
    space.update(lambda feature: _launched(feature, pane))
    wake_supervisor(home)


def _launched(feature: Feature, pane: tmux.Pane) -> Feature:
    feature = transitions.revive(transitions.end_run(feature, None, clock.now()))
    assert feature.agent is not None
    # Should the runner be gone already, its pid still marks a run, which the supervisor will find dead.
    runner = processes.identify(pane.pid) or Process(pane.pid, "")
    agent = replace(feature.agent, runner=runner, tmux_socket=pane.socket, exit_code=None)
    if not (feature.holder and feature.holder.spawned):
        feature = transitions.hold(feature, Holder((), clock.now(), spawned=True))
    return replace(feature, agent=agent, tmux_session=pane.session_name, tmux_session_id=pane.session_id)
