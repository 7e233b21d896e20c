"""Writing, changing and choosing comments."""

from collections.abc import Callable
from functools import partial

from woodlot.model.errors import BadInput, NotFound
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Review
from woodlot.model.review.comments import (
    LONGEST_QUOTE,
    MAX_COMMENT_BYTES,
    PERSON,
    Comment,
    Place,
    Side,
    Stored,
)
from woodlot.model.review.patch import split_lines
from woodlot.model.sessions import prompts
from woodlot.model.text import counted, printable, storable
from woodlot.model.transitions import reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.discussion import comments_in
from woodlot.operations.review.frozen import running_check
from woodlot.operations.review.parts import readings
from woodlot.operations.review.shown import shown_review
from woodlot.system import clock, diffs


@operation("comment")
def add_comment(
    fleet: Fleet, feature: Feature, place: Place, text: str, *, side: Side = "new", tree: str = ""
) -> Comment:
    """`tree` has the lines that the person is looking at. Without it, that is the request's tree or its base."""
    workspace, text = Workspace(fleet, feature), _as_comment(feature, text)
    if not tree:
        review = shown_review(fleet, feature)
        place, side = _find(workspace, review, place, side)
        tree = review.base if side == "old" else review.tree
    draft = drafted(workspace, tree, place, text, side=side)
    with workspace.files.marks.changing() as marks:
        stored = marks.add(draft, above=feature.sent_comments)
    return _as_it_stands(workspace, stored)


def drafted(
    workspace: Workspace, tree: str, place: Place, text: str, *, side: Side = "new", author: str = PERSON
) -> Stored:
    """It has no number yet."""
    git, quoted = workspace.repository.git, []
    if place.lines:
        content = diffs.text_in(git, tree, place.path) or ""
        lines = [] if "\0" in content[:8000] else split_lines(content)  # git's test for a binary file
        if place.lines[0] < 1 or place.lines[-1] > len(lines):
            raise BadInput(
                f"there is no {place}: that file has {counted(len(lines), 'line')} of text",
                hint=command("diff", workspace.feature.name),
            )
        quoted = [printable(lines[number - 1].rstrip("\r\n")[:LONGEST_QUOTE]) for number in place.lines]
    git.set_ref(workspace.feature.ref(f"trees/{tree}"), tree)
    first, last = (place.lines[0], place.lines[-1]) if place.lines else (0, 0)
    path = storable(place.path)
    chosen, base = author == PERSON, workspace.feature.base_commit
    return Stored(0, text, author, clock.now(), tree, path, first, last, side, tuple(quoted), chosen, base)


def _find(workspace: Workspace, review: Review, place: Place, side: Side) -> tuple[Place, Side]:
    """The lines of a file that the change deletes are the base's."""
    git = workspace.repository.git
    for path in readings(workspace.fleet, workspace.feature, place.path):
        if side == "new" and diffs.text_in(git, review.tree, path) is not None:
            return place._replace(path=path), "new"
        changes = diffs.file_changes(git, review.base, review.tree)
        if change := next((change for change in changes if path in change.paths), None):
            return place._replace(path=change.paths[-1]), "old" if place.lines else "new"
    raise NotFound(f"the request has no file {place.path}", hint=command("diff", workspace.feature.name))


@operation("comment")
def edit_comment(fleet: Fleet, feature: Feature, number: int, text: str) -> Comment:
    """One that has been sent will be sent again."""
    workspace, text = Workspace(fleet, feature), _as_comment(feature, text)
    stored = _change(workspace, number, lambda comment: comment.reworded(text))
    if str(number) in workspace.reload().sent_comments:
        workspace.update(partial(reviews.comment_unsent, number=number))
    return _as_it_stands(workspace, stored)


@operation("comment")
def choose_comment(fleet: Fleet, feature: Feature, number: int, *, chosen: bool = True) -> Comment:
    workspace = Workspace(fleet, feature)
    return _as_it_stands(workspace, _change(workspace, number, lambda comment: comment.choice(chosen)))


@operation("comment")
def delete_comment(fleet: Fleet, feature: Feature, number: int) -> Comment:
    workspace = Workspace(fleet, feature)
    with workspace.files.marks.changing() as marks:
        stored = marks.comments.pop(_index(feature, marks.comments, number))
    return _as_it_stands(workspace, stored)


@operation("comment")
def list_comments(fleet: Fleet, feature: Feature) -> list[Comment]:
    return present_comments(Workspace(fleet, feature))


def _change(workspace: Workspace, number: int, change: Callable[[Stored], Stored]) -> Stored:
    with workspace.files.marks.changing() as marks:
        at = _index(workspace.feature, marks.comments, number)
        marks.comments[at] = change(marks.comments[at])
        return marks.comments[at]


def _index(feature: Feature, comments: list[Stored], number: int) -> int:
    for at, comment in enumerate(comments):
        if comment.id == number:
            return at
    raise NotFound(f"{feature.name} has no comment {number}", hint=command("comment", feature.name))


def _as_comment(feature: Feature, text: str) -> str:
    prompts.check_text(text, "the comment", MAX_COMMENT_BYTES)
    if not text.strip():
        raise BadInput("the comment is empty", hint=command("comment", feature.name, "PATH:LINE TEXT"))
    return text.replace("\r\n", "\n").strip("\n").rstrip()


def present_comments(workspace: Workspace, comments: list[Stored] | None = None) -> list[Comment]:
    review = running_check(workspace.fleet, workspace.feature) or workspace.feature.review
    base, tree = (review.base, review.tree) if review else ("", "")
    return comments_in(
        workspace, base, tree, workspace.files.marks.read().comments if comments is None else comments
    )


def _as_it_stands(workspace: Workspace, stored: Stored) -> Comment:
    return present_comments(workspace, [stored])[0]


def due_comments(workspace: Workspace) -> list[Stored]:
    """Those that `revise` would send."""
    sent = workspace.feature.sent_comments
    return [one for one in workspace.files.marks.read().comments if one.chosen and str(one.id) not in sent]
