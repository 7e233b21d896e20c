"""restore, checkpoints and gc."""

from pathlib import Path

import click

from woodlot.cli import terminal
from woodlot.cli.context import narrowed_to, open_fleet
from woodlot.cli.errors import show_problem
from woodlot.cli.options import command, json_of, optional_name, repo_option
from woodlot.cli.outcome import announce, conclude
from woodlot.model.errors import External
from woodlot.model.features.view import Changed
from woodlot.model.hosts.shared_results import Checkpoint
from woodlot.model.text import listed, sized
from woodlot.operations.core.lookup import find
from woodlot.operations.features.gc import Trashed, sweep, trashed_features
from woodlot.operations.spawning.queued_or_started import restore_work
from woodlot.operations.worktree.checkpoints import checkpoints_of


@command()
@optional_name
@click.option(
    "--checkpoint", type=int, metavar="N", help="Put the files back as they were at this checkpoint."
)
@click.option("--as", "new_name", default="", metavar="NEW_NAME", help="Restore it under another name.")
@json_of(Changed)
def restore(name: str | None, checkpoint: int | None, new_name: str, as_json: bool) -> None:
    """Bring back a feature that was removed, or whose folder is gone. NAME may be an id from `gc`."""
    fleet = open_fleet()
    conclude(fleet, restore_work(fleet, name, new_name, checkpoint=checkpoint), as_json)


@command()
@optional_name
@json_of(list[Checkpoint])
def checkpoints(name: str | None, as_json: bool) -> None:
    """List the states of a feature's files that woodlot has saved."""
    fleet = open_fleet()
    found = checkpoints_of(fleet, find(fleet, name))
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
@repo_option
@json_of(list[Trashed])
def gc(everything: bool, repo: Path | None, as_json: bool) -> None:
    """List the trash. Delete what has been in it for more than 14 days, and any spare checkouts."""
    fleet = open_fleet()
    repository = narrowed_to(fleet, repo)
    if everything:
        announce(fleet, trashed_features(fleet, repository))
    items = sweep(fleet, everything=everything, repository=repository)
    if as_json:
        terminal.print_json(items)
    for item in () if as_json else items:
        fate = "deleted" if item.deleted else "kept"
        terminal.say(
            f"{fate:8}{sized(item.size):>9}  {item.removed_at}  {item.name} ({item.id}) in {item.repo}"
        )
    if stuck := [path for item in items for path in item.undeletable]:
        show_problem(
            External(
                f"could not delete {listed(stuck)}", hint="delete them as their owner, then run `woodlot gc`"
            )
        )
        raise click.exceptions.Exit(1)
    if not as_json:
        freed, kept = (sum(item.size for item in items if item.deleted == state) for state in (True, False))
        terminal.say(
            f"The trash holds {sized(kept)}" + f", after {sized(freed)} was deleted" * bool(freed) + "."
        )
