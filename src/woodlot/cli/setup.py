"""init and trust."""

from collections.abc import Callable
from typing import TypeVar

import click

from woodlot.cli import terminal
from woodlot.cli.context import current_repository, open_fleet
from woodlot.cli.options import command, json_flag, yes_flag
from woodlot.model.problem import Problem
from woodlot.operations.fleet import Fleet
from woodlot.operations.init import initialize
from woodlot.operations.trust import Untrusted, pending_commands
from woodlot.operations.trust import trust as accept
from woodlot.store.settings import CONFIG_FILE

T = TypeVar("T")


@command()
@yes_flag
@json_flag
def init(yes: bool, as_json: bool) -> None:
    """Write a config if there is none, install the agents' hooks, and accept the repository's commands."""
    fleet, repository = open_fleet(), current_repository()
    done = asking_for_trust(fleet, lambda: initialize(fleet, repository), yes=yes)
    if as_json:
        terminal.print_json(done)
        return
    terminal.say(f"{'Wrote' if done.config_written else 'Kept'} {done.config}")
    terminal.say(f"  set-up:     {done.setup_script or 'none'}")
    terminal.say(f"  validation: {done.validation_command or 'none'}")
    terminal.say(f"Hooks are in {', '.join(done.hooks)}")
    terminal.hint('woodlot spawn NAME "THE TASK"')


@command()
@yes_flag
@json_flag
def trust(yes: bool, as_json: bool) -> None:
    """Accept the commands in this repository's config. One that changes needs accepting again."""
    fleet, repository = open_fleet(), current_repository()
    fleet.caller.permit("trust")
    commands = pending_commands(fleet, repository)
    if commands:
        # Running `trust` is itself the consent; at a terminal there is a last look.
        _put_to_person(fleet, Untrusted(repository, commands), yes=yes or not terminal.interactive())
    if as_json:
        terminal.print_json({"accepted": commands})
    else:
        terminal.say("Accepted." if commands else "There is nothing new to accept.")


def asking_for_trust(fleet: Fleet, attempt: Callable[[], T], *, yes: bool) -> T:
    try:
        return attempt()
    except Untrusted as untrusted:
        if fleet.caller.is_agent or not (yes or terminal.interactive()):
            raise
        _put_to_person(fleet, untrusted, yes=yes)
    return attempt()


def _put_to_person(fleet: Fleet, untrusted: Untrusted, *, yes: bool) -> None:
    click.echo(f"{CONFIG_FILE} has woodlot run these commands:", err=True)
    for line in untrusted.output.split("\n"):
        click.echo(f"  {terminal.styled(line, bold=True)}", err=True)
    if not (yes or terminal.confirm("Accept them?")):
        raise Problem("the commands were not accepted", hint=f"edit {CONFIG_FILE}, then try again")
    accept(fleet, untrusted.repository, untrusted.commands)
