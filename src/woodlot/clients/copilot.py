"""GitHub Copilot CLI."""

import json
import re
import uuid
from pathlib import Path
from types import MappingProxyType

from woodlot.clients.client import (
    Client,
    InputBox,
    Launch,
    OldestVersion,
    OwnFiles,
    OwnSandbox,
    Setup,
    Tokens,
    is_below_any,
    json_rows,
    last_setting,
    read_box_between_rules,
)
from woodlot.clients.hook_settings import events_of, hook_groups
from woodlot.clients.managed_settings import HookBan, read_settings_file
from woodlot.model.errors import BadInput
from woodlot.store.launchers import hook_command
from woodlot.system import environment, files
from woodlot.system.environment import Environment
from woodlot.system.platforms.managed_settings import managed_folder, managed_preferences
from woodlot.system.tmux import Screen

_INSTRUCTIONS = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"


class Copilot(Client):
    name = "copilot"
    install_hint = "install it with `npm install -g @github/copilot`"
    oldest = OldestVersion("1.0.102")
    calls_hook_on_start = False
    reserved_flags = MappingProxyType(
        dict.fromkeys(["--session-id", "--resume", "-r", "--continue", "--connect"], "use `woodlot resume`")
        | dict.fromkeys(
            ["--prompt", "-p", "--interactive", "-i", "--acp"], "give the task to `woodlot spawn`"
        )
        | dict.fromkeys(["-C", "--worktree", "-w"], "it must work in the feature's worktree")
        | {"--no-custom-instructions": "it would drop the briefing"}
        | {"--trust-folder": "Copilot takes it only with --prompt, so trust the folder in its dialog"}
    )
    permission_flags = (
        "--allow-all",
        "--yolo",
        "--allow-all-tools",
        "--allow-all-paths",
        "--allow-all-urls",
        "--allow-tool",
        "--allow-url",
        "--add-dir",
        "--assisted-approval",
        "--remote",
        "--plugin-dir",
    )
    short_switches = "s"
    how_to_drop_sandbox = "give it `-- --no-sandbox`"

    def own_sandbox(self, setup: Setup) -> OwnSandbox:
        settings = [read_settings_file(_config_folder(setup.env) / "settings.json")]
        is_on = self.is_given(setup.args, "--sandbox") or last_setting(settings, "sandbox", "enabled")
        if is_on and not self.is_given(setup.args, "--no-sandbox"):
            return OwnSandbox.AROUND_COMMANDS
        return OwnSandbox.NONE

    def hook_ban(self, env: Environment) -> HookBan | None:
        folder = managed_folder(linux="github-copilot", macos="GitHubCopilot")
        for path in (folder / "managed-settings.json", *managed_preferences("com.github.copilot")):
            if read_settings_file(path).get("allowManagedHooksOnly") is True:
                return HookBan(path, "allowManagedHooksOnly")
        return None

    def will_ask_for_trust(
        self, repository: Path, worktrees: Path, args: tuple[str, ...], env: Environment
    ) -> bool:
        text = files.read_text(_config_folder(env) / "config.json") or "{}"
        config = json.loads(re.sub(r"(?m)^//.*", "", text))  # it writes a comment at the top
        return not is_below_any(worktrees, config.get("trustedFolders", ()))

    def hook_would_override_user(self, launch: Launch) -> bool:
        if any(argument.startswith("--deny-") for argument in launch.args):
            return True
        folder = _config_folder(launch.env)
        settings = [
            folder / "config.json",
            folder / "settings.json",
            *launch.feature.worktree.glob(".github/copilot/*.json"),
        ]
        return any(re.search(r'"(deny|denied\w*|ask)"', files.read_text(path) or "") for path in settings)

    def new_conversation(self) -> str:
        return str(uuid.uuid4())

    def command(self, launch: Launch) -> list[str]:
        _require_hooks_on(launch.feature.worktree)
        plugin = self._write_plugin(launch)

        command = [*self.program, f"--session-id={launch.agent.conversation}", f"--plugin-dir={plugin}"]
        command += [f"--add-dir={other.worktree}" for other in launch.others]
        if launch.agent.unattended:
            command.append("--allow-all")
        command += launch.args
        if launch.prompt:
            command.append(f"--interactive={launch.prompt}")
        return command

    def _write_plugin(self, launch: Launch) -> Path:
        """Write a Copilot plugin that has woodlot's hooks and the briefing, and return its folder."""
        hooks = hook_groups(events_of(self.name), hook_command(launch.home, self.name))
        # Copilot lets a call run if its hook times out, and ours may hold a call until set-up has ended.
        hooks["PreToolUse"][0]["hooks"][0]["timeout"] = 3600

        plugin = _plugin_folder(launch)
        files.write_atomically(plugin / "plugin.json", b'{"name": "woodlot"}')
        files.write_atomically(plugin / "hooks.json", json.dumps({"hooks": hooks}).encode())
        files.write_atomically(plugin / "briefing" / "woodlot.instructions.md", launch.briefing.encode())
        return plugin

    def variables(self, launch: Launch) -> dict[str, str]:
        folders = str(_plugin_folder(launch) / "briefing")
        if launch.env.get(_INSTRUCTIONS):
            folders = f"{launch.env[_INSTRUCTIONS]},{folders}"
        return {_INSTRUCTIONS: folders}

    def read_only_command(self, prompt: str, scratch: Path) -> list[str]:
        limits = ["--available-tools=view,grep,glob,rg", "--disable-builtin-mcps", "--allow-all-tools"]
        return [*self.program, "--silent", *limits, f"--prompt={prompt}"]

    def own_files(self, env: Environment) -> OwnFiles:
        settings = "settings.json mcp-config.json copilot-instructions.md agents hooks skills"
        return OwnFiles.in_folder(_config_folder(env), settings=settings)

    def transcripts(self, session: str, env: Environment) -> list[Path]:
        path = _config_folder(env) / "session-state" / session / "events.jsonl"
        return [path] if path.exists() else []

    def tokens(self, transcript: Path) -> Tokens:
        usages = []
        with transcript.open("rb") as lines:
            for row in json_rows(lines, b"usage_record"):
                if row.get("type") == "session.usage_record":
                    usages.append(row.get("data", {}).get("usage") or {})
        return Tokens(
            sum(usage.get("inputTokens") or 0 for usage in usages),
            sum(usage.get("outputTokens") or 0 for usage in usages),
        )

    def input_box(self, screen: Screen) -> InputBox:
        return read_box_between_rules(screen, "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}")

    def is_idle(self, pid: int, screen: Screen, env: Environment) -> bool:
        busy = any(re.search(r"(?i)esc (to )?(cancel|interrupt)", line) for line in screen.lines)
        return self.input_box(screen) is not InputBox.HIDDEN and not busy


def _config_folder(env: Environment) -> Path:
    return Path(env.get("COPILOT_HOME") or environment.expanded("~/.copilot", env))


def _plugin_folder(launch: Launch) -> Path:
    return launch.folder / "copilot"


def _require_hooks_on(worktree: Path) -> None:
    """Refuse a project whose settings switch all hooks off. That includes a plugin's, and no flag overrides it."""
    for folder in (".claude", ".github/copilot"):
        for path in (worktree / folder).glob("settings*.json"):
            if re.search(r"disableAllHooks\W+true", files.read_text(path) or ""):
                raise BadInput(
                    f"{path} sets disableAllHooks, which would switch the guard off in Copilot",
                    hint="remove that key, or use another agent",
                )
