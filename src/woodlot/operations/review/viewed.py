"""Marking files as viewed. A mark is of the file's change, so it lapses when either side of that changes."""

from collections.abc import Sequence

from woodlot.model.checks.digest import digest
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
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
    """`shown` is the base and the tree that the person is looking at, if that may not be the request's."""
    workspace = Workspace(fleet, feature)
    base, tree = shown or ((review := shown_review(fleet, feature)).base, review.tree)
    changes, digests = (
        diffs.file_changes(workspace.repository.git, base, tree),
        change_digests(workspace, base, tree),
    )
    meant = {digests[change.path] for path in paths for change in changes_at(fleet, feature, changes, path)}
    with workspace.files.marks.changing() as marks:
        marks.viewed = sorted(meant.union(marks.viewed) if viewed else set(marks.viewed) - meant)


def change_digests(workspace: Workspace, base: str, tree: str) -> dict[str, str]:
    git = workspace.repository.git
    digests = {entry.path: digest(entry) for entry in raw_diff(git, "diff-tree", "-r", base, tree)}
    for move in submodules.moves(git, base, tree):
        for change in diffs.changes_in_submodule(move) or []:
            digests.setdefault(change.path, digest((change.path, move.old, move.new)))
    return digests
