"""Other machines, and what passes between a desk, which has the gate, and a host, which has the worktree.

The desk steers with woodlot's usual commands. These are the arguments and results of `woodlot guest`, for the rest.
"""

import re
from typing import Any, Literal

from msgspec import field
from msgspec.structs import replace

from woodlot.model.errors import BadInput
from woodlot.model.features.history import Actor
from woodlot.model.features.record import Agent, Owed, Record, Review
from woodlot.model.results import Result
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.spawning.queue import AUTO

DIALECT = 1  # of `woodlot guest`. It goes up with any change that an earlier woodlot would misread
Depth = Literal["quick", "git", "detail"]  # as the dashboard's first rows, as `list`, or as `show`


class Host(Record, frozen=True):
    """A machine that runs agents for this one."""

    name: str  # what it is called here
    destination: str  # what `ssh` is given
    woodlot: str = "woodlot"  # the program there
    max_agents: int | None = None  # how many may work there at once; null for no limit
    copy_ignored: bool = False  # it is given the files of .worktreeinclude
    cores: int = 1  # how many it had when it was added
    no_sandbox: str = ""  # why none could run there when it was added

    def as_found(self, cores: int, no_sandbox: str) -> "Host":
        return replace(self, cores=cores, no_sandbox=no_sandbox)


def check_host(host: Host) -> None:
    if host.name == AUTO or not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,39}", host.name, re.ASCII):
        raise BadInput(
            f"{host.name!r} cannot be a host's name",
            hint=f"use up to 40 letters, digits, dots and dashes, and not `{AUTO}`",
        )
    if not re.fullmatch(r"[^\s-]\S*", host.destination):
        raise BadInput(
            f"{host.destination!r} is not a destination that ssh accepts",
            hint="give HOST, USER@HOST or ssh://USER@HOST:PORT; options belong in ~/.ssh/config",
        )


class Inquiry(Record, frozen=True):
    ids: list[str]
    depth: Depth = "quick"
    unless: str = ""  # the stamp of the last report: the answer waits a while for something to change
    renew: bool = False  # for an offer: check the worktree again first, if it has changed


class CloneSettings(Record, frozen=True):
    clone: str  # from the host's home
    settings: str | None  # as TOML; None leaves them as they are


class Assignment(Record, frozen=True):
    supplies: CloneSettings
    desk: str
    actor: Actor
    identity: dict[str, str]  # git's user.name and user.email
    ignored: dict[str, tuple[int, bytes]]  # each file's mode and content
    id: str
    name: str
    task: str
    branch: str
    base_commit: str
    target: str
    folder: str
    agent: Agent
    mode: Mode
    no_cache: bool


class Notice(Record, frozen=True):
    supplies: CloneSettings
    id: str
    owed: Owed | None = None
    messages: dict[str, str] = field(default_factory=dict)  # for its agent, by id
    sent_comments: dict[str, str] = field(default_factory=dict)
    landed_tree: str = ""
    pushed: tuple[str, ...] = ()  # its commits that a remote has, which a drop must not rewrite


class Message(Record, frozen=True):
    id: str
    message_id: str
    text: str
    wait: bool  # until the agent has it


class Offer(Record, frozen=True):
    """A feature's change, as its host has it. All of it is hearsay until the objects have been fetched."""

    commit: str  # which has the tree, and every commit that is named here as a parent
    base: str
    tree: str
    too_large: list[str]
    since_frozen: list[str]
    review: Review | None
    outdated: bool
    agent_said: str
    answers: dict[str, str]  # what the agent said to each message that had comments


class Report(Result, frozen=True):
    version: str
    cores: int
    at: float  # by the host's clock, before it looked
    stamp: str
    features: dict[str, dict[str, Any] | None]  # by id, as `show --json` gives them
    offer: Offer | None = None


class Preview(Result, frozen=True):
    screen: str
    plan: str
    log: str
