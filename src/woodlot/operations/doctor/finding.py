"""One thing that is amiss."""

from collections.abc import Callable
from typing import NamedTuple


class Finding(NamedTuple):
    problem: str
    fix: str  # what `mend` does or, without one, what the person can do
    mend: Callable[[], object] | None = None
