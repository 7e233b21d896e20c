"""What a check of `doctor` reports."""

from collections.abc import Callable
from typing import NamedTuple


class Finding(NamedTuple):
    """One thing that is wrong."""

    problem: str
    fix: str  # what `repair` does or, if there is none, what the user can do
    repair: Callable[[], object] | None = None
