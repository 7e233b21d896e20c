"""Where Claude Code's settings are, and woodlot's hooks in them. Every command checks those, so this stays light."""

import os
from pathlib import Path

from woodlot.agents.hook_settings import Hooks, hook_groups
from woodlot.store.home import Home
from woodlot.store.launchers import hook_command
from woodlot.system.environment import Environment

PROJECT_SETTINGS = ".claude/settings.local.json"  # the main checkout's applies in its worktrees too


_EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "StopFailure",
    "SubagentStop",
    "ConfigChange",
    "SessionEnd",
)


def claude_hooks(home: Home) -> Hooks:
    return hook_groups(_EVENTS, hook_command(home, "claude"))


def config_folder(env: Environment) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def user_settings() -> Path:
    return config_folder(os.environ) / "settings.json"
