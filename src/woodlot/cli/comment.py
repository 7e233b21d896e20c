"""comment, drop and edit: a reviewer's work on a request."""

import subprocess
import sys
from codecs import BOM_UTF8

import click

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, required_name
from woodlot.cli.outcome import conclude
from woodlot.cli.request_view import comment_lines
from woodlot.model.errors import BadInput
from woodlot.model.features import names
from woodlot.model.features.view import Changed
from woodlot.model.review.comments import MAX_COMMENT_BYTES, Comment, Place
from woodlot.operations.core.lookup import find
from woodlot.operations.review import amend, comments


@command()
@required_name
@click.argument("words", nargs=-1, metavar="[PATH:LINE[-LINE] TEXT]")
@click.option("--removed", is_flag=True, help="Comment on removed lines, by their old numbers.")
@click.option("--edit", type=int, metavar="ID", help="Replace this comment's text with TEXT.")
@click.option("--delete", type=int, metavar="ID", help="Delete this comment.")
@click.option(
    "--choose", type=int, metavar="ID", help="Choose this comment by a reviewing agent for `revise` to send."
)
@click.option("--hold", type=int, metavar="ID", help="Keep this comment, but do not send it.")
@json_of(Comment, list[Comment])
def comment(name: str, words: tuple[str, ...], removed: bool, as_json: bool, **numbers: int | None) -> None:
    """Comment on lines of a change in review, or on a whole file. `revise` sends the unsent comments to the agent.

    With only NAME, list its comments. A TEXT of - is read from standard input.
    """
    given = {flag: number for flag, number in numbers.items() if number is not None}
    if len(given) > 1 or len(words) not in (([1] if "edit" in given else [0]) if given else [0, 2]):
        raise click.UsageError(
            "Give PATH:LINE and one TEXT, or --edit ID and one TEXT, or one other flag alone."
        )
    fleet = open_fleet()
    feature = find(fleet, name)
    if not (given or words):
        return _list(comments.list_comments(fleet, feature), as_json)
    text = "".join(words[-1:])
    if text == "-":
        text = _comment_from_stdin()
    match given:
        case {"edit": number}:
            did, done = "Changed", comments.edit_comment(fleet, feature, number, text)
        case {"delete": number}:
            did, done = "Deleted", comments.delete_comment(fleet, feature, number)
        case {"choose": number}:
            did, done = "Chose", comments.choose_comment(fleet, feature, number)
        case {"hold": number}:
            did, done = "Held back", comments.choose_comment(fleet, feature, number, chosen=False)
        case _:
            place = Place.parse(words[0])
            did, done = (
                "Added",
                comments.add_comment(fleet, feature, place, text, side="old" if removed else "new"),
            )
    if as_json:
        return terminal.print_json(done)
    terminal.say(f"{did} comment {done.id}, on {str(done.place) or 'the whole change'}")
    if done.due and "delete" not in given:
        terminal.hint(f"`{names.command('revise', feature.name)}` sends it")
    return None


def _list(found: list[Comment], as_json: bool) -> None:
    if as_json:
        terminal.print_json(found)
    else:
        click.echo("\n".join(line for one in found for line in comment_lines(one)) or "No comments.")


@command()
@required_name
@click.argument("paths", nargs=-1, required=True, metavar="PATH[:LINE]...")
@click.option(
    "--request", "request_id", metavar="ID", help="Refuse unless this is still the id that `review` shows."
)
@json_of(Changed)
def drop(name: str, paths: tuple[str, ...], request_id: str | None, as_json: bool) -> None:
    """Undo part of a change in review: a file, a folder, or the hunk at a line.

    A checkpoint is saved, the checks run again, the agent is told, and the feature stays in review.
    """
    fleet = open_fleet()
    parts = list(map(Place.parse, paths))
    conclude(fleet, amend.drop(fleet, find(fleet, name), parts, request=request_id), as_json)


@command()
@required_name
@click.argument("place", metavar="PATH[:LINE]")
@json_of(Changed)
def edit(name: str, place: str, as_json: bool) -> None:
    """Open a file of a change in review in your editor. The checks then run again, as after `drop`."""
    fleet = open_fleet()
    feature = find(fleet, name)
    editing = amend.begin_edit(fleet, feature, Place.parse(place))
    ended = subprocess.run(editing.editor, cwd=feature.worktree, stdout=sys.stderr if as_json else None)
    conclude(fleet, amend.take_edits(fleet, feature, editing, ended.returncode), as_json)


def _comment_from_stdin() -> str:
    data = sys.stdin.buffer.read(len(BOM_UTF8) + MAX_COMMENT_BYTES + 1).removeprefix(BOM_UTF8)
    if len(data) > MAX_COMMENT_BYTES:
        raise BadInput(f"the comment is over the limit of {MAX_COMMENT_BYTES:,} bytes", hint="shorten it")
    return data.decode("utf-8", "surrogateescape")
