"""compare and pick."""

import shlex

import click

from woodlot.cli import rendering, terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, optional_name
from woodlot.cli.outcome import for_each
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
        found = attempts.difference(fleet, find(fleet, name), find(fleet, other))
        return (
            terminal.print_json(found)
            if as_json
            else rendering.print_patch(found.patch + found.submodule_patch)
        )
    rows = attempts.compare(fleet, name)
    if as_json:
        return terminal.print_json(rows)
    from rich.console import Console  # slow to import

    from woodlot.dashboard.comparison import side_by_side

    Console(width=None if terminal.interactive() else 160).print(side_by_side(rows))
    two = shlex.join(row.address for row in rows[:2])
    return (
        terminal.hint(f"`woodlot compare {two}` for a diff, then `woodlot pick NAME`")
        if len(rows) > 1
        else None
    )


@command()
@optional_name
@json_of(list[Changed | FailedItem])
def pick(name: str | None, as_json: bool) -> None:
    """Keep this attempt, and abandon the others. `restore` can bring them back. Nothing is approved."""
    fleet = open_fleet()
    chosen = find_work(fleet, name)
    rivals = {rival.name: rival for rival in attempts.rivals_of(fleet, chosen)}
    for_each(
        fleet,
        rivals,
        lambda rival: abandon_work(fleet, rivals[rival]),
        as_json,
        none="No other attempt is left.",
    )
    if not as_json and isinstance(chosen, Feature) and chosen.review:
        terminal.hint(hint_for("review", chosen.name))
