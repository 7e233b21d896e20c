"""The `path` command. Shell prompts and `woodlot cd` call it, so it imports as little as it can."""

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
    key, address, folder = _quick_lookup(name) or _full_lookup(name)
    if not os.path.isdir(folder):
        raise NotFound(
            f"the worktree of {address} is gone from {folder}", hint=names.command("restore", address)
        )
    if as_json:
        click.echo(json.dumps(Place(name=key, worktreePath=folder), indent=2))
    else:
        click.echo(os.fsencode(folder))


def _quick_lookup(name: str | None) -> tuple[str, str, str] | None:
    """Return a local feature's key, address and worktree path, straight from the registry's JSON.

    Return None if the full lookup is needed, as when two repositories share a feature's name.
    """
    with suppress(OSError, ValueError, KeyError, TypeError):
        registry = json.loads(Home.locate(os.environ).registry.read_bytes())
        if not name or registry["version"] != FORMAT_VERSION:
            return None

        features = registry["features"]
        is_on_host = features[name].get("host")
        has_shared_names = any(":" in key for key in features)
        if not is_on_host and not has_shared_names:
            return name, name, str(features[name]["worktreePath"])
    return None


def _full_lookup(name: str | None) -> tuple[str, str, str]:
    """Return a feature's key, address and worktree path, even if its name is left out or shared."""
    # Imported here for speed: the quick lookup needs none of these.
    from woodlot.cli.context import shell_context
    from woodlot.operations.core.fleet import Fleet
    from woodlot.operations.core.lookup import location

    return location(Fleet(shell_context()), name)
