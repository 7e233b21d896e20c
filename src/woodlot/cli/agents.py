"""The commands that control a feature's agent (`attach`, `send`, `stop` and `resume`), and `sync`."""

import os
from pathlib import Path
from typing import NoReturn

import click

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet, repository_filter
from woodlot.cli.options import (
    command,
    confine_flag,
    foreground_flag,
    json_of,
    optional_name,
    repo_option,
    required_name,
    take_env_flag,
)
from woodlot.cli.outcome import announce_selection, print_result, run_for_each
from woodlot.model.errors import BadInput
from woodlot.model.features import names
from woodlot.model.features.record import Feature
from woodlot.model.features.view import Changed
from woodlot.model.results import Done, FailedItem
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find, find_work, is_a_name
from woodlot.operations.queries.status import longest_waiting
from woodlot.operations.sessions import resume as resuming
from woodlot.operations.sessions.attach import attachment
from woodlot.operations.sessions.runner import run_agent
from woodlot.operations.sessions.stop import stop as stop_agent
from woodlot.operations.supervisor.loop import Step
from woodlot.operations.supervisor.loop import sync as sync_fleet


@command()
@optional_name
def attach(name: str | None) -> None:
    """Open an agent's terminal. Leave it running with tmux's detach key, Ctrl-b d; Alt-r opens the review.

    With no NAME outside a worktree, it goes to the agent that most needs you.
    """
    fleet = open_fleet()
    feature = find(fleet, name) if name else longest_waiting(fleet)
    program = attachment(fleet, feature)
    if program.takes_terminal and not terminal.is_interactive():
        raise BadInput(
            "attach needs a terminal",
            hint=f"run it in one, or see what the agent is doing with `{names.command('show', feature.name)}`",
        )
    os.execvpe(program.args[0], program.args, program.env)


@command()
@required_name
@click.argument("text", required=False)
@json_of(Changed)
def send(name: str, text: str | None, as_json: bool) -> None:
    """Give an agent a message, and wait until it has it. It is never typed into an open dialog.

    For a feature that is queued, it is added to the task.
    """
    # Imported here for speed: `spawn` loads this module too.
    from woodlot.operations.spawning.queued_or_started import send_or_append

    fleet = open_fleet()
    if text is not None:
        feature = find_work(fleet, name)
    elif is_a_name(fleet, name):
        raise click.UsageError("Missing argument 'TEXT'.")
    else:
        # The only argument is the message, for the feature whose worktree this is.
        text = name
        feature = find_work(fleet, None)
    print_result(fleet, send_or_append(fleet, feature, text), as_json)


@command()
@optional_name
@json_of(Changed)
def stop(name: str | None, as_json: bool) -> None:
    """Stop an agent and its tmux session. Its worktree and its conversation stay."""
    fleet = open_fleet()
    print_result(fleet, stop_agent(fleet, find(fleet, name)), as_json)


@command(usual=("--all", "--fresh"))
@optional_name
@click.option(
    "--all", "everything", is_flag=True, help="Resume every agent that is not running, one after another."
)
@click.option("--fresh", is_flag=True, help="Start a new conversation from the original task.")
@click.option("--agent", default="", metavar="AGENT", help="Start a new conversation with this agent.")
@confine_flag
@foreground_flag
@take_env_flag
@repo_option
@json_of(Changed, list[Changed | FailedItem])
def resume(
    name: str | None,
    everything: bool,
    fresh: bool,
    agent: str,
    confine: bool | None,
    foreground: bool,
    take_env: bool,
    repo: Path | None,
    as_json: bool,
) -> None:
    """Bring back an agent's conversation, in the same worktree and with the same arguments.

    On a feature that has no agent, start one.
    """
    fleet = open_fleet()
    if everything and (name or foreground):
        raise click.UsageError("--all cannot be used with NAME or --foreground.")

    repository = repository_filter(fleet, repo, only_with=("--all", everything))

    def resume_one(name: str | None) -> Done:
        feature = find(fleet, name)
        result = resuming.resume(
            fleet,
            feature,
            fresh=fresh,
            kind=agent,
            foreground=foreground,
            take_env=take_env,
            confine=confine is True,
            no_confine=confine is False,
        )
        if foreground:
            run_agent_in_foreground(fleet, result.feature)
        if everything:
            resuming.await_start(fleet, result.feature)
        return result

    if everything:
        selected = announce_selection(fleet, resuming.resumable(fleet, repository))
        run_for_each(fleet, selected, resume_one, as_json, if_empty="No agent is waiting to be resumed.")
    else:
        print_result(fleet, resume_one(name), as_json)


def run_agent_in_foreground(fleet: Fleet, feature: Feature) -> NoReturn:
    """Run the feature's agent in this terminal, and then exit: with 1 if the agent failed."""
    raise click.exceptions.Exit(1 if run_agent(fleet, feature) else 0)


@command()
@json_of(list[Step])
def sync(as_json: bool) -> None:
    """Do the supervisor's background work once, now. It normally runs by itself."""
    steps = sync_fleet(open_fleet())
    if as_json:
        terminal.print_json(steps)
    elif steps:
        terminal.say("\n".join(f"{step.name}: {step.action}" for step in steps))
    else:
        terminal.say("There was nothing to do.")
