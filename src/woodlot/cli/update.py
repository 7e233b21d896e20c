"""update and conflicts."""

from pathlib import Path

from woodlot.cli import terminal
from woodlot.cli.context import narrowed_to, open_fleet
from woodlot.cli.options import command, json_of, optional_name, repo_option
from woodlot.cli.outcome import conclude
from woodlot.model.features.view import Changed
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
    conclude(fleet, update_feature(fleet, find(fleet, name)), as_json)


@command()
@repo_option
@json_of(Conflicts)
def conflicts(repo: Path | None, as_json: bool) -> None:
    """Show which features would conflict with their base or with each other, uncommitted work included."""
    fleet = open_fleet()
    forecast = forecast_conflicts(fleet, narrowed_to(fleet, repo))
    if as_json:
        terminal.print_json(forecast)
        return
    addresses = {entry.name: entry.address for entry in forecast.features}
    for entry in (found := forecast.features):
        clashes = ({entry.target: entry.with_base} if entry.with_base else {}) | {
            addresses[key]: paths for key, paths in entry.with_features.items()
        }
        terminal.say(f"{entry.address}: {'clashes' if clashes else 'no conflicts'}")
        for other, paths in clashes.items():
            terminal.say(f"  with {other} in {listed(paths)}")
    terminal.say(
        f"Suggested order: {', '.join(entry.address for entry in found)}" if found else "No open features."
    )
