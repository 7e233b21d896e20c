"""Reading the settings with which an administrator can switch a client's hooks off, whatever woodlot passes it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

Settings = dict[str, Any]
HOOK_BAN_HINT = "ask whoever manages this machine or account to allow your own hooks, or use another agent"


class HookBan(NamedTuple):
    """A managed setting that keeps woodlot's hooks from running."""

    path: Path
    key: str

    def problem(self, client: str) -> str:
        return f"{self.path} sets {self.key}, which switches woodlot's guard off in {client}"


def read_settings_file(path: Path, parse: Callable[[str], Any] = json.loads) -> Settings:
    """Return the settings in a property list, or in a file of text that `parse` reads.

    A file that is missing or cannot be read has none, since the client cannot apply it either.
    """
    try:
        if path.suffix == ".plist":
            settings = _read_property_list(path)
        else:
            settings = parse(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}


def _read_property_list(path: Path) -> object:
    data = path.read_bytes()
    # These are slow to import, and most machines have no such file.
    import plistlib
    from xml.parsers.expat import ExpatError

    try:
        return plistlib.loads(data)
    except ExpatError:
        return None


def is_off(settings: Settings, table: str, key: str) -> bool:
    """Whether `key` is false in that table of the settings."""
    values = settings.get(table)
    return isinstance(values, dict) and values.get(key) is False
