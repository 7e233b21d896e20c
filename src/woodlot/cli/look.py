"""The dashboard, list, show, diff and events."""

import json

import click

from woodlot.cli import rendering, terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_flag, optional_name
from woodlot.model.events import event_line
from woodlot.model.text import listed, sized
from woodlot.operations.core.wake import wake_if_needed
from woodlot.operations.features.gc import LARGE_TRASH, sweep_if_due, trash_size
from woodlot.operations.queries import events as history
from woodlot.operations.queries import status
from woodlot.operations.worktree import diff as change


def open_dashboard(context: click.Context) -> None:
    if not terminal.full_screen():
        context.invoke(list_features)
        return
    from woodlot.dashboard.app import Woodlot  # slow to import
    from woodlot.dashboard.fleet_screen import FleetScreen

    fleet = open_fleet()
    wake_if_needed(fleet)
    Woodlot(FleetScreen(fleet.home)).run()


@command("list")
@click.option("--all", "everything", is_flag=True, help="Include cleaned and abandoned features.")
@json_flag
def list_features(everything: bool, as_json: bool) -> None:
    """List features in all repositories, those that need you first."""
    fleet = open_fleet()
    wake_if_needed(fleet)
    rows = status.overview(fleet, everything=everything)
    if not fleet.caller.sandboxed:
        sweep_if_due(fleet.home, measure=True)
    if (size := trash_size(fleet.home)) > LARGE_TRASH:
        terminal.hint(f"removed worktrees take up {sized(size)}; `woodlot gc` shows them")
    for row in rows:
        if row.get("hookSilent"):
            fleet.report.warn(
                f"the hook of {row['name']} is silent: its agent is at a start-up dialog, or is running unguarded"
            )
    if as_json:
        terminal.print_json(rows)
    elif rows:
        rendering.print_features(rows)
    else:
        terminal.say("No features.")
        terminal.hint('woodlot spawn NAME "THE TASK"')


@command()
@optional_name
@json_flag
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
@json_flag
def diff(name: str | None, as_json: bool) -> None:
    """Show a feature's change against its own base, uncommitted and new files included.

    In review, it shows the frozen tree, which is what an approval covers.
    """
    fleet = open_fleet()
    feature = fleet.find(name)
    base, tree, too_large, since_frozen = change.diff(fleet, feature)
    if too_large:
        fleet.report.warn(f"too large to show before `ready`: {listed(too_large)}")
    if since_frozen:
        fleet.report.warn(
            f"this is the tree under review; the worktree now differs from it in {listed(since_frozen)}"
        )
    patch = change.patch(feature, base, tree)
    if as_json:
        terminal.print_json(
            {
                "base": base,
                "tree": tree,
                "files": change.changed_files(feature, base, tree),
                "patch": patch,
                "tooLarge": too_large,
                "sinceFrozen": since_frozen,
            }
        )
    else:
        rendering.print_patch(patch)


@command()
@optional_name
@click.option(
    "--limit", type=click.IntRange(0), default=50, show_default=True, help="How many of the newest."
)
@click.option("--follow", is_flag=True, help="Go on printing new ones. With --json, one object a line.")
@json_flag
def events(name: str | None, limit: int, follow: bool, as_json: bool) -> None:
    """Show what has happened, to one feature or to all."""
    fleet = open_fleet()
    if as_json and not follow:
        terminal.print_json(history.events(fleet, name, limit))
        return
    for event in (history.follow_events if follow else history.events)(fleet, name, limit):
        terminal.say(json.dumps(event) if as_json else event_line(event))
