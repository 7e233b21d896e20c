"""All that an operation knows of who is calling it. A front end builds one for each call."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from woodlot.store.home import Home
from woodlot.system.environment import Environment


class Origin(Enum):
    SHELL = auto()  # this process was run by a person or by an agent; its variables and ancestors tell which
    PERSON = auto()  # the front end has made sure of that itself
    WOODLOT = auto()  # the supervisor, its jobs and what the hook hands over


class Context(NamedTuple):
    origin: Origin
    via: str  # the front end, as a feature's history names it
    home: Home
    env: Environment
    cwd: Path | None  # None if the caller has no folder, or it has been deleted


# FOLDED IN: How a front end follows an operation.


class Reporter:
    """Told how an operation is going. This one says nothing; a front end overrides what it can show."""

    def step(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def pause(self, seconds: float) -> None:
        """Between two looks in a long wait. A front end that has gone away raises KeyboardInterrupt here."""
        time.sleep(seconds)

    @contextmanager
    def running(self, label: str) -> Iterator[Callable[[str], None]]:
        """Spans a script's run, and yields where to send its latest line."""
        self.step(label)
        yield lambda _line: None
