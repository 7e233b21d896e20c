"""Ending an agent's run. Its conversation and its files stay."""

from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.model.text import listed
from woodlot.model.transitions import runs
from woodlot.operations.core.caller import live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.worktree.checkpoints import save_checkpoint, showing_failure
from woodlot.operations.worktree.orphan_processes import started_by_agent
from woodlot.system import clock, processes


@operation("stop")
@relayed
def stop(fleet: Fleet, feature: Feature) -> Done:
    if stopped := end_agent(fleet, feature):
        fleet.record(feature, "stop")
    if left := started_by_agent(feature) if feature.agent else set():
        fleet.report.step(
            f"Ending what its agent left running: {listed(f'pid {process.pid}' for process in left)}"
        )
        processes.end(left)
    with showing_failure(workspace := Workspace(fleet, fleet.current(feature))):
        save_checkpoint(workspace, "the agent was stopped")
    if not stopped and feature.holder and not feature.holder.spawned and live_holder(feature):
        return Done(
            workspace.feature,
            f"The agent of {feature.name} was started by hand, so end it in its own terminal",
        )
    summary = f"Stopped {feature.name}" if stopped else f"{feature.name} has no running agent"
    return Done(workspace.feature, summary, command("resume", feature.name) if feature.open else "")


def end_agent(fleet: Fleet, feature: Feature) -> bool:
    """Takes no lock on the feature: the run's own set-up may be holding it."""
    if feature.agent is None or feature.agent.runner is None:
        return False
    agent = fleet.update(feature, runs.begin_stop).agent
    assert agent is not None
    # The agent first, so that it saves its conversation while its terminal still exists.
    shells = processes.descendants(agent.process)
    processes.end([live_holder(feature) if feature.holder and feature.holder.spawned else None])
    processes.end([agent.process])
    processes.end([agent.runner, *shells])
    fleet.update(
        feature,
        lambda now: runs.end_run(now, None, clock.now()) if now.agent and now.agent.stopping else now,
    )
    return True
