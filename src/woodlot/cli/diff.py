"""The `diff` command, which prints a feature's change."""

import click

from woodlot.cli import rendering, terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, optional_name
from woodlot.model.review.patch import CONTEXT
from woodlot.operations.core.lookup import find
from woodlot.operations.queries.diff import Diff
from woodlot.operations.queries.diff import diff as diff_of


@command()
@optional_name
@click.option("--since-review", is_flag=True, help="Only what is new since your last review.")
@click.option(
    "-U",
    "--context",
    type=click.IntRange(0, 10**6),
    default=CONTEXT,
    metavar="LINES",
    help="How many lines to show around each change.",
)
@click.option("-w", "--ignore-whitespace", is_flag=True, help="Leave out changes to whitespace.")
@click.option("--stat", is_flag=True, help="Show only the files, and how many lines each adds and deletes.")
@json_of(Diff)
def diff(
    name: str | None, since_review: bool, context: int, ignore_whitespace: bool, stat: bool, as_json: bool
) -> None:
    """Show a feature's change against its own base, uncommitted and new files included.

    In review, it shows what was submitted, which is what an approval covers.
    """
    fleet = open_fleet()
    change = diff_of(
        fleet, find(fleet, name), since_review=since_review, context=context, whitespace=not ignore_whitespace
    )
    if as_json:
        terminal.print_json(change)
    elif since_review and not change.files:
        click.echo(
            "Nothing is new since you last reviewed it. Leave out --since-review for the whole change.",
            err=True,
        )
    elif stat:
        from woodlot.cli.request_view import change_lines  # slow to import

        click.echo("\n".join(change_lines(change.files)))
    else:
        rendering.print_patch(change.patch + change.submodule_patch)
