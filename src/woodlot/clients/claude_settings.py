"""Where Claude Code's settings are, and woodlot's hooks in them.

Every command checks those hooks, so this module must stay quick to import.
"""

from pathlib import Path

from woodlot.clients.hook_settings import Hooks, events_of, hook_groups
from woodlot.model import shared_names
from woodlot.store.home import Home
from woodlot.store.launchers import hook_command
from woodlot.system import environment
from woodlot.system.environment import Environment

PROJECT_SETTINGS = shared_names.CLAUDE_SETTINGS


def claude_hooks(home: Home) -> Hooks:
    """Return woodlot's hooks in the form of Claude Code's settings."""
    hooks = hook_groups(events_of("claude"), hook_command(home, "claude"))
    hooks["PermissionRequest"][0]["hooks"][0]["timeout"] = 7 * 86400  # it waits for a person's answer
    return hooks


def config_folder(env: Environment) -> Path:
    """Return the folder in which Claude Code keeps the user's settings and transcripts."""
    return Path(env.get("CLAUDE_CONFIG_DIR") or environment.expanded("~/.claude", env))


def user_settings(env: Environment) -> Path:
    """Return the path of the Claude Code settings that apply in every folder."""
    return config_folder(env) / "settings.json"
