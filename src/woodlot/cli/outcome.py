"""How a command that changes features ends."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

import click
from msgspec.structs import asdict

from woodlot.cli import terminal
from woodlot.cli.boundary import show_problem
from woodlot.cli.context import current_repository
from woodlot.model.feature import Feature
from woodlot.model.feature_view import Changed
from woodlot.model.problem import Problem, as_problem
from woodlot.model.results import Done, FailedItem, failure
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet

T = TypeVar("T")


def conclude(fleet: Fleet, done: Done, as_json: bool, *, printed: str = "") -> None:
    """`printed` takes the summary's place, for a command whose output others read."""
    if as_json:
        terminal.print_json(_changed(fleet, done))
        return
    terminal.say(printed or done.summary)
    if done.then:
        terminal.hint(done.then)


def _changed(fleet: Fleet, done: Done) -> Changed:
    from woodlot.operations.queries.status import outcome  # only --json pays for loading it

    return outcome(fleet, done)


def announce(fleet: Fleet, features: list[Feature]) -> list[str]:
    """Say first if a command that chose its own features reaches beyond the current repository. Returns their names."""
    repos = dict.fromkeys(feature.repo for feature in features)
    if repos and list(repos) != [_repo_here(fleet)]:
        for repo in repos:
            names = (feature.bare_name for feature in features if feature.repo == repo)
            fleet.report.step(f"In {repo}: {listed(names, 50)}")
    return [feature.name for feature in features]


def _repo_here(fleet: Fleet) -> str:
    with suppress(Problem, OSError):
        return str(current_repository(fleet).root)
    return ""


def for_each(fleet: Fleet, items: Iterable[T], act: Callable[[T], Done], as_json: bool, *, none: str) -> None:
    """One failure does not stop the rest."""
    rows: list[Changed | FailedItem] = []
    items, here = (
        dict.fromkeys(items),
        "" if as_json else _repo_here(fleet),
    )  # while the folder is still there
    for item in items:
        try:
            done = act(item)
        except (Problem, OSError) as error:
            show_problem(problem := as_problem(error))
            failed = failure(problem, fleet.take_warnings())
            rows.append(FailedItem(name=None if item is None else str(item), **asdict(failed)))
            continue
        if as_json:
            rows.append(_changed(fleet, done))
        else:
            terminal.say(done.summary + f" (in {done.feature.repo})" * (done.feature.repo != here))
    if as_json:
        terminal.print_json(rows)
    elif not items:
        terminal.say(none)
    if any(isinstance(row, FailedItem) for row in rows):
        raise click.exceptions.Exit(1)
