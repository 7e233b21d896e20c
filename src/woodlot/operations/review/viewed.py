"""Marking files as viewed. A mark is a digest of the file's change, so it lapses when either side of that changes."""

from collections.abc import Sequence

from woodlot.model.checks.digest import digest
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.trees import Trees
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.parts import changes_at
from woodlot.operations.review.shown import shown_review
from woodlot.system import diffs, submodules
from woodlot.system.snapshot import raw_diff


@operation("review")
def mark_viewed(
    fleet: Fleet,
    feature: Feature,
    paths: Sequence[str],
    *,
    viewed: bool,
    shown: tuple[str, str] | None = None,
) -> None:
    """Mark some files of a request as viewed, or as not viewed.

    `shown` is the base and the tree that the person is looking at, if that may not be the request's.
    """
    workspace = Workspace(fleet, feature)
    if shown:
        base, tree = shown
    else:
        review = shown_review(fleet, feature)
        base = review.base
        tree = review.tree

    changes = Trees(workspace).file_changes(base, tree)
    digests = change_digests(workspace, base, tree)
    chosen = {digests[change.path] for path in paths for change in changes_at(fleet, feature, changes, path)}

    with workspace.files.marks.changing() as marks:
        if viewed:
            marks.viewed = sorted(set(marks.viewed) | chosen)
        else:
            marks.viewed = sorted(set(marks.viewed) - chosen)


def change_digests(workspace: Workspace, base: str, tree: str) -> dict[str, str]:
    """Return a digest of each changed file's change, by path. Files inside submodules are included."""
    digests = {}
    for member, own_base, own_tree in Trees(workspace).each_pair(base, tree):
        git = member.repository.git
        prefix = member.feature.path_prefix
        entries = raw_diff(git, "diff-tree", "-r", own_base, own_tree)
        for entry in entries:
            digests[prefix + entry.path] = digest(entry._replace(path=prefix + entry.path))
        if any(entry.status == "D" for entry in entries):
            # To the diff above, a renamed file is a new one, whose old side is another entry.
            for change in diffs.file_changes(git, own_base, own_tree):
                if change.status == "renamed":
                    digests[prefix + change.path] = digest([digests[prefix + path] for path in change.paths])
        for move in submodules.pointer_changes(git, own_base, own_tree):
            for change in diffs.changes_in_submodule(move) or []:
                path = prefix + change.path
                digests.setdefault(path, digest((path, move.old, move.new)))
    return digests
