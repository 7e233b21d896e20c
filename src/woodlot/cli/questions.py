"""Turns some errors into questions for the person at the terminal. Without a terminal, they stay errors."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import click

from woodlot.cli import terminal
from woodlot.cli.errors import show_error
from woodlot.model.errors import ForwardedError, NotPermitted
from woodlot.model.features.groups import MOST_MEMBERS
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.repository.trust import Accepted, Untrusted, trust
from woodlot.operations.sandbox.mode import NoSandbox, give_consent
from woodlot.operations.setup.steps import StepFailed
from woodlot.store.settings import CONFIG_FILE

T = TypeVar("T")

# One question each about the forge's server, running without a sandbox, and each repository's commands.
_MAX_TRUST_QUESTIONS = 2 + MOST_MEMBERS


def run_with_trust_prompts(fleet: Fleet, operation: Callable[[], T], *, yes: bool) -> T:
    """Run an operation. Each time it fails for lack of the person's consent, ask for that and run it again.

    With `yes`, consent is given without asking. An agent cannot give it.
    """
    if yes:
        fleet.permit("--yes")

    for _ in range(_MAX_TRUST_QUESTIONS):
        try:
            return operation()
        except (Untrusted, NoSandbox) as error:
            if fleet.caller.is_agent or not (yes or terminal.is_interactive()):
                raise
            if isinstance(error, Untrusted):
                confirm_commands(fleet, error, yes=yes)
            else:
                _ask_about_sandbox(fleet, error, yes=yes)
    return operation()


def _ask_about_sandbox(fleet: Fleet, error: NoSandbox, *, yes: bool) -> None:
    """Record the person's consent to unattended agents without a sandbox, or raise NotPermitted."""
    fleet.report.warn(error.message)
    if not (yes or terminal.confirm("Run unattended agents without a sandbox, now and later?")):
        raise NotPermitted("the agent was not started", hint="run the command again without --unattended")
    give_consent(fleet)


def confirm_commands(fleet: Fleet, untrusted: Untrusted, *, yes: bool) -> Accepted:
    """Show a config's untrusted commands, and record that the person accepts them, or raise NotPermitted."""
    if list(untrusted.commands) != ["forge_url"]:
        is_here = fleet.context.cwd and fleet.context.cwd.is_relative_to(untrusted.repository.root)
        file = CONFIG_FILE if is_here else untrusted.repository.root / CONFIG_FILE
        click.echo(terminal.styled(f"{file} has woodlot run these commands:"), err=True)
    for line in untrusted.output.split("\n"):
        click.echo(f"  {terminal.styled(line, bold=True)}", err=True)
    if "forge_url" in untrusted.commands:
        click.echo("The server at forge_url gets your token.", err=True)
    if not (yes or terminal.confirm("Accept them?")):
        raise NotPermitted("the commands were not accepted", hint=f"edit {CONFIG_FILE}, then try again")
    return trust(fleet, untrusted.repository, untrusted.commands)


def run_with_failure_prompts(
    fleet: Fleet, operation: Callable[[], Done], retry: Callable[[Feature, bool], Done] | None = None
) -> Done:
    """Run an operation. Each time set-up or the baseline fails, ask the person what to do next.

    `retry` is called with the blocked feature, and whether to go past the failed step. The default is `advance`.
    """
    while True:
        try:
            return operation()
        except StepFailed as failure:
            if not terminal.is_interactive() or fleet.caller.is_agent:
                raise
            # Imported here for speed: only a failure needs these.
            from woodlot.operations.features.advance import advance
            from woodlot.operations.features.remove import abandon

            show_error(failure.cause)
            answer = terminal.choose("What now?", ["retry", "go on", "abandon", "leave it blocked"])
            name = failure.feature.name
            if answer == "abandon":
                fleet.report.step(abandon(fleet, failure.feature).summary)
                raise ForwardedError(
                    failure.kind, f"{name} was abandoned", hint=command("restore", name)
                ) from None
            if answer == "leave it blocked":
                raise ForwardedError(failure.kind, f"{name} is still blocked", hint=failure.hint) from None

            anyway = answer == "go on"
            if retry is None:
                operation = partial(advance, fleet, failure.feature, anyway=anyway)
            else:
                operation = partial(retry, failure.feature, anyway)
