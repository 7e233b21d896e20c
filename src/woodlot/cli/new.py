"""The commands for a feature that woodlot starts no agent on: `new`, `claim` and `release`.

They are kept apart from `spawn`, so that they do not load the code that runs agents.
"""

from functools import partial

import click

from woodlot.cli.context import current_repository, open_fleet
from woodlot.cli.options import (
    also_options,
    base_option,
    branch_option,
    command,
    json_of,
    no_cache_flag,
    optional_name,
    repositories_asked_for,
    yes_flag,
)
from woodlot.cli.outcome import print_result
from woodlot.cli.questions import run_with_failure_prompts, run_with_trust_prompts
from woodlot.model.features.view import Changed
from woodlot.operations.core.lookup import find
from woodlot.operations.features.new import new as new_feature
from woodlot.operations.features.new_record import Order
from woodlot.operations.sessions import claim as holds


@command(usual=("--base", "--branch"))
@click.argument("name")
@click.argument("text", default="")
@also_options
@base_option
@branch_option
@click.option("--no-claim", is_flag=True, help="When an agent runs this, do not assign the feature to it.")
@no_cache_flag
@yes_flag
@json_of(Changed)
def new(
    name: str,
    text: str,
    also: tuple[str, ...],
    alone: bool,
    base: str,
    branch: str,
    no_claim: bool,
    no_cache: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Make a worktree, set it up, run the checks once, and print its path. No agent is started."""
    fleet = open_fleet()
    order = Order(
        name, text, base=base, branch=branch, no_cache=no_cache, also=repositories_asked_for(also, alone)
    )
    create = partial(new_feature, fleet, order, current_repository(fleet), claim=not no_claim)
    result = run_with_failure_prompts(fleet, partial(run_with_trust_prompts, fleet, create, yes=yes))
    print_result(fleet, result, as_json, output=result.feature.worktree_path)


@command()
@optional_name
@json_of(Changed)
def claim(name: str | None, as_json: bool) -> None:
    """Assign a feature to the agent that runs this. No other running agent may be holding it."""
    fleet = open_fleet()
    print_result(fleet, holds.claim(fleet, find(fleet, name)), as_json)


@command()
@optional_name
@json_of(Changed)
def release(name: str | None, as_json: bool) -> None:
    """Free a feature from the agent that holds it."""
    fleet = open_fleet()
    print_result(fleet, holds.release(fleet, find(fleet, name)), as_json)
