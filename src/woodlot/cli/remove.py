"""clean, abandon, restore, checkpoints and gc."""

import click

from woodlot.cli import terminal
from woodlot.cli.boundary import show_problem
from woodlot.cli.context import announced, conclude, for_each, open_fleet, where
from woodlot.cli.options import command, json_flag, optional_name, several_names
from woodlot.model import names as naming
from woodlot.model.feature import Feature
from woodlot.model.lifecycle import PREPARING
from woodlot.model.problem import Problem
from woodlot.model.text import listed, sized
from woodlot.operations.features import remove
from woodlot.operations.features.gc import sweep
from woodlot.operations.features.go_back import go_back
from woodlot.operations.features.restore import restore as restore_feature
from woodlot.operations.worktree.checkpoints import list_checkpoints
from woodlot.store.trash import Trash


@command()
@several_names
@click.option("--merged", is_flag=True, help="Every merged feature, also if merged by hand or by squash.")
@click.option("--anyway", is_flag=True, help="Remove a merged feature even if its pre_cleaned hook fails.")
@json_flag
def clean(names: tuple[str, ...], merged: bool, anyway: bool, as_json: bool) -> None:
    """Remove the worktree and branch of features that have landed, or that changed nothing."""
    fleet = open_fleet()
    fleet.caller.permit("clean")

    def one(name: str | None) -> tuple[Feature, str]:
        before = fleet.find(name)
        place, feature = where(before), remove.clean(fleet, before, anyway=anyway)
        done = f"Cleaned {feature.name}" if feature.cleaned_at else f"Removed {feature.name}, as abandoned"
        return feature, (f"{feature.name} was removed already" if before.finished else done) + place

    chosen = [*names, *announced(fleet, remove.merged_features(fleet))] if merged else names or [None]
    for_each(fleet, chosen, one, as_json, none="No feature is merged.")


@command()
@optional_name
@json_flag
def abandon(name: str | None, as_json: bool) -> None:
    """Stop the agent, and move the worktree and its branch to the trash."""
    fleet = open_fleet()
    feature = remove.abandon(fleet, fleet.find(name))
    undo = (
        f"`{naming.command('restore', feature.name)}` undoes this"
        if Trash(fleet.home).receipt(feature.id)
        else ""
    )
    text = f"Cleaned {feature.name}, which was merged" if feature.cleaned_at else f"Abandoned {feature.name}"
    conclude(fleet, feature, text, as_json, then=undo)


@command()
@optional_name
@click.option(
    "--checkpoint", type=int, metavar="N", help="Put the files back as they were at this checkpoint."
)
@click.option("--as", "new_name", default="", metavar="NEW_NAME", help="Restore it under another name.")
@json_flag
def restore(name: str | None, checkpoint: int | None, new_name: str, as_json: bool) -> None:
    """Bring back a feature that was removed, or whose folder is gone. NAME may be an id from `gc`."""
    fleet = open_fleet()
    feature = restore_feature(fleet, name, new_name, only_if_gone=checkpoint is not None)
    if checkpoint is None:
        then = naming.command("advance", feature.name) if feature.phase in PREPARING else ""
        conclude(fleet, feature, f"Restored {feature.name} in {feature.worktree}", as_json, then=then)
        return
    undo, rebased = go_back(fleet, feature, checkpoint)
    then = f"`{naming.command('restore', feature.name, f'--checkpoint {undo}')}` undoes this"
    text = f"{feature.name} is as it was at checkpoint {checkpoint}"
    conclude(
        fleet,
        feature,
        text + ", plus the base's commits that it has taken in since" * rebased,
        as_json,
        then=then,
    )


@command()
@optional_name
@json_flag
def checkpoints(name: str | None, as_json: bool) -> None:
    """List the states of a feature's files that woodlot has saved."""
    fleet = open_fleet()
    found = list_checkpoints(feature := fleet.find(name))
    if feature.trouble:
        fleet.report.warn(feature.trouble)
    if as_json:
        terminal.print_json(found)
        return
    for saved in found:
        skipped = (
            f"; left out, as too large or a repository of its own: {listed(saved.skipped)}"
            if saved.skipped
            else ""
        )
        terminal.say(f"{saved.number:>3}  {saved.at}  {saved.commit[:10]}  {saved.reason}{skipped}")
    if not found:
        terminal.say("No checkpoints yet.")


@command()
@click.option("--all", "everything", is_flag=True, help="Empty the whole trash now. That cannot be undone.")
@json_flag
def gc(everything: bool, as_json: bool) -> None:
    """Show the trash, and delete what has been in it for more than 14 days."""
    fleet = open_fleet()
    fleet.caller.permit("gc")
    items = sweep(fleet, everything=everything)
    if as_json:
        terminal.print_json(items)
    for item in () if as_json else items:
        fate = "deleted" if item.deleted else "kept"
        terminal.say(f"{fate:8}{sized(item.size):>9}  {item.removed_at}  {item.name} ({item.id})")
    if stuck := [path for item in items for path in item.undeletable]:
        show_problem(
            Problem(
                f"could not delete {listed(stuck)}", hint="delete them as their owner, then run `woodlot gc`"
            )
        )
        raise click.exceptions.Exit(1)
    if not as_json:
        freed, kept = (sum(item.size for item in items if item.deleted == state) for state in (True, False))
        terminal.say(f"Freed {sized(freed)}; the trash holds {sized(kept)}.")
