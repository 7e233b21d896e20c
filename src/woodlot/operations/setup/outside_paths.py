"""Noticing what leads from a worktree to somewhere else, before it makes a check meaningless or puzzling."""

import re

from woodlot.model.sandbox import isolation
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.variables import from_env_file, redirections
from woodlot.store.settings import CONFIG_FILE
from woodlot.system import files

_MANIFESTS = (
    "Cargo.toml",
    "go.mod",
    "go.work",
    "package.json",
    "pyproject.toml",
    "requirements.txt",
    "Gemfile",
)


def warn_of_redirections(workspace: Workspace) -> None:
    """Warn of inherited variables that pointed into another checkout, and will point into this worktree."""
    inherited = isolation.without_activation(workspace.launch_environment)
    moved = redirections(workspace, inherited, workspace.feature.worktree)
    if moved:
        workspace.fleet.warn(
            f"{listed(moved)} led into another checkout, and will lead into this worktree instead"
        )


def env_file_warnings(workspace: Workspace) -> list[str]:
    """Return a warning if `env_file` has values that point into the main checkout.

    Apart from import paths, woodlot leaves what the person wrote there as it is.
    """
    values = from_env_file(workspace, workspace.site, {}, {"REPO_ROOT": workspace.feature.repo})
    leading = sorted(
        redirections(workspace, values, workspace.feature.worktree).keys() - isolation.IMPORT_PATHS
    )
    if not leading:
        return []
    return [
        f"env_file leads into the main checkout with {listed(leading)}; ${{WORKTREE_PATH}} is the feature's own"
    ]


def missing_sibling_advice(workspace: Workspace) -> str:
    """Return advice if the project uses a `../folder` that is beside the main checkout only, or else ""."""
    main, worktree = workspace.repository.root, workspace.feature.worktree
    manifests = (files.head(worktree / name).decode(errors="replace") for name in _MANIFESTS)
    log = files.tail(workspace.files.log, 20_000).decode(errors="replace")
    for path in re.findall(r"(?<![\w./])\.\./[\w-][\w.-]*", "\n".join([*manifests, log])):
        if not (main / path).exists() or (worktree / path).exists():
            continue
        ways = []
        if not workspace.feature.group:
            ways.append(f'`worktree_dir = ".."` in {CONFIG_FILE}')
        if (main / path / ".git").exists():
            ways.append(f"`--also {path}`")
        advice = f"; with {' or '.join(ways)} it would be" if ways else ""
        return f"{path} is not beside this worktree{advice}"
    return ""
