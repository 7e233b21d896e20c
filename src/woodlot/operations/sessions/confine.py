"""What a confined agent may write: its worktree, and the part of git's storage that the worktree needs."""

from pathlib import Path

from woodlot.operations.core.workspace import Workspace
from woodlot.system.bubblewrap import confined, require_bubblewrap


def confine(space: Workspace, args: list[str]) -> list[str]:
    require_bubblewrap(space.fleet.env)
    return confined(
        args, read_only=shared_folders(space), writable=[space.feature.worktree, *git_folders(space)]
    )


def shared_folders(space: Workspace) -> list[Path]:
    """The repository, and every worktree."""
    repository = space.repository
    folders = [repository.root, repository.git_dir, *(worktree.path for worktree in repository.worktrees())]
    folders += [other.worktree for other in space.fleet.registry.read().unfinished()]
    # The folder of worktrees covers those that are made later, unless it is one that holds much else.
    folder = repository.worktree_folder(space.config.worktree_dir)
    return folders if repository.root.is_relative_to(folder) else [*folders, folder]


def git_folders(space: Workspace) -> list[Path]:
    """Enough to stage, diff and fetch, and with `commits = "free"` to commit."""
    shared = ["objects", "lfs", "refs/remotes", "logs/refs/remotes"]
    if space.feature.commits == "free":
        shared += ["refs/heads", "logs/refs/heads"]
    own = space.repository.admin_dir(space.feature.worktree)
    return [
        path
        for path in (own, *(space.repository.git_dir / name for name in shared))
        if path and path.is_dir()
    ]
