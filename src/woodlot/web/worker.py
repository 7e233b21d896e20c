"""`python -m woodlot.web.worker`: one slow call of the API, in a process of its own.

woodlot's locks and its recovery go by process, and a merge should go on when a phone sleeps or the server is stopped.
It reads the call as JSON, and prints a line of JSON for each step and one for the reply. It tells who is calling as any
command does, so an agent gains nothing by starting it.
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
from woodlot.web.app import ROUTES
from woodlot.web.routes import answer


def _say(**news: object) -> None:
    with suppress(OSError):  # the server may have gone
        print(json.dumps(news), flush=True)


class _Steps(Reporter):
    def step(self, text: str) -> None:
        _say(progress=printable(text))

    @contextmanager
    def running(self, label: str) -> Iterator[Callable[[str], None]]:
        self.step(label)
        yield lambda line: self.step(f"{label}\n{line[:200]}")


def main() -> None:
    call = json.load(sys.stdin)
    cwd = Path(call["cwd"]) if call["cwd"] else None
    fleet = Fleet(Context(Origin.SHELL, "web", Home(Path(call["home"])), dict(os.environ), cwd), _Steps())
    with suppress(WoodlotError):  # the call meets it too, and says so
        repair(fleet)
    _say(reply=answer(fleet, ROUTES["POST", call["route"]], call["arguments"]))


if __name__ == "__main__":
    signals.interrupt_on_termination()
    main()
