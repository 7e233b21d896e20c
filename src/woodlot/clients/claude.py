"""Claude Code."""

import json
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any

from woodlot.clients.claude_policy import OTHER_PROVIDERS, claude_hook_ban, managed_sources
from woodlot.clients.claude_settings import PROJECT_SETTINGS, claude_hooks, config_folder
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
from woodlot.clients.managed_settings import HookBan, read_settings_file
from woodlot.model.errors import WoodlotError
from woodlot.system import environment, files, programs
from woodlot.system.environment import Environment
from woodlot.system.tmux import Screen

_USERS_SETTINGS = (
    "settings.json settings.local.json CLAUDE.md keybindings.json"
    " agents commands hooks output-styles rules skills local"
)
_OTHER_LOGINS = ("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", *OTHER_PROVIDERS)


class Claude(Client):
    name = "claude"
    install_hint = "install it with `npm install -g @anthropic-ai/claude-code`"
    oldest = OldestVersion("2.1.295", "a call goes ahead when the guard fails")
    files_in_main_checkout = (PROJECT_SETTINGS,)  # where it keeps "don't ask again"
    takes_messages_mid_turn = True
    reserved_flags = MappingProxyType(
        dict.fromkeys(["--worktree", "-w"], "woodlot makes the worktree")
        | dict.fromkeys(["--session-id", "--resume", "-r", "--continue", "-c"], "use `woodlot resume`")
        | dict.fromkeys(["--from-pr", "--teleport"], "the feature has its own conversation")
        | dict.fromkeys(["--bg", "--background", "--cloud", "--desktop"], "it must run in the feature's pane")
        | {"--settings": f"it would replace woodlot's; put yours in {PROJECT_SETTINGS}"}
        | {"--append-system-prompt": "it would replace the briefing; put your text in the task or CLAUDE.md"}
    )
    permission_flags = (
        "--permission-mode",
        "--allowedTools",
        "--allowed-tools",
        "--add-dir",
        "--dangerously-skip-permissions",
        "--allow-dangerously-skip-permissions",
    )
    short_switches = "cp"
    how_to_drop_sandbox = "set `sandbox.enabled` to false in its settings"

    def switches_hooks_off(self, flag: str, value: str) -> bool:
        return flag in ("--bare", "--safe-mode")

    def hook_ban(self, env: Environment) -> HookBan | None:
        return claude_hook_ban(env)

    def own_sandbox(self, setup: Setup) -> OwnSandbox:
        is_enabled = last_setting(_all_settings(setup.env, setup.folders), "sandbox", "enabled")
        return OwnSandbox.AROUND_COMMANDS if is_enabled else OwnSandbox.NONE

    def will_ask_for_trust(
        self, repository: Path, worktrees: Path, args: tuple[str, ...], env: Environment
    ) -> bool:
        state_file = Path(env.get("CLAUDE_CONFIG_DIR") or environment.expanded("~", env), ".claude.json")
        projects = json.loads(files.read_bytes(state_file) or b"{}").get("projects", {})
        trusted = [path for path, project in projects.items() if project.get("hasTrustDialogAccepted")]
        return not is_below_any(repository, trusted)

    def login_without_keychain(self, env: Environment) -> str:
        if any(map(env.get, _OTHER_LOGINS)) or (config_folder(env) / ".credentials.json").exists():
            return ""
        return "run `claude setup-token` and export CLAUDE_CODE_OAUTH_TOKEN in your login shell there"

    def new_conversation(self) -> str:
        return str(uuid.uuid4())

    def own_files(self, env: Environment) -> OwnFiles:
        own = OwnFiles.in_folder(config_folder(env), settings=_USERS_SETTINGS)
        if env.get("CLAUDE_CONFIG_DIR"):
            return own
        state = environment.expanded("~/.claude.json", env)
        if not state.exists():
            files.write_atomically(state, b"{}", mode=0o600)
        return own._replace(writable=[*own.writable, state])

    def transcripts(self, session: str, env: Environment) -> list[Path]:
        projects = config_folder(env) / "projects"
        main_transcripts = list(projects.glob(f"*/{session}.jsonl"))
        subagent_transcripts: list[Path] = []
        for path in main_transcripts:
            subagent_transcripts += path.with_suffix("").glob("subagents/**/*.jsonl")
        return main_transcripts + subagent_transcripts

    def tokens(self, transcript: Path) -> Tokens:
        usage_by_message = {}  # by id, as a message is repeated for each of its blocks
        with transcript.open("rb") as lines:
            for row in json_rows(lines, b'"usage"'):
                message = row.get("message")
                if isinstance(message, dict):
                    usage_by_message[message.get("id")] = message.get("usage") or {}

        usages = usage_by_message.values()
        input_keys = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return Tokens(
            sum(usage.get(key) or 0 for usage in usages for key in input_keys),
            sum(usage.get("output_tokens") or 0 for usage in usages),
            _last_cost(transcript),
        )

    def command(self, launch: Launch) -> list[str]:
        settings = _write_launch_settings(launch)
        session_flag = "--resume" if launch.resume else "--session-id"
        command = [*self.program, session_flag, launch.agent.conversation]
        command += ["--settings", str(settings), "--append-system-prompt", launch.briefing]
        if launch.agent.unattended:
            # Not bypassPermissions, which opens a dialog of its own and refuses to run as root.
            command += ["--permission-mode", "acceptEdits"]
        command += launch.args
        if launch.prompt:
            command += ["--", launch.prompt]
        return command

    def read_only_command(self, prompt: str, scratch: Path) -> list[str]:
        limits = ["--tools=Read,Grep,Glob", "--permission-mode=dontAsk", "--strict-mcp-config"]
        return [*self.program, "--print", "--no-session-persistence", *limits, "--", prompt]

    def input_box(self, screen: Screen) -> InputBox:
        return read_box_between_rules(screen, "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}")

    def is_idle(self, pid: int, screen: Screen, env: Environment) -> bool:
        return self._status(pid, env) == "idle"

    def is_at_dialog(self, pid: int, env: Environment, *, screen_is_still: bool) -> bool:
        return self._status(pid, env) == "waiting"

    def _status(self, pid: int, env: Environment) -> str:
        """Return what Claude Code says that the session with this pid is doing, or "" if it does not say."""
        with suppress(WoodlotError, ValueError):
            listing = programs.run([*self.program, "agents", "--json"], cwd=Path("/"), env=env, timeout=10)
            for row in json.loads(listing.out):
                if row.get("pid") == pid:
                    return str(row.get("status"))
        return ""


def _last_cost(transcript: Path) -> float | None:
    """Return the cost of a conversation, subagents included, as Claude Code last wrote it down."""
    for row in json_rows(files.lines_from_end(transcript, b"cost-state")):
        if row.get("type") == "cost-state":
            return float(row["totalCostUSD"])
    return None


def _all_settings(env: Environment, folders: Sequence[Path]) -> list[Any]:
    """Return the user's, the project's and the managed settings, in rising order of precedence.

    `folders` are the main checkout and then the worktree, as far as they are known.
    """
    paths = [config_folder(env) / "settings.json"]
    paths += [folder / ".claude/settings.json" for folder in folders[-1:]]
    paths += [folder / PROJECT_SETTINGS for folder in folders]
    paths += [path for source in managed_sources(env) for path in source]
    return [read_settings_file(path) for path in paths]


def _commands_outside_sandbox(launch: Launch) -> list[str]:
    """Return the patterns of the commands that any settings exclude from Claude Code's own sandbox."""
    commands = []
    for document in _all_settings(launch.env, [Path(launch.feature.repo), launch.feature.worktree]):
        excluded = last_setting([document], "sandbox", "excludedCommands")
        if isinstance(excluded, list):
            commands += excluded
    return commands


def _write_launch_settings(launch: Launch) -> Path:
    """Write a settings file with the hooks and permissions for this launch, and return its path."""
    hooks = claude_hooks(launch.home)
    # Set only in this file, so that a broken hook stops woodlot's own agents and none of the user's other sessions.
    hooks["PreToolUse"][0]["hooks"][0]["onFailure"] = "block"
    allowed = [f"Bash({prefix}:*)" for prefix in launch.allowed_prefixes]
    allowed += [f"Bash({command})" for command in launch.allowed_commands]
    if launch.agent.unattended:
        allowed += ["Bash", "WebFetch", "WebSearch"]

    path = launch.folder / "claude-settings.json"
    permissions = {"allow": allowed}
    if launch.others:
        permissions["additionalDirectories"] = [other.worktree_path for other in launch.others]
    document = {"hooks": hooks, "disableAllHooks": False, "permissions": permissions}
    if launch.agent.in_own_sandbox:
        # It is the only one, so it must stay on. Leaving it takes a permission, which an unattended agent has.
        sandbox = {"enabled": True, "failIfUnavailable": True}
        if launch.agent.unattended:
            sandbox["allowUnsandboxedCommands"] = False
        document["sandbox"] = sandbox
        # These would run in no sandbox at all, and the user's list cannot be emptied from here.
        permissions["ask"] = [f"Bash({command})" for command in _commands_outside_sandbox(launch)]
    files.write_atomically(path, json.dumps(document, indent=2).encode())
    return path
