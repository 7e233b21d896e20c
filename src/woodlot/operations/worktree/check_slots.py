"""Keeping the set-ups and checks that run at once to `max_parallel_checks`.

A check that a person waits for stops a check ahead to get its slot, and any check stops a measurement to get one.
A measurement never runs beside anything else in its repository: two runs of a suite at once can make either fail.
"""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path

from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.system import locks, processes
from woodlot.system.platforms.cores import usable_cores

_AHEAD = "the background check of "  # then a feature's name. A person's check may take such a slot
_MEASURING = "the measuring of "  # then a feature's name. Any check may take such a slot
_LONGEST_STOP = 10  # seconds that a check waits for a measurement to stop
_PERSON_WAITING = "waiting-0"  # a folder of locks, one for each check that a person is waiting for


@contextmanager
def check_slot(workspace: Workspace) -> Iterator[None]:
    """Wait for a free slot, and hold it."""
    if workspace.lead.holds_slot:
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
                    if not _stop_one_measuring(workspace) and for_person:
                        _stop_one_check_ahead(workspace)
                    time.sleep(0.1)
        _stop_measuring_in_repository(workspace)
        yield


def take_slot_for_check_ahead(workspace: Workspace, slot: ExitStack) -> bool:
    """Take a slot if one is free, until `slot` is closed. Returns whether it did."""
    if _take_slot(workspace, slot, _AHEAD + workspace.feature.name, for_person=False):
        _stop_measuring_in_repository(workspace)
        return True
    _stop_one_measuring(workspace)
    return False


@contextmanager
def measuring_slot(workspace: Workspace) -> Iterator[None]:
    """Wait until a slot is free and nothing else runs in the repository, and hold the slot."""
    with ExitStack() as slot:
        while not _take_measuring_slot(workspace, slot):
            slot.close()
            time.sleep(
                0.2 + os.getpid() % 20 / 100
            )  # longer than a check waits, and not in step with another
        workspace.lead.holds_slot = True
        try:
            yield
        finally:
            workspace.lead.holds_slot = False


def _take_measuring_slot(workspace: Workspace, slot: ExitStack) -> bool:
    """Try to take a slot for a measurement, and return whether it may run."""
    feature = workspace.reload()
    is_locked = locks.holder(workspace.fleet.home.feature_lock(feature.key)) is not None
    if is_locked or feature.awaits_check_ahead or _others_in_repository(workspace):
        return False
    # A check that took its slot meanwhile may have looked for measurements just before this one showed.
    has_slot = _take_slot(workspace, slot, _MEASURING + feature.name, for_person=False)
    return has_slot and not _others_in_repository(workspace)


def _others_in_repository(workspace: Workspace) -> list[locks.LockNote]:
    """Return the other processes that hold a slot for a feature of this repository."""
    others = [holder for holder in _holders(workspace) if holder.process.pid != os.getpid()]
    if not others:
        return []
    features = workspace.fleet.registry.read().features.values()
    names = [feature.name for feature in features if feature.git_dir == workspace.feature.git_dir]
    return [holder for holder in others if holder.purpose.endswith(tuple(f" of {name}" for name in names))]


def _stop_measuring_in_repository(workspace: Workspace) -> None:
    """Stop any measurement in the feature's repository, and wait until its tests have ended."""
    deadline = time.monotonic() + _LONGEST_STOP
    while time.monotonic() < deadline:
        measuring = [
            holder for holder in _others_in_repository(workspace) if holder.purpose.startswith(_MEASURING)
        ]
        if not measuring:
            return
        _ask_to_stop(measuring[0])
        time.sleep(0.05)


def _stop_one_measuring(workspace: Workspace) -> bool:
    """Ask the youngest measurement to give up its slot, and return whether there is one."""
    measuring = [holder for holder in _holders(workspace) if holder.purpose.startswith(_MEASURING)]
    if measuring:
        _ask_to_stop(max(measuring, key=lambda holder: holder.since))
    return bool(measuring)


def _ask_to_stop(measuring: locks.LockNote) -> None:
    """Signal a measurement, which frees its slot and then tidies up. The supervisor starts it again later."""
    if processes.alive(measuring.process):
        with suppress(ProcessLookupError):
            os.kill(measuring.process.pid, signal.SIGTERM)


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
    slots = workspace.config.max_parallel_checks or usable_cores()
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
