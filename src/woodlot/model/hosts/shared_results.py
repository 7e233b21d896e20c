"""Results that come from wherever a feature's worktree is: this machine, or its host."""

from typing import NamedTuple

from msgspec.structs import replace

from woodlot.model.features.record import Record
from woodlot.model.results import Result


class Attachment(NamedTuple):
    """The command that shows an agent's pane to the caller."""

    args: list[str]
    env: dict[str, str]
    takes_terminal: bool  # false inside the same tmux server, where the command switches and returns at once


class CheckLog(Result, frozen=True):
    """What the check of a request printed."""

    name: str  # the feature's key in the registry
    log: str  # its output or, if the feature's log has no such run, the end of that log


class Checkpoint(Record, frozen=True):
    """A saved state of a feature's files."""

    number: int  # what `restore --checkpoint` takes
    at: str  # when it was saved
    reason: str  # why it was saved
    commit: str  # the private commit that holds it
    tree: str  # its files
    parents: tuple[str, ...]  # where the branch was, and any commit that was being merged in
    skipped: list[str]  # not saved: files over the size limit, and nested repositories, which end in /
    base: str = ""  # the feature's base at the time, if that is known

    def skipping(self, skipped: list[str]) -> "Checkpoint":
        return replace(self, skipped=skipped)


class DevServer(Result, frozen=True):
    """A feature's dev server."""

    name: str  # the feature's key in the registry
    url: str | None  # its address; null if it is not running
    log: str  # the file that has its output
    summary: str  # what the command did, for people to read


class Exchange(Result, frozen=True):
    """A question for an agent, and what it said."""

    name: str  # the feature's key in the registry
    question: str  # the question, as the person asked it
    answer: str  # the agent's last message of that turn


class Change(NamedTuple):
    """A feature's current change, as the commit that it is measured from and a tree."""

    base: str
    tree: str
    too_large: list[str]  # files that were left out for their size
    since_frozen: list[str]  # files that have changed since the request was frozen
