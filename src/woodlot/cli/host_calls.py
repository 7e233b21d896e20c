"""The unlisted `guest` command, through which a controller calls an operation on this host over ssh.

The operation's argument arrives as JSON on stdin, and its result is printed as JSON.
"""

import json
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import click
import msgspec

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command
from woodlot.model.errors import BadInput, External
from woodlot.model.hosts.messages import DIALECT, Assignment, Inquiry, Message, Notice
from woodlot.operations.core.fleet import Fleet

_MAX_ARGUMENT_BYTES = 64_000_000  # enough for the files of .worktreeinclude, in base64


class _HostOperation(NamedTuple):
    """An operation that a controller may call, and the type of its one argument."""

    run: Callable[[Fleet, Any], object]
    argument_type: type[msgspec.Struct]


@command("guest")
@click.argument("verb")
@click.option("--dialect", type=int, required=True)
@click.option("--json", "_as_json", is_flag=True)
def run_host_operation(verb: str, dialect: int, _as_json: bool) -> None:
    operation = _load_operation(verb) if dialect == DIALECT else None
    if operation is None:
        raise External(
            "this woodlot speaks another dialect", hint="install the same version on both machines"
        )
    argument = _read_argument(operation.argument_type)
    terminal.print_json(operation.run(open_fleet("ssh"), argument))


def _load_operation(verb: str) -> _HostOperation | None:
    """Import the operation that a verb of the protocol stands for. Return None for an unknown verb."""
    # Each call is a new process, so it imports only the operation that it runs.
    match verb:
        case "report":
            from woodlot.operations.host_side.reports import report

            return _HostOperation(report, Inquiry)
        case "offer":
            from woodlot.operations.host_side.changes import report_change

            return _HostOperation(report_change, Inquiry)
        case "glimpse":
            from woodlot.operations.host_side.changes import preview

            return _HostOperation(preview, Inquiry)
        case "attached":
            from woodlot.operations.host_side.changes import attached

            return _HostOperation(attached, Inquiry)
        case "take":
            from woodlot.operations.host_side.spawn import start_assignment

            return _HostOperation(start_assignment, Assignment)
        case "heed":
            from woodlot.operations.host_side.decisions import apply_notice

            return _HostOperation(apply_notice, Notice)
        case "deliver":
            from woodlot.operations.host_side.decisions import deliver

            return _HostOperation(deliver, Message)
        case _:
            return None


def _read_argument(argument_type: type[msgspec.Struct]) -> msgspec.Struct:
    """Read JSON from stdin as `argument_type`. Raise BadInput if it is too large or does not fit."""
    data = sys.stdin.buffer.read(_MAX_ARGUMENT_BYTES + 1)
    if len(data) > _MAX_ARGUMENT_BYTES:
        raise BadInput(
            f"the controller's arguments are over the limit of {_MAX_ARGUMENT_BYTES:,} bytes",
            hint="send less",
        )
    try:
        return msgspec.convert(json.loads(data), argument_type)
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"the controller's arguments cannot be read: {error}", hint="run the command again"
        ) from None
