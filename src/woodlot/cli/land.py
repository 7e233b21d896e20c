"""merge, pr, update and conflicts."""

from pathlib import Path

import click

from woodlot.cli import terminal
from woodlot.cli.context import narrowed_to, open_fleet
from woodlot.cli.options import command, json_of, optional_name, repo_option, several_names
from woodlot.cli.outcome import announce, conclude, for_each
from woodlot.model.feature_view import Changed
from woodlot.model.results import FailedItem
from woodlot.model.text import listed
from woodlot.operations.core.lookup import find
from woodlot.operations.features.merge_and_clean import merge_and_clean
from woodlot.operations.landing.conflicts import Conflicts, landing_order
from woodlot.operations.landing.conflicts import conflicts as forecast_conflicts
from woodlot.operations.landing.merge import merge as merge_feature
from woodlot.operations.landing.pr import open_pull_request
from woodlot.operations.landing.update import update as update_feature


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
    chosen = [*names, *announce(fleet, landing_order(fleet, repository))] if everything else names or [None]
    land = merge_and_clean if then_clean else merge_feature
    for_each(
        fleet,
        chosen,
        lambda name: land(fleet, find(fleet, name), into, anyway=anyway),
        as_json,
        none="No feature is approved.",
    )


@command()
@optional_name
@json_of(Changed)
def update(name: str | None, as_json: bool) -> None:
    """Bring the base's new commits into a feature. Without conflicts, an approval carries over."""
    fleet = open_fleet()
    conclude(fleet, update_feature(fleet, find(fleet, name)), as_json)


@command()
@repo_option
@json_of(Conflicts)
def conflicts(repo: Path | None, as_json: bool) -> None:
    """Forecast which features clash with their base and with each other, uncommitted work included."""
    fleet = open_fleet()
    forecast = forecast_conflicts(fleet, narrowed_to(fleet, repo))
    if as_json:
        terminal.print_json(forecast)
        return
    for entry in (found := forecast.features):
        clashes = ({entry.target: entry.with_base} if entry.with_base else {}) | entry.with_features
        terminal.say(f"{entry.address}: {'clashes' if clashes else 'no conflicts'}")
        for other, paths in clashes.items():
            terminal.say(f"  with {other} in {listed(paths)}")
    terminal.say(
        f"Suggested order: {', '.join(entry.address for entry in found)}" if found else "No open features."
    )


@command()
@optional_name
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@click.option("--with-task", is_flag=True, help="Also publish the task and the plan in its description.")
@click.option("--anyway", is_flag=True, help="Push it even if it does not pass in a clean checkout.")
@json_of(Changed)
def pr(name: str | None, draft: bool, with_task: bool, anyway: bool, as_json: bool) -> None:
    """Push the approved commit, and open or update its pull request. woodlot then follows its checks."""
    fleet = open_fleet()
    done = open_pull_request(fleet, find(fleet, name), draft=draft, with_task=with_task, anyway=anyway)
    conclude(fleet, done, as_json)
