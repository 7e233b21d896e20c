"""What child processes inherit of their caller's environment."""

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
_AGENT_SESSION = tuple(prefix for known in CLIENTS.values() for prefix in known.dropped)
_DROPPED = {*MARKERS, *_GIT_LOCATION, PARENT, OWNER, SCRIPT}
_LOGIN = {"HOME", "USER", "LOGNAME", "SHELL", "PATH", "TERM", "LANG", "TZ", "TMPDIR", "WOODLOT_HOME"}
_DESKTOP = {"DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK", "TMUX_TMPDIR"}


def inherited(env: Environment) -> dict[str, str]:
    """Less what marks an agent or ties git to one checkout."""
    return {
        name: value
        for name, value in env.items()
        if name not in _DROPPED and not name.startswith(_AGENT_SESSION)
    }


# These describe the terminal, which is the pane's and not that of whoever launched the feature.
TERMINAL = ("TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE", "COLUMNS", "LINES")
# What an agent's client logs in and connects with.
_CLIENT = tuple(prefix for known in CLIENTS.values() for prefix in known.logins)


def revived(saved: Environment, present: Environment) -> dict[str, str]:
    """A saved environment, with the present session's sockets and folders in place of those that are gone."""
    gone = [name for name in ("SSH_AUTH_SOCK", "TMPDIR") if name in saved and not os.path.exists(saved[name])]
    kept = {name: value for name, value in saved.items() if name not in gone}
    return kept | only(present, gone)


def for_a_client(env: Environment) -> dict[str, str]:
    """What a resumed agent takes from its caller: the desktop, and a key that may have been replaced."""
    return {
        name: value for name, value in inherited(env).items() if name in _DESKTOP or name.startswith(_CLIENT)
    }


def minimal(env: Environment) -> dict[str, str]:
    """For processes that outlive their caller and serve others: no markers and no secrets."""
    return {
        name: value
        for name, value in env.items()
        if name in _LOGIN | _DESKTOP or name.startswith(("LC_", "XDG_"))
    }


def only(env: Environment, names: Iterable[str]) -> dict[str, str]:
    return {name: env[name] for name in names if name in env}


def in_terminal(saved: Environment, present: Environment) -> dict[str, str]:
    """A saved environment, in the present terminal."""
    return {name: value for name, value in saved.items() if name not in TERMINAL} | only(present, TERMINAL)


def expanded(path: str, env: Environment) -> Path:
    """With a leading ~ taken as a shell with this environment would."""
    first, slash, rest = path.partition("/")
    if first == "~" and env.get("HOME"):
        return Path(env["HOME"] + slash + rest)
    return Path(os.path.expanduser(path))  # noqa: TID251 (what is left goes by the user database)
