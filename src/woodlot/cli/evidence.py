"""The command `evidence`."""

import click

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, optional_name
from woodlot.cli.request_view import evidence_lines
from woodlot.model.evidence.hunks import MOST_RUNS
from woodlot.model.evidence.result import Evidence
from woodlot.model.features import names
from woodlot.operations.core.lookup import find
from woodlot.operations.review.evidence import evidence as measured_evidence


@command()
@optional_name
@click.option(
    "--deep",
    is_flag=True,
    help=f"Also undo each hunk, to see whether a test fails. Takes up to {MOST_RUNS} more runs of the check.",
)
@json_of(Evidence)
def evidence(name: str | None, deep: bool, as_json: bool) -> None:
    """Measure whether a change's tests show that it works, and print the findings.

    In review it measures the request, and before that the worktree as it is.
    """
    fleet = open_fleet()
    feature = find(fleet, name)
    result = measured_evidence(fleet, feature, deep=deep)
    if as_json:
        terminal.print_json(result)
        return
    click.echo("\n".join(evidence_lines(result)))
    if result.state == "measuring":
        terminal.hint(f"`{names.command('evidence', feature.name)}` goes on waiting")
