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
from woodlot.operations.sessions.launch import spawned
from woodlot.operations.spawning.start import start, turn_to_start
from woodlot.store.backlog import Backlog
from woodlot.store.trash import KEPT_DAYS
from woodlot.system import clock


@operation("advance")
def advance_work(
    fleet: Fleet, work: Feature | QueuedTask, *, anyway: bool = False, take_env: bool = False
) -> Done:
    """One that is queued starts now, whatever it waits for."""
    if isinstance(work, Feature):
        return advance.advance(fleet, work, anyway=anyway, take_env=take_env)
    with turn_to_start(fleet):
        if isinstance(now := _as_it_is(fleet, work), QueuedTask):
            now = _with_callers_environment(fleet, _live(now)) if take_env else _live(now)
            now = start(fleet, now, anyway=True)
            fleet.record(now, "advance")
    return spawned(fleet, now)


@operation("abandon")
def abandon_work(fleet: Fleet, work: Feature | QueuedTask) -> Done | Queued:
    now = _change(fleet, work, lambda item: item if item.abandoned_at else item.abandoned(clock.now()))
    if isinstance(now, Feature):
        return remove.abandon(fleet, now)
    return Queued(now, f"Abandoned {now.name}", f"`{command('restore', now.name)}` undoes this")


@operation("restore")
def restore_work(
    fleet: Fleet, name: str | None, new_name: str = "", *, checkpoint: int | None = None
) -> Done | Queued:
    item = None if new_name or checkpoint is not None else queued_item(fleet, name)
    if item is None:
        return restore.restore(fleet, name, new_name, checkpoint=checkpoint)
    if not item.abandoned_at:
        raise WrongState(f"{item.name} is in the queue already", hint=command("show", item.name))
    repository, contents = item_repository(fleet, item), fleet.registry.read()
    require_free_name(contents, key_for(contents, repository, item.name))
    require_not_queued(fleet, repository, item.name)
    with turn_to_start(fleet):
        item = _with_callers_environment(fleet, item)
    wake_supervisor(fleet)
    return Queued(item, f"Restored {item.name} to the queue")


@operation("send")
def tell(fleet: Fleet, work: Feature | QueuedTask, text: str, *, wait: bool = True) -> Done | Queued:
    """For one that is queued, the text is added to its task."""

    def extended(item: QueuedTask) -> QueuedTask:
        if not text.strip():
            raise BadInput("the message is empty", hint=command("send", item.name, "TEXT"))
        prompts.check_text((item := _live(item).with_more_task(text)).task, "the task, with that,")
        return item

    if isinstance(now := _change(fleet, work, extended), QueuedTask):
        return Queued(now, f"Added that to the task of {now.name}, which is queued")
    if wait:
        return send.send(fleet, now, text)
    send.post(fleet, now, text)
    return Done(now, f"That is on its way to {now.name}")


def _change(
    fleet: Fleet, work: Feature | QueuedTask, change: Callable[[QueuedTask], QueuedTask]
) -> Feature | QueuedTask:
    """It may have started meanwhile."""
    if isinstance(work, Feature):
        return work
    with turn_to_start(fleet):
        if isinstance(now := _as_it_is(fleet, work), Feature):
            return now
        with fleet.backlog.changing() as backlog:
            _forget_old(backlog)
            return backlog.put(change(now))


def _as_it_is(fleet: Fleet, item: QueuedTask) -> Feature | QueuedTask:
    if found := by_id(fleet, item.id) or fleet.backlog.read().get(item.id):
        return found
    raise NotFound(f"{item.name} was removed meanwhile", hint="woodlot list --all")


def _live(item: QueuedTask) -> QueuedTask:
    if item.abandoned_at:
        raise WrongState(f"{item.name} was abandoned", hint=command("restore", item.name))
    return item


def _with_callers_environment(fleet: Fleet, item: QueuedTask) -> QueuedTask:
    with fleet.backlog.changing() as backlog:
        return backlog.put(item.restored(fleet.backlog.save_environment(fleet.env)))


def _forget_old(backlog: Backlog) -> None:
    """As the trash does."""
    backlog.items = [
        item
        for item in backlog.items
        if not item.abandoned_at or clock.seconds_since(item.abandoned_at) < KEPT_DAYS * 86400
    ]
