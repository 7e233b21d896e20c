"""clean and abandon."""

from pathlib import Path

import click

from woodlot.cli.context import narrowed_to, open_fleet
from woodlot.cli.options import command, json_of, optional_name, repo_option, several_names
from woodlot.cli.outcome import announce, conclude, for_each
from woodlot.model.errors import NotFound
from woodlot.model.features.record import Feature
from woodlot.model.features.view import Changed
from woodlot.model.results import FailedItem
from woodlot.operations.core.lookup import feature_here, find, find_work
from woodlot.operations.features import remove


@command()
@several_names
@click.option(
    "--all",
    "merged",
    is_flag=True,
    help="Every merged feature, including those merged by hand or by squash.",
)
@click.option("--anyway", is_flag=True, help="Remove a merged feature even if its pre_cleaned hook fails.")
@repo_option
@json_of(list[Changed | FailedItem])
def clean(names: tuple[str, ...], merged: bool, anyway: bool, repo: Path | None, as_json: bool) -> None:
    """Remove the worktree and branch of features that have landed, or that changed nothing."""
    fleet = open_fleet()
    fleet.permit("clean")  # once, and not for each
    repository = narrowed_to(fleet, repo, only_with=("--all", merged))
    if not (names or merged or feature_here(fleet)):
        raise NotFound(
            "no feature was named",
            hint="`woodlot clean NAME`, or `woodlot clean --all` for all that are merged",
        )
    chosen = (
        [*names, *announce(fleet, remove.merged_features(fleet, repository))] if merged else names or [None]
    )
    for_each(
        fleet,
        chosen,
        lambda name: remove.clean(fleet, find(fleet, name), anyway=anyway),
        as_json,
        none="No feature is merged.",
    )


@command()
@optional_name
@json_of(Changed)
def abandon(name: str | None, as_json: bool) -> None:
    """Stop the agent, and move the worktree and its branch to the trash. `restore` undoes it."""
    fleet = open_fleet()
    if isinstance(work := find_work(fleet, name), Feature):
        conclude(fleet, remove.abandon(fleet, work), as_json)
    else:
        from woodlot.operations.spawning.queued_or_started import (
            abandon_work,  # it loads all that the queue can start
        )

        conclude(fleet, abandon_work(fleet, work), as_json)
