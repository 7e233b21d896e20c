"""Recognising a change that would switch woodlot's hooks off."""

import os
import re

from woodlot.hook.dialects import Event, text
from woodlot.model.places import CLAUDE_SETTINGS, HOOK_SCRIPT

_DISABLING = rf"disableAllHooks\W+true|hooksConfig[^}}]{{1,2000}}?(\benabled\W+false|{HOOK_SCRIPT})"


def is_settings_file(path: str, roots: list[str]) -> bool:
    """`roots` are the folders whose .claude has a say in the sessions that woodlot guards."""
    folder, name = os.path.split(path)
    folders = {
        os.environ.get("CLAUDE_CONFIG_DIR", ""),
        f"{os.environ['GEMINI_CLI_HOME']}/.gemini" if "GEMINI_CLI_HOME" in os.environ else "",
        *(f"{root}/{own}" for root in roots for own in (".claude", ".gemini")),
    }
    return name in ("settings.json", "settings.local.json") and folder in map(
        os.path.realpath, filter(None, folders)
    )


def switches_off(event: Event, path: str) -> bool:
    """For a call that changes the settings file at `path`."""
    present = read(path)
    if event.command:  # what a shell command leaves in the file cannot be told
        return HOOK_SCRIPT in present or disables(event.command)
    result = text(event.input, "content")
    if "content" not in event.input:
        result = present.replace(text(event.input, "old_string") or "\0", text(event.input, "new_string"))
    return result.count(HOOK_SCRIPT) < present.count(HOOK_SCRIPT) or disables(result)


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
