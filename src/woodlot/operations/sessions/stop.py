"""Ending an agent's run. Its conversation and its files stay."""

from msgspec.structs import replace

from woodlot.model import transitions
from woodlot.model.feature import Feature
from woodlot.model.text import listed
from woodlot.operations.core.caller import live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.checkpoints import save_checkpoint, showing_failure
from woodlot.operations.worktree.strays import started_by_agent
from woodlot.system import clock, processes


def stop(fleet: Fleet, feature: Feature) -> bool:
    """Returns whether there was an agent to stop."""
    fleet.caller.permit("stop", feature)
    stopped = end_agent(fleet, feature)
    if left := started_by_agent(feature) if feature.agent else set():
        fleet.report.step(
            f"Ending what its agent left running: {listed(f'pid {process.pid}' for process in left)}"
        )
        processes.end(left)
    with showing_failure(space := Workspace(fleet, fleet.current(feature))):
        save_checkpoint(space, "the agent was stopped")
    return stopped


def end_agent(fleet: Fleet, feature: Feature) -> bool:
    """Takes no lock on the feature: the run's own set-up may be holding it."""
    if feature.agent is None or feature.agent.runner is None:
        return False
    agent = fleet.update(feature, _stopping).agent
    assert agent is not None
    # The agent first, so that it saves its conversation while its terminal still exists.
    shells = processes.descendants(agent.process)
    processes.end([live_holder(feature) if feature.holder and feature.holder.spawned else None])
    processes.end([agent.process])
    processes.end([agent.runner, *shells])
    fleet.update(
        feature,
        lambda now: transitions.end_run(now, None, clock.now()) if now.agent and now.agent.stopping else now,
    )
    return True


def _stopping(feature: Feature) -> Feature:
    agent = feature.agent
    return replace(feature, agent=replace(agent, stopping=True)) if agent and agent.runner else feature
