"""The supervisor's slow work, each piece in a process of its own, which imports only what that piece needs."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.supervisor.decisions import Action
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.system import locks

_JOBS = {
    Action.CHECK: ("supervisor.agent_requests", "run_errand"),
    Action.DELIVER: ("sessions.deliver", "deliver"),
    Action.CHECKPOINT: ("worktree.checkpoints", "checkpoint_agents_work"),
    Action.NOTIFY: ("supervisor.notify", "notify"),
    Action.SIDE_CHECK: ("supervisor.background_checks", "run_side_checks"),
    Action.OPINION: ("review.second_opinion", "opinion_on_the_side"),
    Action.NOTICE: ("sandbox.watcher", "notice_changes"),
    Action.FOLLOW: ("landing.stacks", "follow_parent"),
    Action.POLL: ("landing.pr_poll", "poll"),
}


@operation(JOB)
def do_job(fleet: Fleet, feature: Feature, action: Action) -> bool:
    """Returns False if another process is at it."""
    module, name = _JOBS[action]
    work: Callable[[Fleet, Feature], None] = getattr(import_module(f"woodlot.operations.{module}"), name)
    if action is Action.POLL:  # `sync` waits its turn, so that what it reports is fresh
        with locks.lock(fleet.home.repository(Path(feature.git_dir)) / "polling.lock", action):
            work(fleet, feature)
        return True
    with locks.try_lock(fleet.home.job_lock(action, feature.id), action) as held:
        if held:
            work(fleet, feature)
        return held is not None
