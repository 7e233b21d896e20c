"""The secrets that woodlot knows for a feature, so that they can be masked."""

from contextlib import suppress
from pathlib import PurePosixPath

from woodlot.model.errors import Problem
from woodlot.model.sandbox.secrets import secret_values
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.copies import included
from woodlot.store.env_file import read_env_file
from woodlot.system import environment


def known_secrets(space: Workspace) -> list[str]:
    """Return those in its saved environments and in its dotenv files. One that is unreadable hides no other."""
    values = secret_values(space.fleet.env)
    for use in ("", "agent", "forge"):
        with suppress(Problem):
            values += secret_values(space.files.environment(use))
    for name in _dotenv_files(space):
        with suppress(Problem, OSError):
            path = space.repository.root / environment.expanded(name, space.fleet.env)
            values += secret_values(read_env_file(path, under={}, over={}) or {})
    return values


def _dotenv_files(space: Workspace) -> list[str]:
    names = [".env"]
    with suppress(Problem):
        if space.config.env_file:
            names.append(space.config.env_file)
        names += [name for name in included(space) if ".env" in PurePosixPath(name).name]
    return names
