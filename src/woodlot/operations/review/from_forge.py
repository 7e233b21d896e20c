"""Bringing a pull request's review comments into woodlot's review."""

from contextlib import suppress

from woodlot.forges.forge import Forge, Remark
from woodlot.model.checks.digest import digest
from woodlot.model.errors import BadInput
from woodlot.model.features.record import Feature
from woodlot.model.landing.pull_requests import PullRequestStatus, pr_of
from woodlot.model.review.comments import MAX_COMMENT_BYTES, Place, Stored
from woodlot.model.text import printable, shortened
from woodlot.model.transitions import landings
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.comments import drafted


def hear_comments(workspace: Workspace, forge: Forge, seen: PullRequestStatus) -> Feature:
    """Each comes once, and goes to the agent only if a person chooses it."""
    pr = pr_of(workspace.feature)
    if seen.state != "OPEN" or (seen.activity == pr.activity and not pr.unanswered):
        return workspace.feature
    remarks = {
        digest(one.id, one.path, one.author, one.body)[:16]: one
        for one in forge.unresolved_comments(pr.number)
    }
    drafts = [
        _drafted(workspace, remark, seen.head) for key, remark in remarks.items() if key not in pr.heard
    ]
    if drafts:
        with workspace.files.marks.changing() as marks:
            known = set(map(_likeness, marks.comments))  # from a look that was killed
            for draft in drafts:
                if _likeness(draft) not in known:
                    marks.add(draft, above=workspace.feature.sent_comments)
    return workspace.update(lambda now: landings.heard(now, seen.activity, list(remarks)))


def _likeness(comment: Stored) -> tuple[object, ...]:
    return comment.author, comment.text, comment.tree, comment.path, comment.quoted


def _drafted(workspace: Workspace, remark: Remark, head: str) -> Stored:
    text = shortened(printable(remark.body.replace("\r\n", "\n")).strip(), MAX_COMMENT_BYTES // 4)
    author, path = f"@{printable(remark.author)}", printable(remark.path)
    tree = remark.commit is not None and workspace.repository.git.resolve(f"{remark.commit or head}^{{tree}}")
    if tree and remark.line:
        with suppress(BadInput):  # that file has no such line
            return drafted(
                workspace, tree, Place(path, range(remark.line, remark.line + 1)), text, author=author
            )
    return drafted(
        workspace, pr_of(workspace.feature).pushed_tree, Place(path, range(0)), text, author=author
    )
