"""What a front end gives an operation: a `Context` that describes the caller, and a `Reporter` for progress."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from woodlot.store.home import Home
from woodlot.system.environment import Environment


class Origin(Enum):
    """How the caller is to be identified."""

    SHELL = auto()  # this process was run by a person or by an agent; its variables and ancestors tell which
    PERSON = auto()  # the front end has made sure that the caller is a person
    WOODLOT = auto()  # the supervisor, its jobs and what the hook hands over


class Context(NamedTuple):
    """All that an operation knows about its caller. A front end builds one for each call."""

    origin: Origin
    via: str  # the front end, as a feature's history names it
    home: Home
    env: Environment
    cwd: Path | None  # None if the caller has no folder, or it has been deleted


class Reporter:
    """Receives an operation's progress. This class shows nothing; a front end overrides what it can show."""

    def step(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def pause(self, seconds: float) -> None:
        """Sleep between two polls of a long wait. A front end that has gone away raises KeyboardInterrupt here."""
        time.sleep(seconds)

    @contextmanager
    def running(self, label: str) -> Iterator[Callable[[str], None]]:
        """Show that a script runs during the block, and yield a function that takes its latest line of output."""
        self.step(label)
        yield lambda _line: None
