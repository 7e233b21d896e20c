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


def announce_redirections(workspace: Workspace) -> None:
    inherited = isolation.without_activation(workspace.launch_environment)
    if moved := redirections(workspace, inherited, workspace.feature.worktree):
        workspace.fleet.warn(
            f"{listed(moved)} led into another checkout, and will lead into this worktree instead"
        )


def env_file_leads(workspace: Workspace) -> list[str]:
    """What the person wrote there is left as it is, apart from import paths, so it is said."""
    values = from_env_file(workspace, {}, {"REPO_ROOT": workspace.feature.repo})
    leading = sorted(
        redirections(workspace, values, workspace.feature.worktree).keys() - isolation.IMPORT_PATHS
    )
    return [
        f"env_file leads into the main checkout with {listed(leading)}; ${{WORKTREE_PATH}} is the feature's own"
    ] * bool(leading)


def missing_neighbour(workspace: Workspace) -> str:
    """Advice, if the project reaches for a folder that lies beside the main checkout and not beside the worktree."""
    main, worktree = workspace.repository.root, workspace.feature.worktree
    manifests = (files.head(worktree / name).decode(errors="replace") for name in _MANIFESTS)
    log = files.tail(workspace.files.log, 20_000).decode(errors="replace")
    for path in re.findall(r"(?<![\w./])\.\./[\w-][\w.-]*", "\n".join([*manifests, log])):
        if (main / path).exists() and not (worktree / path).exists():
            return (
                f'{path} is not beside this worktree; with `worktree_dir = ".."` in {CONFIG_FILE} it would be'
            )
    return ""
