"""Results go to stdout; progress, hints and questions go to stderr."""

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
from woodlot.model.text import printable, revealed
from woodlot.operations.core.context import Reporter


def interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def full_screen() -> bool:
    return interactive() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def styled(text: str, **style: Any) -> str:
    """Safe to show whoever wrote `text`."""
    return (
        click.style(printable(text), **style) if style and not os.environ.get("NO_COLOR") else printable(text)
    )


def say(text: str) -> None:
    click.echo(printable(text))


def hint(text: str) -> None:
    click.echo(styled("next: ", fg="cyan") + printable(text), err=True)


def show_program(command: str, seconds: float) -> None:
    click.echo(
        styled(f"{seconds * 1000:6.0f} ms  {revealed(command)}".replace("\n", "\\n"), dim=True), err=True
    )


def print_json(value: object) -> None:
    # json escapes all but ASCII, so the output is safe in a terminal; it only indents slowly.
    click.echo(json.dumps(encoded(value), indent=2 if sys.stdout.isatty() else None))


def choose(question: str, answers: list[str]) -> str:
    """Each answer can be given by its first letter. There is no default, so a stray Enter does nothing."""
    menu = ", ".join(f"[{answer[0]}]{answer[1:]}" for answer in answers)
    while True:
        typed = ask(f"{question} {menu}").lower()
        if chosen := [answer for answer in answers if typed and answer.startswith(typed)]:
            return chosen[0]


def confirm(question: str) -> bool:
    return ask(f"{question} [y/N]").lower() in ("y", "yes")


def ask(question: str) -> str:
    # Not click.prompt, which writes to stdout and would end up in `cd $(woodlot new x)`.
    click.echo(f"{printable(question)}: ", err=True, nl=False)
    if not (line := sys.stdin.readline()):
        raise click.Abort
    return line.strip()


class TerminalReporter(Reporter):
    def step(self, text: str) -> None:
        click.echo(styled(text, dim=True), err=True)

    def warn(self, text: str) -> None:
        click.echo(styled("warning: ", fg="yellow") + printable(text), err=True)

    @contextmanager
    def running(self, label: str) -> Iterator[Callable[[str], None]]:
        self.step(label)
        started = time.monotonic()

        def redraw(text: str) -> None:
            if sys.stderr.isatty():
                click.echo(f"\r\x1b[K{styled(text, dim=True)}", err=True, nl=False)

        def progress(line: str) -> None:
            from rich.cells import set_cell_size

            status = f"  {time.monotonic() - started:.0f}s  {line}".expandtabs()
            redraw(set_cell_size(status, shutil.get_terminal_size().columns - 1))

        try:
            yield progress
        finally:
            redraw("")
