"""Finding the files and hunks of a request that a person names, and building its tree without them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import BadInput, NotFound, WrongState
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.review.comments import Place
from woodlot.model.review.patch import (
    CONTEXT,
    FileChange,
    FileDiff,
    Hunk,
    changed_runs,
    revert_hunk,
    with_folders,
)
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.trees import Trees
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review import rounds
from woodlot.operations.review.submitted import review_of
from woodlot.system import diffs, filters
from woodlot.system.git import Git
from woodlot.system.snapshot import Entry, raw_diff, tree_with_entries


class Dropped(NamedTuple):
    """The outcome of taking some parts out of a request."""

    tree: str  # the request's tree, without the dropped changes
    whole: set[str]  # the paths whose whole change is dropped
    in_part: set[str]  # the paths that lose only some hunks

    @property
    def paths(self) -> set[str]:
        return self.whole | self.in_part


def possible_paths(fleet: Fleet, feature: Feature, typed: str) -> list[str]:
    """Return the paths in the feature's tree that a typed path may mean, the likeliest first.

    It is read from the caller's folder, if that leads into a worktree or a main checkout, and then from the top.
    """
    if fleet.context.via != "cli":
        return [typed]  # it was picked from a list, not typed

    from_top = os.path.normpath(typed)
    absolute = Path(os.path.normpath((fleet.context.cwd or feature.worktree) / typed))
    members = fleet.members(feature)
    roots = [(member, member.worktree) for member in members] + [
        (member, Path(member.repo)) for member in members
    ]
    for member, root in roots:
        if absolute.is_relative_to(root):
            from_cwd = os.path.normpath(member.path_prefix / absolute.relative_to(root))
            if not member.is_lead:  # the review calls another repository's file of that name just that
                return list(dict.fromkeys([from_top, from_cwd]))
            return list(dict.fromkeys([from_cwd, from_top]))
    return [from_top]


def changes_at(fleet: Fleet, feature: Feature, changes: Sequence[FileChange], typed: str) -> list[FileChange]:
    """Return the changes that a typed path names: a file, under its new or its old name, or all in a folder."""
    paths = possible_paths(fleet, feature, typed) if typed else []
    for path in paths:
        matching = [change for change in changes if change.path == path]
        if not matching:
            matching = [change for change in changes if path in with_folders(set(change.paths))]
        if matching:
            return matching

    raise NotFound(
        f"{feature.name} does not change {typed}; it changes {listed(change.path for change in changes)}",
        hint=command("diff", feature.name),
    )


@operation("drop")
def preview_drop(fleet: Fleet, feature: Feature, base: str, tree: str, place: Place) -> FileDiff:
    """Return the diff that a drop at this place would take out."""
    trees = Trees(Workspace(fleet, feature))
    change = changes_at(fleet, feature, trees.file_changes(base, tree), place.path)[0]
    file = trees.file_diff(base, tree, change)
    if not place.lines:
        return file
    return file._replace(hunks=_hunks_at(feature, file, place))


def droppable_changes(workspace: Workspace) -> list[FileChange]:
    """Return the request's changed files, followed by those that only its commits touch."""
    droppable = []
    for member in workspace.members:
        git = member.repository.git
        review = review_of(member.feature)
        changes = diffs.file_changes(git, review.base, review.tree)
        committed = diffs.paths_touched(git, diffs.commits_between(git, [review.base], review.parents))
        history_only = committed - {path for change in changes for path in change.paths}
        changes += [FileChange(path, "deleted", 0, 0, ()) for path in sorted(history_only)]
        droppable += [change.under(member.feature.path_prefix) for change in changes]
    return droppable


def drop_from_trees(
    workspace: Workspace, parts: Sequence[Place], *, since_review: bool = False
) -> dict[Workspace, Dropped]:
    """Return the outcome of a drop for each repository that the parts are in. No worktree is touched.

    The parts go back to what the base has or, with `since_review`, to what a person last reviewed.
    """
    old_sides = {member: _old_side(member, since_review) for member in workspace.members}
    changes = _changes_from(old_sides) if since_review else droppable_changes(workspace)
    named: dict[Workspace, list[tuple[FileChange, Place]]] = {}
    for part in parts:
        for change in changes_at(workspace.fleet, workspace.feature, changes, part.path):
            _refuse_submodule(workspace.feature, change)
            member, _ = Trees(workspace).locate(change.path)
            named.setdefault(member, []).append((change.without(member.feature.path_prefix), part))
    return {
        member: _drop_from_tree(member, old_sides[member], own_parts) for member, own_parts in named.items()
    }


def _old_side(workspace: Workspace, since_review: bool) -> str:
    """Return the commit or the tree that one repository's parts go back to."""
    feature = workspace.feature
    review = review_of(feature)
    if not since_review:
        return review.base
    if not review.since:
        raise WrongState(f"this is your first review of {feature.name}", hint=command("review", feature.name))
    return rounds.tree_to_compare_with(
        workspace.repository.git, feature, review.since, review.base, review.tree
    )


def _changes_from(old_sides: dict[Workspace, str]) -> list[FileChange]:
    """Return the files in which each repository's request differs from its old side."""
    changes = []
    for member, old in old_sides.items():
        own_changes = diffs.file_changes(member.repository.git, old, review_of(member.feature).tree)
        changes += [change.under(member.feature.path_prefix) for change in own_changes]
    return changes


def _drop_from_tree(workspace: Workspace, old: str, parts: Sequence[tuple[FileChange, Place]]) -> Dropped:
    """Build one repository's tree with these parts as `old` has them. Each is a file and a place in it."""
    git = workspace.repository.git
    review = review_of(workspace.feature)
    whole, hunks_by_file = _choose_files_and_hunks(workspace, old, review.tree, parts)

    reverting = {entry.path: entry for entry in raw_diff(git, "diff-tree", "-r", review.tree, old)}
    entries = [reverting[path] for path in whole if path in reverting]
    entries.sort(key=lambda entry: entry.status != "D")  # removals first, as a file may take a folder's place

    in_part = set()
    for change, hunks in hunks_by_file.items():
        if change.path not in whole:
            in_part.add(change.path)
            entries.append(_revert_hunks(git, old, review.tree, change, hunks, reverting[change.path]))

    tree = tree_with_entries(git, review.tree, entries)
    if old != review.base:  # a file that is as it was last reviewed may still differ from the base
        still_changed = whole.intersection(git.changed_paths(review.base, tree))
        return Dropped(tree, whole - still_changed, in_part | still_changed)
    return Dropped(tree, whole, in_part)


def _choose_files_and_hunks(
    workspace: Workspace, old: str, new: str, parts: Sequence[tuple[FileChange, Place]]
) -> tuple[set[str], dict[FileChange, dict[int, Hunk]]]:
    """Return the paths that the parts name whole, and the hunks that they name in each file, by first line."""
    git = workspace.repository.git
    whole: set[str] = set()
    hunks_by_file: dict[FileChange, dict[int, Hunk]] = {}
    for change, place in parts:
        hunks = []
        if place.lines:
            hunks = _hunks_at(workspace.feature, diffs.file_diff(git, old, new, change), place)

        if hunks and change.status in ("modified", "renamed"):
            hunks_by_file.setdefault(change, {}).update({hunk.new.start: hunk for hunk in hunks})
        else:
            whole.update(change.paths)
    return whole, hunks_by_file


def _refuse_submodule(feature: Feature, change: FileChange) -> None:
    """Refuse to drop a submodule, or a file inside one."""
    hint = command("revise", feature.name, "-m FEEDBACK")
    if "submodule" in change.remarks:
        raise BadInput(f"{change.path} is a submodule", hint=hint)
    if diffs.IN_SUBMODULE in change.remarks:
        raise BadInput(f"{change.path} is in a submodule", hint=hint)


def _revert_hunks(
    git: Git, old: str, new: str, change: FileChange, hunks: dict[int, Hunk], whole_file: Entry
) -> Entry:
    """Return the tree entry that undoes these hunks of a file. `whole_file` is the entry that undoes all of it."""
    old_text = diffs.text_in(git, old, change.paths[-1]) or ""
    text = diffs.text_in(git, new, change.path) or ""
    if text == old_text:
        return whole_file  # only its stored form has changed, which has no parts

    for start in sorted(hunks, reverse=True):  # from the bottom, so that the other hunks' line numbers hold
        text = revert_hunk(hunks[start], old_text, text)
    blob = filters.store_text(git, new, change.path, text)
    return whole_file._replace(new_mode=whole_file.old_mode, new_id=blob)


def _hunks_at(feature: Feature, file: FileDiff, place: Place) -> list[Hunk]:
    """Return the runs of changed lines at a place or, if it has only lines of context, the nearest run."""

    def distance(run: Hunk) -> int:
        last = max(run.new.start, run.new.stop - 1)  # a removal is at the line that follows it
        return max(0, run.new.start - place.lines[-1], place.lines[0] - last)

    nearby = [run for hunk in file.hunks for run in changed_runs(hunk) if distance(run) <= CONTEXT]
    if not nearby:
        raise NotFound(f"{feature.name} changes nothing at {place}", hint=command("diff", feature.name))

    overlapping = [run for run in nearby if distance(run) == 0]
    return overlapping or [min(nearby, key=distance)]
