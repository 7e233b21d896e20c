"""Builds what every command starts from: who is calling, from which folder, and for which repository."""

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
    """Return the context of this process: its environment, its folder and its fleet folder.

    `via` names the front end, for the history.
    """
    cwd = None
    with suppress(FileNotFoundError):  # the folder may have been deleted
        cwd = Path.cwd()
    return Context(Origin.SHELL, via, Home.locate(os.environ), dict(os.environ), cwd)


def open_fleet(via: str = "cli") -> Fleet:
    """Return a Fleet for the caller that reports to the terminal, after restoring any missing status files or hooks."""
    fleet = Fleet(shell_context(via), terminal.TerminalReporter())
    repair(fleet)
    return fleet


def current_repository(fleet: Fleet) -> Repository:
    return fleet.repository_at(fleet.cwd)


def repository_filter(
    fleet: Fleet, repo: Path | None, *, only_with: tuple[str, bool] = ("", True)
) -> Repository | None:
    """Return the repository that --repo names, or None if the option was not given.

    If --repo is valid only together with another flag, `only_with` is that flag and whether it was given.
    """
    if repo is None:
        return None
    required_flag, has_required_flag = only_with
    if not has_required_flag:
        raise click.UsageError(f"--repo needs {required_flag}. To name one feature, use REPO:NAME.")
    return fleet.repository_at(repo)
