"""Runs operations in threads, so that the interface never waits for git."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from textual.app import App

from woodlot.model.errors import WoodlotError, as_error
from woodlot.model.text import printable
from woodlot.operations.core.context import Context, Reporter
from woodlot.operations.core.fleet import Fleet
from woodlot.store import bug_log

T = TypeVar("T")


class _ToastReporter(Reporter):
    """Shows an operation's progress and warnings as toasts."""

    def __init__(self, app: App[Any]) -> None:
        self.app = app

    def step(self, text: str) -> None:
        self.app.notify(printable(text), timeout=2, markup=False)

    def warn(self, text: str) -> None:
        self.app.notify(printable(text), severity="warning", timeout=10, markup=False)

    def pause(self, seconds: float) -> None:
        """Sleep or, if the application has exited, interrupt the operation."""
        if not self.app.is_running:  # the process cannot end before this thread does
            raise KeyboardInterrupt
        super().pause(seconds)


async def run_operation(
    app: App[Any],
    context: Context,
    operation: Callable[[Fleet], T],
    on_error: Callable[[WoodlotError], None] = lambda _: None,
) -> T | None:
    """Run an operation in a thread, and return its result.

    If it fails, show the error as a toast, pass it to `on_error`, and return None.
    """

    def run() -> T | None:
        with suppress(KeyboardInterrupt):
            return operation(Fleet(context, _ToastReporter(app)))
        return None

    try:
        return await asyncio.to_thread(run)
    except (WoodlotError, OSError) as raised:
        error = as_error(raised)
    except Exception as raised:
        error = bug_log.log_bug(context.home, raised)

    lines = [error.message, *error.output.splitlines()[-6:], error.hint]
    text = "\n".join(line for line in lines if line)
    app.notify(printable(text), severity="error", timeout=15, markup=False)
    on_error(error)
    return None
