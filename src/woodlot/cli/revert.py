"""The `revert` command, which undoes a feature that has landed."""

import click

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, optional_name
from woodlot.cli.outcome import print_result
from woodlot.cli.request_view import change_lines
from woodlot.model.errors import NotPermitted
from woodlot.model.features import names
from woodlot.model.features.view import Changed
from woodlot.model.text import listed, printable
from woodlot.operations.reverting.plan import RevertPreview, landed_feature, plan_revert
from woodlot.operations.reverting.revert import revert as revert_feature
from woodlot.operations.reverting.revert import revert_under_way


@command()
@optional_name
@click.option(
    "-m", "--message", "reason", default="", metavar="WHY", help="The reason, for the commit and the agent."
)
@click.option("--dry-run", is_flag=True, help="Only show what it would undo.")
@click.option(
    "--anyway", is_flag=True, help="Land the revert even if its check fails, is flaky or cannot run."
)
@click.option("-y", "--yes", is_flag=True, help="Do not ask at a terminal.")
@json_of(Changed, RevertPreview)
def revert(name: str | None, reason: str, dry_run: bool, anyway: bool, yes: bool, as_json: bool) -> None:
    """Take a landed feature's change out of its target, and reopen the feature with that change and your reason.

    The revert is checked like any change. It lands by pull request if the feature did.
    """
    fleet = open_fleet()
    feature = landed_feature(fleet, name)
    if not (reason.strip() or dry_run):
        raise click.UsageError("Say why, with -m WHY.")

    shown = ""
    if dry_run or not revert_under_way(fleet, feature):
        plan = plan_revert(fleet, feature)
        if dry_run and as_json:
            terminal.print_json(plan.preview)
        else:
            click.echo("\n".join(_preview_lines(plan.preview)), err=as_json)
        if dry_run:
            return
        if terminal.is_interactive() and not (yes or as_json):
            if not terminal.confirm("Revert it?"):
                raise NotPermitted(
                    f"{feature.name} was not reverted", hint=names.command("show", feature.name)
                )
            shown = plan.tree  # the answer was about this plan, so a target that has moved since is refused
    print_result(fleet, revert_feature(fleet, feature, reason, shown=shown, anyway=anyway), as_json)


def _preview_lines(preview: RevertPreview) -> list[str]:
    landed = f", which landed as {preview.commit[:10]}," if preview.commit else ""
    how = "by a pull request to" if preview.land == "pr" else "on"
    lines = [printable(f"Reverting {preview.name}{landed} {how} {preview.target}:")]
    lines += [f"  {line}" for line in change_lines(preview.files)]
    if preview.built_on_it:
        lines.append(f"Features that have its change: {listed(preview.built_on_it, 50)}")
    if preview.later_commits:
        lines.append(f"Later commits in its files: {listed(preview.later_commits, 20)}")
    if preview.earlier_landings:
        commits = listed((commit[:10] for commit in preview.earlier_landings), 20)
        lines.append(f"What it landed earlier stays, unless you `git revert` it: {commits}")
    return lines
