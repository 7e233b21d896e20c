"""Finding the managed settings that switch Codex's hooks off."""

import base64
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from woodlot.clients.managed_settings import HookBan, Settings, is_off, read_settings_file
from woodlot.system.platforms.managed_settings import managed_preferences

_FILES = (Path("/etc/codex/requirements.toml"), Path("/etc/codex/managed_config.toml"))  # also on macOS


def codex_hook_ban() -> HookBan | None:
    """Return a managed setting that keeps Codex from running the hooks on its command line, or None."""
    for path, settings in _sources():
        if settings.get("allow_managed_hooks_only") is True:
            return HookBan(path, "allow_managed_hooks_only")
        if is_off(settings, "features", "hooks"):
            return HookBan(path, "features.hooks = false")
    return None


def _sources() -> Iterator[tuple[Path, Settings]]:
    for path in _FILES:
        yield path, read_settings_file(path, tomllib.loads)

    for path in managed_preferences("com.openai.codex"):
        preferences = read_settings_file(path)
        for key in ("requirements_toml_base64", "config_toml_base64"):
            with suppress(KeyError, TypeError, ValueError):
                yield path, tomllib.loads(base64.b64decode(preferences[key]).decode())
