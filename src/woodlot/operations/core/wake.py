"""Starting the supervisor when there is something for it to do."""

from contextlib import suppress
from pathlib import Path

import woodlot
from woodlot.model.features.record import Feature, Status
from woodlot.model.guard.permissions import JOB
from woodlot.model.shared_names import CONFINED
from woodlot.model.supervisor.installs import Install
from woodlot.model.supervisor.jobs import Job
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.store.launchers import job_command
from woodlot.system import environment, files, locks, processes, programs


def wake_supervisor(fleet: Fleet) -> None:
    """Harmless when one is running or starting: a second one finds the lock taken and exits."""
    home = fleet.home
    if locks.holder(home.lock("supervisor")) is None:
        with suppress(OSError):  # in a sandbox the fleet folder is read-only, and the hook does this instead
            env = environment.minimal(fleet.env)
            programs.detach(job_command(home, Job.SUPERVISE), env=env, log=home.supervisor_log)


@query
def wake_if_needed(fleet: Fleet) -> None:
    """After a reboot or a kill, the first look at the fleet sets the supervisor going again."""
    if locks.holder(fleet.home.lock("supervisor")) is None:
        expected = any(
            (feature.agent and feature.agent.runner)
            or feature.tracked
            or feature.watched
            or feature.side_checks
            or feature.awaits_opinion
            for feature in fleet.registry.read().unfinished()
        )
        if expected and not fleet.caller.sandboxed:
            wake_supervisor(fleet)


def wake_for_what_waits(fleet: Fleet) -> None:
    """Any command may be the one that the queue, or a stacked feature, is waiting for."""
    features = fleet.registry.read().unfinished()
    open_ids = {feature.id for feature in features if feature.open}
    waiting = any(
        feature.open
        and (
            feature.parent in open_ids
            or feature.awaits_place
            or (feature.from_queue and _was_at_work(feature))
        )
        for feature in features
    )
    if (
        (waiting or fleet.queued_items())
        and not locks.holder(fleet.home.lock("supervisor"))
        and not fleet.caller.sandboxed
    ):
        wake_supervisor(fleet)


def _was_at_work(feature: Feature) -> bool:
    return feature.agent is not None and (
        feature.agent.runner is not None or feature.holder is None or feature.status is Status.CRASHED
    )


@operation(JOB)
def wake_for_hook(fleet: Fleet) -> None:
    if CONFINED not in fleet.env:  # it would be confined too; the pane's runner starts it instead
        wake_supervisor(fleet)


def supervising() -> str:
    """The purpose that a supervisor or the hosts' watcher gives for its lock, which names its install."""
    return _this_install().purpose


def replace_old_supervisor(fleet: Fleet) -> None:
    """End the supervisor and the hosts' watcher if this install is an upgrade of theirs, and start anew."""
    outdated = []
    for name in ("supervisor", "watch-hosts"):
        running = locks.holder(fleet.home.lock(name))
        if running and _this_install().replaces(running.purpose):
            outdated.append(running.process)
    if outdated:
        processes.end(outdated)
        wake_supervisor(fleet)


def _this_install() -> Install:
    installed_at = files.modified_at(Path(woodlot.__file__))
    return Install(woodlot.__version__, woodlot.__file__, str(installed_at))
