"""Hosts, and the messages between a controller, which has the gate, and a host, which has the worktree.

The controller mostly runs woodlot's usual commands on the host. For everything else it runs `woodlot guest`, whose
arguments and results are defined here.
"""

import re
from typing import Any, Literal

from msgspec import field
from msgspec.structs import replace

from woodlot.model.errors import BadInput
from woodlot.model.features.history import Actor
from woodlot.model.features.record import Agent, PendingDecision, Record, Review
from woodlot.model.results import Result
from woodlot.model.review.agent_reports import AgentCommand, Attachment
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.spawning.queue import AUTO

DIALECT = 1  # the version of these messages; raise it for any change that an earlier woodlot would misread
# How much a report says of each feature: as much as the dashboard's first rows, as `list`, or as `show`.
Depth = Literal["quick", "git", "detail"]


class Host(Record, frozen=True):
    """A machine that runs agents for this one."""

    name: str  # its name on this machine
    destination: str  # the destination that `ssh` is given
    woodlot: str = "woodlot"  # the woodlot program on the host
    max_agents: int | None = None  # how many agents may work there at once; null for no limit
    copy_ignored: bool = False  # the files that .worktreeinclude lists are copied to it
    cores: int = 1  # how many cores it had when it was added
    no_sandbox: str = ""  # why no sandbox could run there when it was added; empty if one could

    def with_capabilities(self, cores: int, no_sandbox: str) -> "Host":
        """Return the host with what was found out about it: its cores, and why it has no sandbox."""
        return replace(self, cores=cores, no_sandbox=no_sandbox)


def check_host(host: Host) -> None:
    """Raise BadInput if a host's name or ssh destination is unusable."""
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
    """A controller's request for a report on some features."""

    ids: list[str]  # the ids of the features
    depth: Depth = "quick"
    unless: str = ""  # the stamp of the last report; if nothing has changed, the host waits a while
    renew: bool = False  # before the change is reported, check the worktree again if it has changed


class CloneSettings(Record, frozen=True):
    """A repository's clone on a host, and the settings that the controller has accepted for it."""

    clone: str  # the clone's path, relative to the host's home
    settings: str | None  # as TOML; None leaves them as they are


class Assignment(Record, frozen=True):
    """Everything that a host needs to start a feature."""

    clone_settings: CloneSettings  # the clone to work in, and its settings
    controller: str  # the controller's host name
    actor: Actor
    identity: dict[str, str]  # git's user.name and user.email
    ignored: dict[str, tuple[int, bytes]]  # the mode and content of each ignored file to copy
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
    """A controller's decision about a feature, with the messages for its agent."""

    clone_settings: CloneSettings  # the clone that has the feature, and its settings
    id: str  # the feature's id
    pending_decision: PendingDecision | None = None  # the decision to apply, if any
    messages: dict[str, str] = field(default_factory=dict)  # for its agent, by id
    sent_comments: dict[str, str] = field(default_factory=dict)
    landed_tree: str = ""
    pushed: tuple[str, ...] = ()  # its commits that a remote has, which a drop must not rewrite


class Message(Record, frozen=True):
    """A message for the agent of a hosted feature."""

    id: str  # the feature's id
    message_id: str
    text: str
    wait: bool  # return only once the agent has received the message


class RemoteChange(Record, frozen=True):
    """A feature's change, as its host reports it. None of it is trusted until the git objects have been fetched."""

    commit: str  # a commit that has the tree, and has every commit that is named here as a parent
    base: str
    tree: str
    too_large: list[str]  # files that were left out for their size
    since_frozen: list[str]  # files that have changed since the request was frozen
    review: Review | None
    outdated: bool
    agent_said: str  # the agent's last message when it submitted the change
    answers: dict[str, str]  # what the agent said to each message that had comments
    agent_commands: list[AgentCommand] = field(default_factory=list)
    attachments: list[Attachment] = field(
        default_factory=list
    )  # their contents are fetched when these change


class Attached(Result, frozen=True):
    """The contents of a feature's attachments."""

    contents: dict[str, bytes]  # by name


class Report(Result, frozen=True):
    """A host's answer to an inquiry."""

    version: str
    cores: int
    at: float  # the time by the host's clock, before it looked at the features
    stamp: str  # a value that changes when the report does
    features: dict[str, dict[str, Any] | None]  # by id, as `show --json` gives them
    offer: RemoteChange | None = None


class Preview(Result, frozen=True):
    """The text that the dashboard shows for a feature: its agent's screen, its plan and its log."""

    screen: str
    plan: str
    log: str
