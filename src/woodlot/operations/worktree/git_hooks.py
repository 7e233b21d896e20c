"""Running a repository's own git hooks, which the plumbing that woodlot uses would skip."""

import os
import shlex
from pathlib import Path

from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree.scripts import run


def git_hook(space: Workspace, name: str) -> Path | None:
    """The main checkout's copy: a worktree lacks husky's ignored folder, and its agent could edit its own."""
    query = ["config", "-z", "--type=path", "--get-regexp", r"^(core\.hookspath|hook\..*\.event)$"]
    rows = space.repository.git.run(*query, accept=(0, 1)).out.split("\0")
    settings = [row.partition("\n")[::2] for row in rows]
    configured = dict(settings).get("core.hookspath")
    folder = space.repository.root / configured if configured else space.repository.git_dir / "hooks"
    if not folder.is_dir():
        folder = space.feature.worktree / configured if configured else folder
    # A recent git also runs the commands that its config names for the event, with no file.
    in_config = any(key.startswith("hook.") and event == name for key, event in settings)
    return folder / name if in_config or os.access(folder / name, os.X_OK) else None


def run_git_hook(space: Workspace, hook: Path, *args: str, site: Site | None = None) -> None:
    git = ["git", "-c", f"core.hooksPath={hook.parent}"]
    line = shlex.join([*git, "hook", "run", "--ignore-missing", hook.name, "--", *args])
    run(
        space,
        f"git's {hook.name} hook",
        line,
        site=site,
        variables={"GIT_EDITOR": ":"},
        lingers=hook.name == "post-checkout",
    )
