"""Keeping an inherited environment from leading a script into a checkout that is not its own."""

import os
import re
from collections.abc import Callable, Iterable, Mapping

from woodlot.model.sessions.known_clients import BUILT_IN

# These lead tools back to an environment that has the main checkout installed, or describe another run.
_DROPPED = (
    *("VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "UV_PROJECT_ENVIRONMENT", "POETRY_ACTIVE"),
    *("VALIDATION_PASSED", "MERGE_TARGET", "OLDPWD"),
)
_BUILD_FOLDERS = (
    *("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"),
    *("MIX_BUILD_ROOT", "MIX_BUILD_PATH", "DUNE_BUILD_DIR", "TOX_WORK_DIR"),
)
IMPORT_PATHS = {"PYTHONPATH", "NODE_PATH"}
# The user's own, wherever they lie.
_OWNERS = ("WOODLOT", "GIT", "XDG", "TMUX", *(name.upper() for name in BUILT_IN))
_NOT_THE_PROJECTS = rf"HOME|PWD|_|SHELL|TMPDIR|REPO_ROOT|WORKTREE_PATH|({'|'.join(_OWNERS)})(_.*)?"


def without_activation(env: Mapping[str, str]) -> dict[str, str]:
    active = os.path.join(env.get("VIRTUAL_ENV", os.devnull), "bin")
    kept = {
        name: value for name, value in env.items() if name not in _DROPPED and not name.startswith("DIRENV_")
    }
    kept |= {name: env[name] for name in env.keys() & {"DIRENV_CONFIG"}}
    return kept | {"PATH": os.pathsep.join(entry for entry in os.get_exec_path(env) if entry != active)}


def without_forge_token(env: Mapping[str, str]) -> dict[str, str]:
    """With it, an agent or its code could merge a pull request."""
    return {name: value for name, value in env.items() if name != "GITEA_TOKEN"}


def without_shared_builds(env: Mapping[str, str], folder: str) -> dict[str, str]:
    """In one build folder, features would run each other's binaries."""
    return {
        name: value
        for name, value in env.items()
        if name not in _BUILD_FOLDERS or not os.path.isabs(value) or f"{value}/".startswith(f"{folder}/")
    }


def redirected(
    env: Mapping[str, str], checkouts: Iterable[str], folder: str, real_path: Callable[[str], str]
) -> dict[str, str]:
    """The variables that lead into one of the checkouts, with values that lead into `folder` instead."""
    entries = {text for value in env.values() for text in value.split(os.pathsep)}
    real = {text: real_path(text) for text in entries if os.path.isabs(text)}
    mentioned = "\0".join([*env.values(), *real.values()])
    # A pattern of every worktree would be slow to compile, and as a rule none is mentioned.
    roots = sorted({root for root in (*checkouts, folder) if root in mentioned}, key=len, reverse=True)
    if not roots:
        return {}
    inside = re.compile(rf"(?<![\w.~-])(?:{'|'.join(map(re.escape, roots))})(?![\w.~-]|/\.git\b(?![\w-]))")

    def entry(text: str) -> str:
        if not inside.search(text) and inside.match(real.get(text, "")):
            text = real[text]
        return inside.sub(lambda _: folder, text)

    # In a repository of dotfiles, nearly every path is inside the checkout.
    at_home = inside.match(env.get("HOME", ""))
    names = env.keys() & IMPORT_PATHS if at_home else env.keys()
    moved = {
        name: os.pathsep.join(map(entry, env[name].split(os.pathsep)))
        for name in names
        if "/" in env[name] and not re.fullmatch(_NOT_THE_PROJECTS, name)
    }
    return {name: value for name, value in sorted(moved.items()) if value != env[name]}
