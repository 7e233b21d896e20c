"""Keeping the set-ups and checks that run at once to `max_parallel_checks`, with those that a person waits on first."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import IntEnum
from itertools import count
from pathlib import Path

from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.system import locks, processes

AHEAD = "checking ahead"  # the purpose of a lock that anyone else may have


class _Rank(IntEnum):
    PERSON = 0
    AGENT = 1
    AHEAD = 2


@contextmanager
def check_slot(space: Workspace) -> Iterator[None]:
    if space.ahead:  # it has one already, for its whole run
        yield
        return
    fleet = space.fleet
    rank = _Rank.PERSON if fleet.caller.actor.kind == "person" else _Rank.AGENT
    with ExitStack() as turn:
        if not _take_one(space, rank, turn):
            fleet.report.step("Queued behind other checks (max_parallel_checks)")
            with fleet.queued(), _waiting(fleet, rank):
                while not _take_one(space, rank, turn):
                    time.sleep(0.1)
        yield


def take_idle_slot(space: Workspace, turn: ExitStack) -> bool:
    """For a check ahead, if nobody else is waiting."""
    return _take_one(space, _Rank.AHEAD, turn)


def end_check_ahead(lock: Path) -> bool:
    """If that is what holds this lock. Returns whether it did."""
    holder = locks.holder(lock)
    if holder is None or holder.purpose != AHEAD:
        return False
    processes.end([holder.process], grace=30)
    return True


def _slots(space: Workspace) -> list[Path]:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return [
        space.fleet.home.lock(f"check-{slot}") for slot in range(space.config.max_parallel_checks or cores)
    ]


def _take_one(space: Workspace, rank: _Rank, turn: ExitStack) -> bool:
    if _outranked(space.fleet, rank):
        return False
    for slot in (slots := _slots(space)):
        with ExitStack() as attempt:
            if attempt.enter_context(locks.try_lock(slot, AHEAD if rank is _Rank.AHEAD else "checking")):
                turn.push(attempt.pop_all())
                return True
    return rank is _Rank.PERSON and any(map(end_check_ahead, slots)) and _take_one(space, rank, turn)


@contextmanager
def _waiting(fleet: Fleet, rank: _Rank) -> Iterator[None]:
    with ExitStack() as held:
        marks = (fleet.home.lock(f"waiting-{rank}/{number}") for number in count())
        next(mark for mark in marks if held.enter_context(locks.try_lock(mark, "waiting")))
        yield


def _outranked(fleet: Fleet, rank: _Rank) -> bool:
    folders = (fleet.home.lock(f"waiting-{higher}/0").parent for higher in range(rank))
    return any(locks.holder(mark) for folder in folders for mark in folder.glob("*.lock"))
