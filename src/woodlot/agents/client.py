"""What woodlot needs to know about an agent's program."""

from abc import ABC, abstractmethod
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from woodlot.model.feature import Agent
from woodlot.store.home import Home
from woodlot.system.environment import Environment
from woodlot.system.tmux import Screen


class Launch(NamedTuple):
    home: Home
    folder: Path  # the feature's own, for any file that the launch needs
    agent: Agent
    args: tuple[str, ...]  # from the settings, then the command line
    briefing: str
    prompt: str  # empty to open the conversation and say nothing
    resume: bool
    allowed_commands: list[str]  # what the agent may run without asking


class InputBox(Enum):
    EMPTY = auto()
    FILLED = auto()
    HIDDEN = auto()  # a dialog or another screen has the keyboard


class Client(ABC):
    name: str
    program: str
    install_hint: str

    @abstractmethod
    def check_args(self, args: tuple[str, ...], *, from_agent: bool) -> None:
        """Refuse arguments that would undo the guard or woodlot's grip on the conversation."""

    @abstractmethod
    def new_conversation(self) -> str:
        """An id for a conversation about to start."""

    @abstractmethod
    def can_resume(self, conversation: str, env: Environment) -> bool: ...

    @abstractmethod
    def command(self, launch: Launch) -> list[str]: ...

    @abstractmethod
    def input_box(self, screen: Screen) -> InputBox:
        """Read only to make sure that a paste or an Enter cannot answer a dialog."""

    @abstractmethod
    def is_idle(self, pid: int, env: Environment) -> bool:
        """The client's own word, for when a person interrupted it and no hook fired."""
