"""`python -m woodlot.background HOME TASK [ARGUMENT]...` A task's module is imported only when it runs."""

import gc
import os
import sys
from importlib import import_module
from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.model.supervisor.decisions import Action
from woodlot.model.text import printable
from woodlot.operations.core.context import Context, Origin, Reporter
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import by_id
from woodlot.store.home import Home
from woodlot.system import clock, signals

# Task -> its module and function. Each is given the fleet, then the feature whose id comes first if it is about one.
_FOR_THE_FLEET = {
    "supervise": ("supervisor", "watch"),
    "sweep": ("upkeep", "sweep_trash"),
    "warm": ("upkeep", "make_spares"),
    "start": ("supervisor", "start_queued"),
    "watch-hosts": ("supervisor", "follow_hosts"),
    "push": ("supervisor", "push_notification"),
    "announce-dying": ("supervisor", "announce_dying_job"),
    "index": ("hook_calls", "index"),
}
_FOR_A_FEATURE = {
    "pane": ("pane", "run"),
    "prepare": ("pane", "prepare"),
    "review": ("popup", "review"),
    "serve": ("dev", "serve"),
    "job": ("supervisor", "job"),
    **{name: ("hook_calls", name.replace("-", "_")) for name in ("claim", "follow", "collect-mail", "wake")},
}


class _Log(Reporter):
    def __init__(self) -> None:
        self._last = ""

    def step(self, text: str) -> None:
        if text != self._last:  # a lasting fault would otherwise be logged on every pass
            print(clock.now(), printable(text), file=sys.stderr, flush=True)
        self._last = text

    warn = step


def main(home: str, task: str, *args: str) -> None:
    if task in list(Action) and args:  # as an earlier release's supervisor starts them too
        task, args = "job", (*args, task)
    module, name = (_FOR_THE_FLEET | _FOR_A_FEATURE)[task]
    function = getattr(import_module(f"woodlot.background.{module}"), name)
    gc.freeze()  # what the imports made is no garbage, and need not be scanned
    gc.set_threshold(700)
    via = "hook" if module == "hook_calls" else "supervisor"
    fleet = Fleet(Context(Origin.WOODLOT, via, Home(Path(home)), dict(os.environ), None), _Log())
    if task in _FOR_THE_FLEET:
        function(fleet, *args)
    elif feature := by_id(fleet, args[0]):
        function(fleet, feature, *args[1:])


if __name__ == "__main__":
    signals.interrupt_on_termination()
    try:
        main(*sys.argv[1:])
    except WoodlotError as problem:
        sys.exit(printable(f"woodlot: {problem.report()}\n{problem.hint}"))
    except KeyboardInterrupt:
        sys.exit(130)
