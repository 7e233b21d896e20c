"""Telling what scripts leave behind from work. In doubt it is work, because the review then shows it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice

from woodlot.model.features.lifecycle import PREPARING
from woodlot.model.review.generated_files import is_editor_or_os_file, is_tool_output
from woodlot.model.sessions.known_clients import SETTINGS_FOLDERS
from woodlot.operations.core.workspace import Workspace
from woodlot.system.git import EVERY_SUBMODULE
from woodlot.system.snapshot import ignored_entries

_NAMED_IN_A_FOLDER = 3


@contextmanager
def noting_generated_files(
    workspace: Workspace, *, always: bool = False, tracked_too: bool = True
) -> Iterator[None]:
    """Record the files that appear during the block as generated.

    Checkpoints still hold them. This is only a guess, so it is made only before work begins, unless `always` is
    set. A script may write in any of the feature's worktrees, so all are watched.
    """
    with ExitStack() as watching:
        if workspace.feature.phase in PREPARING or always:
            for member in workspace.members:
                if member is workspace or member.exists:
                    watching.enter_context(_noting_in_worktree(member, tracked_too=tracked_too))
        yield


@contextmanager
def _noting_in_worktree(workspace: Workspace, *, tracked_too: bool) -> Iterator[None]:
    before = _status(workspace)
    work = {
        path
        for path, kind in before.items()
        if kind != "!!" and not workspace.generated_files.unchanged(path)
    }
    try:
        yield
    finally:
        if workspace.exists:
            after = _status(workspace)
            guessed = (path for path, kind in after.items() if kind == "??" or (tracked_too and kind != "!!"))
            workspace.generated_files.add(set(guessed) - work)
            workspace.files.add_made_by_scripts(
                {path for path in after.keys() - before if after[path] == "!!"}
            )


def _status(workspace: Workspace) -> dict[str, str]:
    """Return git's two-letter status by path, including untracked (??) and ignored (!!) files."""
    return {row[3:]: row[:2] for row in workspace.git.status("--untracked-files=all", "--ignored=matching")}


class GeneratedFileTracker:
    """Tells generated files from work, across the check runs of one submission.

    Everything under review is staged when each run begins. A tracked file that a run rewrites never counts as
    generated, because the check has judged the tree with it.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._suspects: set[str] = set()  # new during a run, by it or by someone at work meanwhile

    @contextmanager
    def watching_check(self) -> Iterator[None]:
        """Record what the check in the block generates: known tool output, and files that a second run rewrites."""
        workspace = self.workspace
        generated = workspace.generated_files
        before = _status(workspace)
        known = {path for path, kind in before.items() if kind == "??" and generated.unchanged(path)}
        stamps = {path: generated.stamp(path) for path in self._suspects}
        staged = workspace.git.fields("diff-index", "--cached", "--name-only", "-z", EVERY_SUBMODULE, "HEAD")
        try:
            yield
        finally:
            after = _status(workspace)
            untracked = {path for path, kind in after.items() if kind == "??"}
            rewritten = {path for path, stamp in stamps.items() if generated.stamp(path) != stamp}
            generated.add(rewritten | {path for path in untracked if path in known or is_tool_output(path)})
            self._suspects |= {path for path in untracked if not generated.unchanged(path)} - set(staged)
            workspace.files.add_made_by_scripts(
                {path for path in after.keys() - before if after[path] == "!!"}
            )


def ignored_work(workspace: Workspace) -> list[str]:
    """Return what git ignores in the worktree, and no script or tool is known to have made."""
    entries = ignored_entries(workspace.git) - workspace.files.made_by_scripts()
    client_folders = tuple(f"{folder}/" for folder in SETTINGS_FOLDERS)
    paths = []
    for entry in sorted(entries):
        is_generated = workspace.is_ours(entry) or is_tool_output(entry) or is_editor_or_os_file(entry)
        if not is_generated and not entry.startswith(client_folders):
            paths += _few_files(workspace, entry)
    return paths


def _few_files(workspace: Workspace, entry: str) -> list[str]:
    """Return the files in a folder, or the entry itself if it is a file or has too many to name."""
    if not entry.endswith("/"):
        return [entry]
    root = workspace.feature.worktree
    inside = (
        os.path.relpath(f"{folder}/{name}", root)
        for folder, _, names in os.walk(root / entry)
        for name in names
    )
    paths = list(islice((path for path in inside if not is_tool_output(path)), _NAMED_IN_A_FOLDER + 1))
    return [entry] if len(paths) > _NAMED_IN_A_FOLDER else sorted(paths)
