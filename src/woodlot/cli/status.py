"""The commands that show the state of features: `list`, `show`, `wait`, and `woodlot` alone."""

from pathlib import Path

import click

from woodlot.cli import rendering, terminal
from woodlot.cli.context import open_fleet, repository_filter
from woodlot.cli.options import command, json_of, optional_name, repo_option, several_names
from woodlot.model.features.view import FeatureDetail, FeatureView
from woodlot.model.text import format_size
from woodlot.operations.core.lookup import feature_here
from woodlot.operations.core.wake import wake_if_needed
from woodlot.operations.features.gc import LARGE_TRASH, trash_size
from woodlot.operations.queries import status


def open_dashboard(context: click.Context) -> None:
    """Run the dashboard or, without a terminal that can show it, `woodlot list`."""
    if not terminal.supports_full_screen():
        context.invoke(list_features)
        return

    # Imported here because Textual is slow to load.
    from woodlot.dashboard.app import Woodlot
    from woodlot.dashboard.fleet_screen import FleetScreen

    fleet = open_fleet("dashboard")
    wake_if_needed(fleet)
    app = Woodlot(FleetScreen(fleet.context))
    app.run()
    context.exit(app.return_code or 0)


@command("list")
@click.option("--all", "everything", is_flag=True, help="Include cleaned and abandoned features.")
@repo_option
@json_of(list[FeatureView])
def list_features(everything: bool, repo: Path | None, as_json: bool) -> None:
    """List features in all repositories, those that need you first."""
    fleet = open_fleet()
    wake_if_needed(fleet)
    rows = status.overview(fleet, everything=everything, repository=repository_filter(fleet, repo))

    size = trash_size(fleet)
    if size > LARGE_TRASH:
        terminal.hint(f"removed worktrees take up {format_size(size)}; `woodlot gc` shows them")
    unique_warnings = dict.fromkeys(warning for row in rows for warning in row.warnings)
    for warning in unique_warnings:
        fleet.report.warn(warning)
    if as_json:
        terminal.print_json(rows)
    elif rows:
        rendering.print_features(rows)
    else:
        terminal.say("No features.")
        terminal.hint('woodlot spawn "THE TASK"')


@command()
@optional_name
@json_of(FeatureDetail)
def show(name: str | None, as_json: bool) -> None:
    """Show one feature: its state, what it waits for, and where its files are."""
    fleet = open_fleet()
    wake_if_needed(fleet)
    row = status.describe(fleet, name)
    if as_json:
        terminal.print_json(row)
    else:
        rendering.print_feature(row)


@command("status")
@json_of(FeatureDetail, list[FeatureView])
@click.pass_context
def show_or_list(context: click.Context, as_json: bool) -> None:
    """Show the feature whose worktree this is or, anywhere else, list them all."""
    if feature_here(open_fleet()):
        context.invoke(show, as_json=as_json)
    else:
        context.invoke(list_features, as_json=as_json)


@command()
@several_names
@click.option(
    "--state",
    "states",
    multiple=True,
    metavar="STATE",
    help="Wait for this state or phase instead, such as merged. Repeatable.",
)
@click.option(
    "--timeout", type=click.FloatRange(min=0), metavar="SECONDS", help="Give up after this long, and exit 1."
)
@json_of(list[FeatureDetail])
def wait(names: tuple[str, ...], states: tuple[str, ...], timeout: float | None, as_json: bool) -> None:
    """Wait until each of these features needs a person or has finished."""
    from woodlot.operations.queries.wait import wait as wait_for  # imported here to keep `list` fast

    if not names:
        raise click.UsageError("Missing argument 'NAME...'.")
    rows = wait_for(open_fleet(), names, states, timeout)
    if as_json:
        terminal.print_json(rows)
    else:
        rendering.print_features(list(rows))
