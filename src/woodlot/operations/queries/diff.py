"""`diff`: a feature's change. Its trees and paths are as `Trees` takes them."""

import os

from woodlot.model.errors import WrongState
from woodlot.model.features import groups
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.hosts.shared_results import Change
from woodlot.model.results import Result
from woodlot.model.review.patch import CONTEXT, FileChange, FileDiff
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import query
from woodlot.operations.core.trees import Trees
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.review.rounds import tree_to_compare_with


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
    trees = Trees(Workspace(fleet, feature))
    text, in_submodules = trees.patches(base, tree, context=context, whitespace=whitespace)
    return Diff(base, tree, trees.file_changes(base, tree), text, in_submodules, too_large, since_frozen)


def _last_reviewed_tree(fleet: Fleet, feature: Feature, base: str, tree: str) -> str:
    """Return the tree that a person last reviewed, moved onto `base` so that the base's own changes do not show."""
    reviewed_trees = []
    for member, own_base, own_tree in Trees(Workspace(fleet, feature)).each_pair(base, tree):
        record = member.feature
        previous_round = record.review.since if record.review else ""
        reviewed = previous_round or record.seen_tree or record.opened_tree
        if not reviewed:
            raise WrongState(f"{feature.name} has not been reviewed yet", hint=command("diff", feature.name))
        reviewed_trees.append(
            tree_to_compare_with(member.repository.git, record, reviewed, own_base, own_tree)
        )
    return groups.joined(reviewed_trees)


@query
@relayed
def change_of(fleet: Fleet, feature: Feature) -> Change:
    """Return the base and the tree of a feature's change.

    In review, the tree is the submitted one. Otherwise it has the files as they are, uncommitted and new ones included.
    """
    members = Workspace(fleet, feature).members
    changes = {member.feature.path_prefix: _change_in_repository(member) for member in members}
    return Change(
        groups.joined(change.base for change in changes.values()),
        groups.joined(change.tree for change in changes.values()),
        [prefix + path for prefix, change in changes.items() for path in change.too_large],
        [prefix + path for prefix, change in changes.items() for path in change.since_frozen],
    )


def _change_in_repository(workspace: Workspace) -> Change:
    feature = workspace.feature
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
    """Return the whole patch between two trees."""
    return Trees(Workspace(fleet, feature)).whole_patch(old, new)


def changed_files(fleet: Fleet, feature: Feature, old: str, new: str) -> list[FileChange]:
    """Return the files that differ between two trees."""
    return Trees(Workspace(fleet, feature)).file_changes(old, new)


@query
def file_diffs(
    fleet: Fleet, feature: Feature, old: str, new: str, *, whitespace: bool = True
) -> list[FileDiff]:
    """Return the parsed diff of each file that differs between two trees."""
    return Trees(Workspace(fleet, feature)).file_diffs(old, new, whitespace=whitespace)


@query
def file_in_context(
    fleet: Fleet, feature: Feature, old: str, new: str, change: FileChange, *, context: int, whitespace: bool
) -> FileDiff:
    """Return one file's diff between two trees, with `context` lines around each change."""
    return Trees(Workspace(fleet, feature)).file_diff(
        old, new, change, context=context, whitespace=whitespace
    )


@query
def file_content(fleet: Fleet, feature: Feature, tree: str, path: str, limit: int) -> bytes | None:
    """Return a file's bytes in a tree, or None if there is no such file or it has more bytes than `limit`."""
    trees = Trees(Workspace(fleet, feature))
    member, own_path = trees.locate(path)
    blob = f"{trees.own_id(member, tree)}:{own_path}"
    size = member.repository.git.run("cat-file", "-s", blob, accept=(0, 128)).out
    if not size or int(size) > limit:
        return None
    text = trees.text_in(tree, path)
    return None if text is None else os.fsencode(text)
