"""Running a repository's own git hooks, which the plumbing that woodlot uses would skip."""

import os
import shlex
from pathlib import Path

from woodlot.operations.core.workspace import Site, Workspace
from woodlot.operations.worktree.scripts import run
from woodlot.system import files


def git_hook(workspace: Workspace, name: str) -> Path | None:
    """Return the path of the repository's git hook of this name, or None if it has none.

    For a hook that only git's config defines, no file is at that path.

    The main checkout's copy is preferred: a worktree lacks husky's ignored folder, and its agent could edit its
    own.
    """
    configured = configured_hooks_folder(workspace)
    folder = workspace.repository.root / configured if configured else workspace.repository.git_dir / "hooks"
    if configured and not folder.is_dir():
        folder = workspace.feature.worktree / configured
    # A recent git also runs the commands that its config names for the event, with no file.
    in_config = any(key.startswith("hook.") and event == name for key, event in _hook_settings(workspace))
    return folder / name if in_config or os.access(folder / name, os.X_OK) else None


def configured_hooks_folder(workspace: Workspace) -> str:
    """Return the value of core.hooksPath, or "" if it is not set."""
    return dict(_hook_settings(workspace)).get("core.hookspath", "")


def _hook_settings(workspace: Workspace) -> list[tuple[str, str]]:
    """Return the keys and values of git's hook settings, cached until its config is replaced, as set-up may do."""
    stamp = files.modified_at(workspace.repository.git_dir / "config")
    if workspace.hook_settings is None or workspace.hook_settings[0] != stamp:
        query = ["config", "-z", "--type=path", "--get-regexp", r"^(core\.hookspath|hook\..*\.event)$"]
        workspace.hook_settings = stamp, workspace.repository.git.run(*query, accept=(0, 1)).out
    return [row.partition("\n")[::2] for row in workspace.hook_settings[1].split("\0")]


def run_git_hook(
    workspace: Workspace,
    hook: Path,
    *args: str,
    site: Site | None = None,
    stdin: Path | None = None,
    confined: bool = True,
) -> None:
    """Run a git hook with these arguments, in the worktree unless `site` is given. Raise if it fails."""
    if _has_configured_hooks(workspace):
        git = ["git", "-c", f"core.hooksPath={hook.parent}", "hook", "run", "--ignore-missing"]
        if stdin:
            git.append(f"--to-stdin={stdin}")
        line = shlex.join([*git, hook.name, "--", *args])
    else:
        # `git hook run` would put git's own folder first on PATH, ahead of the sandbox's wrapper, and before git 2.40
        # it gives a hook no input. Hooks do expect that folder on PATH, for `git-sh-setup`.
        line = f'PATH="$PATH:$(git --exec-path)" {shlex.join([str(hook), *args])}'
        if stdin:
            line += f" <{shlex.quote(str(stdin))}"

    run(
        workspace,
        f"git's {hook.name} hook",
        line,
        site=site,
        variables={"GIT_EDITOR": ":"},
        lingers=hook.name == "post-checkout",
        confined=confined,
    )


def _has_configured_hooks(workspace: Workspace) -> bool:
    """Whether git's config names hook commands, apart from hook files."""
    return any(key.startswith("hook.") for key, _ in _hook_settings(workspace))
