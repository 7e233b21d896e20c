"""attach, send, stop, resume and sync."""

import os
from typing import NoReturn

import click

from woodlot.cli import terminal
from woodlot.cli.context import announced, conclude, for_each, open_fleet
from woodlot.cli.options import (
    command,
    foreground_flag,
    json_flag,
    optional_name,
    required_name,
    take_env_flag,
)
from woodlot.model import names
from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.features.new_record import take_environment
from woodlot.operations.queries.status import longest_waiting
from woodlot.operations.sessions import resume as resuming
from woodlot.operations.sessions.attach import attachment
from woodlot.operations.sessions.runner import run_agent
from woodlot.operations.sessions.send import send as send_message
from woodlot.operations.sessions.stop import stop as stop_agent
from woodlot.operations.supervisor.loop import sync as sync_fleet


@command()
@optional_name
def attach(name: str | None) -> None:
    """Open an agent's terminal. Leave it running with tmux's detach key, Ctrl-b d; Alt-r opens the review.

    With no NAME outside a worktree, it goes to the agent that has waited longest.
    """
    fleet = open_fleet()
    feature = fleet.find(name) if name else longest_waiting(fleet)
    way = attachment(fleet, feature)
    if way.takes_terminal and not terminal.interactive():
        raise Problem("attach needs a terminal", hint=names.command("show", feature.name))
    os.execvpe(way.args[0], way.args, way.env)


@command()
@required_name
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
@click.option("--all", "everything", is_flag=True, help="Every agent that is not running, one after another.")
@click.option("--fresh", is_flag=True, help="Start a new conversation, with the task.")
@click.option("--agent", default="", metavar="AGENT", help="Start a new conversation with this agent.")
@foreground_flag
@take_env_flag
@json_flag
def resume(
    name: str | None,
    everything: bool,
    fresh: bool,
    agent: str,
    foreground: bool,
    take_env: bool,
    as_json: bool,
) -> None:
    """Bring back an agent's conversation, in the same worktree and with the same arguments.

    On a feature that has no agent, start one.
    """
    fleet = open_fleet()
    if everything and (name or foreground):
        raise click.UsageError("--all cannot be used with NAME or --foreground.")

    def one(name: str | None) -> tuple[Feature, str]:
        if take_env:
            take_environment(fleet, fleet.find(name))
        feature = resuming.resume(fleet, fleet.find(name), fresh=fresh, kind=agent, foreground=foreground)
        if foreground:
            run_here(fleet, feature)
        if everything:
            resuming.await_start(fleet, feature)
        return feature, f"Resumed {feature.name}"

    if everything:
        for_each(
            fleet,
            announced(fleet, resuming.resumable(fleet)),
            one,
            as_json,
            none="No agent is waiting to be resumed.",
        )
    else:
        feature, text = one(name)
        conclude(fleet, feature, text, as_json, then=names.command("attach", feature.name))


def run_here(fleet: Fleet, feature: Feature) -> NoReturn:
    raise click.exceptions.Exit(1 if run_agent(fleet, feature) else 0)


@command()
@json_flag
def sync(as_json: bool) -> None:
    """Make one pass of the supervisor now. It normally runs by itself."""
    done = sync_fleet(open_fleet())
    if as_json:
        terminal.print_json([{"name": name, "action": action} for name, action in done])
    else:
        terminal.say("\n".join(f"{name}: {action}" for name, action in done) or "There was nothing to do.")
