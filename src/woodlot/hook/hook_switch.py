"""Recognising a change that would switch woodlot's hooks off."""

import os
import re

from woodlot.hook.dialects import Event, texts
from woodlot.hook.paths import folded
from woodlot.model.sessions.known_clients import CLIENTS, SETTINGS_FOLDERS
from woodlot.model.shared_names import CLAUDE_SETTINGS, HOOK_SCRIPT

_DISABLING = rf"disableAllHooks\W+true|hooksConfig[^}}]{{1,2000}}?(\benabled\W+false|{HOOK_SCRIPT})"


def is_settings_file(path: str, roots: list[str]) -> bool:
    """Whether `path` is a client's settings file, in the client's own home or under one of `roots`.

    `roots` are the folders whose settings apply to the sessions that woodlot guards. Case is ignored, as
    it is by most volumes on macOS.
    """
    folder, name = os.path.split(folded(path))
    if name not in ("settings.json", "settings.local.json"):
        return False

    settings_folders = {f"{root}/{subfolder}" for root in roots for subfolder in SETTINGS_FOLDERS}
    for client in CLIENTS.values():
        if client.home:
            variable, subfolder = client.home
            if os.environ.get(variable):
                settings_folders.add(f"{os.environ[variable]}/{subfolder}")
    return any(folder == folded(os.path.realpath(known)) for known in settings_folders)


def switches_off(event: Event, path: str) -> bool:
    """Whether a call that changes the settings file at `path` could remove or disable woodlot's hooks."""
    before = _read_settings(path)
    if event.command:  # there is no telling what a shell command leaves in the file
        return HOOK_SCRIPT in before or _disables_hooks(event.command)

    after = _first_argument(event, "content", "file_text", "patch", "patchText")
    if not after and "content" not in event.input:  # an edit that replaces one string
        old = _first_argument(event, "old_string", "old_str", "oldString")
        new = _first_argument(event, "new_string", "new_str", "newString")
        after = before.replace(old or "\0", new)
    return after.count(HOOK_SCRIPT) < before.count(HOOK_SCRIPT) or _disables_hooks(after)


def check_changed_settings(event: Event, repo: str) -> str | None:
    """Return the message that blocks a change of settings under a running session, if it turns the hooks off.

    The file has already changed, by whatever means.
    """
    settings = _read_settings(event.changed_file)
    lost_hooks = event.changed_file == f"{repo}/{CLAUDE_SETTINGS}" and HOOK_SCRIPT not in settings
    if lost_hooks or _disables_hooks(settings):
        return "woodlot: this session holds a feature, so its hooks stay on."
    return None


def _first_argument(event: Event, *keys: str) -> str:
    """Return the first non-empty argument of the tool call among these keys, or ""."""
    values = texts(event.input, keys)
    return values[0] if values else ""


def _disables_hooks(settings: str) -> bool:
    """Whether the text has a setting that turns off all hooks, or woodlot's."""
    return re.search(_DISABLING, settings) is not None


def _read_settings(path: str) -> str:
    """Return the text of a settings file, or "" if it cannot be read."""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(1_000_000)
    except (OSError, ValueError):
        return ""
