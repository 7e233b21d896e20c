"""What has been said about a request. It goes on changing while the request itself stays the same."""

from functools import cache

from woodlot.model.checks.status import CheckStatus, check_status, joint_status
from woodlot.model.evidence.result import Evidence
from woodlot.model.features.record import Feature, Opinion, Record
from woodlot.model.review.agent_reports import AgentCommand, Attachment
from woodlot.model.review.comments import Comment, Place, Side, StoredComment, reply_to
from woodlot.model.review.patch import FileDiff, added_lines, follow_lines
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.trees import Trees
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.evidence.request import evidence_so_far
from woodlot.operations.review.attachments import list_attachments
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.submitted import review_being_checked
from woodlot.operations.review.viewed import change_digests
from woodlot.operations.worktree.dev import dev_url
from woodlot.system import files


class Discussion(Record, frozen=True):
    """What has been said about a request."""

    evidence: Evidence  # what woodlot has measured about the change so far
    agent_commands: list[AgentCommand]  # the latest shell commands that the agent ran, oldest first
    attachments: list[Attachment]  # the files that the agent attached
    agent_said: str  # the words that the agent ended on; empty until it has ended
    comments: list[Comment]  # the comments of this round and earlier ones, oldest first
    opinion: Opinion | None  # the second opinion on this round, if one was asked for
    viewed: list[str]  # the files that are marked as viewed, and have not changed since
    dev_url: str | None  # the address of the feature's dev server, if that is running
    check_status: CheckStatus | None  # the overall result of all runs of the check; null outside review


@operation("review")
def discussion_of(fleet: Fleet, feature: Feature, base: str, tree: str) -> Discussion:
    """Return the latest discussion, with its comments placed in the change from `base` to `tree`."""
    return build_discussion(Workspace(fleet, fleet.current(feature)), base, tree)


@query
def discussion_stamp(fleet: Fleet, feature: Feature) -> object:
    """Return a value that is cheap to get, and that changes whenever the discussion may have."""
    feature_files = fleet.files(feature)
    watched = (
        fleet.home.registry,
        feature_files.marks.path,
        feature_files.turn_log,
        feature_files.offer,
        *(fleet.files(member).evidence.path for member in fleet.members(feature)),
    )
    return [files.modified_at(file) for file in watched], dev_url(fleet, feature)


def build_discussion(workspace: Workspace, base: str, tree: str) -> Discussion:
    """Gather the discussion of the change from `base` to `tree`."""
    marks = workspace.files.marks.read()
    digests = change_digests(workspace, base, tree) if marks.viewed else {}
    return Discussion(
        evidence=evidence_so_far(workspace, base, tree),
        agent_commands=location_of(workspace).agent_commands(),
        attachments=list_attachments(workspace),
        agent_said=location_of(workspace).agent_said(),
        comments=locate_comments(workspace, base, tree, marks.comments),
        opinion=workspace.feature.opinion,
        viewed=[path for path, digest in digests.items() if digest in marks.viewed],
        dev_url=dev_url(workspace.fleet, workspace.feature),
        check_status=_check_status(workspace, tree),
    )


def _check_status(workspace: Workspace, tree: str) -> CheckStatus | None:
    """Return the status of the request's check, or None if the request has another tree by now."""
    being_checked = review_being_checked(workspace.fleet, workspace.feature)
    statuses = []
    for member, own_tree in Trees(workspace).each(tree):
        review = being_checked or member.feature.review
        if review is None or review.tree != own_tree:
            return None
        statuses.append((member.feature, check_status(member.feature, review)))
    return joint_status(statuses)


def locate_comments(
    workspace: Workspace, base: str, tree: str, comments: list[StoredComment]
) -> list[Comment]:
    """Return stored comments at the lines that they have in the change from `base` to `tree`, with any replies.

    If `tree` is empty, each comment stays where it was made.
    """
    locator = _CommentLocator(Trees(workspace), base, tree)
    answer_to = cache(location_of(workspace).answer_to)

    sent = workspace.feature.sent_comments
    located = []
    for stored in comments:
        place, side, changed = locator.locate(stored)
        message_id = sent.get(str(stored.id))
        sent_together = sorted(int(number) for number in sent if sent[number] == message_id)
        comment = Comment(
            id=stored.id,
            path=place.path,
            line=place.lines[0] if place.lines else None,
            end_line=place.lines[-1] if place.lines else None,
            side=side,
            text=stored.text,
            author=stored.author,
            at=stored.at,
            quoted=stored.quoted,
            changed=changed,
            chosen=stored.chosen,
            sent=message_id is not None,
            reply=reply_to(stored.id, answer_to(message_id), sent_together) if message_id else "",
        )
        located.append(comment)
    return located


class _CommentLocator:
    """Finds where the lines that comments were made on are in the change from `base` to `tree`."""

    def __init__(self, trees: Trees, base: str, tree: str) -> None:
        self._trees = trees
        self._base = base
        self._tree = tree
        self._diffs: dict[tuple[str, str], list[FileDiff]] = {}

    def locate(self, stored: StoredComment) -> tuple[Place, Side, bool]:
        """Return a comment's place, its side of the diff, and whether its lines have changed since it was made."""
        place, changed = _follow_lines(stored, self._diff(stored.tree, self._tree))

        if self._was_made_on_another_base(stored) and place.lines and stored.side == "new" and not changed:
            old_change = self._diff(stored.base, stored.tree)
            new_change = self._diff(self._base, self._tree)
            place, changed = _keep_on_added_lines(stored, place, old_change, new_change)

        is_on_removed_lines = stored.side == "old" and stored.line
        if not is_on_removed_lines:
            return place, "new", changed
        if self._tree and not changed:  # the lines are back
            return place, "new", True

        # The lines are still removed, so they are shown where the base has them.
        place_in_base, changed_in_base = _follow_lines(stored, self._diff(stored.tree, self._base))
        if changed_in_base:
            return stored.place, "old", False
        return place_in_base, "old", False

    def _was_made_on_another_base(self, stored: StoredComment) -> bool:
        """Whether the feature had another base when the comment was made, and git still has that base."""
        if not self._base or stored.base in ("", self._base):
            return False
        return self._trees.exists(stored.base)

    def _diff(self, old: str, new: str) -> list[FileDiff]:
        """Return the diff between two trees, without context lines. Each is computed once."""
        if not new or old == new:
            return []
        if (old, new) not in self._diffs:
            self._diffs[old, new] = self._trees.file_diffs(old, new, context=0)
        return self._diffs[old, new]


def _follow_lines(stored: StoredComment, diff: list[FileDiff]) -> tuple[Place, bool]:
    """Return where a diff from the comment's tree takes its lines, and whether it changes them."""
    path, lines = stored.place
    file = next((file for file in diff if file.change.paths[-1] == path), None)
    if file is None:
        return stored.place, False

    if not lines or file.change.status == "deleted":
        is_only_renamed = file.change.status == "renamed" and not file.hunks
        return Place(file.change.path, lines), not is_only_renamed

    lines, changed = follow_lines(file.hunks, lines, stored.quoted)
    return Place(file.change.path, lines), changed


def _keep_on_added_lines(
    stored: StoredComment, place: Place, old_change: list[FileDiff], new_change: list[FileDiff]
) -> tuple[Place, bool]:
    """Move a comment that was on a line which the feature added to the most similar line that it adds now.

    An equal line that came in with a newer base is not the one that was meant. Return the place, and whether the line
    there differs from the one that was quoted.
    """
    from difflib import get_close_matches  # slow to import, and seldom needed

    added_now = added_lines(new_change, place.path)
    was_added = stored.line in added_lines(old_change, stored.place.path)
    if not was_added or place.lines[0] in added_now:
        return place, False

    matches = get_close_matches(stored.quoted[0], added_now.values(), 1)
    if not matches:
        return place, False
    first = next(number for number, text in added_now.items() if text == matches[0])
    moved = place._replace(lines=range(first, first + len(place.lines)))
    return moved, matches[0] != stored.quoted[0]
