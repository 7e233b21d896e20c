"""--verbose."""

from collections.abc import Callable
from typing import Any

import click


def _trace_programs(_context: click.Context, _parameter: click.Parameter, wanted: bool) -> None:
    if wanted:
        from woodlot.cli.terminal import show_program
        from woodlot.system import programs

        programs.listeners.add(show_program)


def verbose_flag(*, hidden: bool = False) -> Callable[[Any], Any]:
    text = "Show each program that woodlot runs, and how long it took."
    return click.option(
        "--verbose", is_flag=True, expose_value=False, callback=_trace_programs, hidden=hidden, help=text
    )
