"""Telling a front end of each program that woodlot runs, for `--verbose`."""

import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

# Like logging's handlers, these are the process's. Each is given the command and the seconds that it took.
listeners: set[Callable[[str, float], None]] = set()


@contextmanager
def timed(args: Sequence[str]) -> Iterator[None]:
    began = time.monotonic()
    try:
        yield
    finally:
        for tell in listeners:
            tell(shlex.join(args), time.monotonic() - began)
