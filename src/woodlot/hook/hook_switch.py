"""Recognising a change that would switch woodlot's hooks off."""

import os
import re

from woodlot.hook.dialects import Event, text
from woodlot.model.sessions.known_clients import CLIENTS, SETTINGS_FOLDERS
from woodlot.model.shared_names import CLAUDE_SETTINGS, HOOK_SCRIPT

_DISABLING = rf"disableAllHooks\W+true|hooksConfig[^}}]{{1,2000}}?(\benabled\W+false|{HOOK_SCRIPT})"


def is_settings_file(path: str, roots: list[str]) -> bool:
    """`roots` are the folders whose settings have a say in the sessions that woodlot guards."""
    folder, name = os.path.split(path)
    homes = (known.home for known in CLIENTS.values() if known.home)
    folders = {
        *(f"{os.environ[variable]}/{below}" for variable, below in homes if os.environ.get(variable)),
        *(f"{root}/{own}" for root in roots for own in SETTINGS_FOLDERS),
    }
    return name in ("settings.json", "settings.local.json") and folder in map(os.path.realpath, folders)


def switches_off(event: Event, path: str) -> bool:
    """For a call that changes the settings file at `path`."""
    present = read(path)
    if event.command:  # what a shell command leaves in the file cannot be told
        return HOOK_SCRIPT in present or disables(event.command)
    result = _given(event, "content", "file_text", "patch", "patchText")
    if not result and "content" not in event.input:
        old, new = (
            _given(event, "old_string", "old_str", "oldString"),
            _given(event, "new_string", "new_str", "newString"),
        )
        result = present.replace(old or "\0", new)
    return result.count(HOOK_SCRIPT) < present.count(HOOK_SCRIPT) or disables(result)


def _given(event: Event, *keys: str) -> str:
    return next(filter(None, (text(event.input, key) for key in keys)), "")


def disables(settings: str) -> bool:
    return re.search(_DISABLING, settings) is not None


def objection(event: Event, repo: str) -> str | None:
    """For a settings file that has changed under a running session, by whatever means."""
    settings = read(event.changed_file)
    stripped = event.changed_file == f"{repo}/{CLAUDE_SETTINGS}" and HOOK_SCRIPT not in settings
    return (
        "woodlot: this session holds a feature, so its hooks stay on."
        if stripped or disables(settings)
        else None
    )


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(1_000_000)
    except (OSError, ValueError):
        return ""
