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
from woodlot.operations.worktree.checkpoints import recording_checkpoint_failure, save_checkpoint
from woodlot.operations.worktree.orphan_processes import started_by_agent, untagged_in_pane
from woodlot.system import clock, processes


@operation("stop")
@relayed
def stop(fleet: Fleet, feature: Feature) -> Done:
    """End the feature's agent and whatever it left running, and save a checkpoint."""
    stopped = end_agent(fleet, feature)
    if stopped:
        fleet.record(feature, "stop")

    left = started_by_agent(feature) if feature.agent else set()
    if left:
        fleet.report.step(
            f"Ending what its agent left running: {listed(f'pid {process.pid}' for process in left)}"
        )
        processes.end(left)

    workspace = Workspace(fleet, fleet.current(feature))
    with recording_checkpoint_failure(workspace):
        save_checkpoint(workspace, "the agent was stopped")

    if not stopped and feature.holder and not feature.holder.spawned and live_holder(feature):
        return Done(
            workspace.feature,
            f"The agent of {feature.name} was started by hand, so end it in its own terminal",
        )
    summary = f"Stopped {feature.name}" if stopped else f"{feature.name} has no running agent"
    return Done(workspace.feature, summary, command("resume", feature.name) if feature.open else "")


def end_agent(fleet: Fleet, feature: Feature) -> bool:
    """End the agent's processes and record the end of its run.

    Return False if there was no run. This takes no lock on the feature, as the run's own set-up may be holding it.
    """
    if feature.agent is None or feature.agent.runner is None:
        return False
    agent = fleet.update(feature, runs.begin_stop).agent
    assert agent is not None
    # The agent first, so that it saves its conversation while its terminal still exists.
    shells = processes.descendants(agent.process)
    orphans = untagged_in_pane(feature)  # they can be found only while the runner lives
    processes.end([live_holder(feature) if feature.holder and feature.holder.spawned else None])
    processes.end([agent.process])
    processes.end([agent.runner, *shells, *orphans])
    fleet.update(feature, _end_stopped_run)
    return True


def _end_stopped_run(feature: Feature) -> Feature:
    """Return the feature with its run ended, unless the runner has recorded that already."""
    if feature.agent and feature.agent.stopping:
        return runs.end_run(feature, None, clock.now())
    return feature
