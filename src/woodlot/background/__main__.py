"""`python -m woodlot.background HOME TASK [FEATURE_ID [ARGUMENT]...]`"""

import gc
import os
import sys
from collections.abc import Callable
from pathlib import Path

from woodlot.background.hook_calls import HOOK_CALLS
from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.model.supervision import Action
from woodlot.model.text import printable
from woodlot.operations.core.fleet import Fleet, Reporter
from woodlot.operations.features.gc import sweep
from woodlot.operations.landing.pr_poll import poll
from woodlot.operations.review.request import open_review
from woodlot.operations.sessions.deliver import deliver
from woodlot.operations.sessions.runner import run_agent
from woodlot.operations.supervisor.agent_requests import answer_request
from woodlot.operations.supervisor.loop import STILL_AT_IT, supervise
from woodlot.operations.supervisor.notify import notify
from woodlot.operations.worktree.checkpoints import checkpoint_agents_work
from woodlot.store.home import Home
from woodlot.system import clock, locks, signals
from woodlot.system.environment import TERMINAL

_JOBS: dict[str, Callable[[Fleet, Feature], None]] = {
    Action.CHECK: answer_request,
    Action.DELIVER: deliver,
    Action.CHECKPOINT: checkpoint_agents_work,
    Action.NOTIFY: notify,
}


class _Log(Reporter):
    def __init__(self) -> None:
        self._last = ""

    def step(self, text: str) -> None:
        if text != self._last:  # a lasting fault would otherwise be logged on every pass
            print(clock.now(), printable(text), file=sys.stderr, flush=True)
        self._last = text

    warn = step


def main(home: str, task: str, feature_id: str = "", *args: str) -> None:
    fleet = Fleet(Home(Path(home)), _Log())
    if task == "supervise":
        supervise(fleet)
        return
    if task == "sweep":
        sweep(fleet, everything=False)
        return
    feature = next((found for found in fleet.registry.read().unfinished() if found.id == feature_id), None)
    if feature is None:
        return
    if task in HOOK_CALLS:
        HOOK_CALLS[task](fleet, feature, *args)
        return
    files = fleet.files(feature)
    _take_on_environment((task == Action.POLL and files.environment("forge")) or files.environment())
    if task == "pane":
        run_agent(fleet, feature)
        return
    if task == "review":
        _review_in_popup(fleet, feature)
        return
    if task == Action.POLL:  # `sync` waits its turn, so that what it reports is fresh
        with locks.lock(fleet.home.repository(Path(feature.git_dir)) / "polling.lock", task):
            poll(fleet, feature)
        return
    with locks.try_lock(fleet.home.job_lock(task, feature.id), task) as held:
        if held is None:
            sys.exit(STILL_AT_IT)
        _JOBS[task](fleet, feature)


def _review_in_popup(fleet: Fleet, feature: Feature) -> None:
    from woodlot.dashboard.app import Woodlot  # slow to import
    from woodlot.dashboard.review_screen import ReviewScreen

    try:
        Woodlot(ReviewScreen(fleet.home, feature, open_review(fleet, feature))).run()
    except Problem as problem:
        # Without a pause the popup would vanish unread.
        input(printable(f"{problem.report()}\n{problem.hint}\n\nPress Enter to close."))


def _take_on_environment(saved: dict[str, str]) -> None:
    if saved:
        terminal = {name: os.environ[name] for name in TERMINAL if name in os.environ}
        os.environ.clear()
        os.environ.update({name: value for name, value in saved.items() if name not in TERMINAL} | terminal)


if __name__ == "__main__":
    signals.interrupt_on_termination()
    gc.freeze()  # what the imports made is no garbage, and need not be scanned again
    try:
        main(*sys.argv[1:])
    except Problem as problem:
        sys.exit(printable(f"woodlot: {problem.report()}\n{problem.hint}"))
    except KeyboardInterrupt:
        sys.exit(130)
