"""The commands that show what has happened: `events`, `history` and `log`."""

import json
import sys

import click

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, optional_name
from woodlot.model.features.events import Event, event_line
from woodlot.model.features.history import HistoryEntry, history_line
from woodlot.model.features.news import News
from woodlot.model.hosts.shared_results import CheckLog
from woodlot.operations.core.lookup import find
from woodlot.operations.queries.details import check_log
from woodlot.operations.queries.history import events as logged_events
from woodlot.operations.queries.history import follow_events
from woodlot.operations.queries.history import history as history_of


@command()
@optional_name
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=50,
    show_default=True,
    metavar="N",
    help="How many of the newest events to show.",
)
@click.option("--follow", is_flag=True, help="Keep printing new events. With --json, one object a line.")
@json_of(list[Event])
def events(name: str | None, limit: int, follow: bool, as_json: bool) -> None:
    """Show what has happened, to one feature or to all."""
    fleet = open_fleet()
    limit = min(limit, sys.maxsize)
    if as_json and not follow:
        terminal.print_json(logged_events(fleet, name, limit))
        return

    read_events = follow_events if follow else logged_events
    for event in read_events(fleet, name, limit):
        terminal.say(json.dumps(event) if as_json else event_line(event))


@command()
@optional_name
@click.option(
    "--unseen", is_flag=True, help="Sum up what has happened to each feature since you last looked."
)
@json_of(list[HistoryEntry], list[News])
def history(name: str | None, unseen: bool, as_json: bool) -> None:
    """Show who did what to a feature, oldest first. It works after the feature is cleaned too."""
    if unseen and name:
        raise click.UsageError("--unseen covers all features, and takes no NAME.")
    if unseen:
        _print_unseen(as_json)
        return

    entries = history_of(open_fleet(), name)
    if as_json:
        terminal.print_json(entries)
    else:
        terminal.say("\n".join(map(history_line, entries)) or "No history yet.")


def _print_unseen(as_json: bool) -> None:
    """Print what is new, and mark it as seen unless an agent is asking."""
    from woodlot.operations.queries.unseen import mark_seen, unseen  # slow to import

    fleet = open_fleet()
    news = unseen(fleet)
    if as_json:
        terminal.print_json(news.features)
    else:
        terminal.say("\n".join(news.lines) or "Nothing has happened since you last looked.")
    if news.features and not fleet.caller.is_agent:
        mark_seen(fleet, news.seen)


@command()
@optional_name
@json_of(CheckLog)
def log(name: str | None, as_json: bool) -> None:
    """Show what a feature's checks printed. Outside review, show the latest output of all its scripts."""
    fleet = open_fleet()
    result = check_log(fleet, find(fleet, name))
    if as_json:
        terminal.print_json(result)
    else:
        terminal.say(result.log)
