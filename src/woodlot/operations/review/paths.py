"""Reading a path that a person typed as one in a feature's tree."""

import os
from collections.abc import Sequence
from pathlib import Path

from woodlot.model.feature import Feature
from woodlot.model.names import command
from woodlot.model.patch import FileChange, with_folders
from woodlot.model.problem import NotFound
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet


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
