"""merge, pr, update and conflicts."""

import click

from woodlot.cli import terminal
from woodlot.cli.context import announced, conclude, for_each, open_fleet, where
from woodlot.cli.options import command, json_flag, optional_name, several_names
from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.model.pull_requests import pr_of
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.features.remove import clean
from woodlot.operations.landing.conflicts import forecast, landing_order
from woodlot.operations.landing.merge import merge as merge_feature
from woodlot.operations.landing.pr import open_pull_request
from woodlot.operations.landing.update import update as update_feature


@command()
@several_names
@click.option(
    "--all", "everything", is_flag=True, help="Every approved feature, in the order of `conflicts`."
)
@click.option("--into", default="", metavar="BRANCH", help="Land on this branch instead of the base.")
@click.option("--clean", "then_clean", is_flag=True, help="Also remove the worktree and the branch.")
@click.option("--anyway", is_flag=True, help="Land it even if the merged result does not pass.")
@json_flag
def merge(
    names: tuple[str, ...], everything: bool, into: str, then_clean: bool, anyway: bool, as_json: bool
) -> None:
    """Land approved features. Each result is validated first, in a clean checkout."""
    fleet = open_fleet()
    fleet.caller.permit("merge")

    def land(name: str | None) -> tuple[Feature, str]:
        before = fleet.find(name)
        place, feature = where(before), merge_feature(fleet, before, into, anyway=anyway)
        text = (
            f"{feature.name} is in {feature.target} already"
            if before.merged_at
            else f"Merged {feature.name} into {feature.target}"
        )
        text += place
        if not then_clean:
            return feature, text
        try:
            clean(fleet, feature)
        except Problem as problem:
            problem.message = f"{feature.name} is merged, but not cleaned: {problem.message}"
            raise
        return feature, f"{text}, and removed its worktree"

    chosen = [*names, *announced(fleet, landing_order(fleet))] if everything else names or [None]
    for_each(fleet, chosen, land, as_json, none="No feature is approved.")


@command()
@optional_name
@json_flag
def update(name: str | None, as_json: bool) -> None:
    """Bring the base's new commits into a feature. Without conflicts, an approval carries over."""
    fleet = open_fleet()
    feature = fleet.find(name)
    conclude(fleet, feature, update_feature(fleet, feature), as_json)


@command()
@json_flag
def conflicts(as_json: bool) -> None:
    """Forecast which features clash with their base and with each other, uncommitted work included."""
    fleet = open_fleet()
    found = forecast(fleet, [feature for feature in fleet.registry.read().unfinished() if feature.open])
    if as_json:
        terminal.print_json({"order": [entry.name for entry in found], "features": found})
        return
    for entry in found:
        clashes = ({entry.target: entry.with_base} if entry.with_base else {}) | entry.with_features
        terminal.say(f"{entry.name}: {'clashes' if clashes else 'no conflicts'}")
        for other, paths in clashes.items():
            terminal.say(f"  with {other} in {listed(paths)}")
    terminal.say(
        f"Suggested order: {', '.join(entry.name for entry in found)}" if found else "No open features."
    )


@command()
@optional_name
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@click.option("--with-task", is_flag=True, help="Also publish the task and the plan in its description.")
@click.option("--anyway", is_flag=True, help="Push it even if it does not pass in a clean checkout.")
@json_flag
def pr(name: str | None, draft: bool, with_task: bool, anyway: bool, as_json: bool) -> None:
    """Push the approved commit, and open or update its pull request. woodlot then follows its checks."""
    fleet = open_fleet()
    send_for_pull_request(fleet, fleet.find(name), as_json, draft=draft, with_task=with_task, anyway=anyway)


def send_for_pull_request(fleet: Fleet, feature: Feature, as_json: bool, **flags: bool) -> None:
    feature = open_pull_request(fleet, feature, **flags)
    conclude(fleet, feature, pr_of(feature).url, as_json)
