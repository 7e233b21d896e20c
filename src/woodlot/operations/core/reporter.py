"""How a front end follows an operation."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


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
