"""How every command begins: who is calling, and from where."""

import os
from contextlib import suppress
from pathlib import Path

import click

from woodlot.cli import terminal
from woodlot.operations.core.context import Context, Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.repository.agent_hooks import repair
from woodlot.store.home import Home
from woodlot.system.repository import Repository


def shell_context(via: str = "cli") -> Context:
    cwd = None
    with suppress(FileNotFoundError):
        cwd = Path.cwd()
    return Context(Origin.SHELL, via, Home.locate(os.environ), dict(os.environ), cwd)


def open_fleet(via: str = "cli") -> Fleet:
    fleet = Fleet(shell_context(via), terminal.TerminalReporter())
    repair(fleet)
    return fleet


def current_repository(fleet: Fleet) -> Repository:
    return fleet.repository_at(fleet.cwd)


def narrowed_to(
    fleet: Fleet, repo: Path | None, *, only_with: tuple[str, bool] = ("", True)
) -> Repository | None:
    """The repository that --repo names. `only_with` is the flag that it narrows, and whether that was given."""
    flag, given = only_with
    if repo and not given:
        raise click.UsageError(f"--repo needs {flag}. To name one feature, use REPO:NAME.")
    return fleet.repository_at(repo) if repo else None
