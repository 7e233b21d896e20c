"""A feature's record. Field names, in camel case, are the registry's keys and so a stored format."""

from enum import StrEnum
from pathlib import Path

from msgspec import Struct, field

from woodlot.model.lifecycle import Phase
from woodlot.model.pipeline import Mode, Stage


class Record(Struct, frozen=True, rename="camel"):
    """Stored with camel-case keys. A field added later needs a default, so that older files still open."""


class Status(StrEnum):
    ACTIVE = "active"
    BLOCKED = "blocked"
    CRASHED = "crashed"
    ABANDONED = "abandoned"
    DONE = "done"


class Process(Record, frozen=True):
    pid: int
    started: str  # tells this process from a later one with the same pid


class PullRequest(Record, frozen=True):
    number: int
    url: str
    ci_status: str = "unknown"
    last_checked: str = ""
    # woodlot's own.
    repository: str = ""  # HOST/OWNER/NAME; empty for one that another tool opened, which is not tracked
    pushed: str = ""  # the approved commit that it was last given
    pushed_tree: str = ""
    pushed_at: float = 0
    earlier: tuple[str, ...] = ()  # those that it was given before
    closed: bool = False
    verdict: str = ""  # the last "passing" or "failing", with its commit, so that each is logged once
    reported: tuple[str, ...] = ()  # each commit and check that the agent has been told of
    rounds: tuple[str, ...] = ()  # the commits that went back to the agent
    problem: str = ""  # why the last look failed
    checked: str = ""  # what the check of `pushed` said
    with_task: bool = False  # the person has chosen to publish the task and the plan


class Need(StrEnum):
    """Why a feature is blocked, which decides what unblocks it."""

    STEP = "step"  # set-up or the baseline failed
    CHECKS = "checks"  # the review gate cannot be passed without a person
    AGENT = "agent"  # the agent exited before it finished
    INPUT = "input"  # the agent is waiting at a dialog or with a question; this clears by itself
    PAUSE = "pause"  # the pipeline waits for a person between two stages
    PR = "pr"  # its pull request was closed, or CI is beyond the agent


class Block(Record, frozen=True):
    need: Need
    reason: str


class Agent(Record, frozen=True):
    """An agent that woodlot launches, and its current run."""

    kind: str
    args: tuple[str, ...] = ()
    unattended: bool = False
    confined: bool = False
    foreground: bool = False
    hooked: bool = True
    conversation: str = ""
    tmux_socket: str = ""
    runner: Process | None = None  # woodlot's process in the pane; set while a run is under way
    process: Process | None = None  # the agent itself, once set-up is over
    stopping: bool = False  # its end was asked for, so it is no crash
    exit_code: int | None = None


class Holder(Record, frozen=True):
    """The agent that may edit a feature. The hold outlives the process, because a resume needs it."""

    sessions: tuple[str, ...]
    since: str
    process: Process | None = None
    spawned: bool = False


class Checks(Record, frozen=True):
    """The commands that judge a tree."""

    setup: str
    validation: str


class Submission(Record, frozen=True):
    """A review request as a value: all that a person's approval binds."""

    base: str
    tree: str
    parents: tuple[str, ...]
    message: str


class EarlierRequest(Record, frozen=True):
    tree: str
    commits: tuple[str, ...]  # the tips of all the history that it had


class Review(Record, frozen=True):
    """A frozen tree, and what was known of it then."""

    tree: str
    parents: tuple[str, ...]  # of the commit to be: the branch's tip, and any commit being merged in
    base: str  # the commit that the change is measured from
    message: str
    passed: bool | None  # None: no check has judged this tree
    summary: str
    notes: tuple[str, ...] = ()
    since: str = ""  # the tree that a person saw last, if it was another
    carried_over: bool = False  # `update` has changed the tree since it was validated
    checks: Checks | None = None  # None if an earlier release froze it
    onto: str = ""  # where the target was then

    @property
    def submission(self) -> Submission:
        return Submission(self.base, self.tree, self.parents, self.message)


class Approval(Record, frozen=True):
    tree: str
    commit: str
    at: str
    of: Submission | None = None  # as the person saw it, whatever `update` has done since


class Landing(Record, frozen=True):
    """A move of the target branch, recorded before it is made."""

    target: str
    before: str
    after: str
    checked: str = ""  # what the check of `after` said
    waived: bool = False  # it did not pass, and a person's --anyway let it land


class Update(Record, frozen=True):
    """A move of the worktree onto a newer base, recorded before it is made."""

    base: str
    old_head: str
    new_head: str
    old_tree: str
    new_tree: str
    merging: bool  # the branch's own commits conflict, so the merge is left open for the approval to finish
    unmerged: tuple[str, ...]  # index entries, as `git ls-files --stage` lists them, made `storable`
    approved: bool
    theirs: bool = False  # `base` is what someone else pushed to the feature's own branch


class Answer(Record, frozen=True):
    """The outcome of an agent's `ready`."""

    request: str
    ok: bool
    text: str
    forwarded: bool = False  # nobody was waiting any more, so it went out as a message


class Feature(Record, frozen=True, kw_only=True):
    name: str  # the record's key in the registry

    # Shared with other tools that read and write the registry.
    description: str
    repo: str
    worktree_path: str
    branch: str
    tmux_session: str = ""
    tmux_session_id: str = ""
    stage: Stage = field(name="phase")
    finished_stages: tuple[Stage, ...] = field(name="phaseHistory", default=())
    mode: Mode = Mode.SLFG
    pr: PullRequest | None = None
    status: Status = Status.ACTIVE
    started_at: str
    updated_at: str
    artifacts: dict[str, str] = field(default_factory=dict)

    # woodlot's own.
    id: str = field(name="woodlotId")  # never reused, unlike the name
    phase: Phase | None = field(name="lifecycle", default=None)  # None until the worktree is whole
    git_dir: str
    base_branch: str  # as the user named it: any ref
    base_commit: str
    target: str  # the local branch that it lands on
    own_branch: bool = True  # woodlot made the branch
    adopted: bool = False
    creator: Process | None = None  # the command that made it, which may still be setting it up
    folder: str = ""  # the part of the project that it was started from
    compose_project: str = ""
    status_file: str = "worktree-status.toml"
    commits: str = "review"
    ports: dict[str, int] = field(default_factory=dict)
    created_at: str = ""
    initialized_at: str = ""
    validated_at: str = ""
    merged_at: str = ""
    cleaned_at: str = ""
    validation_passed: bool | None = None
    validation_summary: str = ""
    baseline_shared_from: str = ""  # the feature whose run of the baseline stood for this one's
    notes: tuple[str, ...] = ()  # what every review should say, such as a step passed with --anyway
    block: Block | None = None
    waiting_since: str = ""  # when it last began to need a person
    agent: Agent | None = None
    holder: Holder | None = None
    former_sessions: tuple[str, ...] = ()  # replaced by a takeover, and still barred from the main checkout
    outbox: tuple[str, ...] = ()  # ids of the messages that the agent has yet to receive
    stage_prompt: str = ""  # the id of the message that begins the current stage
    conversations: dict[str, str] = field(default_factory=dict)  # every session id, and its kind of agent
    notified: tuple[str, ...] = ()  # the needs that the person has been told of
    failing_job: str = ""  # which of the supervisor's jobs for it keeps dying
    unsaved: str = ""  # why its last checkpoint failed
    proposed_message: str = ""
    message_prepared: bool = False  # the proposed one has been through git's prepare-commit-msg hook
    earlier_requests: tuple[EarlierRequest, ...] = ()
    failed_checks: int = 0
    answer: Answer | None = None
    review: Review | None = None
    seen_tree: str = ""  # the last tree that a person approved or sent back
    opened_tree: str = ""  # the last that they looked at, perhaps only for a moment
    approval: Approval | None = None
    landing: Landing | None = None
    land: str = "merge"
    remote: str = ""  # where its branch is pushed
    pushed: tuple[str, ...] = ()  # every commit that woodlot has pushed there
    found_pushed: tuple[str, ...] = ()  # the tips that others have pushed there
    flags: tuple[str, ...] = ()  # what was irregular about a merge on GitHub
    landed_tree: str = ""  # what the worktree held when it landed
    clashed_with: str = ""  # the branch that its last merge failed on, which `update` then brings in
    updating: Update | None = None
    conflicts: tuple[str, ...] = ()  # the files that the last update left to resolve
    removing: bool = False  # clean or abandon has begun

    @property
    def worktree(self) -> Path:
        return Path(self.worktree_path)

    @property
    def finished(self) -> bool:
        """Its worktree is gone, and its name and ports are free again."""
        return self.phase is Phase.CLEANED or self.status is Status.ABANDONED

    @property
    def open(self) -> bool:
        """It may still change and land."""
        return self.status not in (Status.DONE, Status.ABANDONED)

    @property
    def tracked(self) -> bool:
        """woodlot is following its pull request."""
        return self.pr is not None and bool(self.pr.repository) and self.open

    @property
    def trouble(self) -> str:
        """What woodlot is failing to do for it in the background."""
        unsaved = self.unsaved and f"its work is not being saved: {self.unsaved}"
        return "; ".join(filter(None, [unsaved, self.failing_job])) if self.open else ""

    def blocked_by(self, *needs: Need) -> bool:
        return self.block is not None and self.block.need in needs

    def ref(self, leaf: str) -> str:
        """A private git ref, which keeps an object from being pruned."""
        return f"refs/woodlot/{self.id}/{leaf}"
