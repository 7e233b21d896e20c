"""The routes that read a request and answer it. Each does what the command of its name does, if there is one."""

import base64
import mimetypes
from typing import Literal

import msgspec

from woodlot.model.errors import BadInput
from woodlot.model.features.display_state import landing_verb
from woodlot.model.results import encoded
from woodlot.model.review.comments import Place
from woodlot.model.review.patch import CONTEXT
from woodlot.model.text import plain, printable, printable_code
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find
from woodlot.operations.features.restore_checkpoint import undo_amendment
from woodlot.operations.landing.approve_and_land import approve_and_land
from woodlot.operations.queries.diff import diff
from woodlot.operations.review import amend, comments
from woodlot.operations.review.approve import approve
from woodlot.operations.review.attachments import attachment_content
from woodlot.operations.review.discussion import discussion_of
from woodlot.operations.review.evidence import measure_deeply
from woodlot.operations.review.parts import preview_drop
from woodlot.operations.review.request import frozen_request, open_review, request_being_checked
from woodlot.operations.review.revise import revise
from woodlot.operations.review.second_opinion import second_opinion
from woodlot.operations.review.viewed import mark_viewed
from woodlot.web.fleet_api import changed_view
from woodlot.web.routes import NamedArguments, ObjectId, Routes

routes = Routes()

_MAX_ATTACHED_TEXT = 200_000  # bytes, from the end


@routes.add("GET", "review")
def _get_review(fleet: Fleet, args: NamedArguments) -> object:
    """Return the request as it was last submitted, without checking it again: a GET changes nothing."""
    feature = find(fleet, args.name)
    return request_being_checked(fleet, feature) or frozen_request(fleet, feature)


class _OpenArguments(NamedArguments, frozen=True, kw_only=True):
    reviewer: str = msgspec.field(name="with", default="")


@routes.add("POST", "review", slow=True)
def _open_review(fleet: Fleet, args: _OpenArguments) -> object:
    """Open the review as `woodlot review` does, after a second opinion if an agent is named."""
    feature = find(fleet, args.name)
    if args.reviewer:
        second_opinion(fleet, feature, args.reviewer)
    return open_review(fleet, feature)


class _DiffArguments(NamedArguments, frozen=True, kw_only=True):
    since_review: bool = False
    unified: int = CONTEXT
    ignore_whitespace: bool = False


@routes.add("GET", "diff")
def _diff(fleet: Fleet, args: _DiffArguments) -> object:
    return diff(
        fleet,
        find(fleet, args.name),
        since_review=args.since_review,
        context=max(0, args.unified),
        whitespace=not args.ignore_whitespace,
    )


class _ShownArguments(NamedArguments, frozen=True, kw_only=True):
    """Arguments that identify the change that the page is showing."""

    base: ObjectId
    tree: ObjectId


@routes.add("GET", "discussion")
def _discussion(fleet: Fleet, args: _ShownArguments) -> object:
    """Return the parts of a review that change while it is open, such as comments and check results."""
    return discussion_of(fleet, find(fleet, args.name), args.base, args.tree)


@routes.add("POST", "evidence", slow=True)
def _measure_deeply(fleet: Fleet, args: NamedArguments) -> object:
    """Begin what `woodlot evidence --deep` does. The results arrive in the discussion."""
    return measure_deeply(fleet, find(fleet, args.name))


class _AttachmentArguments(NamedArguments, frozen=True, kw_only=True):
    file: str


@routes.add("GET", "attachment")
def _attachment(fleet: Fleet, args: _AttachmentArguments) -> object:
    """Return an attachment as a data URL if it is a picture or a recording, and otherwise as text."""
    content = attachment_content(fleet, find(fleet, args.name), args.file)
    media_type, _ = mimetypes.guess_type(args.file)
    if media_type and media_type.startswith(("image/", "video/")):
        # A data URL has no origin, so even an SVG that is opened by itself can reach nothing.
        return {"url": f"data:{media_type};base64,{base64.b64encode(content).decode()}", "text": None}
    if b"\0" in content:
        return {"url": None, "text": None}
    return {"url": None, "text": printable(plain(content[-_MAX_ATTACHED_TEXT:].decode(errors="replace")))}


class _ViewedArguments(_ShownArguments, frozen=True, kw_only=True):
    path: str
    viewed: bool = True


@routes.add("POST", "viewed")
def _viewed(fleet: Fleet, args: _ViewedArguments) -> object:
    """Mark a file as viewed or not viewed, and return the updated discussion."""
    feature = find(fleet, args.name)
    mark_viewed(fleet, feature, [args.path], viewed=args.viewed, shown=(args.base, args.tree))
    return discussion_of(fleet, feature, args.base, args.tree)


@routes.add("GET", "comment")
def _list_comments(fleet: Fleet, args: NamedArguments) -> object:
    return comments.list_comments(fleet, find(fleet, args.name))


class _CommentArguments(NamedArguments, frozen=True, kw_only=True):
    text: str = ""
    path: str = ""
    line: int | None = None
    end_line: int | None = None
    side: Literal["new", "old"] = "new"
    tree: ObjectId | None = None  # the tree that the line numbers refer to, if it may not be the request's
    edit: int | None = None
    delete: int | None = None
    choose: int | None = None
    hold: int | None = None
    finding: int | None = None  # counted from 1
    chosen: bool = True  # whether a new comment is to be sent


@routes.add("POST", "comment")
def _comment(fleet: Fleet, args: _CommentArguments) -> object:
    """Edit, delete, choose or hold back the comment with the given id, or else add one, perhaps of a finding."""
    feature = find(fleet, args.name)
    if args.finding is not None:
        return comments.comment_on_numbered_finding(fleet, feature, args.finding, tree=args.tree or "")
    if args.edit is not None:
        return comments.edit_comment(fleet, feature, args.edit, args.text)
    if args.delete is not None:
        return comments.delete_comment(fleet, feature, args.delete)
    if args.choose:
        return comments.choose_comment(fleet, feature, args.choose, chosen=True)
    if args.hold:
        return comments.choose_comment(fleet, feature, args.hold, chosen=False)
    place = _checked_place(args.path, args.line, args.end_line)
    added = comments.add_comment(fleet, feature, place, args.text, side=args.side, tree=args.tree or "")
    return added if args.chosen else comments.choose_comment(fleet, feature, added.id, chosen=False)


def _checked_place(path: str, line: int | None, end_line: int | None = None) -> Place:
    """Return the place for a file, a line or a range of lines. Raise BadInput for an invalid range."""
    if line is None:
        return Place(path)
    last_line = end_line or line
    if not 0 < line <= last_line < 10**9:
        raise BadInput("that is not a range of lines", hint="count from 1, and end at or after the start")
    return Place(path, range(line, last_line + 1))


class _PartArguments(_ShownArguments, frozen=True, kw_only=True):
    path: str
    line: int | None = None


@routes.add("GET", "part")
def _part(fleet: Fleet, args: _PartArguments) -> object:
    """Return the changed lines that dropping this file or hunk would take out, and what has become of the file."""
    part = preview_drop(
        fleet, find(fleet, args.name), args.base, args.tree, _checked_place(args.path, args.line)
    )
    lines = (line for hunk in part.hunks for line in hunk.lines if line.kind in "+-")
    return {
        "lines": [f"{line.kind} {printable_code(line.text)}" for line in lines],
        "status": part.change.status,
    }


class _DropArguments(NamedArguments, frozen=True, kw_only=True):
    paths: tuple[str, ...] = ()  # each PATH or PATH:LINE
    path: str = ""  # taken literally, even if it ends in what looks like :LINE
    line: int | None = None
    request: str | None = None
    since_review: bool = False


@routes.add("POST", "drop", slow=True)
def _drop(fleet: Fleet, args: _DropArguments) -> object:
    parts = [Place.parse(path) for path in args.paths]
    if args.path:
        parts.append(_checked_place(args.path, args.line))
    if not parts:
        raise BadInput("there is nothing to drop", hint="give PATH or PATH:LINE in `paths`")
    result = amend.drop(
        fleet, find(fleet, args.name), parts, request=args.request, since_review=args.since_review
    )
    return encoded(changed_view(fleet, result)) | {"checkpoint": result.checkpoint, "request": result.request}


class _UndoArguments(NamedArguments, frozen=True, kw_only=True):
    checkpoint: int
    request: str


@routes.add("POST", "undo", slow=True)
def _undo(fleet: Fleet, args: _UndoArguments) -> object:
    """Undo a drop or an edit, by going back to the checkpoint that it saved."""
    result = undo_amendment(fleet, find(fleet, args.name), args.checkpoint, args.request)
    return encoded(changed_view(fleet, result)) | {"request": result.request}


class _ReviseArguments(NamedArguments, frozen=True, kw_only=True):
    message: str = ""
    tree: ObjectId | None = None  # the tree that the reviewer read


@routes.add("POST", "revise", slow=True)
def _revise(fleet: Fleet, args: _ReviseArguments) -> object:
    return changed_view(fleet, revise(fleet, find(fleet, args.name), args.message, shown=args.tree or ""))


class _ApproveArguments(NamedArguments, frozen=True, kw_only=True):
    request: str
    message: str = ""
    land: bool = False


@routes.add("POST", "approve", slow=True)
def _approve(fleet: Fleet, args: _ApproveArguments) -> object:
    feature = find(fleet, args.name)
    if args.land:
        by_pull_request = landing_verb(feature) == "pr"
        result = approve_and_land(
            fleet, feature, by_pull_request=by_pull_request, request=args.request, message=args.message
        )
    else:
        result = approve(fleet, feature, request=args.request, message=args.message)
    return changed_view(fleet, result)
