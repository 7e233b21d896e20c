"""Problems that a person at a terminal is asked about. Without one, they are errors."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import click

from woodlot.cli import terminal
from woodlot.cli.errors import show_problem
from woodlot.model.errors import ForwardedError, NotPermitted
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.repository.trust import Accepted, Untrusted, trust
from woodlot.operations.sandbox.mode import NoSandbox, give_consent
from woodlot.operations.setup.steps import StepFailed
from woodlot.store.settings import CONFIG_FILE

T = TypeVar("T")


def asking_for_trust(fleet: Fleet, attempt: Callable[[], T], *, yes: bool) -> T:
    if yes:
        fleet.permit("--yes")
    for _ in ("the forge's server", "the commands", "running without a sandbox"):
        try:
            return attempt()
        except (Untrusted, NoSandbox) as problem:
            if fleet.caller.is_agent or not (yes or terminal.interactive()):
                raise
            if isinstance(problem, Untrusted):
                put_to_person(fleet, problem, yes=yes)
            else:
                _ask_about_sandbox(fleet, problem, yes=yes)
    return attempt()


def _ask_about_sandbox(fleet: Fleet, problem: NoSandbox, *, yes: bool) -> None:
    fleet.report.warn(problem.message)
    if not (yes or terminal.confirm("Run unattended agents without a sandbox, now and later?")):
        raise NotPermitted("the agent was not started", hint="run the command again without --unattended")
    give_consent(fleet)


def put_to_person(fleet: Fleet, untrusted: Untrusted, *, yes: bool) -> Accepted:
    if list(untrusted.commands) != ["forge_url"]:
        click.echo(f"{CONFIG_FILE} has woodlot run these commands:", err=True)
    for line in untrusted.output.split("\n"):
        click.echo(f"  {terminal.styled(line, bold=True)}", err=True)
    if "forge_url" in untrusted.commands:
        click.echo("The server at forge_url gets your token.", err=True)
    if not (yes or terminal.confirm("Accept them?")):
        raise NotPermitted("the commands were not accepted", hint=f"edit {CONFIG_FILE}, then try again")
    return trust(fleet, untrusted.repository, untrusted.commands)


def asking_on_failure(
    fleet: Fleet, attempt: Callable[[], Done], again: Callable[[Feature, bool], Done] | None = None
) -> Done:
    """`again` retries a blocked feature or, given True, passes its failed step. By default it is `advance`."""
    while True:
        try:
            return attempt()
        except StepFailed as failure:
            if not terminal.interactive() or fleet.caller.is_agent:
                raise
            from woodlot.operations.features.advance import advance  # only a failure pays for loading these
            from woodlot.operations.features.remove import abandon

            again = again or (lambda feature, anyway: advance(fleet, feature, anyway=anyway))
            show_problem(failure.cause)
            answer = terminal.choose("What now?", ["retry", "go on", "abandon", "leave it blocked"])
            name = failure.feature.name
            if answer == "abandon":
                fleet.report.step(abandon(fleet, failure.feature).summary)
                raise ForwardedError(
                    failure.kind, f"{name} was abandoned", hint=command("restore", name)
                ) from None
            if answer == "leave it blocked":
                raise ForwardedError(failure.kind, f"{name} is still blocked", hint=failure.hint) from None
            attempt = partial(again, failure.feature, answer == "go on")
