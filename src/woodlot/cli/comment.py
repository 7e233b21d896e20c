"""The commands with which a reviewer comments on a request or changes it: `comment`, `drop` and `edit`."""

import subprocess
import sys
from codecs import BOM_UTF8

import click

from woodlot.cli import terminal
from woodlot.cli.context import open_fleet
from woodlot.cli.options import command, json_of, required_name
from woodlot.cli.outcome import print_result
from woodlot.cli.request_view import comment_lines
from woodlot.model.errors import BadInput
from woodlot.model.features import names
from woodlot.model.features.view import Changed
from woodlot.model.review.comments import MAX_COMMENT_BYTES, Comment, Place
from woodlot.operations.core.lookup import find
from woodlot.operations.review import amend, comments


@command()
@required_name
@click.argument("words", nargs=-1, metavar="[[PATH:LINE[-LINE]] TEXT]")
@click.option("--removed", is_flag=True, help="Comment on removed lines, by their old numbers.")
@click.option("--edit", type=int, metavar="ID", help="Replace this comment's text with TEXT.")
@click.option("--delete", type=int, metavar="ID", help="Delete this comment.")
@click.option(
    "--choose", type=int, metavar="ID", help="Choose this comment by a reviewing agent for `revise` to send."
)
@click.option("--hold", type=int, metavar="ID", help="Keep this comment, but do not send it.")
@click.option("--finding", type=int, metavar="N", help="Make a comment of the finding with this number.")
@json_of(Comment, list[Comment])
def comment(name: str, words: tuple[str, ...], removed: bool, as_json: bool, **id_flags: int | None) -> None:
    """Comment on lines of a change in review, on a file, or on all of it. `revise` sends the comments to the agent.

    With only NAME, list its comments. A TEXT of - is read from standard input.
    """
    comment_ids = {flag: comment_id for flag, comment_id in id_flags.items() if comment_id is not None}
    _check_usage(comment_ids, words)
    fleet = open_fleet()
    feature = find(fleet, name)
    if not comment_ids and not words:
        _print_comments(comments.list_comments(fleet, feature), as_json)
        return

    text = words[-1] if words else ""
    if text == "-":
        text = _comment_from_stdin()

    match comment_ids:
        case {"edit": comment_id}:
            action = "Changed"
            result = comments.edit_comment(fleet, feature, comment_id, text)
        case {"delete": comment_id}:
            action = "Deleted"
            result = comments.delete_comment(fleet, feature, comment_id)
        case {"choose": comment_id}:
            action = "Chose"
            result = comments.choose_comment(fleet, feature, comment_id)
        case {"hold": comment_id}:
            action = "Held back"
            result = comments.choose_comment(fleet, feature, comment_id, chosen=False)
        case {"finding": number}:
            action = "Added"
            result = comments.comment_on_numbered_finding(fleet, feature, number)
        case _:
            action = "Added"
            place = Place.parse(words[0]) if len(words) == 2 else Place("")
            result = comments.add_comment(fleet, feature, place, text, side="old" if removed else "new")

    if as_json:
        terminal.print_json(result)
        return
    terminal.say(f"{action} comment {result.id}, on {str(result.place) or 'the whole change'}")
    if result.due and "delete" not in comment_ids:
        terminal.hint(f"`{names.command('revise', feature.name)}` sends it")


def _check_usage(comment_ids: dict[str, int], words: tuple[str, ...]) -> None:
    """Raise a usage error unless `comment` got at most one flag with an id, and the arguments that go with it."""
    if "edit" in comment_ids:
        allowed_counts = [1]
    elif comment_ids:
        allowed_counts = [0]
    elif words and Place.parse(words[0]).lines and " " not in words[0]:
        allowed_counts = [2]  # that is a place whose text was forgotten
    else:
        allowed_counts = [0, 1, 2]

    if len(comment_ids) > 1 or len(words) not in allowed_counts:
        raise click.UsageError(
            "Give PATH:LINE and one TEXT, or --edit ID and one TEXT, or one other flag alone."
        )


def _print_comments(all_comments: list[Comment], as_json: bool) -> None:
    if as_json:
        terminal.print_json(all_comments)
        return
    lines = [line for entry in all_comments for line in comment_lines(entry)]
    click.echo("\n".join(lines) or "No comments.")


@command()
@required_name
@click.argument("paths", nargs=-1, required=True, metavar="PATH[:LINE]...")
@click.option(
    "--request", "request_id", metavar="ID", help="Refuse unless this is still the id that `review` shows."
)
@click.option(
    "--since-review", is_flag=True, help="Put it back as you last reviewed it, not as the base has it."
)
@json_of(Changed)
def drop(
    name: str, paths: tuple[str, ...], request_id: str | None, since_review: bool, as_json: bool
) -> None:
    """Undo part of a change in review: a file, a folder, or the hunk at a line.

    A checkpoint is saved, the checks run again, the agent is told, and the feature stays in review.
    """
    fleet = open_fleet()
    places = list(map(Place.parse, paths))
    result = amend.drop(fleet, find(fleet, name), places, request=request_id, since_review=since_review)
    print_result(fleet, result, as_json)


@command()
@required_name
@click.argument("place", metavar="PATH[:LINE]")
@json_of(Changed)
def edit(name: str, place: str, as_json: bool) -> None:
    """Open a file of a change in review in your editor. The checks then run again, as after `drop`."""
    fleet = open_fleet()
    feature = find(fleet, name)
    editing = amend.begin_edit(fleet, feature, Place.parse(place))
    editor = subprocess.run(editing.editor, cwd=feature.worktree, stdout=sys.stderr if as_json else None)
    print_result(fleet, amend.finish_edit(fleet, feature, editing, editor.returncode), as_json)


def _comment_from_stdin() -> str:
    """Read a comment's text from standard input. Raise BadInput if it is too long."""
    data = sys.stdin.buffer.read(len(BOM_UTF8) + MAX_COMMENT_BYTES + 1).removeprefix(BOM_UTF8)
    if len(data) > MAX_COMMENT_BYTES:
        raise BadInput(f"the comment is over the limit of {MAX_COMMENT_BYTES:,} bytes", hint="shorten it")
    return data.decode("utf-8", "surrogateescape")
