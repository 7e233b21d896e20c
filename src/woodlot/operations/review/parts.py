"""A request's tree with some of its files and hunks as the base has them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from woodlot.model.errors import BadInput, NotFound
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Review
from woodlot.model.review.comments import Place
from woodlot.model.review.patch import CONTEXT, FileChange, FileDiff, Hunk, runs, undone, with_folders
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.system import diffs, filters
from woodlot.system.snapshot import overlaid, raw_diff


class Dropped(NamedTuple):
    tree: str  # the request's, without the dropped changes
    whole: set[str]  # the paths whose whole change is dropped
    in_part: set[str]  # those that lose only some hunks


@operation("drop")
def part_at(fleet: Fleet, feature: Feature, base: str, tree: str, place: Place) -> FileDiff:
    """What dropping it would take out."""
    git = fleet.repository(feature).git
    [change, *_] = changes_at(fleet, feature, diffs.file_changes(git, base, tree), place.path)
    file = diffs.file_diff(git, base, tree, change)
    return file._replace(hunks=_hunks_at(feature, file, place)) if place.lines else file


def droppable(workspace: Workspace, review: Review) -> list[FileChange]:
    """The request's files, and those that only its commits touch."""
    git = workspace.repository.git
    changes = diffs.file_changes(git, review.base, review.tree)
    committed = diffs.paths_touched(git, diffs.commits_between(git, [review.base], review.parents))
    history_only = committed - {path for change in changes for path in change.paths}
    return changes + [FileChange(path, "deleted", 0, 0, ()) for path in sorted(history_only)]


def without(workspace: Workspace, review: Review, parts: Sequence[Place]) -> Dropped:
    git, feature = workspace.repository.git, workspace.feature
    changes = droppable(workspace, review)
    whole: set[str] = set()
    hunks: dict[FileChange, dict[int, Hunk]] = {}
    for part in parts:
        for change in changes_at(workspace.fleet, feature, changes, part.path):
            if "submodule" in change.remarks:
                raise BadInput(
                    f"{change.path} is a submodule", hint=command("revise", feature.name, "-m FEEDBACK")
                )
            if diffs.IN_SUBMODULE in change.remarks:
                raise BadInput(
                    f"{change.path} is in a submodule", hint=command("revise", feature.name, "-m FEEDBACK")
                )
            found = (
                _hunks_at(feature, diffs.file_diff(git, review.base, review.tree, change), part)
                if part.lines
                else []
            )
            if found and change.status in ("modified", "renamed"):
                hunks.setdefault(change, {}).update({hunk.new.start: hunk for hunk in found})
            else:
                whole.update(change.paths)
    undoing = {entry.path: entry for entry in raw_diff(git, "diff-tree", "-r", review.tree, review.base)}
    # Removals come first, since a file may take the place of a folder.
    entries = sorted(
        (undoing[path] for path in whole if path in undoing), key=lambda entry: entry.status != "D"
    )
    for change, chosen in hunks.items():
        if change.path not in whole:
            old = diffs.text_in(git, review.base, change.paths[-1]) or ""
            text = diffs.text_in(git, review.tree, change.path) or ""
            entry = undoing[change.path]
            if text == old:
                entries.append(entry)  # only its stored form has changed, which has no parts
                continue
            for start in sorted(chosen, reverse=True):
                text = undone(chosen[start], old, text)
            blob = filters.store_text(git, review.tree, change.path, text)
            entries.append(entry._replace(new_mode=entry.old_mode, new_id=blob))
    in_part = {change.path for change in hunks} - whole
    return Dropped(overlaid(git, review.tree, entries), whole, in_part)


def _hunks_at(feature: Feature, file: FileDiff, place: Place) -> list[Hunk]:
    """The runs of changed lines there or, for a line of context, the nearest."""

    def distance(run: Hunk) -> int:
        last = max(run.new.start, run.new.stop - 1)  # a removal is at the line that follows it
        return max(0, run.new.start - place.lines[-1], place.lines[0] - last)

    near = [run for hunk in file.hunks for run in runs(hunk) if distance(run) <= CONTEXT]
    if not near:
        raise NotFound(f"{feature.name} changes nothing at {place}", hint=command("diff", feature.name))
    return [run for run in near if not distance(run)] or [min(near, key=distance)]


# FOLDED IN: Reading a path that a person typed as one in a feature's tree.


def readings(fleet: Fleet, feature: Feature, given: str) -> list[str]:
    """From the caller's folder, if that is in the worktree or the main checkout; and from the top."""
    if fleet.context.via != "cli":
        return [given]  # it was picked, not typed
    roots = (feature.worktree, Path(feature.repo))
    path = Path(os.path.normpath((fleet.context.cwd or feature.worktree) / given))
    from_here = next(([str(path.relative_to(root))] for root in roots if path.is_relative_to(root)), [])
    return list(dict.fromkeys([*from_here, os.path.normpath(given)]))


def changes_at(fleet: Fleet, feature: Feature, changes: Sequence[FileChange], given: str) -> list[FileChange]:
    """Of that file, under either of its names, or in that folder."""
    for path in readings(fleet, feature, given) if given else ():
        named = [change for change in changes if change.path == path]
        if found := named or [change for change in changes if path in with_folders(set(change.paths))]:
            return found
    raise NotFound(
        f"{feature.name} does not change {given}; it changes {listed(change.path for change in changes)}",
        hint=command("diff", feature.name),
    )
