"""The routes for reading a request and answering it. Each mirrors the command of its name, if there is one."""

from typing import Literal

import msgspec

from woodlot.model.errors import BadInput
from woodlot.model.features.display_state import landing_verb
from woodlot.model.results import encoded
from woodlot.model.review.comments import Place
from woodlot.model.review.patch import CONTEXT
from woodlot.model.text import revealed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find
from woodlot.operations.features.restore_checkpoint import undo_amendment
from woodlot.operations.landing.approve_and_land import approve_and_land
from woodlot.operations.queries.diff import diff
from woodlot.operations.review import amend, comments
from woodlot.operations.review.approve import approve
from woodlot.operations.review.discussion import discussion_of
from woodlot.operations.review.parts import part_at
from woodlot.operations.review.request import frozen_request, open_review, request_being_checked
from woodlot.operations.review.revise import revise
from woodlot.operations.review.second_opinion import second_opinion
from woodlot.operations.review.viewed import mark_viewed
from woodlot.web.fleet_api import changed
from woodlot.web.routes import Named, ObjectId, Routes

routes = Routes()


@routes.add("GET", "review")
def _read(fleet: Fleet, given: Named) -> object:
    """As it was last frozen, since a GET changes nothing."""
    feature = find(fleet, given.name)
    return request_being_checked(fleet, feature) or frozen_request(fleet, feature)


class _Opening(Named, frozen=True, kw_only=True):
    reviewer: str = msgspec.field(name="with", default="")


@routes.add("POST", "review", slow=True)
def _open(fleet: Fleet, given: _Opening) -> object:
    feature = find(fleet, given.name)
    if given.reviewer:
        second_opinion(fleet, feature, given.reviewer)
    return open_review(fleet, feature)


class _Diff(Named, frozen=True, kw_only=True):
    since_review: bool = False
    unified: int = CONTEXT
    ignore_whitespace: bool = False


@routes.add("GET", "diff")
def _diff(fleet: Fleet, given: _Diff) -> object:
    feature, context = find(fleet, given.name), max(0, given.unified)
    return diff(
        fleet,
        feature,
        since_review=given.since_review,
        context=context,
        whitespace=not given.ignore_whitespace,
    )


class _Shown(Named, frozen=True, kw_only=True):
    base: ObjectId
    tree: ObjectId


@routes.add("GET", "discussion")
def _discussion(fleet: Fleet, given: _Shown) -> object:
    return discussion_of(fleet, find(fleet, given.name), given.base, given.tree)


class _Viewed(_Shown, frozen=True, kw_only=True):
    path: str
    viewed: bool = True


@routes.add("POST", "viewed")
def _viewed(fleet: Fleet, given: _Viewed) -> object:
    feature = find(fleet, given.name)
    mark_viewed(fleet, feature, [given.path], viewed=given.viewed, shown=(given.base, given.tree))
    return discussion_of(fleet, feature, given.base, given.tree)


@routes.add("GET", "comment")
def _comments(fleet: Fleet, given: Named) -> object:
    return comments.list_comments(fleet, find(fleet, given.name))


class _Comment(Named, frozen=True, kw_only=True):
    text: str = ""
    path: str = ""
    line: int | None = None
    end_line: int | None = None
    side: Literal["new", "old"] = "new"
    tree: ObjectId | None = None  # whose lines are meant, if that may not be the request's
    edit: int | None = None
    delete: int | None = None
    choose: int | None = None
    hold: int | None = None


@routes.add("POST", "comment")
def _comment(fleet: Fleet, given: _Comment) -> object:
    feature = find(fleet, given.name)
    if given.edit is not None:
        return comments.edit_comment(fleet, feature, given.edit, given.text)
    if given.delete is not None:
        return comments.delete_comment(fleet, feature, given.delete)
    if number := given.choose or given.hold:
        return comments.choose_comment(fleet, feature, number, chosen=bool(given.choose))
    place = _place(given.path, given.line, given.end_line)
    return comments.add_comment(fleet, feature, place, given.text, side=given.side, tree=given.tree or "")


def _place(path: str, line: int | None, end_line: int | None = None) -> Place:
    if line is None:
        return Place(path)
    if not 0 < line <= (end_line or line) < 10**9:
        raise BadInput("that is not a range of lines", hint="count from 1, and end at or after the start")
    return Place(path, range(line, (end_line or line) + 1))


class _Part(_Shown, frozen=True, kw_only=True):
    path: str
    line: int | None = None


@routes.add("GET", "part")
def _part(fleet: Fleet, given: _Part) -> object:
    """What a drop would take out."""
    part = part_at(fleet, find(fleet, given.name), given.base, given.tree, _place(given.path, given.line))
    lines = (line for hunk in part.hunks for line in hunk.lines if line.kind in "+-")
    return [f"{line.kind} {revealed(line.text)}" for line in lines]


class _Drop(Named, frozen=True, kw_only=True):
    paths: tuple[str, ...] = ()  # each PATH or PATH:LINE
    path: str = ""  # taken as it is, also if it ends like a line's number
    line: int | None = None
    request: str | None = None


@routes.add("POST", "drop", slow=True)
def _drop(fleet: Fleet, given: _Drop) -> object:
    parts = [*map(Place.parse, given.paths), *([_place(given.path, given.line)] if given.path else [])]
    if not parts:
        raise BadInput("there is nothing to drop", hint="give PATH or PATH:LINE in `paths`")
    done = amend.drop(fleet, find(fleet, given.name), parts, request=given.request)
    return encoded(changed(fleet, done)) | {"checkpoint": done.checkpoint}


class _Undo(Named, frozen=True, kw_only=True):
    checkpoint: int
    request: str


@routes.add("POST", "undo", slow=True)
def _undo(fleet: Fleet, given: _Undo) -> object:
    return changed(fleet, undo_amendment(fleet, find(fleet, given.name), given.checkpoint, given.request))


class _Feedback(Named, frozen=True, kw_only=True):
    message: str = ""
    tree: ObjectId | None = None  # that was read


@routes.add("POST", "revise", slow=True)
def _revise(fleet: Fleet, given: _Feedback) -> object:
    return changed(fleet, revise(fleet, find(fleet, given.name), given.message, shown=given.tree or ""))


class _Approval(Named, frozen=True, kw_only=True):
    request: str
    message: str = ""
    land: bool = False


@routes.add("POST", "approve", slow=True)
def _approve(fleet: Fleet, given: _Approval) -> object:
    feature, request, message = find(fleet, given.name), given.request, given.message
    if not given.land:
        return changed(fleet, approve(fleet, feature, request=request, message=message))
    by_pull_request = landing_verb(feature) == "pr"
    return changed(
        fleet,
        approve_and_land(fleet, feature, by_pull_request=by_pull_request, request=request, message=message),
    )
