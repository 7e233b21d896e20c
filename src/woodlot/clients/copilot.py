"""GitHub Copilot CLI."""

import json
import re
import uuid
from pathlib import Path
from types import MappingProxyType

from woodlot.clients.client import Client, InputBox, Launch, Oldest, OwnFiles, Tokens, json_rows, ruled_box
from woodlot.clients.hook_settings import events_of, hook_groups
from woodlot.model.errors import BadInput
from woodlot.model.shared_names import ALLOWED
from woodlot.store.launchers import hook_command
from woodlot.system import environment, files
from woodlot.system.environment import Environment
from woodlot.system.tmux import Screen

_INSTRUCTIONS = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"


class Copilot(Client):
    name = "copilot"
    install_hint = "install it with `npm install -g @github/copilot`"
    oldest = Oldest("1.0.102")
    greets = False
    reserved_flags = MappingProxyType(
        dict.fromkeys(["--session-id", "--resume", "-r", "--continue", "--connect"], "use `woodlot resume`")
        | dict.fromkeys(
            ["--prompt", "-p", "--interactive", "-i", "--acp"], "give the task to `woodlot spawn`"
        )
        | dict.fromkeys(["-C", "--worktree", "-w"], "it must work in the feature's worktree")
        | {"--no-custom-instructions": "it would drop the briefing"}
    )
    permission_flags = (
        *(
            "--allow-all",
            "--yolo",
            "--allow-all-tools",
            "--allow-all-paths",
            "--allow-all-urls",
            "--allow-tool",
        ),
        *("--allow-url", "--add-dir", "--trust-folder", "--assisted-approval", "--remote", "--plugin-dir"),
    )
    short_switches = "s"

    def new_conversation(self) -> str:
        return str(uuid.uuid4())

    def command(self, launch: Launch) -> list[str]:
        _require_hooks_on(launch.feature.worktree)
        hooks = hook_groups(events_of(self.name), hook_command(launch.home, self.name))
        # It lets a call run whose hook has timed out, and ours may hold one until set-up has ended.
        hooks["PreToolUse"][0]["hooks"][0]["timeout"] = 3600
        plugin = _plugin(launch)
        files.write_atomically(plugin / "plugin.json", b'{"name": "woodlot"}')
        files.write_atomically(plugin / "hooks.json", json.dumps({"hooks": hooks}).encode())
        files.write_atomically(plugin / "briefing" / "woodlot.instructions.md", launch.briefing.encode())
        return [
            *self.program,
            f"--session-id={launch.agent.conversation}",
            f"--plugin-dir={plugin}",
            *(["--allow-all"] if launch.agent.unattended else []),
            *launch.args,
            *([f"--interactive={launch.prompt}"] if launch.prompt else []),
        ]

    def variables(self, launch: Launch) -> dict[str, str]:
        folders = [launch.env.get(_INSTRUCTIONS), str(_plugin(launch) / "briefing")]
        # Its own rules go by the program, and all of `woodlot` would take in `woodlot run`.
        allowed = (prefix for prefix in launch.allowed_prefixes if "\n" not in prefix)
        return {_INSTRUCTIONS: ",".join(filter(None, folders)), ALLOWED: "\n".join(allowed)}

    def reading_command(self, prompt: str, scratch: Path) -> list[str]:
        limits = ["--available-tools=view,grep,glob,rg", "--disable-builtin-mcps", "--allow-all-tools"]
        return [*self.program, "--silent", *limits, f"--prompt={prompt}"]

    def own_files(self, env: Environment) -> OwnFiles:
        settings = "settings.json mcp-config.json copilot-instructions.md agents hooks skills"
        return OwnFiles.in_folder(_config_folder(env), settings=settings)

    def transcripts(self, session: str, env: Environment) -> list[Path]:
        return list(filter(Path.exists, [_config_folder(env) / "session-state" / session / "events.jsonl"]))

    def tokens(self, transcript: Path) -> Tokens:
        with transcript.open("rb") as lines:
            rows = (
                row for row in json_rows(lines, b"usage_record") if row.get("type") == "session.usage_record"
            )
            used = [row.get("data", {}).get("usage") or {} for row in rows]
        return Tokens(
            *(sum(usage.get(key) or 0 for usage in used) for key in ("inputTokens", "outputTokens"))
        )

    def input_box(self, screen: Screen) -> InputBox:
        return ruled_box(screen, "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}")

    def is_idle(self, pid: int, screen: Screen, env: Environment) -> bool:
        busy = any(re.search(r"(?i)esc (to )?(cancel|interrupt)", line) for line in screen.lines)
        return self.input_box(screen) is not InputBox.HIDDEN and not busy


def _config_folder(env: Environment) -> Path:
    return Path(env.get("COPILOT_HOME") or environment.expanded("~/.copilot", env))


def _plugin(launch: Launch) -> Path:
    return launch.folder / "copilot"


def _require_hooks_on(worktree: Path) -> None:
    """A project's settings can switch a plugin's hooks off, and no argument overrides them."""
    for folder in (".claude", ".github/copilot"):
        for path in (worktree / folder).glob("settings*.json"):
            if re.search(r"disableAllHooks\W+true", files.read_text(path) or ""):
                raise BadInput(
                    f"{path} sets disableAllHooks, which would switch the guard off in Copilot",
                    hint="remove that key, or use another agent",
                )
