"""Claude Code."""

import json
import uuid
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType

from woodlot.clients.claude_settings import PROJECT_SETTINGS, claude_hooks, config_folder
from woodlot.clients.client import Client, InputBox, Launch, Oldest, OwnFiles, Tokens, json_rows, ruled_box
from woodlot.model.errors import WoodlotError
from woodlot.system import environment, files, programs
from woodlot.system.environment import Environment
from woodlot.system.tmux import Screen

_PERSONS_SETTINGS = (
    "settings.json CLAUDE.md keybindings.json agents commands hooks output-styles rules skills local"
)


class Claude(Client):
    name = "claude"
    install_hint = "install it with `npm install -g @anthropic-ai/claude-code`"
    oldest = Oldest("2.1.295", "a call goes ahead when the guard fails")
    files_in_main_checkout = (PROJECT_SETTINGS,)  # where it keeps "don't ask again"
    steerable = True
    reserved_flags = MappingProxyType(
        dict.fromkeys(["--worktree", "-w"], "woodlot makes the worktree")
        | dict.fromkeys(["--session-id", "--resume", "-r", "--continue", "-c"], "use `woodlot resume`")
        | dict.fromkeys(["--from-pr", "--teleport"], "the feature has its own conversation")
        | dict.fromkeys(["--bg", "--background", "--cloud", "--desktop"], "it must run in the feature's pane")
        | {"--settings": f"it would replace woodlot's; put yours in {PROJECT_SETTINGS}"}
        | {"--append-system-prompt": "it would replace the briefing; put your text in the task or CLAUDE.md"}
    )
    permission_flags = (
        *("--permission-mode", "--allowedTools", "--allowed-tools", "--add-dir"),
        *("--dangerously-skip-permissions", "--allow-dangerously-skip-permissions"),
    )
    short_switches = "cp"

    def switches_hooks_off(self, flag: str, value: str) -> bool:
        return flag in ("--bare", "--safe-mode")

    def new_conversation(self) -> str:
        return str(uuid.uuid4())

    def own_files(self, env: Environment) -> OwnFiles:
        own = OwnFiles.in_folder(config_folder(env), settings=_PERSONS_SETTINGS)
        if env.get("CLAUDE_CONFIG_DIR"):
            return own
        state = environment.expanded("~/.claude.json", env)
        if not state.exists():
            files.write_atomically(state, b"{}", mode=0o600)
        return own._replace(writable=[*own.writable, state])

    def transcripts(self, session: str, env: Environment) -> list[Path]:
        projects = config_folder(env) / "projects"
        own = list(projects.glob(f"*/{session}.jsonl"))
        return own + [file for path in own for file in path.with_suffix("").glob("subagents/**/*.jsonl")]

    def tokens(self, transcript: Path) -> Tokens:
        with transcript.open("rb") as lines:
            messages = (row.get("message") for row in json_rows(lines, b'"usage"'))
            # A message is repeated for each of its blocks.
            used = {
                found.get("id"): found.get("usage") or {} for found in messages if isinstance(found, dict)
            }.values()
        read = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return Tokens(
            sum(usage.get(key) or 0 for usage in used for key in read),
            sum(usage.get("output_tokens") or 0 for usage in used),
        )

    def command(self, launch: Launch) -> list[str]:
        hooks = claude_hooks(launch.home)
        # Only here: a broken hook stops woodlot's own agents, and none of the user's other sessions.
        hooks["PreToolUse"][0]["hooks"][0]["onFailure"] = "block"
        allowed = [f"Bash({prefix}:*)" for prefix in launch.allowed_prefixes]
        if launch.agent.unattended:
            allowed += ["Bash", "WebFetch", "WebSearch"]
        settings = launch.folder / "claude-settings.json"
        document = {"hooks": hooks, "disableAllHooks": False, "permissions": {"allow": allowed}}
        files.write_atomically(settings, json.dumps(document, indent=2).encode())
        return [
            *self.program,
            *("--resume" if launch.resume else "--session-id", launch.agent.conversation),
            *("--settings", str(settings), "--append-system-prompt", launch.briefing),
            # Not bypassPermissions, which opens a dialog of its own and refuses to run as root.
            *(("--permission-mode", "acceptEdits") if launch.agent.unattended else ()),
            *launch.args,
            *(("--", launch.prompt) if launch.prompt else ()),
        ]

    def reading_command(self, prompt: str, scratch: Path) -> list[str]:
        limits = ["--tools=Read,Grep,Glob", "--permission-mode=dontAsk", "--strict-mcp-config"]
        return [*self.program, "--print", "--no-session-persistence", *limits, "--", prompt]

    def input_box(self, screen: Screen) -> InputBox:
        return ruled_box(screen, "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}")

    def is_idle(self, pid: int, screen: Screen, env: Environment) -> bool:
        return self._status(pid, env) == "idle"

    def is_at_dialog(self, pid: int, env: Environment, *, screen_is_still: bool) -> bool:
        return self._status(pid, env) == "waiting"

    def _status(self, pid: int, env: Environment) -> str:
        """What Claude Code says that this session is doing, or "" if it does not say."""
        with suppress(WoodlotError, ValueError):
            listing = programs.run([*self.program, "agents", "--json"], cwd=Path("/"), env=env, timeout=10)
            for row in json.loads(listing.out):
                if row.get("pid") == pid:
                    return str(row.get("status"))
        return ""
