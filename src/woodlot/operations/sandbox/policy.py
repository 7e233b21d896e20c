"""What every confined process may write, before its own folder is added."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from woodlot.model.sandbox.policy import Access, Policy
from woodlot.operations.core.lookup import known_repositories
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sandbox.caches import cache_paths
from woodlot.system import environment, files, ssh_config, tmux
from woodlot.system.environment import Environment
from woodlot.system.platforms.private_socket import socket_folder
from woodlot.system.platforms.sandbox import HAS_MOUNTS


def common_policy(
    workspace: Workspace,
    env: Environment,
    *,
    client_state: Sequence[Path] = (),
    client_settings: Sequence[Path] = (),
    also_named: Sequence[str] = (),
) -> Policy:
    """Return the policy that every sandbox starts from. `also_named` adds to the setting `confine_writable`."""
    # Each step can override those before it.
    policy = Policy()
    caches, beside_caches = cache_paths(env, workspace.repository.root)
    policy.allow(_real([*_temporary_folders(env), *caches, *client_state]))

    policy.protect([workspace.fleet.home.path, *_repository_folders(workspace)])

    named = _real(_named_paths(workspace, env, [*workspace.config.confine_writable, *also_named]))
    persons = _real([environment.expanded("~", env), *beside_caches, *client_settings])
    for path in [*persons, *_program_folders(policy, env)]:
        if not any(path.is_relative_to(folder) for folder in named):
            policy.protect([path])
    policy.allow(named)

    policy.hide(_real([*workspace.fleet.home.secrets, *_tmux_sockets(workspace, env)]))
    if HAS_MOUNTS:
        _keep_ssh_working(workspace, policy, env)
    else:
        policy.protect([socket_folder()])
    return policy


def _keep_ssh_working(workspace: Workspace, policy: Policy, env: Environment) -> None:
    """Show ssh a copy of each settings file that it would refuse in a user namespace."""
    configs = [ssh_config.SYSTEM_CONFIG, environment.expanded("~/.ssh/config", env)]
    for path, copy in ssh_config.copy_root_owned_configs(configs, workspace.files.sandbox / "ssh").items():
        policy.substitute(path, copy, Access.READ)


def private_tmux(workspace: Workspace, policy: Policy, env: Environment, user: str) -> dict[str, str]:
    """Return the variables that lead `tmux` to a server of its own, and allow that server's folder.

    With mounts none are needed, as the hidden folder of the person's servers is an empty one.
    """
    if HAS_MOUNTS:
        return {}

    folder = socket_folder() / f"{workspace.feature.id}-{user}"
    variables = {"TMUX_TMPDIR": str(folder)}
    sockets = tmux.socket_folder(variables)
    sockets.mkdir(mode=0o700, parents=True, exist_ok=True)
    policy.allow([folder])
    if "TMUX" in env:  # clients read it to learn that their terminal is tmux
        variables["TMUX"] = f"{sockets / 'default'},0,0"
    return variables


def _real(paths: Iterable[Path]) -> list[Path]:
    """Return the paths with their symlinks resolved."""
    return [Path(os.path.realpath(path)) for path in paths]


def _temporary_folders(env: Environment) -> list[Path]:
    names = ["/tmp", "/var/tmp", env.get("TMPDIR", ""), env.get("XDG_RUNTIME_DIR", "")]
    if HAS_MOUNTS:
        # All of /dev is mounted writable. Without this rule, a protected folder in it would get no read-only mount.
        names.append("/dev/shm")
    return [Path(name) for name in names if name.startswith("/")]


def _named_paths(workspace: Workspace, env: Environment, names: Iterable[str]) -> list[Path]:
    """Return the paths that entries of `confine_writable` mean, and create those that name a folder."""
    paths = []
    for name in names:
        path = workspace.repository.root / environment.expanded(name, env)
        if name.endswith("/"):
            files.create_if_missing(path, is_folder=True)
        paths.append(path)
    return paths


def _program_folders(policy: Policy, env: Environment) -> list[Path]:
    """Return the folders that hold woodlot and the programs on PATH, as far as `policy` lets them be written."""
    home = environment.expanded("~", env)
    folders = [Path(sys.prefix), Path(sys.base_prefix)]
    for folder in map(Path, os.get_exec_path(env)):
        if folder.is_absolute():
            folders.append(folder)
        if folder.is_relative_to(home):  # the system's programs are many, and lead to no cache
            folders += _link_targets(folder)

    return [
        folder
        for folder in _real(set(folders))
        # A PATH that has /tmp itself must not take the temporary folder away.
        if folder not in policy.rules and policy.access_to(folder) is Access.WRITE
    ]


def _link_targets(folder: Path) -> list[Path]:
    """Return the folders that the symlinks in this one lead into."""
    with suppress(OSError), os.scandir(folder) as entries:
        return [Path(os.path.realpath(entry)).parent for entry in entries if entry.is_symlink()]
    return []


def _repository_folders(workspace: Workspace) -> list[Path]:
    """Return every repository and worktree that woodlot knows, and the folders where worktrees will go."""
    own = workspace.repository
    folders = [worktree.path for member in workspace.members for worktree in member.repository.worktrees()]
    folders += [feature.worktree for feature in workspace.fleet.local_features()]
    for repository in [own, *known_repositories(workspace.fleet)]:
        beside = repository.root.parent / f"{repository.root.name}.worktrees"
        folders += [repository.root, repository.git_dir, beside]
    worktree_folder = own.worktree_folder(workspace.config.worktree_dir)
    if not own.root.is_relative_to(worktree_folder):  # otherwise it holds much else
        folders.append(worktree_folder)
    if workspace.feature.group:
        folders.append(workspace.feature.outer_folder(workspace.feature.worktree))
    return folders


def _tmux_sockets(workspace: Workspace, env: Environment) -> list[Path]:
    """Return the tmux sockets and socket folders to hide.

    A command that is typed into one of the person's panes would run outside the sandbox.
    """
    paths = []
    for settings in (env, workspace.fleet.env, {}):
        folder = tmux.socket_folder(settings)
        with suppress(OSError):
            folder.mkdir(mode=0o700)  # or a server that starts later would be in reach
        paths.append(folder)
    agent = workspace.lead.feature.agent
    sockets = [tmux.current_socket(env), agent.tmux_socket if agent else ""]
    elsewhere = [Path(socket) for socket in sockets if socket and Path(socket).parent not in _real(paths)]
    return [*paths, *elsewhere]
