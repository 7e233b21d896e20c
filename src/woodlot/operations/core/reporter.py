"""How a front end follows an operation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Reporter:
    """Told how an operation is going. This one says nothing; a front end overrides what it can show."""

    def step(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    @contextmanager
    def running(self, label: str) -> Iterator[Callable[[str], None]]:
        """Spans a script's run, and yields where to send its latest line."""
        self.step(label)
        yield lambda _line: None
