"""The dashboard, list, show, diff, events and history."""

import json
from pathlib import Path

import click

from woodlot.cli import rendering, terminal
from woodlot.cli.context import narrowed_to, open_fleet
from woodlot.cli.options import command, json_of, optional_name, repo_option
from woodlot.model.events import Event, event_line
from woodlot.model.feature_view import FeatureDetail, FeatureView
from woodlot.model.history import Deed, deed_line
from woodlot.model.text import sized
from woodlot.operations.core.lookup import find
from woodlot.operations.core.wake import wake_if_needed
from woodlot.operations.features.gc import LARGE_TRASH, trash_size
from woodlot.operations.queries import status
from woodlot.operations.queries.diff import Diff
from woodlot.operations.queries.diff import diff as diff_of
from woodlot.operations.queries.events import events as logged_events
from woodlot.operations.queries.events import follow_events
from woodlot.operations.queries.history import history as deeds_of


def open_dashboard(context: click.Context) -> None:
    if not terminal.full_screen():
        context.invoke(list_features)
        return
    from woodlot.dashboard.app import Woodlot  # slow to import
    from woodlot.dashboard.fleet_screen import FleetScreen

    fleet = open_fleet("dashboard")
    wake_if_needed(fleet)
    Woodlot(FleetScreen(fleet.context)).run()


@command("list")
@click.option("--all", "everything", is_flag=True, help="Include cleaned and abandoned features.")
@repo_option
@json_of(list[FeatureView])
def list_features(everything: bool, repo: Path | None, as_json: bool) -> None:
    """List features in all repositories, those that need you first."""
    fleet = open_fleet()
    wake_if_needed(fleet)
    rows = status.overview(fleet, everything=everything, repository=narrowed_to(fleet, repo))
    if (size := trash_size(fleet)) > LARGE_TRASH:
        terminal.hint(f"removed worktrees take up {sized(size)}; `woodlot gc` shows them")
    for warning in (warning for row in rows for warning in row.warnings):
        fleet.report.warn(warning)
    if as_json:
        terminal.print_json(rows)
    elif rows:
        rendering.print_features(rows)
    else:
        terminal.say("No features.")
        terminal.hint('woodlot spawn NAME "THE TASK"')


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


@command()
@optional_name
@json_of(Diff)
def diff(name: str | None, as_json: bool) -> None:
    """Show a feature's change against its own base, uncommitted and new files included.

    In review, it shows the frozen tree, which is what an approval covers.
    """
    fleet = open_fleet()
    change = diff_of(fleet, find(fleet, name))
    if as_json:
        terminal.print_json(change)
    else:
        rendering.print_patch(change.patch)


@command()
@optional_name
@click.option(
    "--limit", type=click.IntRange(0), default=50, show_default=True, help="How many of the newest."
)
@click.option("--follow", is_flag=True, help="Go on printing new ones. With --json, one object a line.")
@json_of(list[Event])
def events(name: str | None, limit: int, follow: bool, as_json: bool) -> None:
    """Show what has happened, to one feature or to all."""
    fleet = open_fleet()
    if as_json and not follow:
        terminal.print_json(logged_events(fleet, name, limit))
        return
    for event in (follow_events if follow else logged_events)(fleet, name, limit):
        terminal.say(json.dumps(event) if as_json else event_line(event))


@command()
@optional_name
@json_of(list[Deed])
def history(name: str | None, as_json: bool) -> None:
    """Show who did what to a feature, oldest first. It works after the feature is cleaned too."""
    deeds = deeds_of(open_fleet(), name)
    if as_json:
        terminal.print_json(deeds)
    else:
        terminal.say("\n".join(map(deed_line, deeds)) or "Nothing is recorded of it.")
