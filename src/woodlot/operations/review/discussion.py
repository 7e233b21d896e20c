"""What has been said about a request. It goes on changing while the request stays the same."""

from functools import cache

from woodlot.model.checks.status import CheckStatus, check_status
from woodlot.model.features.record import Feature, Opinion, Record
from woodlot.model.review.comments import Comment, Place, Side, Stored, reply_to
from woodlot.model.review.patch import FileDiff, added_lines, followed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.frozen import running_check
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.viewed import change_digests
from woodlot.operations.worktree.dev import dev_url
from woodlot.system import diffs, files


class Discussion(Record, frozen=True):
    """What has been said about a request."""

    agent_said: str  # the words that its agent ended on; empty until it has
    comments: list[Comment]  # of this round and earlier ones, oldest first
    opinion: Opinion | None  # the second opinion on this round, if one was asked for
    viewed: list[str]  # the files that are marked as viewed, and have not changed since
    dev_url: str | None  # the address of its dev server, if that is running
    check_status: CheckStatus | None  # what all the runs of its check add up to; null outside review


@operation("review")
def discussion_of(fleet: Fleet, feature: Feature, base: str, tree: str) -> Discussion:
    return discussion(Workspace(fleet, fleet.current(feature)), base, tree)


@query
def discussion_stamp(fleet: Fleet, feature: Feature) -> object:
    """While this stays the same, so does the discussion."""
    own = fleet.files(feature)
    watched = (fleet.home.registry, own.marks.path, own.turn_log, own.offer)
    return [files.modified_at(file) for file in watched], dev_url(fleet, feature)


def discussion(workspace: Workspace, base: str, tree: str) -> Discussion:
    marks = workspace.files.marks.read()
    digests = change_digests(workspace, base, tree) if marks.viewed else {}
    return Discussion(
        location_of(workspace).agent_said(),
        comments_in(workspace, base, tree, marks.comments),
        workspace.feature.opinion,
        [path for path, digest in digests.items() if digest in marks.viewed],
        dev_url(workspace.fleet, workspace.feature),
        _check_status(workspace, tree),
    )


def _check_status(workspace: Workspace, tree: str) -> CheckStatus | None:
    review = running_check(workspace.fleet, workspace.feature) or workspace.feature.review
    return check_status(workspace.feature, review) if review and review.tree == tree else None


def comments_in(workspace: Workspace, base: str, tree: str, comments: list[Stored]) -> list[Comment]:
    """With no `tree`, each stays where it was made."""
    git, sent = workspace.repository.git, workspace.feature.sent_comments
    between = cache(lambda old, new: diffs.file_diffs(git, old, new, context=0) if new and old != new else [])
    words = cache(location_of(workspace).answer_to)

    found = []
    for stored in comments:
        place, changed = _followed(stored, between(stored.tree, tree))
        rebased = base and stored.base not in ("", base) and git.resolve(f"{stored.base}^{{tree}}")
        if rebased and place.lines and stored.side == "new" and not changed:
            then, now = between(stored.base, stored.tree), between(base, tree)
            place, changed = _kept_to_the_change(stored, place, then, now)
        side: Side = "new"
        if stored.side == "old" and stored.line and (changed or not tree):  # they are still removed
            place, not_of_the_base = _followed(stored, between(stored.tree, base))
            side, place, changed = "old", stored.place if not_of_the_base else place, False
        elif stored.side == "old" and stored.line:
            changed = True  # they are back
        message = sent.get(str(stored.id))
        found.append(
            Comment(
                stored.id,
                place.path,
                place.lines[0] if place.lines else None,
                place.lines[-1] if place.lines else None,
                side,
                stored.text,
                stored.author,
                stored.at,
                stored.quoted,
                changed,
                stored.chosen,
                message is not None,
                reply_to(stored.id, words(message)) if message else "",
            )
        )
    return found


def _followed(stored: Stored, files: list[FileDiff]) -> tuple[Place, bool]:
    path, lines = stored.place
    file = next((file for file in files if file.change.paths[-1] == path), None)
    if file is None:
        return stored.place, False
    if not lines or file.change.status == "deleted":
        return Place(file.change.path, lines), bool(file.hunks) or file.change.status != "renamed"
    lines, changed = followed(file.hunks, lines, stored.quoted)
    return Place(file.change.path, lines), changed


def _kept_to_the_change(
    stored: Stored, place: Place, then: list[FileDiff], now: list[FileDiff]
) -> tuple[Place, bool]:
    """If the change had added the line, an equal one that came in with a newer base is not it."""
    from difflib import get_close_matches

    own = added_lines(now, place.path)
    if stored.line in added_lines(then, stored.place.path) and place.lines[0] not in own:
        for alike in get_close_matches(stored.quoted[0], own.values(), 1):
            first = next(number for number, text in own.items() if text == alike)
            return place._replace(lines=range(first, first + len(place.lines))), alike != stored.quoted[0]
    return place, False
