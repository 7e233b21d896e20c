"""`path`. Shell prompts and `woodlot cd` call it, so it loads as little as it can."""

import json
import os
from contextlib import suppress
from typing import TypedDict

import click

from woodlot.cli.options import command, json_of, optional_name
from woodlot.model.errors import NotFound
from woodlot.model.features import names
from woodlot.store.home import FORMAT_VERSION, Home


class Place(TypedDict):
    """Where a feature's worktree is."""

    name: str  # its key in the registry
    worktreePath: str  # the folder


@command()
@optional_name
@json_of(Place)
def path(name: str | None, as_json: bool) -> None:
    """Print the path of a feature's worktree."""
    key, address, folder = _plain_case(name) or _any_case(name)
    if not os.path.isdir(folder):
        raise NotFound(
            f"the worktree of {address} is gone from {folder}", hint=names.command("restore", address)
        )
    place = Place(name=key, worktreePath=folder)
    click.echo(json.dumps(place, indent=2) if as_json else os.fsencode(folder))


def _plain_case(name: str | None) -> tuple[str, str, str] | None:
    """No other repository has the name."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        registry = json.loads(Home.locate(os.environ).registry.read_bytes())
        if (
            name
            and registry["version"] == FORMAT_VERSION
            and not registry["features"][name].get("host")
            and not any(":" in key for key in registry["features"])
        ):
            return name, name, str(registry["features"][name]["worktreePath"])
    return None


def _any_case(name: str | None) -> tuple[str, str, str]:
    """Works out a name that was left out or is shared, or says what is wrong."""
    from woodlot.cli.context import shell_context
    from woodlot.operations.core.fleet import Fleet
    from woodlot.operations.core.lookup import whereabouts

    return whereabouts(Fleet(shell_context()), name)
