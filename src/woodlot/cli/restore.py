"""The commands for getting work back and for emptying the trash: `restore`, `checkpoints` and `gc`."""

from pathlib import Path

import click

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet, repository_filter
from woodlot.cli.errors import show_error
from woodlot.cli.options import command, json_of, optional_name, repo_option
from woodlot.cli.outcome import announce_selection, print_result
from woodlot.model.errors import External
from woodlot.model.features.view import Changed
from woodlot.model.hosts.shared_results import Checkpoint
from woodlot.model.text import format_size, listed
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
    print_result(fleet, restore_work(fleet, name, new_name, checkpoint=checkpoint), as_json)


@command()
@optional_name
@json_of(list[Checkpoint])
def checkpoints(name: str | None, as_json: bool) -> None:
    """List the states of a feature's files that woodlot has saved."""
    fleet = open_fleet()
    saved = checkpoints_of(fleet, find(fleet, name))
    if as_json:
        terminal.print_json(saved)
        return

    for checkpoint in saved:
        line = f"{checkpoint.number:>3}  {checkpoint.at}  {checkpoint.commit[:10]}  {checkpoint.reason}"
        if checkpoint.skipped:
            line += f"; left out, as too large or a repository of its own: {listed(checkpoint.skipped)}"
        terminal.say(line)
    if not saved:
        terminal.say("No checkpoints yet.")


@command()
@click.option("--all", "everything", is_flag=True, help="Empty the whole trash now. That cannot be undone.")
@repo_option
@json_of(list[Trashed])
def gc(everything: bool, repo: Path | None, as_json: bool) -> None:
    """List the trash. Delete what has been in it for more than 14 days, and any spare checkouts."""
    fleet = open_fleet()
    repository = repository_filter(fleet, repo)
    if everything:
        announce_selection(fleet, trashed_features(fleet, repository))
    items = sweep(fleet, everything=everything, repository=repository)

    if as_json:
        terminal.print_json(items)
    else:
        _print_trash(items)

    undeletable = [path for item in items for path in item.undeletable]
    if undeletable:
        hint = "delete them as their owner, then run `woodlot gc`"
        show_error(External(f"could not delete {listed(undeletable)}", hint=hint))
        raise click.exceptions.Exit(1)
    if not as_json:
        _print_trash_size(items)


def _print_trash(items: list[Trashed]) -> None:
    for item in items:
        status = "deleted" if item.deleted else "kept"
        terminal.say(
            f"{status:8}{format_size(item.size):>9}  {item.removed_at}  {item.name} ({item.id}) in {item.repo}"
        )


def _print_trash_size(items: list[Trashed]) -> None:
    kept = sum(item.size for item in items if not item.deleted)
    freed = sum(item.size for item in items if item.deleted)
    if freed:
        terminal.say(f"The trash holds {format_size(kept)}, after {format_size(freed)} was deleted.")
    else:
        terminal.say(f"The trash holds {format_size(kept)}.")
