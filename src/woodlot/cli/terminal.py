"""Writes to the terminal and reads from it. Results go to stdout; progress, hints and questions go to stderr."""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from woodlot.model.results import encoded
from woodlot.model.text import printable, printable_code
from woodlot.operations.core.context import Reporter


def is_interactive() -> bool:
    """Whether a person can be asked questions: stdin and stderr are both terminals."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def supports_full_screen() -> bool:
    return is_interactive() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def styled(text: str, **style: Any) -> str:
    """Escape the text's control characters, and apply click's `style` unless NO_COLOR is set."""
    if style and not os.environ.get("NO_COLOR"):
        return click.style(printable(text), **style)
    return printable(text)


def say(text: str) -> None:
    """Print text on stdout, with its control characters escaped."""
    click.echo(printable(text))


def hint(text: str) -> None:
    """Print the suggested next step on stderr."""
    click.echo(styled("next: ", fg="cyan") + printable(text), err=True)


def show_program(command: str, seconds: float) -> None:
    """Print the line of --verbose for a program that woodlot ran."""
    line = f"{seconds * 1000:6.0f} ms  {printable_code(command)}".replace("\n", "\\n")
    click.echo(styled(line, dim=True), err=True)


def print_json(value: object) -> None:
    # json escapes all but ASCII, so the output is safe in a terminal. Indenting is slow, so a pipe gets none.
    indent = 2 if sys.stdout.isatty() else None
    click.echo(json.dumps(encoded(value), indent=indent))


def choose(question: str, answers: list[str]) -> str:
    """Ask until the person types one of the answers, or its first letters, and return that answer."""
    menu = ", ".join(f"[{answer[0]}]{answer[1:]}" for answer in answers)
    while True:
        typed = ask(f"{question} {menu}").lower()
        if not typed:
            continue  # there is no default, so that an accidental Enter does nothing
        for answer in answers:
            if answer.startswith(typed):
                return answer


def confirm(question: str) -> bool:
    """Ask a yes-or-no question. Anything but yes counts as no."""
    return ask(f"{question} [y/N]").lower() in ("y", "yes")


def ask(question: str) -> str:
    """Ask a question on stderr, and return the line that the person types. Abort at the end of input."""
    # click.prompt writes to stdout, so the question would end up in `cd $(woodlot new x)`.
    click.echo(f"{printable(question)}: ", err=True, nl=False)
    line = sys.stdin.readline()
    if not line:
        raise click.Abort
    return line.strip()


class TerminalReporter(Reporter):
    """Shows an operation's progress and warnings on stderr."""

    def step(self, text: str) -> None:
        click.echo(styled(text, dim=True), err=True)

    def warn(self, text: str) -> None:
        click.echo(styled("warning: ", fg="yellow") + printable(text), err=True)

    @contextmanager
    def running(self, label: str) -> Iterator[Callable[[str], None]]:
        """Print the label, and yield a function that shows a script's latest line in a status line."""
        self.step(label)
        started = time.monotonic()

        def redraw(text: str) -> None:
            if sys.stderr.isatty():
                click.echo(f"\r\x1b[K{styled(text, dim=True)}", err=True, nl=False)

        def progress(line: str) -> None:
            from rich.cells import set_cell_size  # imported here because rich is slow to load

            status = f"  {time.monotonic() - started:.0f}s  {line}".expandtabs()
            redraw(set_cell_size(status, shutil.get_terminal_size().columns - 1))

        try:
            yield progress
        finally:
            redraw("")
