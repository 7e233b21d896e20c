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

Hooks = dict[str, list[dict[str, Any]]]


def events_of(client: str) -> list[str]:
    hooks = CLIENTS[client].hooks
    return list(hooks.events) if hooks else []


def hook_groups(events: Iterable[str], command: str) -> Hooks:
    """Without a matcher, as Copilot takes an empty one for an error, and drops the whole file."""
    return {event: [{"hooks": [{"type": "command", "command": command}]}] for event in events}


def set_hooks(path: Path, home: Home, ours: Hooks) -> bool:
    """Make `ours` this fleet's only hooks in the file. Returns whether it changed."""
    settings = _read(path)
    present: Hooks = settings.get("hooks", {})
    if _select(present, home, ours=True) == ours:
        return False
    theirs = _select(present, home, ours=False)
    hooks = {event: theirs.get(event, []) + ours.get(event, []) for event in theirs | ours}
    settings["hooks"] = hooks
    if not hooks:
        del settings["hooks"]
    if not settings and not path.is_symlink():
        path.unlink()
    else:
        write_settings(path, settings)
    return True


def write_settings(path: Path, settings: dict[str, Any]) -> None:
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o666
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    files.write_atomically(path.resolve(), text.encode(), mode=mode, durable=True)


class _Group(msgspec.Struct):
    hooks: list[dict[str, Any]]


class Outline(msgspec.Struct, rename="camel"):
    """The keys of a settings file that woodlot reads."""

    hooks: dict[str, list[_Group]] = msgspec.field(default_factory=dict)


def _read(path: Path) -> dict[str, Any]:
    return parse_settings(files.read_text(path) or "", path)


def parse_settings(text: str, path: Path, outline: type[Outline] = Outline) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = json.loads(text.rstrip() or "{}")
        msgspec.convert(settings, outline)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise BadInput(
            f"{path} is not a valid settings file, and was left as it is: {error}",
            hint="correct it, then run the command again",
        ) from None
    return settings


def _is_ours(command: str, home: Home) -> bool:
    """Another fleet's hook stays for as long as that fleet does, or its features would go unguarded."""
    if HOOK_SCRIPT not in command:
        return False
    with suppress(ValueError):
        scripts = [Path(word) for word in shlex.split(command) if word.endswith(HOOK_SCRIPT)]
        return all(script.parent.parent == home.path or not script.exists() for script in scripts)
    return True


def _select(hooks: Hooks, home: Home, *, ours: bool) -> Hooks:
    selected: Hooks = {}
    is_ours = cache(lambda command: _is_ours(command, home))  # every event has the same command
    for event, groups in hooks.items():
        for group in groups:
            if chosen := [hook for hook in group["hooks"] if is_ours(str(hook.get("command"))) == ours]:
                selected.setdefault(event, []).append(group | {"hooks": chosen})
    return selected


def guard_command(path: Path, home: Home) -> str | None:
    """The command that this file has the agent run before a tool call."""
    groups = _select(_read(path).get("hooks", {}), home, ours=True).get("PreToolUse")
    return str(groups[0]["hooks"][0]["command"]) if groups else None
