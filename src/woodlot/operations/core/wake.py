"""Starting the supervisor when there is something for it to do."""

from contextlib import suppress
from pathlib import Path

import woodlot
from woodlot.model.features.record import Feature, Status
from woodlot.model.guard.permissions import JOB
from woodlot.model.landing.conflict_rules import is_for_agent_to_resolve
from woodlot.model.shared_names import CONFINED
from woodlot.model.supervisor.installs import Install
from woodlot.model.supervisor.jobs import Job
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.store.launchers import job_command
from woodlot.store.registry import Contents
from woodlot.system import environment, files, locks, processes, programs
from woodlot.system.ref_files import targets_stamp


def wake_supervisor(fleet: Fleet) -> None:
    """Start the supervisor, unless it is running. A second one would find the lock taken, and exit."""
    home = fleet.home
    if locks.holder(home.lock("supervisor")) is None:
        with suppress(OSError):  # in a sandbox the fleet folder is read-only, and the hook does this instead
            env = environment.minimal(fleet.env)
            programs.detach(job_command(home, Job.SUPERVISE), env=env, log=home.supervisor_log)


@query
def wake_if_needed(fleet: Fleet) -> None:
    """Start the supervisor if a feature needs one and none is running, as after a reboot or a kill."""
    if locks.holder(fleet.home.lock("supervisor")) is not None:
        return
    is_needed = any(_needs_supervisor(feature) for feature in fleet.registry.read().unfinished())
    if is_needed and not fleet.caller.sandboxed:
        wake_supervisor(fleet)


def _needs_supervisor(feature: Feature) -> bool:
    has_run = feature.agent and feature.agent.runner
    return bool(has_run or feature.tracked or feature.watched or feature.has_background_work)


def wake_if_work_waits(fleet: Fleet) -> None:
    """Start the supervisor if queued work or a stacked feature is waiting, as any command may unblock it."""
    contents = fleet.registry.read()
    features = contents.unfinished()
    open_ids = {feature.id for feature in features if feature.open}
    is_waiting = any(_is_waiting(contents, feature, open_ids) for feature in features)
    if not (is_waiting or fleet.queued_items()):
        return
    if not locks.holder(fleet.home.lock("supervisor")) and not fleet.caller.sandboxed:
        wake_supervisor(fleet)


def _is_waiting(contents: Contents, feature: Feature, open_ids: set[str]) -> bool:
    """Whether an open feature waits for its parent, for a slot, to be tried against its target, or to be resumed."""
    if not feature.open:
        return False
    if feature.parent in open_ids or feature.awaits_slot:
        return True
    if is_for_agent_to_resolve(feature):
        return feature.conflicts_sought_at != targets_stamp(contents.members(feature))
    return bool(feature.from_queue) and _was_at_work(feature)


def _was_at_work(feature: Feature) -> bool:
    """Whether the feature's agent has a run on record, has not taken hold of it yet, or has crashed."""
    return feature.agent is not None and (
        feature.agent.runner is not None or feature.holder is None or feature.status is Status.CRASHED
    )


@operation(JOB)
def wake_for_hook(fleet: Fleet) -> None:
    """Start the supervisor on the hook's behalf, unless the hook runs in a sandbox."""
    if CONFINED not in fleet.env:  # it would be confined too; the pane's runner starts it instead
        wake_supervisor(fleet)


def lock_purpose() -> str:
    """Return the purpose that the supervisor and the hosts' watcher write in their locks: it names this install."""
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
