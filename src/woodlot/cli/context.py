"""How every command begins and ends."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import click

from woodlot.cli import terminal
from woodlot.cli.boundary import problem_json, show_problem
from woodlot.model.feature import Feature
from woodlot.model.problem import Problem, as_problem
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.repository.agent_hooks import repair
from woodlot.store.home import Home
from woodlot.system.repository import Repository, find_repository

T = TypeVar("T")


def open_fleet() -> Fleet:
    fleet = Fleet(Home.locate(), terminal.TerminalReporter())
    repair(fleet)
    return fleet


def current_repository() -> Repository:
    return find_repository(Path.cwd())


def _described(fleet: Fleet, feature: Feature) -> dict[str, Any]:
    from woodlot.operations.queries import status  # only --json pays for loading it

    return status.describe(fleet, feature.name)


def conclude(fleet: Fleet, feature: Feature, text: str, as_json: bool, *, then: str = "") -> None:
    """Report on a feature that a command has just changed."""
    if as_json:
        terminal.print_json(_described(fleet, feature))
        return
    terminal.say(text)
    if then:
        terminal.hint(then)


def announced(fleet: Fleet, names: list[str]) -> list[str]:
    """Say first if a command that chose its own features reaches beyond the current repository."""
    features = fleet.registry.read().features
    if any(where(features[name]) for name in names):
        for repo in dict.fromkeys(features[name].repo for name in names):
            fleet.report.step(
                f"In {repo}: {listed((name for name in names if features[name].repo == repo), 50)}"
            )
    return names


def where(feature: Feature) -> str:
    """Words that name its repository, unless that is the current one."""
    return "" if Path(feature.git_dir) == _git_dir_here() else f" (in {feature.repo})"


@cache
def _git_dir_here() -> Path | None:
    with suppress(Problem, OSError):
        return current_repository().git_dir
    return None


def for_each(
    fleet: Fleet,
    items: Iterable[T],
    act: Callable[[T], tuple[Feature, str]],
    as_json: bool,
    *,
    none: str = "",
) -> None:
    """One failure does not stop the rest. `act` returns its feature and the line to print."""
    rows, failed = [], False
    items = dict.fromkeys(items)
    for item in items:
        try:
            feature, text = act(item)
        except (Problem, OSError) as error:
            failed = True
            show_problem(problem := as_problem(error))
            rows.append({"name": item and str(item), **problem_json(problem)})
            continue
        if as_json:
            rows.append(_described(fleet, feature))
        else:
            terminal.say(text)
    if as_json:
        terminal.print_json(rows)
    elif not items:
        terminal.say(none)
    if failed:
        raise click.exceptions.Exit(1)
