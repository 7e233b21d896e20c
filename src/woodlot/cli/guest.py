"""`guest`, which a desk runs on a host. It reads its arguments as JSON on stdin, and is in no list of commands."""

import json
import sys
from importlib import import_module
from typing import get_type_hints

import click
import msgspec

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command
from woodlot.model.errors import BadInput, External
from woodlot.model.hosts.messages import DIALECT

_MOST_BYTES = 64_000_000  # room for the files of .worktreeinclude, in base64
_MODULES = {
    "report": "reports",
    "offer": "changes",
    "glimpse": "changes",
    "take": "spawn",
    "heed": "decisions",
    "deliver": "decisions",
}


@command()
@click.argument("verb")
@click.option("--dialect", type=int, required=True)
@click.option("--json", "_as_json", is_flag=True)
def guest(verb: str, dialect: int, _as_json: bool) -> None:
    if dialect != DIALECT or verb not in _MODULES:
        raise External(
            "this woodlot speaks another dialect", hint="install the same version on both machines"
        )
    operation = getattr(import_module(f"woodlot.operations.host_side.{_MODULES[verb]}"), verb)
    _, kind, _ = get_type_hints(operation).values()
    data = sys.stdin.buffer.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise BadInput(f"the desk's arguments are over the limit of {_MOST_BYTES:,} bytes", hint="send less")
    try:
        given = msgspec.convert(json.loads(data), kind)
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"the desk's arguments cannot be read: {error}", hint="run the command again"
        ) from None
    terminal.print_json(operation(open_fleet("ssh"), given))
