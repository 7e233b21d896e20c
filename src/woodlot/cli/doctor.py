"""`doctor`."""

from contextlib import suppress

import click

from woodlot.cli import terminal
from woodlot.cli.context import current_repository
from woodlot.cli.options import command, json_flag
from woodlot.model.problem import Problem
from woodlot.operations.doctor import diagnose
from woodlot.operations.fleet import Fleet
from woodlot.store.home import Home


@command()
@json_flag
def doctor(as_json: bool) -> None:
    """Check programs, hooks, and that the registry, git and tmux agree. Exits 1 if anything is amiss."""
    here = None
    with suppress(Problem):
        here = current_repository()
    found = diagnose(Fleet(Home.locate()), here)  # not open_fleet, which would repair what this is to find
    if as_json:
        terminal.print_json(found)
    else:
        terminal.say(
            ", ".join(f"{name} {version or 'not installed'}" for name, version in found.programs.items())
        )
        for finding in found.findings:
            terminal.say(f"\nproblem: {finding.problem}\n    fix: {finding.fix}")
        if not found.findings:
            terminal.say("Nothing is amiss.")
    raise click.exceptions.Exit(int(bool(found.findings)))
