"""Keeping an inherited environment from leading a script into a checkout that is not its own."""

import os
import re
from collections.abc import Callable, Iterable, Mapping

from woodlot.model.sessions.known_clients import BUILT_IN

_DROPPED = (
    # These lead tools back to an environment that has the main checkout installed.
    "VIRTUAL_ENV",
    "VIRTUAL_ENV_PROMPT",
    "UV_PROJECT_ENVIRONMENT",
    "POETRY_ACTIVE",
    # These describe another run.
    "VALIDATION_PASSED",
    "MERGE_TARGET",
    "OLDPWD",
)
_BUILD_FOLDERS = (
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
    "MIX_BUILD_ROOT",
    "MIX_BUILD_PATH",
    "DUNE_BUILD_DIR",
    "TOX_WORK_DIR",
)
IMPORT_PATHS = {"PYTHONPATH", "NODE_PATH"}
# These variables belong to the user or to a tool, and not to the project, so they are never redirected.
_TOOL_PREFIXES = ("WOODLOT", "GIT", "XDG", "TMUX", *(name.upper() for name in BUILT_IN))
_NEVER_REDIRECTED = rf"HOME|PWD|_|SHELL|TMPDIR|REPO_ROOT|WORKTREE_PATH|({'|'.join(_TOOL_PREFIXES)})(_.*)?"


def without_activation(env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment without an activated virtualenv, direnv's state, or the variables of another run."""
    kept = {
        name: value for name, value in env.items() if name not in _DROPPED and not name.startswith("DIRENV_")
    }
    if "DIRENV_CONFIG" in env:
        kept["DIRENV_CONFIG"] = env["DIRENV_CONFIG"]

    virtualenv_bin = os.path.join(env.get("VIRTUAL_ENV", os.devnull), "bin")
    kept["PATH"] = os.pathsep.join(entry for entry in os.get_exec_path(env) if entry != virtualenv_bin)
    return kept


def without_forge_token(env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment without the Gitea token, with which an agent or its code could merge a pull request."""
    return {name: value for name, value in env.items() if name != "GITEA_TOKEN"}


def without_shared_builds(env: Mapping[str, str], folder: str) -> dict[str, str]:
    """Return the environment without the variables that name a build folder outside `folder`."""
    kept = {}
    for name, value in env.items():
        # Features that shared a build folder would run each other's binaries.
        is_shared = (
            name in _BUILD_FOLDERS and os.path.isabs(value) and not f"{value}/".startswith(f"{folder}/")
        )
        if not is_shared:
            kept[name] = value
    return kept


def redirected_variables(
    env: Mapping[str, str], checkouts: Iterable[str], folder: str, real_path: Callable[[str], str]
) -> dict[str, str]:
    """Return the variables that point into one of the checkouts, rewritten to point into `folder`."""
    entries = {entry for value in env.values() for entry in value.split(os.pathsep)}
    real_paths = {entry: real_path(entry) for entry in entries if os.path.isabs(entry)}

    # A pattern of every worktree would be slow to compile, and as a rule none is mentioned.
    all_values = "\0".join([*env.values(), *real_paths.values()])
    roots = {root for root in (*checkouts, folder) if root in all_values}
    if not roots:
        return {}
    checkout_pattern = _checkout_pattern(roots)

    def redirect(entry: str) -> str:
        # The entry may reach a checkout only through a symbolic link.
        if not checkout_pattern.search(entry) and checkout_pattern.match(real_paths.get(entry, "")):
            entry = real_paths[entry]
        return checkout_pattern.sub(lambda _: folder, entry)

    names = set(env)
    if checkout_pattern.match(env.get("HOME", "")):
        names &= IMPORT_PATHS  # in a repository of dotfiles, nearly every path is inside the checkout

    changed = {}
    for name in sorted(names):
        if "/" not in env[name] or re.fullmatch(_NEVER_REDIRECTED, name):
            continue
        value = os.pathsep.join(redirect(entry) for entry in env[name].split(os.pathsep))
        if value != env[name]:
            changed[name] = value
    return changed


def _checkout_pattern(roots: Iterable[str]) -> re.Pattern[str]:
    """Return a pattern that matches any of these folders in a path, unless the path goes on into its `.git`."""
    longest_first = sorted(roots, key=len, reverse=True)
    alternatives = "|".join(re.escape(root) for root in longest_first)
    return re.compile(rf"(?<![\w.~-])(?:{alternatives})(?![\w.~-]|/\.git\b(?![\w-]))")
