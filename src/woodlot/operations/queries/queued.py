"""Views of queued tasks, in the same shape as those of the features that they will become."""

import msgspec

from woodlot.model.features.addresses import addresses
from woodlot.model.features.display_state import State
from woodlot.model.features.names import command
from woodlot.model.features.record import Status
from woodlot.model.features.view import FeatureView
from woodlot.model.spawning.queue import Hold, QueuedTask
from woodlot.operations.core.failing_jobs import queue_trouble
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.queue import current_plan

_DESCRIPTION_LENGTH = 2000
_ABOUT_TO_START = Hold("it is about to start")


def queued_views(fleet: Fleet, items: list[QueuedTask]) -> list[FeatureView]:
    """Return a view of each task. A task that has not been queued is shown as it would be if it were."""
    queued = {item.id: item for item in fleet.backlog.read().items}
    not_queued = [item for item in items if item.id not in queued]
    holds = current_plan(fleet, not_queued).held

    item_names = {item.id: (item.name, item.repo) for item in (*queued.values(), *items)}
    known = fleet.registry.read().known_leads() | item_names
    has_several_repositories = len({repo for _, repo in known.values()}) > 1
    names = addresses(known) if has_several_repositories else {}

    trouble = queue_trouble(fleet)
    default_hold = Hold(trouble, needs_person=True) if trouble else _ABOUT_TO_START
    return [_view(item, names.get(item.id, item.name), holds.get(item.id, default_hold)) for item in items]


def _view(item: QueuedTask, address: str, hold: Hold) -> FeatureView:
    """Return the view of one task. `hold` says why it has not started."""
    if item.abandoned_at:
        status = Status.ABANDONED
    elif hold.needs_person:
        status = Status.BLOCKED
    else:
        status = Status.ACTIVE

    stored = {
        "woodlotId": item.id,
        "description": item.task[:_DESCRIPTION_LENGTH],
        "repo": item.repo,
        "status": status.value,
        "mode": item.mode.value,
        "agent": msgspec.to_builtins(item.agent),
        "attemptOf": item.attempt_of,
        "issue": item.issue,
        "host": item.host or None,
    }
    if item.also:
        stored["also"] = list(item.also)
    if item.abandoned_at:
        return FeatureView(
            name=address,
            address=address,
            state=State.ABANDONED.value,
            label=State.ABANDONED.value,
            verbs=("restore",),
            stored=stored,
        )
    state = State.BLOCKED if hold.needs_person else State.QUEUED
    return FeatureView(
        name=address,
        address=address,
        state=state.value,
        label=state.value,
        needs_person=hold.needs_person,
        reason=hold.reason,
        next=command("advance", address) if hold.needs_person else "",
        verbs=("advance", "send", "abandon"),
        waits_for=hold.waits_for,
        stored=stored,
    )
