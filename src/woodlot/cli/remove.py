"""clean and abandon."""

import click

from woodlot.cli.context import conclude, for_each, open_fleet
from woodlot.cli.options import command, json_flag, optional_name
from woodlot.model import names as naming
from woodlot.model.feature import Feature
from woodlot.operations import remove


@command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@json_flag
def clean(names: tuple[str, ...], as_json: bool) -> None:
    """Remove the worktree and branch of features that have landed, or that changed nothing."""
    fleet = open_fleet()
    fleet.caller.permit("clean")

    def one(name: str | None) -> tuple[Feature, str]:
        feature = remove.clean(fleet, fleet.find(name))
        return (
            feature,
            f"Cleaned {feature.name}" if feature.cleaned_at else f"Removed {feature.name}, as abandoned",
        )

    for_each(fleet, names or [None], one, as_json)


@command()
@optional_name
@json_flag
def abandon(name: str | None, as_json: bool) -> None:
    """Stop the agent, and move the worktree and its branch to the trash."""
    fleet = open_fleet()
    feature = remove.abandon(fleet, fleet.find(name))
    conclude(
        fleet,
        feature,
        f"Abandoned {feature.name}",
        as_json,
        then=f"`{naming.command('restore', feature.name)}` undoes this",
    )
