"""`diff`."""

from woodlot.cli import rendering, terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, optional_name
from woodlot.operations.core.lookup import find
from woodlot.operations.queries.diff import Diff
from woodlot.operations.queries.diff import diff as diff_of


@command()
@optional_name
@json_of(Diff)
def diff(name: str | None, as_json: bool) -> None:
    """Show a feature's change against its own base, uncommitted and new files included.

    In review, it shows the frozen tree, which is what an approval covers.
    """
    fleet = open_fleet()
    change = diff_of(fleet, find(fleet, name))
    if as_json:
        terminal.print_json(change)
    else:
        rendering.print_patch(change.patch)
