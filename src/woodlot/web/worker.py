"""Runs one slow call of the API in a process of its own: `python -m woodlot.web.worker`.

It is a process because woodlot's locks and its recovery go by process, and because a merge should go on when a phone
sleeps or the server is stopped. It reads the call as JSON, and prints a line of JSON for each step and one for the
reply. It works out who is calling as any command does, so an agent gains nothing by starting it.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.model.text import printable
from woodlot.operations.core.context import Context, Origin, Reporter
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.repository.agent_hooks import repair
from woodlot.store.home import Home
from woodlot.system import signals
from woodlot.web.all_routes import ROUTES
from woodlot.web.repeats import call_once


def _send_to_server(**message: object) -> None:
    with suppress(OSError):  # the server may have gone
        print(json.dumps(message), flush=True)


class _ProgressReporter(Reporter):
    """Sends an operation's progress to the server, which shows it on the page."""

    def step(self, text: str) -> None:
        _send_to_server(progress=printable(text))

    @contextmanager
    def running(self, label: str) -> Iterator[Callable[[str], None]]:
        self.step(label)
        yield lambda line: self.step(f"{label}\n{line[:200]}")


def main() -> None:
    call = json.load(sys.stdin)
    cwd = Path(call["cwd"]) if call["cwd"] else None
    context = Context(Origin.SHELL, "web", Home(Path(call["home"])), dict(os.environ), cwd)
    fleet = Fleet(context, _ProgressReporter())
    with suppress(WoodlotError):  # the call runs into the same error, and reports it
        repair(fleet)

    route = ROUTES["POST", call["route"]]
    _send_to_server(reply=call_once(fleet, route, call["arguments"], call["key"]))


if __name__ == "__main__":
    signals.interrupt_on_termination()
    main()
