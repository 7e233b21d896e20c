"""Adding woodlot's hooks to an agent's settings file, and taking them out, with the rest left as it is."""

import json
import shlex
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from woodlot.model.errors import BadInput
from woodlot.model.sessions.known_clients import CLIENTS
from woodlot.model.shared_names import HOOK_SCRIPT
from woodlot.store.home import Home
from woodlot.system import files

# The `hooks` of a settings file. Each event has a list of groups, and each group a list of hooks.
Hooks = dict[str, list[dict[str, Any]]]


def events_of(client: str) -> list[str]:
    """Return the names of the events for which a built-in client calls woodlot's hook."""
    hooks = CLIENTS[client].hooks
    return list(hooks.events) if hooks else []


def hook_groups(events: Iterable[str], command: str) -> Hooks:
    """Return hooks that run `command` at each of these events."""
    # There is no matcher, as Copilot takes an empty one for an error and drops the whole file.
    return {event: [{"hooks": [{"type": "command", "command": command}]}] for event in events}


def set_hooks(path: Path, home: Home, ours: Hooks) -> bool:
    """Make `ours` this fleet's only hooks in a settings file, and return whether the file changed.

    A file that is left with nothing in it is deleted.
    """
    settings = _read_settings(path)
    current: Hooks = settings.get("hooks", {})
    if _select_hooks(current, home, ours=True) == ours:
        return False

    others = _select_hooks(current, home, ours=False)
    hooks = {event: others.get(event, []) + ours.get(event, []) for event in others | ours}
    if hooks:
        settings["hooks"] = hooks
    else:
        settings.pop("hooks", None)

    if not settings and not path.is_symlink():
        path.unlink()
    else:
        write_settings(path, settings)
    return True


def write_settings(path: Path, settings: dict[str, Any]) -> None:
    """Write a settings file, keeping its mode. If it is a symbolic link, its target is written."""
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o666
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    files.write_atomically(path.resolve(), text.encode(), mode=mode, durable=True)


class _Group(msgspec.Struct):
    hooks: list[dict[str, Any]]


class SettingsOutline(msgspec.Struct, rename="camel"):
    """The keys of a settings file that woodlot reads."""

    hooks: dict[str, list[_Group]] = msgspec.field(default_factory=dict)


def _read_settings(path: Path) -> dict[str, Any]:
    return parse_settings(files.read_text(path) or "", path)


def parse_settings(text: str, path: Path, outline: type[SettingsOutline] = SettingsOutline) -> dict[str, Any]:
    """Parse the text of the settings file at `path`, and refuse it unless it fits `outline`."""
    try:
        settings: dict[str, Any] = json.loads(text.rstrip() or "{}")
        msgspec.convert(settings, outline)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise BadInput(
            f"{path} is not a valid settings file, and was left as it is: {error}",
            hint="correct it, then run the command again",
        ) from None
    return settings


def _is_own_hook(command: str, home: Home) -> bool:
    """Whether a hook's command runs this fleet's hook script, or one that no longer exists.

    Another fleet's hook is left alone for as long as that fleet exists, or its features would go unguarded.
    """
    if HOOK_SCRIPT not in command:
        return False
    with suppress(ValueError):
        scripts = [Path(word) for word in shlex.split(command) if word.endswith(HOOK_SCRIPT)]
        return all(script.parent.parent == home.path or not script.exists() for script in scripts)
    return True


def _select_hooks(hooks: Hooks, home: Home, *, ours: bool) -> Hooks:
    """Return only this fleet's hooks or, if `ours` is false, only the others, in their groups."""
    selected: Hooks = {}
    is_own = cache(lambda command: _is_own_hook(command, home))  # every event has the same command
    for event, groups in hooks.items():
        for group in groups:
            chosen = [hook for hook in group["hooks"] if is_own(str(hook.get("command"))) == ours]
            if chosen:
                selected.setdefault(event, []).append(group | {"hooks": chosen})
    return selected


def guard_command(path: Path, home: Home) -> str | None:
    """Return this fleet's command that a settings file runs before each tool call, or None if it has none."""
    hooks = _read_settings(path).get("hooks", {})
    groups = _select_hooks(hooks, home, ours=True).get("PreToolUse")
    if not groups:
        return None
    return str(groups[0]["hooks"][0]["command"])
