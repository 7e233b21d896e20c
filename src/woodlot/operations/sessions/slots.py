"""An agent that has waited for a person needs a slot under `max_agents` before it gets their answer."""

from collections.abc import Callable

from woodlot.model.features.record import Feature, Need
from woodlot.model.sessions.question import Reply
from woodlot.model.transitions import blocks, runs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.store.questions import QuestionFiles
from woodlot.system import locks


def back_to_work(
    fleet: Fleet, feature: Feature, answered: Callable[[Feature], Feature], *, did: str = ""
) -> Feature:
    """Apply `answered` to the record. In the same write, an agent that gave its slot up takes one or waits for one."""
    if not (feature.block and feature.agent and Workspace(fleet, feature).config.max_agents):
        return fleet.update(feature, answered, did=did)

    # Imported here to keep the queue's code out of a fleet that has no limit.
    from woodlot.model.spawning.queue import has_given_up_slot
    from woodlot.operations.core.queue import may_work_now

    with locks.lock(fleet.home.lock("starting"), "counting the agents at work"):
        must_wait = has_given_up_slot(fleet.current(feature)) and not may_work_now(fleet, feature)

        def with_slot_settled(current: Feature) -> Feature:
            current = blocks.unblock(answered(current), Need.INPUT)
            return runs.set_awaiting_slot(current, True) if must_wait else current

        return fleet.update(feature, with_slot_settled, did=did)


def give_slot(fleet: Fleet, feature: Feature) -> Feature:
    """End a feature's wait for a slot, and pass on any reply to its dialog that was held back. Return its record."""
    held = fleet.current(feature).held_reply
    if held:
        QuestionFiles(fleet.files(feature).path, held.question).offer(Reply(held.allow, held.text))
    return fleet.update(feature, lambda current: runs.set_awaiting_slot(current, False))
