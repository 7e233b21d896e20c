"""Choosing which environment variables a child process inherits from its caller."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from woodlot.model.guard.permissions import MARKERS
from woodlot.model.sessions.known_clients import CLIENTS

Environment = Mapping[str, str]

PARENT = "WOODLOT_PARENT"  # the pid and start time of the command that started a process
OWNER = "WOODLOT_OWNER"  # the id of the feature that a process was started for
SCRIPT = "WOODLOT_SCRIPT"  # the id of the script's run that started a process

# git sets these for its hooks. They would aim our git at the wrong checkout or index.
_GIT_LOCATION = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
}
_AGENT_SESSION_PREFIXES = tuple(prefix for client in CLIENTS.values() for prefix in client.dropped)
_DROPPED = {*MARKERS, *_GIT_LOCATION, PARENT, OWNER, SCRIPT}
_LOGIN = {"HOME", "USER", "LOGNAME", "SHELL", "PATH", "TERM", "LANG", "TZ", "TMPDIR", "WOODLOT_HOME"}
_DESKTOP = {"DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK", "TMUX_TMPDIR"}
# These describe the terminal, which must be the pane's and not that of whoever launched the feature.
TERMINAL = ("TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE", "COLUMNS", "LINES")
# The variables that an agent's client logs in and connects with.
_CLIENT_LOGIN_PREFIXES = tuple(prefix for client in CLIENTS.values() for prefix in client.logins)


def inherited(env: Environment) -> dict[str, str]:
    """Return `env` without the variables that mark an agent or tie git to one checkout."""
    return {
        name: value
        for name, value in env.items()
        if name not in _DROPPED and not name.startswith(_AGENT_SESSION_PREFIXES)
    }


def with_stale_paths_replaced(saved: Environment, current: Environment) -> dict[str, str]:
    """Return a saved environment, taking SSH_AUTH_SOCK and TMPDIR from `current` if the saved paths are gone."""
    stale = [
        name for name in ("SSH_AUTH_SOCK", "TMPDIR") if name in saved and not os.path.exists(saved[name])
    ]
    kept = {name: value for name, value in saved.items() if name not in stale}
    return kept | only(current, stale)


def client_variables(env: Environment) -> dict[str, str]:
    """Return the variables that a resumed agent takes from its caller and not from its saved environment.

    These are the desktop's and the client's login, whose key may have been replaced since.
    """
    return {
        name: value
        for name, value in inherited(env).items()
        if name in _DESKTOP or name.startswith(_CLIENT_LOGIN_PREFIXES)
    }


def minimal(env: Environment) -> dict[str, str]:
    """Return only the login, desktop and locale variables: no agent markers and no secrets.

    This is the environment for processes that outlive their caller and serve others.
    """
    return {
        name: value
        for name, value in env.items()
        if name in _LOGIN | _DESKTOP or name.startswith(("LC_", "XDG_"))
    }


def only(env: Environment, names: Iterable[str]) -> dict[str, str]:
    """Return the variables of `env` that have one of these names."""
    return {name: env[name] for name in names if name in env}


def with_current_terminal(saved: Environment, current: Environment) -> dict[str, str]:
    """Return a saved environment, with the variables that describe the terminal taken from `current`."""
    kept = {name: value for name, value in saved.items() if name not in TERMINAL}
    return kept | only(current, TERMINAL)


def expanded(path: str, env: Environment) -> Path:
    """Return `path` with a leading ~ expanded, as a shell with this environment would expand it."""
    first, slash, rest = path.partition("/")
    if first == "~" and env.get("HOME"):
        return Path(env["HOME"] + slash + rest)
    return Path(os.path.expanduser(path))  # noqa: TID251 (the other forms use the user database)
