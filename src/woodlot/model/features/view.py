"""A feature as `list` and `show` give it: its record, and what was observed about it."""

from collections.abc import Mapping
from pathlib import PurePath

from msgspec import field
from msgspec.structs import replace

from woodlot.model.features.record import Feature, PullRequest, Record
from woodlot.model.results import Json, Result
from woodlot.model.review.patch import FileChange
from woodlot.model.sessions.activity import Activity
from woodlot.model.sessions.question import Question
from woodlot.model.text import first_line


class RepositoryView(Record, frozen=True, kw_only=True):
    """One repository's part in a feature that spans several."""

    name: str  # what the repository is called in this feature
    key: str  # the key of its own record in the registry
    repo: str  # its main checkout
    worktree_path: str  # the feature's worktree of it
    branch: str  # the feature's branch there
    target: str  # the branch that it lands on
    ports: dict[str, int]  # the ports that are reserved for it, by name
    dev_url: str | None = None  # in `show`, the address of its dev server, if that is running
    dirty: bool | None  # it has uncommitted changes; null if git could not tell
    ahead: int | None  # how many commits it has that its target lacks
    behind: int | None  # how many commits its target has that it lacks
    checks: str  # what its check said at `ready`; empty outside review
    pr: PullRequest | None  # its pull request
    landed_commit: str  # the commit that brought its change to its target; empty if none has


class FeatureView(Result, frozen=True, kw_only=True):
    """A feature. One that is queued, or that another tool manages, lacks most of the keys that are not required."""

    name: str  # its key in the registry
    address: str  # the shortest name that means it from any folder
    state: str  # its phase, stage and status in a word or two, for people to read
    label: str = ""  # the same as the screens show it, where `queued` means only a task that has not started
    needs_person: bool = False  # it cannot continue without a person
    reason: str = ""  # why it is in that state
    next: str = ""  # the command to type next
    verbs: tuple[str, ...] = ()  # the commands that make sense for it now
    activity: Activity = Activity.UNKNOWN  # what its agent is doing
    question: Question | None = None  # the question in its agent's open dialog
    dirty: bool | None = None  # it has uncommitted changes; null if git could not tell
    ahead: int | None = None  # how many commits it has that its target lacks
    behind: int | None = None  # how many commits its target has that it lacks
    review_tree: str | None = None  # the tree that is under review
    findings: int | None = None  # how many findings its request has; null until that has been measured
    hook_heard_at: str | None = None  # when its agent's hook last ran
    hook_silent: bool = False  # its agent is running, and its hook has not been heard from
    last_screen: str | None = None  # the file that has a crashed agent's last screen
    log: str | None = None  # the file that has its scripts' output
    last_state: str | None = None  # if its host is unreachable, the state that was last known
    repositories: tuple[RepositoryView, ...] = ()  # each of its repositories, if it has several
    waits_for: tuple[str, ...] = ()  # for one that is queued, the features that must come first
    stored: Json = field(name="*stored")  # its record as the registry has it, with other tools' keys
    feature: Feature | None = field(name="?feature", default=None)  # None if it is queued, or another tool's

    @property
    def gist(self) -> str:
        """One line about the feature: its agent's question, or the reason for its state, or else its task."""
        if self.question:
            return self.question.gist
        return first_line(self.reason or self.stored_text("description"))

    @property
    def repository_label(self) -> str:
        """The name of its repository's folder, followed by those of any others."""
        also = self.stored.get("also") if self.feature is None else None
        queued_in = [PurePath(str(root)).name for root in also] if isinstance(also, list) else []
        names = [repository.name for repository in self.repositories]
        return "+".join(names or [PurePath(self.stored_text("repo")).name, *queued_in])

    def with_label(self, label: str) -> "FeatureView":
        return replace(self, label=label)

    def with_added_warning(self, warning: str) -> "FeatureView":
        return replace(self, warnings=(*self.warnings, warning))

    def with_dev_urls(self, url_by_key: Mapping[str, str | None]) -> "FeatureView":
        """Return the view with the address of each of its repositories' dev servers."""
        repositories = [replace(each, dev_url=url_by_key.get(each.key)) for each in self.repositories]
        return replace(self, repositories=tuple(repositories))

    def stored_text(self, key: str) -> str:
        """Return the stored text under one of the keys that every tool's records have, or ""."""
        return str(self.stored.get(key) or "")


class TokenUse(Record, frozen=True):
    """The tokens that a feature's conversations have used, according to the clients' transcripts."""

    input: int  # tokens read, cached ones included
    output: int  # tokens written
    total: int  # both together
    cost: float | None = None  # in US dollars, if its client reports that


class OrphanProcess(Record, frozen=True):
    """A process that a feature's scripts or its agent left running."""

    pid: int  # its process id
    command: str  # its command line


class RefusedWrite(Record, frozen=True):
    """A write that a feature's sandbox stopped."""

    path: str  # the path that could not be written
    allow: str = ""  # the line of settings that would allow it; empty for git's and woodlot's own files
    allow_in: str = ""  # the file to put that line in
    create_first: bool = False  # the line has no effect until the path exists

    @property
    def advice(self) -> str:
        """How to allow the write, or "" if no setting can."""
        if not self.allow:
            return ""
        return f"to allow it, {self.steps}"

    @property
    def steps(self) -> str:
        """What a person does to allow the write."""
        put_the_line = f"put `{self.allow}` in {self.allow_in}"
        return f"create it and {put_the_line}" if self.create_first else put_the_line


class Attempt(Record, frozen=True):
    """The facts by which one of several attempts at a task is compared with the others."""

    files: list[FileChange]  # the files that it changed
    seconds: int | None  # the time from its start to its latest request; null until there is a request
    agent_said: str  # its agent's last message


class FeatureDetail(FeatureView, frozen=True, kw_only=True):
    """A feature, with the details that are too slow to collect for a whole list."""

    report: str | None = None  # the findings that it submitted in place of a change
    landed_commit: str | None = None  # the commit that brought its change to the target
    tokens: TokenUse | None = None  # null if no transcript was found
    attempt: Attempt | None = None  # null unless it is one of several attempts
    dev_url: str | None = None  # the address of its dev server, if that is running
    unsent_messages: tuple[str, ...] = ()  # the messages that its agent has yet to receive, oldest first
    processes: tuple[OrphanProcess, ...] = ()  # the processes that it has left running
    refused_writes: tuple[RefusedWrite, ...] = ()  # the latest writes that its sandbox stopped


class Changed(FeatureDetail, frozen=True, kw_only=True):
    """A feature, as a command has left it."""

    summary: str  # what the command did, for people to read
