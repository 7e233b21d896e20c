"""Finding the managed settings that switch Claude Code's hooks off."""

from collections.abc import Iterator
from pathlib import Path

from woodlot.clients.claude_settings import config_folder
from woodlot.clients.managed_settings import HookBan, read_settings_file
from woodlot.system.environment import Environment
from woodlot.system.platforms.managed_settings import managed_folder, managed_preferences

OTHER_PROVIDERS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")


def claude_hook_ban(env: Environment) -> HookBan | None:
    """Return a managed setting that keeps Claude Code from running the hooks of `--settings`, or None."""
    # Which source wins depends on the account and the version, so a ban in any of them counts.
    for source in managed_sources(env):
        latest: dict[str, tuple[Path, object]] = {}
        for path in source:
            latest |= {key: (path, value) for key, value in read_settings_file(path).items()}
        for key, (path, value) in latest.items():
            if _bans_hooks(key, value):
                return HookBan(path, key)
    return None


def managed_sources(env: Environment) -> Iterator[list[Path]]:
    """Yield the files of each source of managed settings. Within a source, a later file overrides an earlier one."""
    folder = managed_folder(linux="claude-code", macos="ClaudeCode")
    drop_ins = sorted(folder.glob("managed-settings.d/[!.]*.json"))
    yield [folder / "managed-settings.json", *drop_ins]

    for path in managed_preferences("com.anthropic.claudecode"):
        yield [path]

    # This is its copy of the organisation's settings, which it uses only with Anthropic's own API.
    if not any(map(env.get, ("ANTHROPIC_BASE_URL", *OTHER_PROVIDERS))):
        yield [config_folder(env) / "remote-settings.json"]


def _bans_hooks(key: str, value: object) -> bool:
    if key == "allowManagedHooksOnly":
        return value not in (False, None)  # it takes an invalid value for true
    if key == "strictPluginOnlyCustomization":
        return value is True or (isinstance(value, list) and "hooks" in value)
    return key == "disableAllHooks" and value is True
