"""What woodlot needs to know about an agent's program."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from woodlot.clients.managed_settings import HOOK_BAN_HINT, HookBan
from woodlot.model.errors import BadInput, NotPermitted
from woodlot.model.features.record import Agent, Feature
from woodlot.model.guard import covered
from woodlot.model.sessions.known_clients import CLIENTS
from woodlot.store.home import Home
from woodlot.system import files
from woodlot.system.environment import Environment
from woodlot.system.git import Git
from woodlot.system.tmux import Screen

# What reading a client's transcript, listing or screen raises when a new version has changed its form.
FORMAT_ERRORS = (LookupError, TypeError, AttributeError)


class Launch(NamedTuple):
    """Everything that a client needs to start or resume one feature's agent."""

    home: Home
    feature: Feature
    agent: Agent
    env: Environment
    git: Git  # runs in the feature's worktree
    args: tuple[str, ...]  # from the settings, then the command line
    briefing: str  # woodlot's standing instructions to the agent
    prompt: str  # empty to open the conversation and say nothing
    resume: bool
    check: str  # the validation command, which the agent may run without asking
    rules: list[str]  # the person's, from `answer --always`, for a client whose hook cannot apply them
    git_folders: list[Path]  # the parts of git's storage that it must be able to write
    others: list[Feature]  # the records of the feature's other repositories, whose worktrees it may write too

    @property
    def folder(self) -> Path:
        """The feature's own folder, for any file that the launch needs."""
        return self.home.feature(self.feature.id)

    @property
    def allowed_commands(self) -> list[str]:
        """The parts of the check, which may be run just as they are. Clients match each side of `&&` on its own."""
        return [part.strip() for part in self.check.split("&&") if part.strip()]

    @property
    def allowed_prefixes(self) -> list[str]:
        """The commands that may be run with any arguments. For a test command, only a sandbox makes that safe."""
        tests = [part for part in self.allowed_commands if "test" in part and self.feature.confined]
        return [*covered.OWN_COMMANDS, *covered.STAGING_COMMANDS, *tests]

    @property
    def briefed_prompt(self) -> str:
        """The prompt, after the briefing if the conversation is new, for a client that cannot take the two apart."""
        if self.resume:
            return self.prompt
        prompt = self.prompt or "Wait for your task."
        return f"{self.briefing}\n{prompt}"


class Setup(NamedTuple):
    """What decides a client's settings, before it starts."""

    args: tuple[str, ...]
    env: Environment
    folders: list[Path]  # the checkouts whose settings it may load; a later one overrides an earlier
    unattended: bool


class OwnSandbox(Enum):
    """What a client runs in a sandbox of its own."""

    NONE = auto()
    AROUND_COMMANDS = auto()  # its shell commands
    AROUND_CLIENT = auto()  # its whole process, and so woodlot's hook, which cannot work there


class InputBox(Enum):
    """The state of the box on a client's screen that takes the user's text."""

    EMPTY = auto()
    FILLED = auto()
    HIDDEN = auto()  # a dialog or another screen has the keyboard


class Tokens(NamedTuple):
    input: int = 0  # cached input included
    output: int = 0
    cost: float | None = None  # in US dollars, if the client reports that


class OldestVersion(NamedTuple):
    """The oldest version that is known to work."""

    version: str
    lost: str = ""  # what goes wrong with an earlier version; empty if those are merely untested


class OwnFiles(NamedTuple):
    """The files that a client keeps in the user's home."""

    writable: Sequence[Path] = ()  # its state, which it must write even when confined
    settings: Sequence[Path] = ()  # what the user has written inside those, which stays read-only

    @classmethod
    def in_folder(cls, folder: Path, *, settings: str) -> "OwnFiles":
        """Return the files of a client that keeps them in one folder, and make that folder if it is missing.

        `settings` is the names of the user's own files in it, separated by spaces. Their scripts count too.
        """
        files.create_if_missing(folder, is_folder=True)  # the sandbox can leave it writable only if it exists
        scripts = [path for path in folder.iterdir() if path.suffix in (".sh", ".py", ".js")]
        return cls([folder], [*(folder / name for name in settings.split()), *scripts])


class Client(ABC):
    """One agent's program: how to start it with woodlot's hook, and how to read its screen and transcripts."""

    name: str
    install_hint: str
    oldest: OldestVersion | None = None
    files_in_worktree: tuple[str, ...] = ()  # files that woodlot has to keep in the worktree for it
    files_in_main_checkout: tuple[str, ...] = ()  # those that it must write, even when confined
    prompts_on_resume = True  # its command line can carry a message into an old conversation
    hooked = True  # it calls woodlot's hook
    calls_hook_on_start = True  # it calls its hook when it starts, without waiting for a prompt
    takes_messages_mid_turn = False  # it takes, and confirms, a message in the middle of a turn
    reserved_flags: Mapping[str, str] = {}  # the flags that would interfere with woodlot, and why
    permission_flags: tuple[str, ...] = ()  # the flags that grant permissions, which only a person may pass
    short_switches = ""  # the letters of the short flags that take no value
    reviews_in_own_sandbox = False  # `read_only_command` relies on a sandbox of the client's
    how_to_drop_sandbox = ""  # how the user turns off its sandbox around commands
    own_sandbox_off: Mapping[str, str] = {}  # the variables that turn off its sandbox around itself

    def __init__(self, program: tuple[str, ...] = ()) -> None:
        self.program = program or (self.name,)

    @property
    def instruction_files(self) -> list[str]:
        """The names of the project's files that this client reads its instructions from."""
        return CLIENTS[self.name].instructions if self.hooked else ["AGENTS.md", "CLAUDE.md"]

    def check_args(self, args: tuple[str, ...], *, from_agent: bool) -> None:
        """Refuse arguments that switch the guard off, that are reserved, or with which an agent grants permissions."""
        self.require_guard(args)
        for flag, _ in self.options(args):
            if flag in self.reserved_flags:
                raise BadInput(
                    f"{self.name} cannot be given {flag} here", hint=f"drop it: {self.reserved_flags[flag]}"
                )
            if from_agent and flag in self.permission_flags:
                raise NotPermitted(
                    f"granting {flag} needs a person", hint="drop it, or ask the user to spawn"
                )

    def require_guard(self, args: tuple[str, ...], where: str = "here") -> None:
        """Refuse arguments that would switch the hooks off. `where` says, for the message, where they were given."""
        for flag, value in self.options(args):
            if self.switches_hooks_off(flag, value):
                raise BadInput(
                    f"{self.name} cannot be given {flag} {where}",
                    hint="drop it: it would switch the guard off",
                )

    def switches_hooks_off(self, flag: str, value: str) -> bool:
        return False

    def hook_ban(self, env: Environment) -> HookBan | None:
        """Return the managed setting that would keep woodlot's hooks from running, or None."""
        return None

    def require_hooks_allowed(self, env: Environment) -> None:
        """Refuse a client whose hooks an administrator has switched off."""
        ban = self.hook_ban(env)
        if ban:
            raise BadInput(ban.problem(self.name), hint=HOOK_BAN_HINT)

    def options(self, args: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        """Yield each flag in `args`, with what would be its value.

        The forms are `--flag=v`, `--flag v`, `-fv`, and a cluster such as `-xf v`.
        """
        for arg, following in zip_longest(args, args[1:], fillvalue=""):
            if arg.startswith("--"):
                flag, _, value = arg.partition("=")
                yield flag, value or following
            elif arg.startswith("-"):
                for end, letter in enumerate(arg[1:], start=2):
                    attached_value = arg[end:].removeprefix("=")
                    yield f"-{letter}", attached_value or following
                    if letter not in self.short_switches:
                        break  # the rest of the argument is this flag's value

    def is_given(self, args: tuple[str, ...], *flags: str) -> bool:
        """Whether `args` has any of these flags."""
        return any(flag in flags for flag, _ in self.options(args))

    @abstractmethod
    def command(self, launch: Launch) -> list[str]:
        """Return the command line that starts or resumes the agent, and write any file that it needs."""

    def variables(self, launch: Launch) -> dict[str, str]:
        """Return the environment variables that the command needs, and write any file that they name."""
        return {}

    @abstractmethod
    def read_only_command(self, prompt: str, scratch: Path) -> list[str]:
        """Return a command that runs one read-only turn without a terminal, and prints its last message.

        `scratch` is a folder for any file that the command needs.
        """

    @abstractmethod
    def own_files(self, env: Environment) -> OwnFiles:
        """Return the client's files in the user's home, and create those that the sandbox must leave writable."""

    def own_sandbox(self, setup: Setup) -> OwnSandbox:
        """Return what the client will run in a sandbox of its own, with these settings."""
        return OwnSandbox.NONE

    def will_ask_for_trust(
        self, repository: Path, worktrees: Path, args: tuple[str, ...], env: Environment
    ) -> bool:
        """Whether the client will open a dialog about trust when it starts in a new folder below `worktrees`."""
        return False

    def login_without_keychain(self, env: Environment) -> str:
        """Return how to log in without macOS's keychain, or "" if the client does not depend on that in `env`."""
        return ""

    def hook_would_override_user(self, launch: Launch) -> bool:
        """Whether the user has deny rules that the client would pass over for a call that the hook allows."""
        return False

    def new_conversation(self) -> str:
        """Return an id for a conversation that is about to start, or "" if the client chooses its own."""
        return ""

    def can_resume(self, session: str, env: Environment) -> bool:
        """Whether the client has a saved conversation with this id."""
        return bool(session and self.transcripts(session, env))

    def token_use(self, session: str, env: Environment) -> list[Tokens]:
        """Return the tokens that a conversation has used: one count for itself, and one for each subagent."""
        return [self.tokens(transcript) for transcript in self.transcripts(session, env)]

    def transcripts(self, session: str, env: Environment) -> list[Path]:
        """Return the files in which the client logs a conversation. The conversation's own file comes first."""
        return []

    def tokens(self, transcript: Path) -> Tokens:
        """Return the tokens that one transcript records."""
        return Tokens()

    def failure(self, rows: list[dict[str, Any]]) -> str:
        """Return the API error that a transcript's last rows end in, or "". Needed if the hook does not report it."""
        return ""

    def input_box(self, screen: Screen) -> InputBox:
        """Return the state of the input box on this screen.

        It is read so that a paste or an Enter cannot answer a dialog, and to see that a dialog has closed.
        """
        return InputBox.EMPTY

    def is_idle(self, pid: int, screen: Screen, env: Environment) -> bool:
        """Whether the client is waiting for input. This detects an interruption by the user, which fires no hook."""
        return False

    def is_at_dialog(self, pid: int, env: Environment, *, screen_is_still: bool) -> bool:
        """Whether the client is showing a dialog. This is asked when its input box is hidden and no hook fired."""
        return screen_is_still  # a client at work animates its screen


def last_setting(documents: Iterable[Any], *keys: str) -> Any:
    """Return the value at these nested keys in the last settings document that has one, or None."""
    found = None
    for document in documents:
        value = document
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            found = value
    return found


def is_below_any(folder: Path, trusted: Iterable[str]) -> bool:
    """Whether a folder is, or lies below, one of these."""
    return any(folder.is_relative_to(Path(path).resolve()) for path in trusted)


def json_rows(lines: Iterable[bytes], containing: bytes = b"") -> Iterator[dict[str, Any]]:
    """Yield the JSON object on each line that has the bytes `containing`. Any other line is skipped."""
    for line in lines:
        if containing not in line:
            continue
        with suppress(ValueError):  # the last line may be half written
            row = json.loads(line)
            if isinstance(row, dict):
                yield row


def read_box_between_rules(screen: Screen, prompt_sign: str) -> InputBox:
    """Return the state of an input box that lies between two horizontal rules and starts with `prompt_sign`."""
    rule = "\N{BOX DRAWINGS LIGHT HORIZONTAL}"
    down_to_cursor = screen.lines[: screen.cursor_y + 1]
    below_cursor = screen.lines[screen.cursor_y + 1 :]
    rules_above = [row for row, line in enumerate(down_to_cursor[:-1]) if line.startswith(rule)]
    if not rules_above or not any(line.startswith(rule) for line in below_cursor):
        return InputBox.HIDDEN

    first_row = rules_above[-1] + 1
    if not down_to_cursor[first_row].startswith(prompt_sign):
        return InputBox.HIDDEN
    # Text after the cursor is only a placeholder.
    if (screen.cursor_x, screen.cursor_y) == (2, first_row):
        return InputBox.EMPTY
    return InputBox.FILLED
