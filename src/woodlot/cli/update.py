"""The commands `update` and `conflicts`, which deal with changes to a feature's base."""

from pathlib import Path

import click

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet, repository_filter
from woodlot.cli.options import command, json_of, optional_name, repo_option
from woodlot.cli.outcome import print_result
from woodlot.model.errors import WoodlotError
from woodlot.model.features.view import Changed
from woodlot.model.sessions.prompts import CONFLICTS_BEGIN
from woodlot.model.text import listed
from woodlot.operations.core.lookup import find
from woodlot.operations.landing.conflicts import Conflicts
from woodlot.operations.landing.conflicts import conflicts as forecast_conflicts
from woodlot.operations.landing.update import update as update_feature


@command()
@optional_name
@json_of(Changed)
def update(name: str | None, as_json: bool) -> None:
    """Bring the base's new commits into a feature. Without conflicts, an approval carries over."""
    fleet = open_fleet()
    try:
        result = update_feature(fleet, find(fleet, name))
    except WoodlotError as error:
        if as_json or not error.message.startswith(CONFLICTS_BEGIN):
            raise
        terminal.say(error.message)  # an agent's next step, and no mistake
        raise click.exceptions.Exit(1) from None
    print_result(fleet, result, as_json)


@command()
@repo_option
@json_of(Conflicts)
def conflicts(repo: Path | None, as_json: bool) -> None:
    """Show which features would conflict with their base or with each other, uncommitted work included."""
    fleet = open_fleet()
    forecast = forecast_conflicts(fleet, repository_filter(fleet, repo))
    if as_json:
        terminal.print_json(forecast)
    elif forecast.features:
        _print_conflicts(forecast)
    else:
        terminal.say("No open features.")


def _print_conflicts(forecast: Conflicts) -> None:
    addresses = {entry.name: entry.address for entry in forecast.features}
    for entry in forecast.features:
        conflicting_paths = {}  # by the branch or the feature that they conflict with
        if entry.with_base:
            conflicting_paths[entry.target] = entry.with_base
        for key, paths in entry.with_features.items():
            conflicting_paths[addresses[key]] = paths

        status = "clashes" if conflicting_paths else "no conflicts"
        terminal.say(f"{entry.address}: {status}")
        for other, paths in conflicting_paths.items():
            terminal.say(f"  with {other} in {listed(paths)}")
    terminal.say(f"Suggested order: {', '.join(entry.address for entry in forecast.features)}")
    for advice in forecast.advice:
        terminal.say(advice)
