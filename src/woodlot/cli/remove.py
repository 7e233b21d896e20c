"""The commands that remove features: `clean` and `abandon`."""

from pathlib import Path

import click

from woodlot.cli.context import open_fleet, repository_filter
from woodlot.cli.options import command, json_of, optional_name, repo_option, several_names
from woodlot.cli.outcome import announce_selection, print_result, run_for_each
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
    fleet.permit("clean")  # here, so that a refusal is reported once and not for each feature
    repository = repository_filter(fleet, repo, only_with=("--all", merged))
    if not (names or merged or feature_here(fleet)):
        raise NotFound(
            "no feature was named",
            hint="`woodlot clean NAME`, or `woodlot clean --all` for all that are merged",
        )

    selected: list[str | None] = list(names)
    if merged:
        selected += announce_selection(fleet, remove.merged_features(fleet, repository))
    elif not names:
        selected = [None]  # the feature whose worktree this is
    run_for_each(
        fleet,
        selected,
        lambda name: remove.clean(fleet, find(fleet, name), anyway=anyway),
        as_json,
        if_empty="No feature is merged.",
    )


@command()
@optional_name
@json_of(Changed)
def abandon(name: str | None, as_json: bool) -> None:
    """Stop the agent, and move the worktree and its branch to the trash. `restore` undoes it."""
    fleet = open_fleet()
    work = find_work(fleet, name)
    if isinstance(work, Feature):
        print_result(fleet, remove.abandon(fleet, work), as_json)
    else:
        # Imported here for speed: it loads everything that the queue can start.
        from woodlot.operations.spawning.queued_or_started import abandon_work

        print_result(fleet, abandon_work(fleet, work), as_json)
