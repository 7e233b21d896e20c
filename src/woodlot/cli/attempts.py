"""The commands `compare` and `pick`, which choose among several attempts at one task."""

import shlex

import click

from woodlot.cli import rendering, terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, optional_name
from woodlot.cli.outcome import run_for_each
from woodlot.model.features.names import command as hint_for
from woodlot.model.features.record import Feature
from woodlot.model.features.view import Changed, FeatureDetail
from woodlot.model.results import FailedItem
from woodlot.operations.core.lookup import find, find_work
from woodlot.operations.queries.diff import Diff
from woodlot.operations.spawning import attempts
from woodlot.operations.spawning.queued_or_started import abandon_work


@command()
@optional_name
@click.argument("other", required=False)
@json_of(list[FeatureDetail], Diff)
def compare(name: str | None, other: str | None, as_json: bool) -> None:
    """Show the attempts at a task side by side. Given two of them, show the diff from NAME to OTHER."""
    fleet = open_fleet()
    if other:
        diff = attempts.diff_between(fleet, find(fleet, name), find(fleet, other))
        if as_json:
            terminal.print_json(diff)
        else:
            rendering.print_patch(diff.patch + diff.submodule_patch)
        return

    views = attempts.compare(fleet, name)
    if as_json:
        terminal.print_json(views)
    else:
        _print_comparison(views)


def _print_comparison(views: list[FeatureDetail]) -> None:
    # Imported here because rich is slow to load.
    from rich.console import Console

    from woodlot.dashboard.comparison import comparison_table

    width = None if terminal.is_interactive() else 160
    Console(width=width).print(comparison_table(views))
    if len(views) > 1:
        first_two = shlex.join(view.address for view in views[:2])
        terminal.hint(f"`woodlot compare {first_two}` for a diff, then `woodlot pick NAME`")


@command()
@optional_name
@json_of(list[Changed | FailedItem])
def pick(name: str | None, as_json: bool) -> None:
    """Keep this attempt, and abandon the others. `restore` can bring them back. Nothing is approved."""
    fleet = open_fleet()
    chosen = find_work(fleet, name)
    other_attempts = {attempt.name: attempt for attempt in attempts.pick_attempt(fleet, chosen)}
    run_for_each(
        fleet,
        other_attempts,
        lambda attempt: abandon_work(fleet, other_attempts[attempt]),
        as_json,
        if_empty="No other attempt is left.",
    )
    if not as_json and isinstance(chosen, Feature) and chosen.review:
        terminal.hint(hint_for("review", chosen.name))
