"""How every command begins and ends."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click

from woodlot.cli import terminal
from woodlot.cli.boundary import as_problem, problem_json, show_problem
from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.operations import look
from woodlot.operations.fleet import Fleet
from woodlot.operations.install import repair
from woodlot.store.home import Home
from woodlot.system.repository import Repository, find_repository


def open_fleet() -> Fleet:
    fleet = Fleet(Home.locate(), terminal.TerminalReporter())
    repair(fleet)
    return fleet


def current_repository() -> Repository:
    return find_repository(Path.cwd())


def conclude(fleet: Fleet, feature: Feature, text: str, as_json: bool, *, then: str = "") -> None:
    """Report on a feature that a command has just changed."""
    if as_json:
        terminal.print_json(look.describe(fleet, feature.name))
        return
    terminal.say(text)
    if then:
        terminal.hint(then)


def for_each(fleet: Fleet, names: Iterable[str | None], act: Callable[[Feature], str], as_json: bool) -> None:
    """One feature's failure does not stop the rest. `act` returns the line to print."""
    rows, failed = [], False
    for name in dict.fromkeys(names):
        try:
            feature = fleet.find(name)
            name, text = feature.name, act(feature)
        except (Problem, OSError) as error:
            failed = True
            show_problem(problem := as_problem(error))
            rows.append({"name": name, **problem_json(problem)})
            continue
        if as_json:
            rows.append(look.describe(fleet, name))
        else:
            terminal.say(text)
    if as_json:
        terminal.print_json(rows)
    if failed:
        raise click.exceptions.Exit(1)
