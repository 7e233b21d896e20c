"""How a command that changes features ends."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

import click
from msgspec.structs import asdict

from woodlot.cli import terminal
from woodlot.cli.errors import show_problem
from woodlot.model.errors import WoodlotError, as_error
from woodlot.model.features.record import Feature
from woodlot.model.features.view import Changed
from woodlot.model.results import Done, FailedItem, failure
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet

if TYPE_CHECKING:
    from woodlot.model.spawning.queue import Queued

T = TypeVar("T")


def conclude(fleet: Fleet, done: "Done | Queued", as_json: bool, *, printed: str = "") -> None:
    """`printed` takes the summary's place, for a command whose output others read."""
    if as_json:
        terminal.print_json(_changed(fleet, done))
        return
    terminal.say(printed or _said(fleet, done))
    if done.then:
        terminal.hint(done.then)


def conclude_all(fleet: Fleet, results: "Sequence[Done | Queued]", as_json: bool, *, none: str) -> None:
    if as_json:
        from woodlot.operations.queries.status import outcomes  # only --json pays for loading it

        terminal.print_json(outcomes(fleet, results))
    else:
        terminal.say("\n".join(_said(fleet, done) for done in results) or none)


def _said(fleet: Fleet, done: "Done | Queued") -> str:
    if not isinstance(done, Done):
        return done.summary
    plain = _is_here(fleet, done.feature) or done.feature.repo in done.summary
    return done.summary if plain else f"{done.summary} (in {done.feature.repo})"


def _changed(fleet: Fleet, done: "Done | Queued") -> Changed:
    from woodlot.operations.queries.status import outcomes  # only --json pays for loading it

    return outcomes(fleet, [done])[0]


def announce(fleet: Fleet, features: list[Feature]) -> list[str]:
    """Say first if a command that chose its own features reaches beyond the current repository. Returns their names."""
    if not all(_is_here(fleet, feature) for feature in features):
        for repo in dict.fromkeys(feature.repo for feature in features):
            names = (feature.bare_name for feature in features if feature.repo == repo)
            fleet.report.step(f"In {repo}: {listed(names, 50)}")
    return [feature.name for feature in features]


def _is_here(fleet: Fleet, feature: Feature) -> bool:
    cwd = fleet.context.cwd
    return cwd is not None and any(cwd.is_relative_to(folder) for folder in (feature.repo, feature.worktree))


def for_each(
    fleet: Fleet, items: Iterable[T], act: "Callable[[T], Done | Queued]", as_json: bool, *, none: str
) -> None:
    """One failure does not stop the rest."""
    rows: list[Changed | FailedItem] = []
    items = dict.fromkeys(items)
    for item in items:
        try:
            done = act(item)
        except (WoodlotError, OSError) as error:
            show_problem(problem := as_error(error))
            failed = failure(problem)
            rows.append(FailedItem(name=None if item is None else str(item), **asdict(failed)))
            continue
        if as_json:
            rows.append(_changed(fleet, done))
        else:
            terminal.say(_said(fleet, done))
    if as_json:
        terminal.print_json(rows)
    elif not items:
        terminal.say(none)
    if any(isinstance(row, FailedItem) for row in rows):
        raise click.exceptions.Exit(1)
