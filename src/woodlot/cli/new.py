"""`new`. It has a module to itself so that it loads nothing that only agents need."""

from pathlib import Path

import click

from woodlot.cli.context import conclude, current_repository, open_fleet
from woodlot.cli.options import (
    base_option,
    branch_option,
    command,
    json_flag,
    yes_flag,
)
from woodlot.cli.questions import asking_for_trust, asking_on_failure
from woodlot.model import names
from woodlot.operations.features.new import new as new_feature
from woodlot.operations.features.new_record import Order


@command()
@click.argument("name")
@click.argument("text", default="")
@base_option
@branch_option
@click.option("--no-claim", is_flag=True, help="Do not bind the calling agent to the feature.")
@yes_flag
@json_flag
def new(name: str, text: str, base: str, branch: str, no_claim: bool, yes: bool, as_json: bool) -> None:
    """Make a worktree, set it up, run the baseline, and print its path. No agent is started."""
    fleet, repository = open_fleet(), current_repository()
    if yes:
        fleet.caller.permit("--yes")
    order = Order(name, text, base=base, branch=branch, called_from=Path.cwd())
    feature = asking_on_failure(
        fleet,
        lambda: asking_for_trust(
            fleet, lambda: new_feature(fleet, repository, order, claim=not no_claim), yes=yes
        ),
    )
    conclude(
        fleet,
        feature,
        feature.worktree_path,
        as_json,
        then=f"work there, then `{names.command('ready', name)}`",
    )
