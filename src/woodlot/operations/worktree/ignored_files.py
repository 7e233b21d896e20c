"""Keeping a person's ignored files, such as `.env`, when set-up runs in a worktree that is not new.

No checkpoint holds them, and a set-up script is written for an empty worktree.
"""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.generated_files import ignored_work
from woodlot.system import folders

_MOST_FILES_IN_A_FOLDER = 1000


@contextmanager
def keeping_ignored_files(workspace: Workspace) -> Iterator[None]:
    """Copy the ignored files aside. After the block, keep and name the copies of those that it changed."""
    worktree = workspace.feature.worktree
    kept = workspace.files.before_set_up
    paths = _ignored_files(workspace)
    for path in paths:
        if not (kept / path).exists():  # a copy from a set-up that failed or was killed is the older one
            (kept / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(worktree / path, kept / path)
    try:
        yield
    finally:
        changed = []
        for path in paths:
            if (worktree / path).is_file() and filecmp.cmp(worktree / path, kept / path, shallow=False):
                (kept / path).unlink()
            else:
                changed.append(path)
        if changed:
            workspace.fleet.warn(f"set-up changed {listed(changed)}; {kept} has what was there before")


def _ignored_files(workspace: Workspace) -> list[str]:
    """Return the worktree's ignored files that are neither large nor known to be a tool's output."""
    worktree = workspace.feature.worktree
    paths = []
    for entry in ignored_work(workspace):
        if entry.endswith("/"):
            inside = islice(folders.files_in(worktree / entry), _MOST_FILES_IN_A_FOLDER)
            paths += [os.path.relpath(path, worktree) for path, _ in inside]
        else:
            paths.append(entry)
    readable = [path for path in paths if (worktree / path).is_file() and os.access(worktree / path, os.R_OK)]
    return [path for path in readable if not workspace.is_large(path)]
