"""Codex."""

import json
from pathlib import Path
from types import MappingProxyType
from typing import Any

from woodlot.agents.client import Client, InputBox, Launch, Tokens, json_rows, ruled_box
from woodlot.store.launchers import hook_command
from woodlot.system.environment import Environment
from woodlot.system.files import lines_from_end
from woodlot.system.tmux import Screen

_EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "Stop",
    "Interrupt",
    "SessionEnd",
)


class Codex(Client):
    name = "codex"
    install_hint = "install it with `npm install -g @openai/codex`"
    greets = False
    reserved_flags = MappingProxyType(
        dict.fromkeys(
            ["--worktree", "--cd", "-C", "--cloud", "--remote"], "it must work in the feature's worktree"
        )
    )
    permission_flags = (
        *(
            "-s",
            "--sandbox",
            "-a",
            "--ask-for-approval",
            "--approve-for-me",
            "--add-dir",
            "--yolo",
            "-c",
            "--config",
        ),
        *("--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust"),
    )

    def command(self, launch: Launch) -> list[str]:
        # Given on the command line, the hooks touch no file of the user's, and are trusted once for all repositories.
        command = _toml(hook_command(launch.home, "codex"))
        settings = [
            f'hooks.{event}=[{{hooks=[{{type="command",command={command}{_FAIL_CLOSED * (event == "PreToolUse")}}}]}}]'
            for event in _EVENTS
        ]
        # A login shell would reset PATH, and lose woodlot and the worktree's own tools.
        settings += ["allow_login_shell=false", f"developer_instructions={_toml(launch.briefing)}"]
        given = {arg.partition("=")[0] for arg in launch.args}
        unasked = [
            word
            for flags, value in _UNATTENDED.items()
            if given.isdisjoint(flags)
            for word in (flags[0], value)
        ]
        return [
            *self.program,
            *(("resume",) if launch.resume else ()),
            "--no-daemon",  # a shared server would run the hooks and the shell with another feature's variables
            *(word for setting in settings for word in ("-c", setting)),
            *(word for folder in launch.git_folders for word in ("--add-dir", str(folder))),
            *(unasked if launch.agent.unattended else ()),
            *launch.args,
            "--",
            *((launch.agent.conversation,) if launch.resume else ()),
            *filter(None, [launch.prompt]),
        ]

    def transcripts(self, session: str, env: Environment) -> list[Path]:
        return list(
            Path(env.get("CODEX_HOME") or Path.home() / ".codex").glob(
                f"sessions/*/*/*/rollout-*-{session}.jsonl"
            )
        )

    def tokens(self, transcript: Path) -> Tokens:
        for row in json_rows(lines_from_end(transcript), b'"total_token_usage"'):
            if usage := (row.get("payload", {}).get("info") or {}).get("total_token_usage"):
                return Tokens(usage.get("input_tokens", 0), usage.get("output_tokens", 0))
        return Tokens()

    def failure(self, rows: list[dict[str, Any]]) -> str:
        last = rows[-1].get("payload", {}) if rows else {}
        return (
            str((last.get("error") or {}).get("message", "")) if last.get("type") == "task_complete" else ""
        )

    def input_box(self, screen: Screen) -> InputBox:
        return ruled_box(screen, "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}")


_FAIL_CLOSED = ',onFailure="block"'
_UNATTENDED = {("--sandbox", "-s"): "workspace-write", ("--ask-for-approval", "-a"): "never"}


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
