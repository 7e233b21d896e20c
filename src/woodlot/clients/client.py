"""What woodlot needs to know about an agent's program."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from woodlot.model.errors import BadInput, NotPermitted
from woodlot.model.features.record import Agent, Feature
from woodlot.model.sessions.known_clients import CLIENTS
from woodlot.store.home import Home
from woodlot.system import files
from woodlot.system.environment import Environment
from woodlot.system.git import Git
from woodlot.system.tmux import Screen

# What reading a client's transcript, listing or screen raises when a new version has changed its form.
UNFAMILIAR_FORM = (LookupError, TypeError, AttributeError)


class Launch(NamedTuple):
    home: Home
    feature: Feature
    agent: Agent
    env: Environment
    git: Git  # of its worktree
    args: tuple[str, ...]  # from the settings, then the command line
    briefing: str
    prompt: str  # empty to open the conversation and say nothing
    resume: bool
    allowed_commands: list[str]  # what the agent may run without asking
    git_folders: list[Path]  # the parts of git's storage that it must be able to write

    @property
    def folder(self) -> Path:
        """The feature's own, for any file that the launch needs."""
        return self.home.feature(self.feature.id)

    @property
    def allowed_prefixes(self) -> list[str]:
        """Clients match each part of `a && b` on its own."""
        parts = (part.strip() for command in self.allowed_commands for part in command.split("&&"))
        return list(filter(None, parts))

    @property
    def briefed_prompt(self) -> str:
        """For a client that has no other way to take instructions."""
        return self.prompt if self.resume else f"{self.briefing}\n{self.prompt or 'Wait for your task.'}"


class InputBox(Enum):
    EMPTY = auto()
    FILLED = auto()
    HIDDEN = auto()  # a dialog or another screen has the keyboard


class Tokens(NamedTuple):
    input: int = 0  # cached input included
    output: int = 0


class Oldest(NamedTuple):
    """The oldest version that is known to work."""

    version: str
    lost: str = ""  # with one before it; empty if those have only not been tried


class OwnFiles(NamedTuple):
    """What a client keeps in the person's home."""

    writable: Sequence[Path] = ()  # its state, which it must write even when confined
    settings: Sequence[Path] = ()  # what the person has written, inside that

    @classmethod
    def in_folder(cls, folder: Path, *, settings: str) -> "OwnFiles":
        """`settings` is names, between spaces. The folder is made, as only one that exists can be left writable."""
        files.create_if_missing(folder, is_folder=True)
        return cls([folder], [folder / name for name in settings.split()])


class Client(ABC):
    name: str
    install_hint: str
    oldest: Oldest | None = None
    files_in_worktree: tuple[str, ...] = ()  # that woodlot has to keep there for it
    files_in_main_checkout: tuple[str, ...] = ()  # that it must be able to write, even when confined
    prompts_on_resume = True  # its command line can carry a message into an old conversation
    hooked = True
    greets = True  # it calls its hook when it starts, without waiting for a prompt
    steerable = False  # it takes, and confirms, a message in the middle of a turn
    reserved_flags: Mapping[str, str] = {}  # that would loosen woodlot's grip, and why
    permission_flags: tuple[str, ...] = ()
    short_switches = ""  # the letters of the short flags that take no value

    def __init__(self, program: tuple[str, ...] = ()) -> None:
        self.program = program or (self.name,)

    @property
    def instruction_files(self) -> list[str]:
        return CLIENTS[self.name].instructions if self.hooked else ["AGENTS.md", "CLAUDE.md"]

    def check_args(self, args: tuple[str, ...], *, from_agent: bool) -> None:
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
        for flag, value in self.options(args):
            if self.switches_hooks_off(flag, value):
                raise BadInput(
                    f"{self.name} cannot be given {flag} {where}",
                    hint="drop it: it would switch the guard off",
                )

    def switches_hooks_off(self, flag: str, value: str) -> bool:
        return False

    def options(self, args: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        """Each flag, with what would be its value: from `--flag=v`, `--flag v`, `-fv` or a cluster such as `-xf v`."""
        for arg, following in zip_longest(args, args[1:], fillvalue=""):
            if arg.startswith("--"):
                flag, _, value = arg.partition("=")
                yield flag, value or following
            elif arg.startswith("-"):
                for end, letter in enumerate(arg[1:], start=2):
                    yield f"-{letter}", arg[end:].removeprefix("=") or following
                    if letter not in self.short_switches:
                        break

    def is_given(self, args: tuple[str, ...], *flags: str) -> bool:
        return any(flag in flags for flag, _ in self.options(args))

    @abstractmethod
    def command(self, launch: Launch) -> list[str]:
        """Also writes any file that the command needs."""

    def variables(self, launch: Launch) -> dict[str, str]:
        """What the command needs in its environment."""
        return {}

    @abstractmethod
    def reading_command(self, prompt: str, scratch: Path) -> list[str]:
        """One turn with no terminal, in which it can only read, and which prints its last message."""

    @abstractmethod
    def own_files(self, env: Environment) -> OwnFiles: ...

    def new_conversation(self) -> str:
        """An id for a conversation about to start, or "" if the client chooses its own."""
        return ""

    def remembers(self, session: str, env: Environment) -> bool:
        """Whether there is something to resume."""
        return bool(session and self.transcripts(session, env))

    def token_use(self, session: str, env: Environment) -> list[Tokens]:
        return [self.tokens(transcript) for transcript in self.transcripts(session, env)]

    def transcripts(self, session: str, env: Environment) -> list[Path]:
        """The conversation's own file comes first."""
        return []

    def tokens(self, transcript: Path) -> Tokens:
        return Tokens()

    def failure(self, rows: list[dict[str, Any]]) -> str:
        """The API error that a transcript's last rows end in, for a client whose hook does not report it."""
        return ""

    def input_box(self, screen: Screen) -> InputBox:
        """Read so that a paste or an Enter cannot answer a dialog, and to see that one has closed."""
        return InputBox.EMPTY

    def is_idle(self, pid: int, screen: Screen, env: Environment) -> bool:
        """For when a person interrupted it and no hook fired."""
        return False

    def is_at_dialog(self, pid: int, env: Environment, *, screen_is_still: bool) -> bool:
        """For when its input box is hidden and no hook fired. A client at work animates its screen."""
        return screen_is_still


def json_rows(lines: Iterable[bytes], containing: bytes = b"") -> Iterator[dict[str, Any]]:
    for line in lines:
        with suppress(ValueError):  # the last may be half written
            if containing in line and isinstance(row := json.loads(line), dict):
                yield row


def ruled_box(screen: Screen, prompt_sign: str) -> InputBox:
    """An input box that lies between two rules, starts with the prompt sign, and has the cursor."""
    rule = "\N{BOX DRAWINGS LIGHT HORIZONTAL}"
    above = screen.lines[: screen.cursor_y + 1]
    top = max((row for row, line in enumerate(above[:-1]) if line.startswith(rule)), default=None)
    closed = any(line.startswith(rule) for line in screen.lines[screen.cursor_y + 1 :])
    if top is None or not closed or not above[top + 1].startswith(prompt_sign):
        return InputBox.HIDDEN
    # Text after the cursor is only a placeholder.
    return InputBox.EMPTY if (screen.cursor_x, screen.cursor_y) == (2, top + 1) else InputBox.FILLED
