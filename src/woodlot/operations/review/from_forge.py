"""Bringing a pull request's review comments into woodlot's review."""

from contextlib import suppress

from woodlot.forges.forge import Forge, ForgeComment
from woodlot.model.checks.digest import digest
from woodlot.model.errors import BadInput
from woodlot.model.features import groups
from woodlot.model.features.record import Feature
from woodlot.model.landing.pull_requests import PullRequestStatus, pr_of
from woodlot.model.review.comments import MAX_COMMENT_BYTES, Place, StoredComment
from woodlot.model.text import printable, shortened
from woodlot.model.transitions import landings
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.comments import draft_comment


def import_pull_request_comments(workspace: Workspace, forge: Forge, status: PullRequestStatus) -> Feature:
    """Copy the pull request's new unresolved comments into the feature's own, and return its record.

    Each is copied once, and goes to the agent only if a person chooses it.
    """
    pr = pr_of(workspace.feature)
    has_nothing_new = status.activity == pr.activity and not pr.unanswered
    if status.state != "OPEN" or has_nothing_new:
        return workspace.feature

    remarks = {}
    for remark in forge.unresolved_comments(pr.number):
        key = digest(remark.id, remark.path, remark.author, remark.body)[:16]
        remarks[key] = remark

    drafts = [
        _as_draft(workspace, remark, status.head)
        for key, remark in remarks.items()
        if key not in pr.imported_comments
    ]
    if drafts:
        with workspace.lead.files.marks.changing() as marks:
            # A poll that was killed may have saved some of them already.
            saved = {_content_key(comment) for comment in marks.comments}
            for draft in drafts:
                if _content_key(draft) not in saved:
                    marks.add(draft, above=workspace.lead.feature.sent_comments)
    return workspace.update(
        lambda feature: landings.record_forge_comments(feature, status.activity, list(remarks))
    )


def _content_key(comment: StoredComment) -> tuple[object, ...]:
    """Return what two copies of the same comment have in common."""
    return comment.author, comment.text, comment.tree, comment.path, comment.quoted


def _as_draft(workspace: Workspace, remark: ForgeComment, head: str) -> StoredComment:
    """Convert a forge's comment to woodlot's. If its line cannot be found, it is about the whole file."""
    text = printable(remark.body.replace("\r\n", "\n")).strip()
    text = shortened(text, MAX_COMMENT_BYTES // 4)
    author = f"@{printable(remark.author)}"
    path = workspace.feature.path_prefix + printable(remark.path) if remark.path else ""

    tree = None
    if remark.commit is not None:
        tree = workspace.repository.git.resolve(f"{remark.commit or head}^{{tree}}")
    if tree and remark.line:
        place = Place(path, range(remark.line, remark.line + 1))
        with suppress(BadInput):  # that file has no such line
            return draft_comment(workspace, _among_others(workspace, tree), place, text, author=author)

    pushed_tree = _among_others(workspace, pr_of(workspace.feature).pushed_tree)
    return draft_comment(workspace, pushed_tree, Place(path, range(0)), text, author=author)


def _among_others(workspace: Workspace, tree: str) -> str:
    """Return one repository's tree as the whole feature's, with each of the others at its base."""
    return groups.joined(
        tree if member is workspace else member.feature.base_commit for member in workspace.members
    )
