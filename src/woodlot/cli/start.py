"""spawn and advance."""

from functools import partial
from pathlib import Path

import click

from woodlot.cli.context import current_repository, open_fleet
from woodlot.cli.options import (
    base_option,
    branch_option,
    command,
    confine_flag,
    foreground_flag,
    json_of,
    no_cache_flag,
    optional_name,
    take_env_flag,
    yes_flag,
)
from woodlot.cli.outcome import conclude
from woodlot.cli.questions import asking_for_trust, asking_on_failure
from woodlot.cli.talk import run_here
from woodlot.model import prompts
from woodlot.model.clients import BUILT_IN, DEFAULT
from woodlot.model.feature import Agent
from woodlot.model.feature_view import Changed
from woodlot.model.pipeline import Mode
from woodlot.model.problem import BadInput
from woodlot.operations.core.lookup import find
from woodlot.operations.features.advance import advance as advance_feature
from woodlot.operations.features.new_record import Order
from woodlot.operations.features.spawn import spawn as spawn_feature
from woodlot.system import files


@command(passing=True)
@click.argument("name")
@click.argument("text", default="")
@click.option("--prompt-file", metavar="FILE", help="Read the task from a file, or from stdin with -.")
@click.option(
    "--mode",
    type=click.Choice(["slfg", "auto", "phased"]),
    default="slfg",
    help="slfg (or auto), the default, is one run. phased goes by stages, and pauses after the plan.",
)
@click.option(
    "--agent",
    default=DEFAULT,
    show_default=True,
    metavar="AGENT",
    help=f"{', '.join(BUILT_IN)}, or one from the settings.",
)
@click.option("--unattended", is_flag=True, help="Let the agent edit and run commands without asking.")
@confine_flag
@foreground_flag
@base_option
@branch_option
@no_cache_flag
@yes_flag
@json_of(Changed)
def spawn(
    name: str,
    text: str,
    prompt_file: str | None,
    mode: str,
    agent: str,
    unattended: bool,
    confine: bool | None,
    foreground: bool,
    base: str,
    branch: str,
    no_cache: bool,
    yes: bool,
    as_json: bool,
    passed: tuple[str, ...],
) -> None:
    """Make a worktree and start an agent on the task TEXT, in tmux.

    Returns once the worktree exists; the agent starts while set-up and the baseline run. ARGS go to the agent.
    """
    fleet = open_fleet()
    repository = current_repository(fleet)
    task = "\n\n".join(filter(None, [text, _read_task(prompt_file) if prompt_file else ""]))
    pipeline = Mode.SLFG if mode == "auto" else Mode(mode)
    order = Order(
        name,
        task,
        text,
        base,
        branch,
        Agent(
            agent,
            passed,
            unattended,
            foreground=foreground,
            confine={True: "always", False: "never", None: ""}[confine],
        ),
        pipeline,
        no_cache,
    )
    done = asking_for_trust(fleet, lambda: spawn_feature(fleet, order, repository), yes=yes)
    if foreground:
        run_here(fleet, done.feature)
    conclude(fleet, done, as_json)


def _read_task(source: str) -> str:
    text = files.read_text(Path("/dev/stdin" if source == "-" else source), prompts.MAX_TEXT_BYTES)
    if text is None or not text.strip():
        raise BadInput(
            f"{source} {'does not exist' if text is None else 'is empty'}", hint="check --prompt-file"
        )
    return text


@command()
@optional_name
@click.option("--anyway", is_flag=True, help="Pass the failed step. The review will say so.")
@take_env_flag
@json_of(Changed)
def advance(name: str | None, anyway: bool, take_env: bool, as_json: bool) -> None:
    """Retry the step that failed, and go on as far as possible."""
    fleet = open_fleet()
    attempt = partial(advance_feature, fleet, find(fleet, name), anyway=anyway, take_env=take_env)
    conclude(fleet, asking_on_failure(fleet, attempt), as_json)
