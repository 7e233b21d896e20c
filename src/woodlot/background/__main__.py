"""`python -m woodlot.background HOME TASK [FEATURE_ID_OR_REPOSITORY [ARGUMENT]...]`"""

import gc
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from woodlot.background.hook_calls import HOOK_CALLS
from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.model.supervision import Action
from woodlot.model.text import printable
from woodlot.operations.core.context import Context, Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id
from woodlot.operations.core.reporter import Reporter
from woodlot.operations.features.gc import sweep
from woodlot.operations.features.spares import warm
from woodlot.operations.repository.agent_hooks import guard_index
from woodlot.operations.review.request import open_review
from woodlot.operations.sessions.early_start import prepare_for_agent
from woodlot.operations.sessions.runner import run_agent
from woodlot.operations.supervisor.jobs import JOBS, do_job, saved_environment
from woodlot.operations.supervisor.loop import STILL_AT_IT, supervise
from woodlot.store.home import Home
from woodlot.system import clock, signals


class _Log(Reporter):
    def __init__(self) -> None:
        self._last = ""

    def step(self, text: str) -> None:
        if text != self._last:  # a lasting fault would otherwise be logged on every pass
            print(clock.now(), printable(text), file=sys.stderr, flush=True)
        self._last = text

    warn = step


def _pane(fleet: Fleet, feature: Feature) -> None:
    run_agent(_working_on(fleet, feature), feature)


def _job(action: Action, fleet: Fleet, feature: Feature) -> None:
    if not do_job(_working_on(fleet, feature, for_forge=action is Action.POLL), feature, action):
        sys.exit(STILL_AT_IT)


def _working_on(fleet: Fleet, feature: Feature, *, for_forge: bool = False) -> Fleet:
    env = saved_environment(fleet, feature, for_forge=for_forge)
    return Fleet(fleet.context._replace(env=env), fleet.report)


def _review_in_popup(fleet: Fleet, feature: Feature) -> None:
    from woodlot.dashboard.app import Woodlot  # slow to import
    from woodlot.dashboard.review_screen import ReviewScreen

    context = _working_on(fleet, feature).context._replace(
        origin=Origin.SHELL, via="tmux"
    )  # a person pressed the key
    try:
        Woodlot(ReviewScreen(context, feature, open_review(Fleet(context, fleet.report), feature))).run()
    except Problem as problem:
        # Without a pause the popup would vanish unread.
        input(printable(f"{problem.report()}\n{problem.hint}\n\nPress Enter to close."))


_FOR_THE_FLEET: dict[str, Callable[[Fleet], object]] = {
    "supervise": supervise,
    "sweep": partial(sweep, everything=False),
    "index": lambda fleet: print(guard_index(fleet)),
}
_FOR_A_FEATURE: dict[str, Callable[..., None]] = {
    "pane": _pane,
    "prepare": lambda fleet, feature: prepare_for_agent(_working_on(fleet, feature), feature),
    "review": _review_in_popup,
    **{action: partial(_job, action) for action in JOBS},
    **HOOK_CALLS,
}


def main(home: str, task: str, subject: str = "", *args: str) -> None:
    via = "hook" if task in HOOK_CALLS else "supervisor"
    fleet = Fleet(Context(Origin.WOODLOT, via, Home(Path(home)), dict(os.environ), None), _Log())
    if task == "warm":
        warm(fleet, fleet.repository_at(Path(subject)))
    elif task in _FOR_THE_FLEET:
        _FOR_THE_FLEET[task](fleet)
    elif feature := by_id(fleet, subject):
        _FOR_A_FEATURE[task](fleet, feature, *args)


if __name__ == "__main__":
    signals.interrupt_on_termination()
    gc.freeze()  # what the imports made is no garbage, and need not be scanned again
    try:
        main(*sys.argv[1:])
    except Problem as problem:
        sys.exit(printable(f"woodlot: {problem.report()}\n{problem.hint}"))
    except KeyboardInterrupt:
        sys.exit(130)
