"""Running operations off the interface's thread, so that it never waits for git."""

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


class _Toasts(Reporter):
    def __init__(self, app: App[Any]) -> None:
        self.app = app

    def step(self, text: str) -> None:
        self.app.notify(printable(text), timeout=2, markup=False)

    def warn(self, text: str) -> None:
        self.app.notify(printable(text), severity="warning", timeout=10, markup=False)

    def pause(self, seconds: float) -> None:
        if not self.app.is_running:  # the process cannot end before this thread does
            raise KeyboardInterrupt
        super().pause(seconds)


async def attempt(
    app: App[Any],
    context: Context,
    operation: Callable[[Fleet], T],
    failed: Callable[[WoodlotError], None] = lambda _: None,
) -> T | None:
    """The operation's result, or None once its problem has been shown."""

    def run() -> T | None:
        with suppress(KeyboardInterrupt):
            return operation(Fleet(context, _Toasts(app)))
        return None

    try:
        return await asyncio.to_thread(run)
    except (WoodlotError, OSError) as error:
        problem = as_error(error)
    except Exception as error:
        problem = bug_log.logged(context.home, error)
    lines = [problem.message, *problem.output.splitlines()[-6:], problem.hint]
    app.notify(printable("\n".join(filter(None, lines))), severity="error", timeout=15, markup=False)
    failed(problem)
    return None
