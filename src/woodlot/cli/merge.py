"""`merge`."""

from pathlib import Path

import click

from woodlot.cli.context import narrowed_to, open_fleet
from woodlot.cli.options import command, json_of, repo_option, several_names
from woodlot.cli.outcome import announce, for_each
from woodlot.model.feature_view import Changed
from woodlot.model.results import FailedItem
from woodlot.operations.core.lookup import find
from woodlot.operations.landing.merge import merge as merge_feature


@command()
@several_names
@click.option(
    "--all", "everything", is_flag=True, help="Every approved feature, in the order of `conflicts`."
)
@click.option("--into", default="", metavar="BRANCH", help="Land on this branch instead of the base.")
@click.option("--clean", "then_clean", is_flag=True, help="Also remove the worktree and the branch.")
@click.option("--anyway", is_flag=True, help="Land it even if the merged result does not pass.")
@repo_option
@json_of(list[Changed | FailedItem])
def merge(
    names: tuple[str, ...],
    everything: bool,
    into: str,
    then_clean: bool,
    anyway: bool,
    repo: Path | None,
    as_json: bool,
) -> None:
    """Land approved features. Each result is validated first, in a clean checkout."""
    fleet = open_fleet()
    fleet.permit("merge")  # once, and not for each
    repository = narrowed_to(fleet, repo, only_with=("--all", everything))
    chosen: list[str | None] = [*names] if names or everything else [None]
    land = merge_feature
    if everything:  # a plain merge does without loading these two
        from woodlot.operations.landing.conflicts import landing_order

        chosen += announce(fleet, landing_order(fleet, repository))
    if then_clean:
        from woodlot.operations.features.merge_and_clean import merge_and_clean

        land = merge_and_clean
    for_each(
        fleet,
        chosen,
        lambda name: land(fleet, find(fleet, name), into, anyway=anyway),
        as_json,
        none="No feature is approved.",
    )
