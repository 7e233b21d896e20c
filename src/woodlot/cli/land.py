"""merge."""

import click

from woodlot.cli.context import for_each, open_fleet
from woodlot.cli.options import command, json_flag
from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.operations.merge import merge as merge_feature
from woodlot.operations.remove import clean


@command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--into", default="", metavar="BRANCH", help="Land on this branch instead of the base.")
@click.option("--clean", "then_clean", is_flag=True, help="Also remove the worktree and the branch.")
@json_flag
def merge(names: tuple[str, ...], into: str, then_clean: bool, as_json: bool) -> None:
    """Land approved features. If the target has moved, the merged result is validated first."""
    fleet = open_fleet()
    fleet.caller.permit("merge")

    def land(name: str | None) -> tuple[Feature, str]:
        feature = merge_feature(fleet, fleet.find(name), into)
        text = f"Merged {feature.name} into {feature.target}"
        if not then_clean:
            return feature, text
        try:
            clean(fleet, feature)
        except Problem as problem:
            problem.message = f"{feature.name} is merged, but not cleaned: {problem.message}"
            raise
        return feature, f"{text}, and removed its worktree"

    for_each(fleet, names or [None], land, as_json)
