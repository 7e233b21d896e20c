"""All that woodlot can see of what a check depends on, besides the commit that it runs on."""

import os
import re
import stat
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from woodlot.model.checks.digest import digest
from woodlot.model.checks.named_paths import outside_paths
from woodlot.model.errors import CheckError
from woodlot.model.features.groups import variable_prefix
from woodlot.model.features.record import Checks
from woodlot.model.settings.config import Config
from woodlot.operations.checks.peers import Peers
from woodlot.operations.checks.temporary_checkout import folder_in, trial_folder
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sandbox.mode import confinement_mode
from woodlot.operations.worktree.copies import INCLUDE_FILE, included
from woodlot.operations.worktree.git_hooks import git_hook
from woodlot.operations.worktree.scripts import in_main_checkout
from woodlot.operations.worktree.variables import feature_environment
from woodlot.system import environment, folders, tracked_files

_LARGEST_FOLDER = 5000  # files
# Variables that tell one terminal or login from another, and mean nothing to a check.
_SESSION_VARIABLE = re.compile(
    r"_|(OLD)?PWD|SHLVL|COLUMNS|LINES|DISPLAY|TMPDIR|COLORTERM|COLORFGBG|WINDOWID|GPG_TTY|STY|SECURITYSESSIONID"
    r"|(TERM|ITERM|GNOME_TERMINAL|XDG_SESSION|DBUS_SESSION|SSH|TMUX|KITTY|VSCODE|WEZTERM|ALACRITTY|KONSOLE|GHOSTTY"
    r"|ZELLIJ|STARSHIP|DIRENV|ATUIN|WT)(_\w*)?"
)


def settings_digest(workspace: Workspace) -> str:
    """Digest every setting of the feature's repository, and the variables that its checks run with."""
    variables = {
        name: value
        for name, value in workspace.launch_environment.items()
        if not _SESSION_VARIABLE.fullmatch(name)
    }
    confined = confinement_mode(workspace.config, workspace.lead.feature.agent)
    return digest(msgspec.to_builtins(workspace.config), variables, confined)


def inputs_digest(workspace: Workspace, tree: str, checks: Checks, peers: Peers) -> str:
    """Digest the settings, the programs on PATH, git's tags, and the files outside the commit that a check reads.

    The same goes for the set-up of each peer, together with where that lies.
    """
    of_peers = [
        (
            peer.workspace.feature.member.path,
            peer.tree,
            peer.setup_script,
            inputs_digest(peer.workspace, peer.commit, Checks(peer.setup_script, ""), peers=()),
        )
        for peer in peers
    ]
    paths = outside_files(workspace, checks)
    with suppress(CheckError):  # a tree whose config is broken passes no check
        paths += _env_files(workspace, workspace.config_once_landed(tree))
    return digest(
        settings_digest(workspace),
        _programs(workspace),
        {str(path): _stamp_of_all(path) for path in paths},
        workspace.repository.git.text("for-each-ref", "refs/tags"),
        tracked_files.conversion_digest(workspace.repository),
        *of_peers,
    )


def outside_files(workspace: Workspace, checks: Checks) -> list[Path]:
    """Return the files that woodlot takes from the main checkout for a check, and those that its commands name."""
    root = workspace.repository.root
    paths = [root / name for name in (".envrc", INCLUDE_FILE, *included(workspace))]
    paths += _env_files(workspace, workspace.config)
    hook = git_hook(workspace, "post-checkout")
    if hook:
        paths.append(hook)
    return paths + _named_files(workspace, checks)


def _env_files(workspace: Workspace, config: Config) -> list[Path]:
    """Return the `env_file` of these settings, if they have one."""
    if not config.env_file:
        return []
    return [workspace.repository.root / environment.expanded(config.env_file, workspace.launch_environment)]


def _named_files(workspace: Workspace, checks: Checks) -> list[Path]:
    """Return the paths outside the checkout that the check's commands mention."""
    env = feature_environment(workspace, in_main_checkout(workspace))
    # These lead into the checkouts, whose files the commits cover.
    del env["PWD"], env["WORKTREE_PATH"]
    for member in workspace.feature.group:
        del env[f"{variable_prefix(member.name)}PATH"]
    commands = "\n".join([checks.setup, checks.validation, *workspace.config.check_runner])
    checkout = folder_in(workspace, trial_folder(workspace, "checkout"))
    return [Path(os.path.normpath(checkout / path)) for path in outside_paths(commands, env)]


def _programs(workspace: Workspace) -> list[tuple[str, object]]:
    """Return the path and fingerprint of every program on the check's PATH."""
    env = feature_environment(workspace, in_main_checkout(workspace))
    programs = []
    folders_on_path = [folder for folder in os.get_exec_path(env) if os.path.isabs(folder)]
    own_folder = os.path.realpath(workspace.fleet.home.bin)
    for folder in dict.fromkeys(map(os.path.realpath, folders_on_path)):  # /bin is often /usr/bin again
        if folder == own_folder:
            continue
        with suppress(OSError):  # PATH often names folders that do not exist
            for name in sorted(os.listdir(folder)):
                programs.append((f"{folder}/{name}", _stamp(f"{folder}/{name}")))
    return programs


def _stamp_of_all(path: Path) -> object:
    """Return a value that changes when the file does, or any file in the folder."""
    if not os.path.isdir(path):
        return _stamp(str(path))
    inside = [name for name, _ in islice(folders.files_in(path.resolve()), _LARGEST_FOLDER + 1)]
    if len(inside) > _LARGEST_FOLDER:
        return os.urandom(8).hex()  # too large to look through, so it always counts as changed
    return {name: _stamp(name) for name in inside}


def _stamp(path: str) -> object:
    """Return a value that changes when this file does, or None if it is missing."""
    try:
        info = os.stat(path)
    except OSError:
        return None
    if not stat.S_ISREG(info.st_mode):
        return stat.S_IFMT(info.st_mode)
    return info.st_ino, info.st_size, info.st_ctime_ns
