"""Gemini CLI."""

import json
import re
import uuid
from contextlib import suppress
from pathlib import Path
from string import Template
from types import MappingProxyType
from typing import Any

import msgspec
import tomli_w

from woodlot.clients.client import (
    FORMAT_ERRORS,
    Client,
    InputBox,
    Launch,
    OldestVersion,
    OwnFiles,
    OwnSandbox,
    Setup,
    Tokens,
    json_rows,
    last_setting,
)
from woodlot.clients.hook_settings import (
    SettingsOutline,
    events_of,
    hook_groups,
    parse_settings,
    set_hooks,
    write_settings,
)
from woodlot.clients.managed_settings import HookBan, is_off, read_settings_file
from woodlot.model.guard import covered
from woodlot.store.feature_files import FeatureFiles
from woodlot.store.generated_files import GeneratedFiles
from woodlot.store.launchers import hook_command
from woodlot.system import environment, files
from woodlot.system.environment import Environment
from woodlot.system.platforms.managed_settings import managed_folder
from woodlot.system.tmux import Screen

_SETTINGS = ".gemini/settings.json"
_TRUST_VARIABLE = "GEMINI_CLI_TRUST_WORKSPACE"
_SANDBOX_VARIABLE = "GEMINI_SANDBOX"  # it overrides the flag and the setting
_READING_TOOLS = ("read_file", "read_many_files", "list_directory", "glob", "grep_search")
_APPROVAL = ("-y", "--yolo", "--approval-mode")
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


class Gemini(Client):
    name = "gemini"
    install_hint = "install it with `npm install -g @google/gemini-cli`"
    reserved_flags = MappingProxyType(
        dict.fromkeys(["--worktree", "-w"], "woodlot makes the worktree")
        | dict.fromkeys(["--session-id", "--resume", "-r"], "use `woodlot resume`")
        | dict.fromkeys(["--prompt", "-p", "--prompt-interactive", "-i"], "give the task to `woodlot spawn`")
    )
    permission_flags = (
        *_APPROVAL,
        "--policy",
        "--admin-policy",
        "--allowed-tools",
        "--include-directories",
        "--skip-trust",
    )
    short_switches = "dsy"
    files_in_worktree = (_SETTINGS,)
    oldest = OldestVersion("0.72.0")
    how_to_drop_sandbox = "set `security.toolSandboxing` to false in its settings"
    own_sandbox_off = MappingProxyType({_SANDBOX_VARIABLE: "false"})

    def own_sandbox(self, setup: Setup) -> OwnSandbox:
        paths = [_config_folder(setup.env) / "settings.json"]
        paths += [folder / _SETTINGS for folder in setup.folders[-1:]]
        documents = [_settings(path) for path in paths]
        if last_setting(documents, "security", "toolSandboxing"):
            return OwnSandbox.AROUND_COMMANDS

        setting = last_setting(documents, "tools", "sandbox")
        if isinstance(setting, dict):
            setting = setting.get("enabled")
        choice = setup.env.get(_SANDBOX_VARIABLE) or self.is_given(setup.args, "--sandbox", "-s") or setting
        is_on = bool(choice) and str(choice).lower() not in ("0", "false")
        return OwnSandbox.AROUND_CLIENT if is_on else OwnSandbox.NONE

    def hook_ban(self, env: Environment) -> HookBan | None:
        folder = managed_folder(linux="gemini-cli", macos="GeminiCli")
        path = Path(env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or folder / "settings.json")
        settings = read_settings_file(path, lambda text: json.loads(_without_comments(text)))
        if is_off(settings, "hooksConfig", "enabled"):
            return HookBan(path, "hooksConfig.enabled = false")
        return None

    def will_ask_for_trust(
        self, repository: Path, worktrees: Path, args: tuple[str, ...], env: Environment
    ) -> bool:
        settings = _settings(_config_folder(env) / "settings.json")
        asks = settings.get("security", {}).get("folderTrust", {}).get("enabled", True)
        if not asks or self.is_given(args, "--skip-trust") or env.get(_TRUST_VARIABLE) == "true":
            return False
        return _is_trusted(worktrees, env) is None and not _is_trusted(repository, env)

    def command(self, launch: Launch) -> list[str]:
        _install_hooks(launch)
        policy = launch.folder / "gemini-policy.toml"
        files.write_atomically(policy, tomli_w.dumps({"rule": _allow_rules(launch)}).encode())

        session_flag = "--resume" if launch.resume else "--session-id"
        command = [*self.program, f"{session_flag}={launch.agent.conversation}"]
        # --policy replaces the user's own policies, unless those are named too.
        command += [f"--policy={path}" for path in (policy, *_users_policies(launch))]
        command += [f"--include-directories={other.worktree}" for other in launch.others]
        if launch.agent.unattended and not self.is_given(launch.args, *_APPROVAL):
            command.append("--approval-mode=yolo")
        command += launch.args
        if launch.briefed_prompt:
            command.append(f"--prompt-interactive={launch.briefed_prompt}")
        return command

    def variables(self, launch: Launch) -> dict[str, str]:
        # With --skip-trust alone, Gemini starts without the folder's settings, and so without woodlot's hooks.
        if self.is_given(launch.args, "--skip-trust") or _inherits_trust(launch):
            return {_TRUST_VARIABLE: "true"}
        return {}

    def read_only_command(self, prompt: str, scratch: Path) -> list[str]:
        rules = [
            {"toolName": "*", "decision": "deny", "priority": 900},
            {"toolName": list(_READING_TOOLS), "decision": "allow", "priority": 999},
        ]
        policy = scratch / "policy.toml"
        files.write_atomically(policy, tomli_w.dumps({"rule": rules}).encode())
        return [
            *self.program,
            "--skip-trust",
            "--approval-mode=default",
            f"--policy={policy}",
            f"--prompt={prompt}",
        ]

    def new_conversation(self) -> str:
        return str(uuid.uuid4())

    def own_files(self, env: Environment) -> OwnFiles:
        return OwnFiles.in_folder(
            _config_folder(env), settings="settings.json GEMINI.md .env agents commands skills"
        )

    def transcripts(self, session: str, env: Environment) -> list[Path]:
        paths = _config_folder(env).glob(f"tmp/*/chats/session-*-{session[:8]}.jsonl")
        return sorted(paths, key=files.modified_at, reverse=True)

    def tokens(self, transcript: Path) -> Tokens:
        usage_by_message = {}  # by id, as a message is written again whenever it changes
        with transcript.open("rb") as lines:
            for row in json_rows(lines, b'"tokens"'):
                if row.get("tokens"):
                    usage_by_message[row.get("id")] = row["tokens"]

        usages = usage_by_message.values()
        return Tokens(
            sum(usage.get("input", 0) for usage in usages),
            sum(usage.get("output", 0) + usage.get("thoughts", 0) for usage in usages),
        )

    def failure(self, rows: list[dict[str, Any]]) -> str:
        messages = [row for row in rows if row.get("type") in ("user", "gemini", "error")]
        if messages and messages[-1]["type"] == "error":
            return str(messages[-1].get("content"))
        return ""

    def input_box(self, screen: Screen) -> InputBox:
        # The box starts with a prompt sign, its later lines are indented, and a dialog parks the cursor at the left.
        row = screen.cursor_y
        while row > 0 and not screen.lines[row][:3].strip():
            row -= 1
        if screen.cursor_x < 3 or screen.lines[row][:2] not in (" >", " *"):
            return InputBox.HIDDEN
        return InputBox.EMPTY if (screen.cursor_x, screen.cursor_y) == (3, row) else InputBox.FILLED

    def is_idle(self, pid: int, screen: Screen, env: Environment) -> bool:
        busy = any("esc to cancel" in line for line in screen.lines)
        return self.input_box(screen) is not InputBox.HIDDEN and not busy


def _config_folder(env: Environment) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or environment.expanded("~", env), ".gemini")


def _is_trusted(folder: Path, env: Environment) -> bool | None:
    """Return what the user has told Gemini about a folder or the nearest one above it, or None if nothing."""
    levels = json.loads(files.read_bytes(_config_folder(env) / "trustedFolders.json") or b"{}")
    decisions = {}
    for path, level in levels.items():
        decided = Path(path).resolve()
        decisions[decided.parent if level == "TRUST_PARENT" else decided] = level != "DO_NOT_TRUST"
    return next((decisions[above] for above in (folder, *folder.parents) if above in decisions), None)


def _inherits_trust(launch: Launch) -> bool:
    """Whether a worktree lies outside what Gemini trusts, although it trusts each of the feature's main checkouts."""
    checkouts = [Path(member.repo) for member in (launch.feature, *launch.others)]
    with suppress(OSError, ValueError, *FORMAT_ERRORS):  # its file may be in a form that is new
        is_undecided = _is_trusted(launch.feature.worktree, launch.env) is None
        return is_undecided and all(_is_trusted(checkout, launch.env) for checkout in checkouts)
    return False


class _Outline(SettingsOutline):
    """The keys of Gemini's settings that woodlot reads."""

    hooks_config: dict[str, Any] = msgspec.field(default_factory=dict)
    policy_paths: tuple[str, ...] = ()


def _settings(path: Path) -> dict[str, Any]:
    """Read one of Gemini's settings files, which is JSON with comments."""
    return parse_settings(_without_comments(files.read_text(path) or ""), path, _Outline)


def _without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or "", text)


def _allow_rules(launch: Launch) -> list[dict[str, object]]:
    """Return the policy's rules for what the agent need not ask about. Any rule of the user's outranks them."""
    prefixes = [*launch.allowed_prefixes, *covered.command_prefixes(launch.rules)]
    commands = {"toolName": "run_shell_command", "commandPrefix": prefixes}

    # These are matched against a call's arguments as JSON. Gemini has no lookahead, so exceptions need their own rule.
    worktrees = [member.worktree_path for member in [launch.feature, *launch.others]]
    in_any = "|".join(
        re.escape(json.dumps(worktree, ensure_ascii=False)[1:-1]) + "/" for worktree in worktrees
    )
    path = '"file_path":"'
    in_worktree = f"{path}({in_any}|[^/~])"
    refused = "|".join(map(re.escape, ["..", *covered.SETTINGS_PATHS]))
    exceptions = f'{path}({refused})[/"]|{in_worktree}[^"]*({refused})[/"]'
    edits = {"toolName": ["write_file", "replace"], "modes": ["default"]}
    exact_commands = [
        {
            "toolName": "run_shell_command",
            "commandRegex": re.escape(json.dumps(command, ensure_ascii=False)[1:]),
        }
        for command in launch.allowed_commands
    ]
    return [
        *({**rule, "decision": "allow", "priority": 0} for rule in exact_commands),
        {**commands, "decision": "allow", "priority": 0},
        {**edits, "argsPattern": in_worktree, "decision": "allow", "priority": 0},
        {**edits, "argsPattern": exceptions, "decision": "ask_user", "priority": 1},
    ]


def _users_policies(launch: Launch) -> list[str]:
    """Return the policy paths that the user's and the project's settings name, or else the default folder."""
    folder = _config_folder(launch.env)
    named = []
    for settings_file in (folder / "settings.json", launch.feature.worktree / _SETTINGS):
        for path in _settings(settings_file).get("policyPaths", ()):
            named.append(Template(path).safe_substitute(launch.env))
    return named or [str(path) for path in folder.glob("policies")]


def _install_hooks(launch: Launch) -> None:
    """Add woodlot's hooks to the worktree's Gemini settings, and hide that change from git.

    Gemini reads a project's settings only from the folder that it runs in.
    """
    worktree = launch.feature.worktree
    path = worktree / _SETTINGS
    settings = _settings(path)
    settings["hooksConfig"] = settings.get("hooksConfig", {}) | {"enabled": True}
    write_settings(path, settings)

    # Gemini denies a call when its hook exits 2, so a broken hook stops the agent.
    guard = hook_groups(["BeforeTool"], hook_command(launch.home, "gemini", on_failure=2))
    guard["BeforeTool"][0]["hooks"][0]["timeout"] = 600_000  # ms; it may hold a call until set-up has ended
    hooks = hook_groups(events_of("gemini"), hook_command(launch.home, "gemini"))
    set_hooks(path, launch.home, hooks | guard)

    gitignore = path.with_name(".gitignore")
    if launch.git.text("ls-files", _SETTINGS):
        launch.git.run("update-index", "--skip-worktree", _SETTINGS)
    elif not gitignore.exists():
        files.write_atomically(gitignore, b"/settings.json\n/.gitignore\n")
    GeneratedFiles(FeatureFiles(launch.folder).generated_files, worktree).add([_SETTINGS])
