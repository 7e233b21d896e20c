"""attach, send, stop, resume, claim and release."""

import os

import click

from woodlot.cli import terminal
from woodlot.cli.context import conclude, open_fleet
from woodlot.cli.options import command, json_flag, optional_name
from woodlot.model import names
from woodlot.model.problem import Problem
from woodlot.operations import hold
from woodlot.operations.attach import attach_command
from woodlot.operations.resume import resume as resume_agent
from woodlot.operations.send import send as send_message
from woodlot.operations.stop import stop as stop_agent


@command()
@optional_name
def attach(name: str | None) -> None:
    """Open an agent's terminal. Leave it running with tmux's detach key, Ctrl-b d."""
    fleet = open_fleet()
    feature = fleet.find(name)
    args = attach_command(fleet, feature)
    if "switch-client" not in args:
        if not terminal.interactive():
            raise Problem("attach needs a terminal", hint=names.command("show", feature.name))
        os.environ.pop("TMUX", None)  # inside another server, tmux would refuse to nest
    os.execvp(args[0], args)


@command()
@click.argument("name")
@click.argument("text", required=False)
@json_flag
def send(name: str, text: str | None, as_json: bool) -> None:
    """Give an agent a message, and wait until it has it. It is never typed into an open dialog."""
    fleet = open_fleet()
    if text is None and name in fleet.registry.read().records:
        raise click.UsageError("Missing argument 'TEXT'.")
    feature = fleet.find(None if text is None else name)
    send_message(fleet, feature, name if text is None else text)
    conclude(fleet, feature, f"Delivered to {feature.name}", as_json)


@command()
@optional_name
@json_flag
def stop(name: str | None, as_json: bool) -> None:
    """End an agent and its tmux session. Its worktree and its conversation stay."""
    fleet = open_fleet()
    feature = fleet.find(name)
    text = f"Stopped {feature.name}" if stop_agent(fleet, feature) else f"{feature.name} has no running agent"
    conclude(
        fleet, feature, text, as_json, then=names.command("resume", feature.name) if feature.open else ""
    )


@command()
@optional_name
@json_flag
def resume(name: str | None, as_json: bool) -> None:
    """Bring back an agent's conversation, in the same worktree and with the same arguments."""
    fleet = open_fleet()
    feature = resume_agent(fleet, fleet.find(name))
    conclude(fleet, feature, f"Resumed {feature.name}", as_json, then=names.command("attach", feature.name))


@command()
@optional_name
@json_flag
def claim(name: str | None, as_json: bool) -> None:
    """Bind the calling agent's session to a feature that is free, or whose holder has died."""
    fleet = open_fleet()
    feature = hold.claim(fleet, fleet.find(name))
    conclude(fleet, feature, f"This session holds {feature.name}. Work in {feature.worktree}", as_json)


@command()
@optional_name
@json_flag
def release(name: str | None, as_json: bool) -> None:
    """Free a feature from the session that holds it."""
    fleet = open_fleet()
    feature = hold.release(fleet, fleet.find(name))
    conclude(fleet, feature, f"No session holds {feature.name} now", as_json)
