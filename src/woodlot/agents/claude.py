"""Claude Code."""

import json
import os
import uuid
from contextlib import suppress
from pathlib import Path

from woodlot.agents.client import Client, InputBox, Launch
from woodlot.agents.hook_settings import Hooks, hook_groups
from woodlot.model.problem import Problem
from woodlot.store.home import Home
from woodlot.store.launchers import hook_command
from woodlot.system import files, programs
from woodlot.system.environment import Environment
from woodlot.system.tmux import Screen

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
_RESERVED_FLAGS = {
    **dict.fromkeys(["--worktree", "-w"], "woodlot makes the worktree"),
    **dict.fromkeys(["--session-id", "--resume", "-r", "--continue", "-c"], "use `woodlot resume`"),
    **dict.fromkeys(["--bare", "--safe-mode"], "it would switch the guard off"),
    "--settings": f"it would replace woodlot's; put yours in {PROJECT_SETTINGS}",
    "--append-system-prompt": "it would replace the briefing; put your text in the task or CLAUDE.md",
}
_PERMISSION_WORDS = ("permission", "allowedtools", "allowed-tools", "add-dir")
_PROMPT = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
_RULE = "\N{BOX DRAWINGS LIGHT HORIZONTAL}"


def claude_hooks(home: Home) -> Hooks:
    return hook_groups(_EVENTS, hook_command(home, "claude"))


def config_folder(env: Environment) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def user_settings() -> Path:
    return config_folder(os.environ) / "settings.json"


class Claude(Client):
    name = program = "claude"
    install_hint = "install it with `npm install -g @anthropic-ai/claude-code`"

    def check_args(self, args: tuple[str, ...], *, from_agent: bool) -> None:
        for flag in (arg.partition("=")[0] for arg in args if arg.startswith("-")):
            if flag in _RESERVED_FLAGS:
                raise Problem(f"claude cannot be given {flag} here", hint=f"drop it: {_RESERVED_FLAGS[flag]}")
            if from_agent and any(word in flag.lower() for word in _PERMISSION_WORDS):
                raise Problem(f"granting {flag} takes a person", hint="drop it, or ask the user to spawn")

    def new_conversation(self) -> str:
        return str(uuid.uuid4())

    def can_resume(self, conversation: str, env: Environment) -> bool:
        return any(config_folder(env).glob(f"projects/*/{conversation}.jsonl"))

    def command(self, launch: Launch) -> list[str]:
        hooks = claude_hooks(launch.home)
        # Only here: a broken hook stops woodlot's own agents, and none of the user's other sessions.
        hooks["PreToolUse"][0]["hooks"][0]["onFailure"] = "block"
        allowed = [rule for command in launch.allowed_commands for rule in _rules_for(command)]
        if launch.agent.unattended:
            allowed += ["Bash", "WebFetch", "WebSearch"]
        settings = launch.folder / "claude-settings.json"
        document = {"hooks": hooks, "disableAllHooks": False, "permissions": {"allow": allowed}}
        files.write_atomically(settings, json.dumps(document, indent=2).encode())
        return [
            self.program,
            *("--resume" if launch.resume else "--session-id", launch.agent.conversation),
            *("--settings", str(settings), "--append-system-prompt", launch.briefing),
            # Not bypassPermissions, which opens a dialog of its own and refuses to run as root.
            *(("--permission-mode", "acceptEdits") if launch.agent.unattended else ()),
            *launch.args,
            *(("--", launch.prompt) if launch.prompt else ()),
        ]

    def input_box(self, screen: Screen) -> InputBox:
        # The box is the part between two rules that starts with the prompt sign and has the cursor.
        above = screen.lines[: screen.cursor_y + 1]
        top = max((row for row, line in enumerate(above[:-1]) if line.startswith(_RULE)), default=None)
        closed = any(line.startswith(_RULE) for line in screen.lines[screen.cursor_y + 1 :])
        if top is None or not closed or not above[top + 1].startswith(_PROMPT):
            return InputBox.HIDDEN
        # Text after the cursor is only a placeholder.
        return InputBox.EMPTY if (screen.cursor_x, screen.cursor_y) == (2, top + 1) else InputBox.FILLED

    def is_idle(self, pid: int, env: Environment) -> bool:
        with suppress(Problem, ValueError):
            listing = programs.run([self.program, "agents", "--json"], cwd=Path("/"), env=env, timeout=10)
            return any(
                row.get("pid") == pid and row.get("status") == "idle" for row in json.loads(listing.out)
            )
        return False


def _rules_for(command: str) -> list[str]:
    """Claude Code matches each part of `a && b` on its own."""
    return [f"Bash({part.strip()}:*)" for part in command.split("&&") if part.strip()]
