"""`path`. Shell prompts and `woodlot cd` call it, so it loads as little as it can."""

import json
import os
from contextlib import suppress

import click

from woodlot.cli.options import command, json_flag, optional_name
from woodlot.model import names
from woodlot.model.problem import Problem
from woodlot.store.home import FORMAT_VERSION, Home


@command()
@optional_name
@json_flag
def path(name: str | None, as_json: bool) -> None:
    """Print the path of a feature's worktree."""
    home = Home.locate()
    name, folder = _plain_case(home, name) or _any_case(home, name)
    if not os.path.isdir(folder):
        raise Problem(f"the worktree of {name} is gone from {folder}", hint=names.command("restore", name))
    click.echo(
        json.dumps({"name": name, "worktreePath": folder}, indent=2) if as_json else os.fsencode(folder)
    )


def _plain_case(home: Home, name: str | None) -> tuple[str, str] | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        registry = json.loads(home.registry.read_bytes())
        if name is not None and registry["version"] == FORMAT_VERSION:
            return name, str(registry["features"][name]["worktreePath"])
    return None


def _any_case(home: Home, name: str | None) -> tuple[str, str]:
    """Works out a name that was left out, or says what is wrong."""
    from woodlot.operations.core.fleet import Fleet

    fleet = Fleet(home)
    contents = fleet.registry.read()
    name = fleet.resolve_name(contents, name)
    return name, str(contents.records[name].get("worktreePath"))
