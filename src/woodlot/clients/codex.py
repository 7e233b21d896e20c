"""Codex."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from types import MappingProxyType
from typing import Any

from woodlot.clients.client import Client, InputBox, Launch, Oldest, OwnFiles, Tokens, json_rows, ruled_box
from woodlot.clients.hook_settings import events_of
from woodlot.store.launchers import hook_command
from woodlot.system import environment, files
from woodlot.system.environment import Environment
from woodlot.system.tmux import Screen

_EVENTS = events_of("codex")
_FAIL_CLOSED = ',onFailure="block"'
_HOOK_SETTING = re.compile(rf"\s*(features\.)?(codex_)?hooks(\.({'|'.join(_EVENTS)}))?\s*(=|$)")
_INSTRUCTIONS = "developer_instructions"
_SANDBOX = ("--sandbox", "-s")
_APPROVAL = ("--ask-for-approval", "-a")
_PRESETS = ("--approve-for-me", "--yolo", "--dangerously-bypass-approvals-and-sandbox")  # of both
_SETTINGS = ("--config", "-c", "--profile", "-p")


class Codex(Client):
    name = "codex"
    install_hint = "install it with `npm install -g @openai/codex`"
    oldest = Oldest("0.177.3")
    greets = False
    reserved_flags = MappingProxyType(
        dict.fromkeys(
            ["--worktree", "--cd", "-C", "--cloud", "--remote"], "it must work in the feature's worktree"
        )
    )
    permission_flags = (
        *_SANDBOX,
        *_APPROVAL,
        *_PRESETS,
        *_SETTINGS,
        "--add-dir",
        "--dangerously-bypass-hook-trust",
    )

    def switches_hooks_off(self, flag: str, value: str) -> bool:
        return flag in ("--disable", "-c", "--config") and _HOOK_SETTING.match(value) is not None

    def command(self, launch: Launch) -> list[str]:
        # Given on the command line, the hooks touch no file of the user's, and are trusted once for all repositories.
        command = _toml(hook_command(launch.home, "codex"))
        settings = [
            f'hooks.{event}=[{{hooks=[{{type="command",command={command}{_FAIL_CLOSED * (event == "PreToolUse")}}}]}}]'
            for event in _EVENTS
        ]
        # A login shell would reset PATH, and lose woodlot and the worktree's own tools.
        settings += ["features.hooks=true", "allow_login_shell=false"]
        prompt = launch.prompt
        if _has_own_instructions(launch):
            prompt = launch.briefed_prompt
        else:
            settings.append(f"{_INSTRUCTIONS}={_toml(launch.briefing)}")
        return [
            *self.program,
            *(("resume",) if launch.resume else ()),
            "--no-daemon",  # a shared server would run the hooks and the shell with another feature's variables
            *(word for setting in settings for word in ("-c", setting)),
            *(word for folder in launch.git_folders for word in ("--add-dir", str(folder))),
            *(self._unattended(launch.args) if launch.agent.unattended else ()),
            *launch.args,
            "--",
            *((launch.agent.conversation,) if launch.resume else ()),
            *filter(None, [prompt]),
        ]

    def reading_command(self, prompt: str, scratch: Path) -> list[str]:
        limits = ["--sandbox=read-only", "-c", 'approval_policy="never"']
        return [*self.program, "exec", "--skip-git-repo-check", "--ephemeral", *limits, "--", prompt]

    def _unattended(self, args: tuple[str, ...]) -> Iterator[str]:
        """Codex refuses a second choice of either, so one of the user's own stands alone."""
        for flags, value in ((_SANDBOX, "workspace-write"), (_APPROVAL, "never")):
            if not self.is_given(args, *flags, *_PRESETS):
                yield f"{flags[0]}={value}"

    def own_files(self, env: Environment) -> OwnFiles:
        # config.toml stays writable: Codex keeps there which folders and hooks the person trusts.
        return OwnFiles.in_folder(
            _config_folder(env), settings="AGENTS.md AGENTS.override.md hooks.json prompts"
        )

    def transcripts(self, session: str, env: Environment) -> list[Path]:
        return list(_config_folder(env).glob(f"sessions/*/*/*/rollout-*-{session}.jsonl"))

    def tokens(self, transcript: Path) -> Tokens:
        for row in json_rows(files.lines_from_end(transcript), b'"total_token_usage"'):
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


def _config_folder(env: Environment) -> Path:
    return Path(env.get("CODEX_HOME") or environment.expanded("~/.codex", env))


def _has_own_instructions(launch: Launch) -> bool:
    """Codex takes only one such text, so the briefing would replace the user's."""
    configs = [*_config_folder(launch.env).glob("*.toml"), launch.feature.worktree / ".codex/config.toml"]
    return any(
        _INSTRUCTIONS in text for text in (*launch.args, *(files.read_text(path) or "" for path in configs))
    )


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
