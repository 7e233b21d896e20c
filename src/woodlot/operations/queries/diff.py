"""`diff`: a feature's change."""

import os

from woodlot.model.errors import WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.hosts.shared_results import Change
from woodlot.model.results import Result
from woodlot.model.review.patch import CONTEXT, FileChange, FileDiff
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.review.rounds import tree_to_compare_with
from woodlot.system import diffs


class Diff(Result, frozen=True):
    """A feature's change."""

    base: str  # the commit that it is measured from; with --since-review, a tree
    tree: str  # in review, the frozen tree; otherwise the files as they are
    files: list[FileChange]  # what differs
    patch: str  # as `git apply` takes it
    submodule_patch: str  # the patch of the files that change inside submodules
    too_large: list[str]  # changed files that are not stored before `ready`, so that the tree lacks them
    since_frozen: list[str]  # in review, the paths where the worktree is no longer the tree


@query
def diff(
    fleet: Fleet,
    feature: Feature,
    *,
    since_review: bool = False,
    context: int = CONTEXT,
    whitespace: bool = True,
) -> Diff:
    """Return a feature's change or, with `since_review`, what has changed since a person last reviewed it."""
    base, tree, too_large, since_frozen = change_of(fleet, feature)
    if since_review:
        base = _last_reviewed_tree(fleet, feature, base, tree)
    if too_large:
        fleet.warn(f"too large to show before `ready`: {listed(too_large)}")
    if since_frozen:
        fleet.warn(
            f"this is the tree under review; the worktree now differs from it in {listed(since_frozen)}"
        )
    files = changed_files(fleet, feature, base, tree)
    git = fleet.repository(feature).git
    text = diffs.patch(git, base, tree, context=context, whitespace=whitespace)
    in_submodules = diffs.submodule_patch(git, base, tree, context=context, whitespace=whitespace)
    return Diff(base, tree, files, text, in_submodules, too_large, since_frozen)


def _last_reviewed_tree(fleet: Fleet, feature: Feature, base: str, tree: str) -> str:
    """Return the tree that a person last reviewed, moved onto `base` so that the base's own changes do not show."""
    previous_round = feature.review.since if feature.review else ""
    reviewed = previous_round or feature.seen_tree or feature.opened_tree
    if not reviewed:
        raise WrongState(f"{feature.name} has not been reviewed yet", hint=command("diff", feature.name))
    git = fleet.repository(feature).git
    return tree_to_compare_with(git, feature, reviewed, base, tree)


@query
@relayed
def change_of(fleet: Fleet, feature: Feature) -> Change:
    """Return the base and the tree of a feature's change.

    In review, the tree is the submitted one. Otherwise it has the files as they are, uncommitted and new ones included.
    """
    workspace = Workspace(fleet, feature)
    submitted = feature.review if feature.review and feature.review.tree else None
    if submitted and feature.open:
        changed_since = workspace.changed_since(submitted.tree) if workspace.exists else []
        return Change(submitted.base, submitted.tree, [], changed_since)

    if submitted and feature.merged_at:
        if not workspace.exists:
            return Change(submitted.base, submitted.tree, [], [])
        base = submitted.base
    else:
        base = workspace.fork_point(*workspace.parents())
    snapshot = workspace.snapshot()
    return Change(base, snapshot.tree, snapshot.large, [])


@query
def patch(fleet: Fleet, feature: Feature, old: str, new: str) -> str:
    """Return the whole patch between two trees in the feature's repository."""
    return diffs.whole_patch(fleet.repository(feature).git, old, new)


def changed_files(fleet: Fleet, feature: Feature, old: str, new: str) -> list[FileChange]:
    """Return the files that differ between two trees in the feature's repository."""
    return diffs.file_changes(fleet.repository(feature).git, old, new)


@query
def file_diffs(
    fleet: Fleet, feature: Feature, old: str, new: str, *, whitespace: bool = True
) -> list[FileDiff]:
    """Return the parsed diff of each file that differs between two trees."""
    return diffs.file_diffs(fleet.repository(feature).git, old, new, whitespace=whitespace)


@query
def file_in_context(
    fleet: Fleet, feature: Feature, old: str, new: str, change: FileChange, *, context: int, whitespace: bool
) -> FileDiff:
    """Return one file's diff between two trees, with `context` lines around each change."""
    return diffs.file_diff(
        fleet.repository(feature).git, old, new, change, context=context, whitespace=whitespace
    )


@query
def file_content(fleet: Fleet, feature: Feature, tree: str, path: str, limit: int) -> bytes | None:
    """Return a file's bytes in a tree, or None if there is no such file or it has more bytes than `limit`."""
    git = fleet.repository(feature).git
    size = git.run("cat-file", "-s", f"{tree}:{path}", accept=(0, 128)).out
    if not size or int(size) > limit:
        return None
    text = diffs.text_in(git, tree, path)
    return None if text is None else os.fsencode(text)
