"""Keeping the set-ups and checks that run at once to `max_parallel_checks`, with those that a person waits on first."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import count
from pathlib import Path

from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.system import locks, processes

_AHEAD = "the check ahead of "  # then a feature's name. A person's check may take such a slot
_PERSON_WAITING = "waiting-0"  # a folder of locks, one for each check that a person is waiting for


@contextmanager
def check_slot(workspace: Workspace) -> Iterator[None]:
    """Wait for a free slot, and hold it."""
    if workspace.ahead:  # it has one already, for its whole run
        yield
        return

    fleet = workspace.fleet
    purpose = f"the check of {workspace.feature.name}"
    for_person = fleet.caller.actor.kind == "person"
    with ExitStack() as slot:
        if not _take_slot(workspace, slot, purpose, for_person=for_person):
            busy = listed(holder.purpose for holder in _holders(workspace))
            fleet.report.step(f"Queued behind {busy or 'other checks'} (max_parallel_checks)")
            with fleet.queued(), _person_waiting(fleet) if for_person else nullcontext():
                while not _take_slot(workspace, slot, purpose, for_person=for_person):
                    if for_person:
                        _stop_one_check_ahead(workspace)
                    time.sleep(0.1)
        yield


def take_slot_for_check_ahead(workspace: Workspace, slot: ExitStack) -> bool:
    """Take a slot if one is free, until `slot` is closed. Returns whether it did."""
    return _take_slot(workspace, slot, _AHEAD + workspace.feature.name, for_person=False)


def stop_own_check_ahead(workspace: Workspace) -> None:
    """Stop the feature's check ahead, whose request is about to be replaced."""
    own = [holder for holder in _holders(workspace) if holder.purpose == _AHEAD + workspace.feature.name]
    processes.end([holder.process for holder in own], grace=30)


def _stop_one_check_ahead(workspace: Workspace) -> None:
    """Stop the youngest check ahead, to free its slot. The supervisor starts it again later."""
    ahead = [holder for holder in _holders(workspace) if holder.purpose.startswith(_AHEAD)]
    if ahead:
        youngest = max(ahead, key=lambda holder: holder.since)
        workspace.fleet.report.step(f"Putting off {youngest.purpose}")
        processes.end([youngest.process], grace=30)


def _slots(workspace: Workspace) -> list[Path]:
    """Return the lock file of each check slot."""
    if sys.platform == "linux":
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    slots = workspace.config.max_parallel_checks or cores
    return [workspace.fleet.home.lock(f"check-{number}") for number in range(slots)]


def _holders(workspace: Workspace) -> list[locks.LockNote]:
    """Return who holds each check slot that is taken."""
    return [holder for holder in map(locks.holder, _slots(workspace)) if holder]


def _take_slot(workspace: Workspace, slot: ExitStack, purpose: str, *, for_person: bool) -> bool:
    """Try to take a free slot until `slot` is closed, and return whether that worked. A waiting person goes first."""
    if not for_person and _is_a_person_waiting(workspace.fleet):
        return False
    for lock in _slots(workspace):
        with ExitStack() as attempt:
            if attempt.enter_context(locks.try_lock(lock, purpose)):
                slot.push(attempt.pop_all())
                return True
    return False


@contextmanager
def _person_waiting(fleet: Fleet) -> Iterator[None]:
    """Show other processes, during the block, that a person is waiting for a slot."""
    for number in count():
        with locks.try_lock(fleet.home.lock(f"{_PERSON_WAITING}/{number}"), "waiting") as held:
            if held:
                yield
                return


def _is_a_person_waiting(fleet: Fleet) -> bool:
    folder = fleet.home.lock(f"{_PERSON_WAITING}/0").parent
    return any(locks.holder(lock) for lock in folder.glob("*.lock"))
