"""The --verbose flag, which shows each program that woodlot runs."""

from collections.abc import Callable
from typing import Any

import click


def _trace_programs(_context: click.Context, _parameter: click.Parameter, is_set: bool) -> None:
    """Handle --verbose: from now on, print each program that is run."""
    if is_set:
        # Imported here to keep `--help` and `path` fast.
        from woodlot.cli.terminal import show_program
        from woodlot.system import programs

        programs.listeners.add(show_program)


def verbose_flag(*, hidden: bool = False) -> Callable[[Any], Any]:
    """Return the decorator that adds --verbose to a command."""
    text = "Show each program that woodlot runs, and how long it took."
    return click.option(
        "--verbose", is_flag=True, expose_value=False, callback=_trace_programs, hidden=hidden, help=text
    )
