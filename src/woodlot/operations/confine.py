"""What a confined agent may write: its worktree, and the part of git's storage that the worktree needs."""

from woodlot.operations.workspace import Workspace
from woodlot.system.bubblewrap import confined, require_bubblewrap


def confine(space: Workspace, args: list[str]) -> list[str]:
    require_bubblewrap()
    feature, repository = space.feature, space.repository
    read_only = [repository.root, repository.git_dir, *(worktree.path for worktree in repository.worktrees())]
    read_only += [other.worktree for other in space.fleet.registry.read().unfinished()]
    # The folder of worktrees covers those that are made later, unless it is one that holds much else.
    folder = repository.worktree_folder(space.config.worktree_dir)
    if not repository.root.is_relative_to(folder):
        read_only.append(folder)
    shared = ["objects", "lfs", "refs/remotes", "logs/refs/remotes"]
    if feature.commits == "free":
        shared += ["refs/heads", "logs/refs/heads"]
    own = filter(None, [feature.worktree, repository.admin_dir(feature.worktree)])
    return confined(
        args, read_only=read_only, writable=[*own, *(repository.git_dir / name for name in shared)]
    )
