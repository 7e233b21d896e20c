"""Prints the results of commands that change features, as text or as JSON."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

import click
from msgspec.structs import asdict

from woodlot.cli import terminal
from woodlot.cli.errors import show_error
from woodlot.model.errors import WoodlotError, as_error
from woodlot.model.features.record import Feature
from woodlot.model.features.view import Changed
from woodlot.model.results import Done, FailedItem, failure
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet

if TYPE_CHECKING:
    from woodlot.model.spawning.queue import Queued

T = TypeVar("T")


def print_result(fleet: Fleet, result: "Done | Queued", as_json: bool, *, output: str = "") -> None:
    """Print an operation's result, and the next step if it has one.

    A command whose output is read by scripts gives `output`, which is printed instead of the summary.
    """

    if as_json:
        terminal.print_json(_json_view(fleet, result))
        return
    terminal.say(output or _summary(fleet, result))
    if result.then:
        terminal.hint(result.then)


def print_results(fleet: Fleet, results: "Sequence[Done | Queued]", as_json: bool, *, if_empty: str) -> None:
    """Print the results of several operations, or `if_empty` if there are none."""
    if as_json:
        from woodlot.operations.queries.status import outcomes  # imported here: only --json needs it

        terminal.print_json(outcomes(fleet, results))
    else:
        terminal.say("\n".join(_summary(fleet, result) for result in results) or if_empty)


def _summary(fleet: Fleet, result: "Done | Queued") -> str:
    """Return a result's summary, naming the feature's repository if that would not be obvious."""
    if not isinstance(result, Done):
        return result.summary
    repo = result.feature.repo
    if _is_in_current_repository(fleet, result.feature) or repo in result.summary:
        return result.summary
    return f"{result.summary} (in {repo})"


def _json_view(fleet: Fleet, result: "Done | Queued") -> Changed:
    """Return what --json prints for a result."""
    from woodlot.operations.queries.status import outcomes  # imported here: only --json needs it

    return outcomes(fleet, [result])[0]


def announce_selection(fleet: Fleet, features: list[Feature]) -> list[str]:
    """Return the names of the features that a command selected by itself, as with --all.

    If any of them is outside the current repository, first list them all for the user, by repository.
    """
    if not all(_is_in_current_repository(fleet, feature) for feature in features):
        for repo in dict.fromkeys(feature.repo for feature in features):
            names = (feature.bare_name for feature in features if feature.repo == repo)
            fleet.report.step(f"In {repo}: {listed(names, 50)}")
    return [feature.name for feature in features]


def _is_in_current_repository(fleet: Fleet, feature: Feature) -> bool:
    """Whether the caller's folder is inside one of the feature's main checkouts or worktrees."""
    cwd = fleet.context.cwd
    members = fleet.registry.read().members(feature) or [feature]
    folders = [folder for member in members for folder in (member.repo, member.worktree)]
    return cwd is not None and any(cwd.is_relative_to(folder) for folder in folders)


def run_for_each(
    fleet: Fleet,
    items: Iterable[T],
    operation: "Callable[[T], Done | Queued]",
    as_json: bool,
    *,
    if_empty: str,
) -> None:
    """Run an operation once on each distinct item and print the results, or `if_empty` if there are no items.

    A failure is reported and does not stop the rest. If there was any, the command then exits with 1.
    """
    unique_items = list(dict.fromkeys(items))
    rows: list[Changed | FailedItem] = []
    for item in unique_items:
        try:
            result = operation(item)
        except (WoodlotError, OSError) as raised:
            error = as_error(raised)
            show_error(error)
            name = None if item is None else str(item)
            rows.append(FailedItem(name=name, **asdict(failure(error))))
            continue
        if as_json:
            rows.append(_json_view(fleet, result))
        else:
            terminal.say(_summary(fleet, result))

    if as_json:
        terminal.print_json(rows)
    elif not unique_items:
        terminal.say(if_empty)
    if any(isinstance(row, FailedItem) for row in rows):
        raise click.exceptions.Exit(1)
