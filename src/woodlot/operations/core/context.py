"""All that an operation knows of who is calling it. A front end builds one for each call."""

from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from woodlot.store.home import Home
from woodlot.system.environment import Environment


class Origin(Enum):
    SHELL = auto()  # this process was run by a person or by an agent; its variables and ancestors tell which
    PERSON = auto()  # the front end has made sure of that itself
    WOODLOT = auto()  # the supervisor, its jobs and what the hook hands over


class Context(NamedTuple):
    origin: Origin
    via: str  # the front end, as a feature's history names it
    home: Home
    env: Environment
    cwd: Path | None  # None if the caller has no folder, or it has been deleted
