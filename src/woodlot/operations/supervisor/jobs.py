"""The supervisor's slow work, each piece in a process of its own."""

from collections.abc import Callable
from pathlib import Path

from woodlot.model.authority import JOB
from woodlot.model.feature import Feature
from woodlot.model.supervision import Action
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.landing.pr_poll import poll
from woodlot.operations.sessions.deliver import deliver
from woodlot.operations.supervisor.errands import run_errand
from woodlot.operations.supervisor.notify import notify
from woodlot.operations.supervisor.side_checks import run_side_checks
from woodlot.operations.worktree.checkpoints import checkpoint_agents_work
from woodlot.system import environment, locks

_ONE_AT_A_TIME: dict[Action, Callable[[Fleet, Feature], None]] = {
    Action.CHECK: run_errand,
    Action.DELIVER: deliver,
    Action.CHECKPOINT: checkpoint_agents_work,
    Action.NOTIFY: notify,
    Action.SIDE_CHECK: run_side_checks,
}
JOBS = (*_ONE_AT_A_TIME, Action.POLL)


@operation(JOB)
def do_job(fleet: Fleet, feature: Feature, action: Action) -> bool:
    """Returns False if another process is at it."""
    if action is Action.POLL:  # `sync` waits its turn, so that what it reports is fresh
        with locks.lock(fleet.home.repository(Path(feature.git_dir)) / "polling.lock", action):
            poll(fleet, feature)
        return True
    with locks.try_lock(fleet.home.job_lock(action, feature.id), action) as held:
        if held:
            _ONE_AT_A_TIME[action](fleet, feature)
        return held is not None


@operation(JOB)
def saved_environment(fleet: Fleet, feature: Feature, *, for_forge: bool) -> dict[str, str]:
    """What woodlot's own processes work on a feature with, in the present terminal."""
    files = fleet.files(feature)
    saved = (for_forge and files.environment("forge")) or files.environment()
    return environment.in_terminal(saved, fleet.env) if saved else dict(fleet.context.env)
