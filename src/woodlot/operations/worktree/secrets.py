"""The secrets that woodlot knows for a feature, so that they can be masked."""

from contextlib import suppress
from pathlib import PurePosixPath

from woodlot.model.errors import WoodlotError
from woodlot.model.sandbox.secrets import secret_values
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.copies import included
from woodlot.store.env_file import read_env_file
from woodlot.system import environment


def known_secrets(workspace: Workspace) -> list[str]:
    """Return the secret values in the feature's environments and dotenv files, skipping any that is unreadable."""
    values = secret_values(workspace.fleet.env)
    for use in ("", "agent", "forge"):
        with suppress(WoodlotError):
            values += secret_values(workspace.files.environment(use))
    for name in _dotenv_files(workspace):
        with suppress(WoodlotError, OSError):
            path = workspace.repository.root / environment.expanded(name, workspace.fleet.env)
            values += secret_values(read_env_file(path, under={}, over={}) or {})
    return values


def _dotenv_files(workspace: Workspace) -> list[str]:
    """Return the names of the main checkout's dotenv files that the feature may use."""
    names = [".env"]
    with suppress(WoodlotError):
        if workspace.config.env_file:
            names.append(workspace.config.env_file)
        names += [name for name in included(workspace) if ".env" in PurePosixPath(name).name]
    return names
