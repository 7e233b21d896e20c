"""Keeping the set-ups and checks that run at once on this machine to `max_parallel_checks`."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from woodlot.operations.core.workspace import Workspace
from woodlot.system import locks


@contextmanager
def check_slot(space: Workspace) -> Iterator[None]:
    """Wait for one of the machine's `max_parallel_checks` turns."""
    fleet = space.fleet
    slots = [fleet.home.lock(f"check-{slot}") for slot in range(space.config.max_parallel_checks)]
    with ExitStack() as turn:
        if not _take_one(slots, turn):
            fleet.report.step("Queued behind other checks (max_parallel_checks)")
            with fleet.queued():
                while not _take_one(slots, turn):
                    time.sleep(0.1)
        yield


def _take_one(slots: list[Path], turn: ExitStack) -> bool:
    for slot in slots:
        with ExitStack() as attempt:
            if attempt.enter_context(locks.try_lock(slot, "checking")):
                turn.push(attempt.pop_all())
                return True
    return False
