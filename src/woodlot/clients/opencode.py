"""OpenCode. Its hooks are a plugin in its own process: `opencode.js`."""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any

import msgspec

from woodlot.clients.client import Client, InputBox, Launch, OldestVersion, OwnFiles, Tokens
from woodlot.model.errors import BadInput
from woodlot.store.launchers import hook_command
from woodlot.system import environment, files
from woodlot.system.environment import Environment
from woodlot.system.tmux import Screen

_CONFIG = "OPENCODE_CONFIG_CONTENT"  # OpenCode adds this config to the user's and the project's
_BAR = "\N{BOX DRAWINGS HEAVY VERTICAL}"
_BOX_END = "\N{BOX DRAWINGS HEAVY UP}"
_TOKENS_QUERY = """
    select tokens_input + tokens_cache_read + tokens_cache_write, tokens_output + tokens_reasoning, cost
    from session where ?1 in (id, parent_id)
"""


class OpenCode(Client):
    name = "opencode"
    install_hint = "install it with `npm install -g opencode-ai`"
    oldest = OldestVersion("1.19.5")
    takes_messages_mid_turn = True
    prompts_on_resume = False
    reserved_flags = MappingProxyType(
        dict.fromkeys(["--session", "-s", "--continue", "-c", "--fork"], "use `woodlot resume`")
        | {"--prompt": "give the task to `woodlot spawn`", "--mini": "woodlot cannot read that screen"}
    )
    permission_flags = (
        "--auto",
        "--yolo",
        "--dangerously-skip-permissions",
        "--agent",
        "--port",
        "--hostname",
        "--mdns",
    )
    short_switches = "c"

    def switches_hooks_off(self, flag: str, value: str) -> bool:
        return flag == "--pure"

    def command(self, launch: Launch) -> list[str]:
        command = list(self.program)
        if launch.resume:
            command.append(f"--session={launch.agent.conversation}")
        if launch.agent.unattended:
            command.append("--auto")
        command += launch.args
        if launch.prompt:
            command.append(f"--prompt={launch.prompt}")
        return command

    def variables(self, launch: Launch) -> dict[str, str]:
        plugin = launch.folder / "opencode.js"
        allowed = [*launch.allowed_commands, *(f"{prefix} *" for prefix in launch.allowed_prefixes)]
        parameters = {
            "hook": hook_command(launch.home, self.name),
            "allowed": allowed,
            "folders": [f"{other.worktree}/*" for other in launch.others],
        }
        source = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
        files.write_atomically(plugin, f"const woodlot = {json.dumps(parameters)};\n{source}".encode())
        briefing = launch.folder / "briefing.md"
        files.write_atomically(briefing, launch.briefing.encode())

        config = _users_config(launch.env)
        config["plugin"] = [*config.get("plugin", ()), plugin.as_uri()]
        config["instructions"] = [*config.get("instructions", ()), str(briefing)]
        return {_CONFIG: json.dumps(config)}

    def read_only_command(self, prompt: str, scratch: Path) -> list[str]:
        limits = {"*": "deny"} | dict.fromkeys(["read", "grep", "glob", "list"], "allow")
        return [
            "env",
            f"OPENCODE_PERMISSION={json.dumps(limits)}",
            *self.program,
            "run",
            "--pure",
            "--",
            prompt,
        ]

    def own_files(self, env: Environment) -> OwnFiles:
        # It installs its plugins' packages beside the person's settings.
        settings = "opencode.json opencode.jsonc AGENTS.md agent agents command commands plugin plugins"
        own = OwnFiles.in_folder(_xdg_folder("XDG_CONFIG_HOME", "~/.config", env), settings=settings)
        state = [_data_folder(env), _xdg_folder("XDG_STATE_HOME", "~/.local/state", env)]
        for folder in state:
            files.create_if_missing(folder, is_folder=True)
        return own._replace(writable=[*own.writable, *state])

    def can_resume(self, session: str, env: Environment) -> bool:
        return bool(_query("select 1 from session where id = ?", session, env))

    def token_use(self, session: str, env: Environment) -> list[Tokens]:
        return [Tokens(*row) for row in _query(_TOKENS_QUERY, session, env)]

    def input_box(self, screen: Screen) -> InputBox:
        # The box is the rows that start with a bar, above a rule. Its first row is blank.
        first_characters = [line.lstrip()[:1] for line in screen.lines]
        top = bottom = screen.cursor_y
        while top > 0 and first_characters[top - 1] == _BAR:
            top -= 1
        while bottom < len(first_characters) - 1 and first_characters[bottom] == _BAR:
            bottom += 1

        cursor_is_in_box = first_characters[screen.cursor_y] == _BAR and first_characters[bottom] == _BOX_END
        if not (cursor_is_in_box and screen.cursor_shown):
            return InputBox.HIDDEN
        first_column = screen.lines[screen.cursor_y].index(_BAR) + 3
        if (screen.cursor_x, screen.cursor_y) == (first_column, top + 1):
            return InputBox.EMPTY
        return InputBox.FILLED


class _Outline(msgspec.Struct):
    """The keys that woodlot adds to."""

    plugin: tuple[Any, ...] = ()
    instructions: tuple[Any, ...] = ()


def _users_config(env: Environment) -> dict[str, Any]:
    """Return the config that the user has put in `OPENCODE_CONFIG_CONTENT`. Refuse an invalid one."""
    try:
        config: dict[str, Any] = json.loads(env.get(_CONFIG) or "{}")
        msgspec.convert(config, _Outline)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise BadInput(
            f"{_CONFIG} is not a valid configuration: {error}",
            hint="correct it or unset it, then run `woodlot resume NAME --take-env`",
        ) from None
    return config


def _xdg_folder(variable: str, default: str, env: Environment) -> Path:
    """Return OpenCode's folder under the one that `variable` names, or else under `default`."""
    return Path(env.get(variable) or environment.expanded(default, env), "opencode")


def _data_folder(env: Environment) -> Path:
    return _xdg_folder("XDG_DATA_HOME", "~/.local/share", env)


def _query(sql: str, session: str, env: Environment) -> list[Any]:
    """Run a query with the parameter `session` in each of OpenCode's databases, and return all the rows."""
    # OpenCode keeps no transcripts, and its own `export` takes a second.
    folder = _data_folder(env)
    if env.get("OPENCODE_DB"):
        paths = [folder / env["OPENCODE_DB"]]
    else:
        paths = list(folder.glob("opencode*.db"))

    rows: list[Any] = []
    for path in paths:
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database,
        ):
            rows += database.execute(sql, [session])
    return rows
