"""Codex."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any

from woodlot.clients.client import (
    Client,
    InputBox,
    Launch,
    OldestVersion,
    OwnFiles,
    OwnSandbox,
    Setup,
    Tokens,
    json_rows,
    read_box_between_rules,
)
from woodlot.clients.codex_policy import codex_hook_ban
from woodlot.clients.hook_settings import events_of
from woodlot.clients.managed_settings import HookBan
from woodlot.store.launchers import hook_command
from woodlot.system import environment, files
from woodlot.system.environment import Environment
from woodlot.system.tmux import Screen

_EVENTS = events_of("codex")
_FAIL_CLOSED = ',onFailure="block"'
# A setting or feature that would switch the hooks off, or replace one of woodlot's.
_HOOK_SETTING = re.compile(rf"\s*(features\.)?(codex_)?hooks(\.({'|'.join(_EVENTS)}))?\s*(=|$)")
_INSTRUCTIONS = "developer_instructions"
_SANDBOX = ("--sandbox", "-s")
_APPROVAL = ("--ask-for-approval", "-a")
_NO_SANDBOX = "danger-full-access"
_PRESETS_WITHOUT_SANDBOX = ("--yolo", "--dangerously-bypass-approvals-and-sandbox")
_PRESETS = ("--approve-for-me", *_PRESETS_WITHOUT_SANDBOX)  # each sets both the sandbox and the approvals
_SETTINGS = ("--config", "-c", "--profile", "-p")


class Codex(Client):
    name = "codex"
    install_hint = "install it with `npm install -g @openai/codex`"
    oldest = OldestVersion("0.177.3")
    calls_hook_on_start = False
    reviews_in_own_sandbox = True
    how_to_drop_sandbox = f"give it `-- --sandbox={_NO_SANDBOX}`"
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

    def hook_ban(self, env: Environment) -> HookBan | None:
        return codex_hook_ban()

    def own_sandbox(self, setup: Setup) -> OwnSandbox:
        args = setup.args
        if setup.unattended:
            args += tuple(self._unattended_flags(args))

        options = list(self.options(args))
        modes = [value for flag, value in options if flag in _SANDBOX]
        if self.is_given(args, *_PRESETS):
            is_off = self.is_given(args, *_PRESETS_WITHOUT_SANDBOX)
        elif modes:
            is_off = modes[-1] == _NO_SANDBOX
        else:
            is_off = _is_sandbox_off_by_settings(options, setup)
        return OwnSandbox.NONE if is_off else OwnSandbox.AROUND_COMMANDS

    def will_ask_for_trust(
        self, repository: Path, worktrees: Path, args: tuple[str, ...], env: Environment
    ) -> bool:
        text = files.read_text(_config_folder(env) / "config.toml") or ""
        knows_project = str(repository) in tomllib.loads(text).get("projects", {})
        knows_hooks = "trusted_hash" in text or self.is_given(args, "--dangerously-bypass-hook-trust")
        return not (knows_project and knows_hooks)

    def command(self, launch: Launch) -> list[str]:
        # A login shell would reset PATH, and lose woodlot and the worktree's own tools.
        settings = [*_hook_settings(launch), "features.hooks=true", "allow_login_shell=false"]
        if _has_own_instructions(launch):
            # Codex takes only one such text, and the briefing must not replace the user's.
            prompt = launch.briefed_prompt
        else:
            prompt = launch.prompt
            settings.append(f"{_INSTRUCTIONS}={_toml_string(launch.briefing)}")

        command = list(self.program)
        if launch.resume:
            command.append("resume")
        # A shared server would run the hooks and the shell with another feature's variables.
        command.append("--no-daemon")
        for setting in settings:
            command += ["-c", setting]
        for folder in [*(other.worktree for other in launch.others), *launch.git_folders]:
            command += ["--add-dir", str(folder)]
        if launch.agent.unattended:
            command += self._unattended_flags(launch.args)

        command += [*launch.args, "--"]
        if launch.resume:
            command.append(launch.agent.conversation)
        if prompt:
            command.append(prompt)
        return command

    def read_only_command(self, prompt: str, scratch: Path) -> list[str]:
        limits = ["--sandbox=read-only", "-c", 'approval_policy="never"']
        return [*self.program, "exec", "--skip-git-repo-check", "--ephemeral", *limits, "--", prompt]

    def _unattended_flags(self, args: tuple[str, ...]) -> Iterator[str]:
        """Yield the sandbox and approval flags for an unattended run.

        One that the user has set in `args` is left out, because Codex refuses a second value.
        """
        for flags, value in ((_SANDBOX, "workspace-write"), (_APPROVAL, "never")):
            if not self.is_given(args, *flags, *_PRESETS):
                yield f"{flags[0]}={value}"

    def own_files(self, env: Environment) -> OwnFiles:
        """Return Codex's state folder, and the settings in it that stay read-only in a sandbox."""
        # config.toml stays writable: Codex keeps there which folders and hooks the person trusts.
        return OwnFiles.in_folder(
            _config_folder(env), settings="AGENTS.md AGENTS.override.md hooks.json prompts"
        )

    def transcripts(self, session: str, env: Environment) -> list[Path]:
        return list(_config_folder(env).glob(f"sessions/*/*/*/rollout-*-{session}.jsonl"))

    def tokens(self, transcript: Path) -> Tokens:
        for row in json_rows(files.lines_from_end(transcript), b'"total_token_usage"'):
            info = row.get("payload", {}).get("info") or {}
            usage = info.get("total_token_usage")
            if usage:
                return Tokens(usage.get("input_tokens", 0), usage.get("output_tokens", 0))
        return Tokens()

    def failure(self, rows: list[dict[str, Any]]) -> str:
        if not rows:
            return ""
        payload = rows[-1].get("payload", {})
        if payload.get("type") != "task_complete":
            return ""
        error = payload.get("error") or {}
        return str(error.get("message", ""))

    def input_box(self, screen: Screen) -> InputBox:
        return read_box_between_rules(screen, "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}")


def _config_folder(env: Environment) -> Path:
    return Path(env.get("CODEX_HOME") or environment.expanded("~/.codex", env))


def _is_sandbox_off_by_settings(options: list[tuple[str, str]], setup: Setup) -> bool:
    """Whether Codex's config files, and then its `-c` options, switch its sandbox off."""
    folder = _config_folder(setup.env)
    paths = [folder / "config.toml"]
    paths += [folder / f"{value}.config.toml" for flag, value in options if flag in ("--profile", "-p")]
    paths += [checkout / ".codex/config.toml" for checkout in setup.folders[-1:]]

    documents = []
    for path in paths:
        with suppress(tomllib.TOMLDecodeError):  # Codex will report it
            documents.append(tomllib.loads(files.read_text(path) or ""))
    for flag, value in options:
        if flag in ("--config", "-c"):
            key, _, text = value.partition("=")
            documents.append({key.strip(): text.strip("\"' ")})

    # The last document that has either setting decides. Within it, a permission profile replaces the older mode.
    for document in reversed(documents):
        mode = document.get("default_permissions") or document.get("sandbox_mode")
        if mode:
            return mode in (_NO_SANDBOX, f":{_NO_SANDBOX}")
    return False


def _hook_settings(launch: Launch) -> list[str]:
    """Return a `-c` setting for each event that calls woodlot's hook.

    Given on the command line, the hooks touch no file of the user's, and are trusted once for all repositories.
    """
    command = _toml_string(hook_command(launch.home, "codex"))
    settings = []
    for event in _EVENTS:
        fields = f'type="command",command={command}'
        if event == "PreToolUse":
            fields += _FAIL_CLOSED
        settings.append(f"hooks.{event}=[{{hooks=[{{{fields}}}]}}]")
    return settings


def _has_own_instructions(launch: Launch) -> bool:
    """Whether the user sets `developer_instructions`, in the arguments or in a config file."""
    configs = [*_config_folder(launch.env).glob("*.toml"), launch.feature.worktree / ".codex/config.toml"]
    texts = [*launch.args, *(files.read_text(path) or "" for path in configs)]
    return any(_INSTRUCTIONS in text for text in texts)


def _toml_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
