"""Writing, changing, choosing and listing the comments on a request."""

from collections.abc import Callable
from functools import partial

from woodlot.model.errors import BadInput, Conflict, NotFound
from woodlot.model.evidence.result import Finding
from woodlot.model.features import groups
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Review
from woodlot.model.review.comments import (
    LONGEST_QUOTE,
    MAX_COMMENT_BYTES,
    PERSON,
    Comment,
    Place,
    Side,
    StoredComment,
)
from woodlot.model.review.patch import split_lines
from woodlot.model.sessions import prompts
from woodlot.model.text import counted, printable, shortened, storable
from woodlot.model.transitions import reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.trees import Trees
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.evidence.request import evidence_so_far
from woodlot.operations.review.discussion import locate_comments
from woodlot.operations.review.parts import possible_paths
from woodlot.operations.review.shown import shown_review
from woodlot.operations.review.submitted import review_being_checked
from woodlot.system import clock


@operation("comment")
def add_comment(
    fleet: Fleet, feature: Feature, place: Place, text: str, *, side: Side = "new", tree: str = ""
) -> Comment:
    """Save a person's comment.

    `tree` has the lines that the person is looking at. Without it, they are the request's or its base's.
    """
    workspace = Workspace(fleet, feature)
    text = _clean_text(feature, text)
    if not tree:
        review = shown_review(fleet, feature)
        place, side = _resolve_place(workspace, review, place, side)
        tree = review.base if side == "old" else review.tree

    draft = draft_comment(workspace, tree, place, text, side=side)
    with workspace.files.marks.changing() as marks:
        stored = marks.add(draft, above=feature.sent_comments)
    return _current_comment(workspace, stored)


@operation("comment")
def comment_on_finding(fleet: Fleet, feature: Feature, finding: Finding, tree: str) -> Comment:
    """Save a finding about `tree` as a person's comment, unless that is waiting to be sent already."""
    workspace = Workspace(fleet, feature)
    text = shortened(f"woodlot measured this ({finding.kind}): {finding.text}", MAX_COMMENT_BYTES // 4)
    for stored in unsent_comments(workspace):
        if stored.text == text:
            return _current_comment(workspace, stored)
    try:
        return add_comment(fleet, feature, finding.place, text, tree=tree)
    except BadInput:  # the file has no such line, as when it is empty now
        return add_comment(fleet, feature, Place(finding.path or ""), text, tree=tree)


@operation("comment")
def comment_on_numbered_finding(fleet: Fleet, feature: Feature, number: int, *, tree: str = "") -> Comment:
    """Save the request's finding with this number, counted from 1, as a comment. `tree` is the one that was shown."""
    review = shown_review(fleet, feature)
    if tree not in ("", review.tree):
        raise Conflict(f"{feature.name} has a newer request", hint=command("review", feature.name))
    findings = evidence_so_far(Workspace(fleet, feature), review.base, review.tree).findings
    if not 1 <= number <= len(findings):
        raise NotFound(f"{feature.name} has no finding {number}", hint=command("evidence", feature.name))
    return comment_on_finding(fleet, feature, findings[number - 1], review.tree)


@operation("comment")
def edit_comment(fleet: Fleet, feature: Feature, number: int, text: str) -> Comment:
    """Replace a comment's text. If it has been sent, the next `revise` sends it again."""
    workspace = Workspace(fleet, feature)
    text = _clean_text(feature, text)
    stored = _update_comment(workspace, number, lambda comment: comment.reworded(text))
    if str(number) in workspace.reload().sent_comments:
        workspace.update(partial(reviews.comment_unsent, number=number))
    return _current_comment(workspace, stored)


@operation("comment")
def choose_comment(fleet: Fleet, feature: Feature, number: int, *, chosen: bool = True) -> Comment:
    """Set whether `revise` sends a comment to the agent."""
    workspace = Workspace(fleet, feature)
    stored = _update_comment(workspace, number, lambda comment: comment.choice(chosen))
    return _current_comment(workspace, stored)


@operation("comment")
def delete_comment(fleet: Fleet, feature: Feature, number: int) -> Comment:
    """Delete a comment, and return it."""
    workspace = Workspace(fleet, feature)
    with workspace.files.marks.changing() as marks:
        stored = marks.comments.pop(_index_of(feature, marks.comments, number))
    return _current_comment(workspace, stored)


@operation("comment")
def list_comments(fleet: Fleet, feature: Feature) -> list[Comment]:
    return current_comments(Workspace(fleet, feature))


def current_comments(workspace: Workspace, comments: list[StoredComment] | None = None) -> list[Comment]:
    """Return these comments, or all of the feature's, at the lines that they have in the present request."""
    review = review_being_checked(workspace.fleet, workspace.feature)
    if review is None and workspace.feature.review:
        review = groups.joined_review(
            [member.feature.review for member in workspace.members if member.feature.review]
        )
    if comments is None:
        comments = workspace.files.marks.read().comments
    if review is None:
        return locate_comments(workspace, "", "", comments)
    return locate_comments(workspace, review.base, review.tree, comments)


def unsent_comments(workspace: Workspace) -> list[StoredComment]:
    """Return the comments that `revise` would send: those that are chosen, and have not been sent."""
    sent = workspace.feature.sent_comments
    comments = workspace.files.marks.read().comments
    return [comment for comment in comments if comment.chosen and str(comment.id) not in sent]


def draft_comment(
    workspace: Workspace, tree: str, place: Place, text: str, *, side: Side = "new", author: str = PERSON
) -> StoredComment:
    """Make a comment on a place in `tree`, quoting its lines. It is not saved, and has no number yet."""
    quoted = _quote_lines(workspace, tree, place)
    Trees(workspace).keep(tree)
    return StoredComment(
        id=0,
        text=text,
        author=author,
        at=clock.now(),
        tree=tree,
        path=storable(place.path),
        line=place.lines[0] if place.lines else 0,
        end_line=place.lines[-1] if place.lines else 0,
        side=side,
        quoted=quoted,
        chosen=author == PERSON,
        base=groups.joined(member.feature.base_commit for member in workspace.members),
    )


def _quote_lines(workspace: Workspace, tree: str, place: Place) -> tuple[str, ...]:
    """Return the lines at a place in `tree`. Refuse if the file has no such lines."""
    if not place.lines:
        return ()

    content = Trees(workspace).text_in(tree, place.path) or ""
    is_binary = "\0" in content[:8000]  # as git tells
    lines = [] if is_binary else split_lines(content)
    if place.lines[0] < 1 or place.lines[-1] > len(lines):
        raise BadInput(
            f"there is no {place}: that file has {counted(len(lines), 'line')} of text",
            hint=command("diff", workspace.feature.name),
        )
    return tuple(printable(lines[number - 1].rstrip("\r\n")[:LONGEST_QUOTE]) for number in place.lines)


def _resolve_place(workspace: Workspace, review: Review, place: Place, side: Side) -> tuple[Place, Side]:
    """Find the file that a typed place means, and the side of the diff that has its lines."""
    if not place.path:
        return place, "new"
    trees = Trees(workspace)
    for path in possible_paths(workspace.fleet, workspace.feature, place.path):
        if side == "new" and trees.text_in(review.tree, path) is not None:
            return place._replace(path=path), "new"

        # The old side was asked for, or the change deletes the file, so any lines are the base's.
        for change in trees.file_changes(review.base, review.tree):
            if path in change.paths:
                in_base = place._replace(path=change.paths[-1])
                return in_base, "old" if place.lines else "new"
    raise NotFound(f"the request has no file {place.path}", hint=command("diff", workspace.feature.name))


def _update_comment(
    workspace: Workspace, number: int, change: Callable[[StoredComment], StoredComment]
) -> StoredComment:
    """Apply a change to a saved comment, and return the result."""
    with workspace.files.marks.changing() as marks:
        index = _index_of(workspace.feature, marks.comments, number)
        marks.comments[index] = change(marks.comments[index])
        return marks.comments[index]


def _index_of(feature: Feature, comments: list[StoredComment], number: int) -> int:
    """Return the position of the comment with that number. Refuse if there is none."""
    for index, comment in enumerate(comments):
        if comment.id == number:
            return index
    raise NotFound(f"{feature.name} has no comment {number}", hint=command("comment", feature.name))


def _clean_text(feature: Feature, text: str) -> str:
    """Return a comment's text, trimmed and with Unix line endings. Refuse one that is empty or too long."""
    prompts.check_text(text, "the comment", MAX_COMMENT_BYTES)
    if not text.strip():
        raise BadInput("the comment is empty", hint=command("comment", feature.name, "PATH:LINE TEXT"))
    return text.replace("\r\n", "\n").strip("\n").rstrip()


def _current_comment(workspace: Workspace, stored: StoredComment) -> Comment:
    """Return one comment at the lines that it has in the present request."""
    return current_comments(workspace, [stored])[0]
