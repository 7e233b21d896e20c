"""The writes that a feature's sandbox has stopped, and the setting that would allow each."""

import json
import os
from pathlib import Path

from woodlot.model.features.view import RefusedWrite
from woodlot.model.sandbox.policy import Access, Policy
from woodlot.model.sandbox.refused_writes import refused_paths
from woodlot.operations.core.workspace import Workspace
from woodlot.store.settings import CONFIG_FILE
from woodlot.system import environment
from woodlot.system.activity_log import append_refused_write
from woodlot.system.platforms.refusals import REFUSAL, is_setuid

_MOST_SHOWN = 10
# Many programs share these folders of the home, so the advice names one program's part of them.
_SHARED_FOLDERS = (
    ".",
    ".config",
    ".local",
    ".local/share",
    ".local/state",
    "Library",
    "Library/Application Support",
    "Library/Preferences",
)


def note_refused_writes(workspace: Workspace, policy: Policy, output: str, cwd: Path) -> list[str]:
    """Record the paths that this output says could not be written, and return them."""
    paths = []
    for name in refused_paths(output, REFUSAL):
        path = Path(os.path.realpath(cwd / name))
        # A setuid program, such as sudo, may fail to start with the same error.
        if policy.access_to(path) is Access.READ and not is_setuid(str(path)):
            paths.append(f"{path}/" if name.endswith("/") else str(path))
    known = workspace.files.refused_paths()
    for name in paths:
        if name not in known:
            append_refused_write(str(workspace.files.refused_writes), name)
    return paths


def refused_writes(workspace: Workspace) -> list[RefusedWrite]:
    """Return the latest refused writes, except those that the settings allow by now."""
    return [
        describe_refusal(workspace, path)
        for path in workspace.files.refused_paths()[-_MOST_SHOWN:]
        if _entry_for(workspace, path) not in workspace.config.confine_writable
    ]


def describe_refusal(workspace: Workspace, path: str) -> RefusedWrite:
    """Return a refused write with the setting that would allow it, and the file to put that in."""
    entry = _entry_for(workspace, path)
    if entry is None:
        return RefusedWrite(path.rstrip("/"))
    entries = [*workspace.config.confine_writable, entry]
    is_repositorys = "confine_writable" in workspace.settings.commands
    file = workspace.repository.root / CONFIG_FILE if is_repositorys else workspace.fleet.home.config
    line = f"confine_writable = {json.dumps(entries, ensure_ascii=False)}"
    create_first = not entry.endswith("/") and not os.path.exists(path)  # woodlot creates only folders
    return RefusedWrite(path.rstrip("/"), line, str(file), create_first)


def _entry_for(workspace: Workspace, name: str) -> str | None:
    """Return the narrowest entry of `confine_writable` that allows this write, or None if none should."""
    path = Path(name)
    repositories = [member.repository for member in workspace.members]
    if path.is_relative_to(workspace.fleet.home.path) or ".git" in path.parts:
        return None
    if any(path.is_relative_to(repository.git_dir) for repository in repositories):
        return None
    if path.name.removesuffix(".lock") == ".gitconfig":  # git replaces it, which needs the whole home
        return None

    home = environment.expanded("~", workspace.launch_environment).resolve()
    checkouts = [repository.root for repository in repositories]
    is_in_shared_folder = path.parent in [*checkouts, *(home / shared for shared in _SHARED_FOLDERS)]
    if name.endswith("/") or path.is_dir():
        return f"{_from_home(path, home)}/"
    if is_in_shared_folder:
        return _from_home(path, home)
    return f"{_from_home(path.parent, home)}/"


def _from_home(path: Path, home: Path) -> str:
    """Return the path as text, starting with ~ if it is in the home folder."""
    if path.is_relative_to(home):
        return str("~" / path.relative_to(home))
    return str(path).rstrip("/")
