"""The commands that take a feature, whether it has started or is still queued."""

from collections.abc import Callable

from woodlot.model.errors import BadInput, NotFound, WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.spawning.queue import Queued, QueuedTask
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id, key_for, queued_item
from woodlot.operations.core.operation import operation
from woodlot.operations.core.queue import item_repository
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.features import advance, remove, restore
from woodlot.operations.features.new_record import require_free_name, require_not_queued
from woodlot.operations.sessions import send
from woodlot.operations.sessions.agent_state import current_activity
from woodlot.operations.sessions.launch import spawned
from woodlot.operations.spawning.start import lock_queue, start
from woodlot.store.backlog import Backlog
from woodlot.store.trash import KEPT_DAYS
from woodlot.system import clock


@operation("advance")
def advance_work(
    fleet: Fleet, work: Feature | QueuedTask, *, anyway: bool = False, take_env: bool = False
) -> Done:
    """Advance a feature, or start a queued task now, whatever it waits for."""
    if isinstance(work, Feature):
        return advance.advance(fleet, work, anyway=anyway, take_env=take_env)

    with lock_queue(fleet):
        current = _reload(fleet, work)
        if isinstance(current, QueuedTask):
            _require_not_abandoned(current)
            if take_env:
                current = _with_callers_environment(fleet, current)
            current = start(fleet, current, anyway=True)
            fleet.record(current, "advance")
    return spawned(fleet, current)


@operation("abandon")
def abandon_work(fleet: Fleet, work: Feature | QueuedTask) -> Done | Queued:
    """Abandon a feature or a queued task. `restore` undoes either."""

    def mark_abandoned(item: QueuedTask) -> QueuedTask:
        return item if item.abandoned_at else item.abandoned(clock.now())

    current = _change_if_queued(fleet, work, mark_abandoned)
    if isinstance(current, Feature):
        return remove.abandon(fleet, current)
    return Queued(current, f"Abandoned {current.name}", f"`{command('restore', current.name)}` undoes this")


@operation("restore")
def restore_work(
    fleet: Fleet, name: str | None, new_name: str = "", *, checkpoint: int | None = None
) -> Done | Queued:
    """Put an abandoned task back in the queue, or else restore the feature called `name`."""
    is_for_a_feature = new_name or checkpoint is not None  # neither option applies to a queued task
    item = None if is_for_a_feature else queued_item(fleet, name)
    if item is None:
        return restore.restore(fleet, name, new_name, checkpoint=checkpoint)
    if not item.abandoned_at:
        raise WrongState(f"{item.name} is in the queue already", hint=command("show", item.name))

    repository = item_repository(fleet, item)
    contents = fleet.registry.read()
    require_free_name(contents, key_for(contents, repository, item.name))
    require_not_queued(fleet, repository, item.name)
    with lock_queue(fleet):
        item = _with_callers_environment(fleet, item)
    wake_supervisor(fleet)
    return Queued(item, f"Restored {item.name} to the queue")


@operation("send")
def send_or_append(
    fleet: Fleet, work: Feature | QueuedTask, text: str, *, wait: bool = True
) -> Done | Queued:
    """Send text to a feature's agent, or append it to a queued task. With `wait`, return once it is delivered."""

    def append_text(item: QueuedTask) -> QueuedTask:
        if not text.strip():
            raise BadInput("the message is empty", hint=command("send", item.name, "TEXT"))
        _require_not_abandoned(item)
        item = item.with_more_task(text)
        prompts.check_text(item.task, "the task, with that,")
        return item

    current = _change_if_queued(fleet, work, append_text)
    if isinstance(current, QueuedTask):
        return Queued(current, f"Added that to the task of {current.name}, which is queued")
    if wait:
        return send.send(fleet, current, text)
    send.post(fleet, current, text)
    if fleet.files(current).question(current_activity(fleet, current)):
        return Done(current, f"That is held until you answer the question of {current.name}")
    return Done(current, f"That is on its way to {current.name}")


def _change_if_queued(
    fleet: Fleet, work: Feature | QueuedTask, change: Callable[[QueuedTask], QueuedTask]
) -> Feature | QueuedTask:
    """Apply `change` to a task that is still queued, and return it. If it has started, return its feature instead."""
    if isinstance(work, Feature):
        return work
    with lock_queue(fleet):
        current = _reload(fleet, work)
        if isinstance(current, Feature):
            return current
        with fleet.backlog.changing() as backlog:
            _forget_expired(backlog)
            return backlog.put(change(current))


def _reload(fleet: Fleet, item: QueuedTask) -> Feature | QueuedTask:
    """Return a queued task as it is now, or its feature if it has started meanwhile."""
    current = by_id(fleet, item.id) or fleet.backlog.read().get(item.id)
    if current is None:
        raise NotFound(f"{item.name} was removed meanwhile", hint="woodlot list --all")
    return current


def _require_not_abandoned(item: QueuedTask) -> None:
    if item.abandoned_at:
        raise WrongState(f"{item.name} was abandoned", hint=command("restore", item.name))


def _with_callers_environment(fleet: Fleet, item: QueuedTask) -> QueuedTask:
    """Store the task with the caller's environment, as waiting even if it was abandoned, and return it."""
    with fleet.backlog.changing() as backlog:
        return backlog.put(item.restored(fleet.backlog.save_environment(fleet.env)))


def _forget_expired(backlog: Backlog) -> None:
    """Drop the tasks that were abandoned longer ago than the trash keeps a worktree."""
    backlog.items = [
        item
        for item in backlog.items
        if not item.abandoned_at or clock.seconds_since(item.abandoned_at) < KEPT_DAYS * 86400
    ]
