"""Running a repository's own git hooks, which the plumbing that woodlot uses would skip."""

import os
import shlex
from pathlib import Path

from woodlot.operations.run_scripts import run
from woodlot.operations.workspace import Workspace


def git_hook(space: Workspace, name: str) -> Path | None:
    """The main checkout's copy: a worktree lacks husky's ignored folder, and its agent could edit its own."""
    configured = space.repository.git.setting("core.hooksPath", "path")
    folder = space.repository.root / configured if configured else space.repository.git_dir / "hooks"
    if not folder.is_dir():
        folder = space.feature.worktree / configured if configured else folder
    return folder / name if os.access(folder / name, os.X_OK) else None


def run_git_hook(space: Workspace, hook: Path, *args: str, folder: Path | None = None) -> None:
    line = shlex.join(["git", "-c", f"core.hooksPath={hook.parent}", "hook", "run", hook.name, "--", *args])
    run(space, f"git's {hook.name} hook", line, folder=folder, variables={"GIT_EDITOR": ":"})
