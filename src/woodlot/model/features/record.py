"""A feature's record. Field names, in camel case, are the registry's keys and so a stored format.

The comment after a field is its description in `woodlot schema`. A record changes only through `transitions`.
"""

from enum import StrEnum
from pathlib import Path

from msgspec import Struct, field

from woodlot.model.features.lifecycle import Phase
from woodlot.model.sessions.pipeline import Mode, Stage
from woodlot.model.text import listed


class Record(Struct, frozen=True, rename="camel"):
    """Stored with camel-case keys. A field added later needs a default, so that older files still open."""


class Status(StrEnum):
    """How a feature is doing, as other tools know it."""

    ACTIVE = "active"
    BLOCKED = "blocked"
    CRASHED = "crashed"
    ABANDONED = "abandoned"
    DONE = "done"


class Process(Record, frozen=True):
    """One process, and never a later one with the same pid."""

    pid: int  # its process id
    started: str  # an opaque mark of when it started


class PullRequest(Record, frozen=True):
    """A feature's pull request. The first four keys are shared with other tools."""

    number: int  # its number on the forge
    url: str  # its address
    ci_status: str = "unknown"  # pending, passing, failing or unknown
    last_checked: str = ""  # when its checks were last read
    repository: str = ""  # HOST/OWNER/NAME; empty for one that another tool opened, which is not tracked
    pushed: str = ""  # the approved commit that it was last given
    pushed_tree: str = ""  # that commit's tree
    pushed_at: float = 0  # when, in seconds since 1970
    earlier: tuple[str, ...] = ()  # those that it was given before
    closed: bool = False  # it was closed without being merged
    verdict: str = ""  # the last "passing" or "failing", with its commit, so that each is logged once
    reported: tuple[str, ...] = ()  # each commit and check that the agent has been told of
    rounds: tuple[str, ...] = ()  # the commits that went back to the agent
    problem: str = ""  # why the last look failed
    checked: str = ""  # what the check of `pushed` said
    with_task: bool = False  # the person has chosen to publish the task and the plan
    server: str = ""  # the accepted address of its Gitea; empty for GitHub
    base: str = ""  # the branch that it was last pushed for
    approved_at: str = ""  # when what it was last given was approved
    conflicting: bool = False  # with its base, when the forge last knew
    stuck: str = ""  # why it could not be moved to the target after its parent
    activity: str = ""  # changes when the forge may have new review comments
    heard: tuple[str, ...] = ()  # a digest of each review comment that has been brought in
    unanswered: tuple[str, ...] = ()  # those that have come since the last `pr`, and are unresolved


class Need(StrEnum):
    """Why a feature is blocked, which decides what unblocks it."""

    STEP = "step"  # set-up or the baseline failed
    CHECKS = "checks"  # the review gate cannot be passed without a person
    AGENT = "agent"  # the agent exited before it finished
    INPUT = "input"  # the agent is waiting at a dialog or with a question; this clears by itself
    PAUSE = "pause"  # the pipeline waits for a person between two stages
    PR = "pr"  # its pull request was closed, has comments, or has trouble that is beyond the agent


class Block(Record, frozen=True):
    """What a feature is waiting for a person about."""

    need: Need  # what kind of answer it takes
    reason: str  # for people to read


# The two reasons for which a person has chosen not to confine an agent. They are stored.
BY_FLAG = "--no-confine"
BY_SETTING = 'confine = "never"'


class Agent(Record, frozen=True):
    """An agent that woodlot launches, and its current run."""

    kind: str  # a built-in client, such as claude, or a name from the settings
    args: tuple[str, ...] = ()  # what it was given after --
    unattended: bool = False  # it acts without asking
    confined: bool = False  # it runs in a sandbox
    foreground: bool = False  # it runs in its caller's terminal, not in tmux
    hooked: bool = True  # its client calls woodlot's hook
    conversation: str = ""  # the session id that it is resumed with
    tmux_socket: str = ""  # of the server that has its pane
    runner: Process | None = None  # woodlot's process in the pane; set while a run is under way
    process: Process | None = None  # the agent itself, once set-up is over
    stopping: bool = False  # its end was asked for, so it is no crash
    exit_code: int | None = None  # of its last run
    confine: str = ""  # always or never, if a flag said so, and otherwise settings or empty
    unconfined_because: str = ""  # why it is not confined
    vanished: bool = False  # its last run ended with no word from its runner, as at a power cut
    revivals: int = 0  # how often woodlot has resumed it unasked

    @property
    def lacks_sandbox(self) -> bool:
        """Whether it is unconfined although nobody chose that."""
        return self.unconfined_because not in ("", BY_FLAG, BY_SETTING)


class Holder(Record, frozen=True):
    """The agent that may edit a feature. The hold outlives the process, because a resume needs it."""

    sessions: tuple[str, ...]  # its session ids, the present one last
    since: str  # when it took hold
    process: Process | None = None  # its process, if that is known
    spawned: bool = False  # woodlot launched it


class Checks(Record, frozen=True):
    """The commands that judge a tree."""

    setup: str  # the set-up script
    validation: str  # the validation command


class Submission(Record, frozen=True):
    """A review request as a value: all that a person's approval binds."""

    base: str  # the commit that the change is measured from
    tree: str  # the frozen tree
    parents: tuple[str, ...]  # of the commit to be
    message: str  # the commit message


class EarlierRequest(Record, frozen=True):
    """A request that was withdrawn."""

    tree: str  # its tree
    commits: tuple[str, ...]  # the tips of all the history that it had
    base: str = ""  # the commit that it was measured from


NO_COMMAND = "no validation command"  # as a summary, it is stored


class FailedRun(Record, frozen=True):
    """A run of a check that failed."""

    at: float  # when it ended, in seconds since 1970
    where: str  # where it ran
    tests: tuple[str, ...] = ()  # the tests that failed, as far as its output names them


class MergeCheck(Record, frozen=True):
    """The check of the commit that a request would land as, in a fresh checkout."""

    passed: bool | None  # null if it could not run
    summary: str  # what the check said
    target: str  # the branch that it would land on
    onto: str  # the commit of that branch that it was built on
    at: str  # when it ended
    reason: str = ""  # why it did not pass
    output: str = ""  # the end of what it printed, if it did not pass


class Review(Record, frozen=True):
    """A frozen tree, and what was known of it then."""

    tree: str  # its id
    parents: tuple[str, ...]  # of the commit to be: the branch's tip, and any commit being merged in
    base: str  # the commit that the change is measured from
    message: str  # the commit message
    passed: bool | None  # null if no check has judged this tree
    summary: str  # what the check said
    notes: tuple[str, ...] = ()  # what the diff does not show
    since: str = ""  # the tree that a person saw last, if it was another
    carried_over: bool = False  # `update` has changed the tree since it was validated
    checks: Checks | None = None  # the commands that judged it; null if they are not known
    onto: str = ""  # where the target was then
    waived: bool = False  # a person submitted it with --anyway
    checked_at: str = ""  # when the check ran, which may be before it was submitted
    checked_in: str = ""  # where it ran
    output: str = ""  # the end of what a check that failed printed
    objection: str = ""  # what has failed since a person changed it, and bars its approval
    flaky: FailedRun | None = None  # a run that failed on files which also passed

    @property
    def had_no_command(self) -> bool:
        return self.checks is not None and not self.checks.validation

    @property
    def submission(self) -> Submission:
        return Submission(self.base, self.tree, self.parents, self.message)


class Approval(Record, frozen=True):
    """A person's yes to a request."""

    tree: str  # the tree that may land
    commit: str  # the commit that has it
    at: str  # when it was approved
    of: Submission | None = None  # as the person saw it, whatever `update` has done since


class Opinion(Record, frozen=True):
    """A second agent's reading of a request."""

    agent: str  # its name
    summary: str = ""  # how it ended; empty while it is still to come


class Landing(Record, frozen=True):
    """A move of the target branch, recorded before it is made."""

    target: str  # the branch
    before: str  # its tip before
    after: str  # its tip afterwards
    checked: str = ""  # what the check of `after` said
    waived: bool = False  # it did not pass, and a person's --anyway let it land
    flaky: bool = False  # its check both failed and passed on the same files
    train: tuple[str, ...] = ()  # if it landed with others, the target's tip before and after them all

    @property
    def move(self) -> tuple[str, str]:
        """Where the target goes from, and to."""
        return (self.train[0], self.train[1]) if self.train else (self.before, self.after)


class Update(Record, frozen=True):
    """A move of the worktree onto a newer base, recorded before it is made."""

    base: str  # the commit that comes in
    old_head: str  # the branch's tip before
    new_head: str  # the branch's tip afterwards
    old_tree: str  # the worktree's files before
    new_tree: str  # the worktree's files afterwards
    merging: bool  # the branch's own commits conflict, so the merge is left open for the approval to finish
    unmerged: tuple[str, ...]  # index entries, as `git ls-files --stage` lists them
    approved: bool  # the approval carries over
    theirs: bool = False  # `base` is what someone else pushed to the feature's own branch


class Answer(Record, frozen=True):
    """The outcome of an errand, such as an agent's `ready`."""

    request: str  # the id of the errand
    ok: bool  # it succeeded
    text: str  # what the agent is told
    forwarded: bool = False  # nobody was waiting any more, so it went out as a message
    kind: str = ""  # of the problem, if it is not ok


class Owed(Record, frozen=True):
    """What has been decided here, and a feature's host has yet to hear."""

    id: str  # the host acts on each once
    verb: str  # revise, landed or remove
    approved: str = ""  # the commit that was approved, which its branch there then gets


class Feature(Record, frozen=True, kw_only=True):
    """A piece of work: a branch, a worktree and perhaps an agent."""

    # Owned by `transitions.origins`: what it is, and where.
    key: str = field(name="name")  # its key in the registry
    local_name: str = ""  # its name in its repository, if that is not its key
    address: str = ""  # the registry works this out, and does not store it
    id: str = field(name="woodlotId")  # never reused, unlike the name
    description: str  # its task, or the start of it
    repo: str  # the main checkout
    git_dir: str  # the repository's git directory
    worktree_path: str  # its worktree
    branch: str  # its branch
    own_branch: bool = True  # woodlot made the branch
    adopted: bool = False  # woodlot did not make the worktree
    worktree_marked: bool = False  # its worktree's git directory has its id
    creator: Process | None = None  # the command that made it, which may still be setting it up
    folder: str = ""  # the part of the project that it was started from
    compose_project: str = ""  # its COMPOSE_PROJECT_NAME
    status_file: str = "worktree-status.toml"  # where its status file is in the worktree
    commits: str = "review"  # when its agent may commit: review or free
    land: str = "merge"  # how it is meant to land: merge or pr
    ports: dict[str, int] = field(default_factory=dict)  # its own, by name
    from_queue: bool = False  # it was started from the queue
    attempt_of: str = ""  # the name of its group, if it is one of several attempts at a task
    issue: str = ""  # the address of the issue that it is for
    started_at: str  # when it was started
    updated_at: str  # when its record last changed

    # Owned by `transitions.phases`.
    phase: Phase | None = field(name="lifecycle", default=None)  # its phase; null until its worktree is whole
    created_at: str = ""  # when it reached that phase
    initialized_at: str = ""  # when it reached that phase
    validated_at: str = ""  # when it reached that phase
    merged_at: str = ""  # when it reached that phase
    cleaned_at: str = ""  # when it reached that phase
    validation_passed: bool | None = None  # whether the baseline passed; null if it has not run
    validation_summary: str = ""  # what the baseline said
    baseline_shared_from: str = ""  # the feature whose run of the baseline stood for this one's
    baseline_key: str = ""  # features that have the same share a run of the baseline, and an answer to it
    baseline_failure: str = ""  # the end of what a baseline that failed printed
    set_up_waived: bool = False  # set-up failed, and a person said to go on
    no_cache: bool = False  # its baseline is to be run, whatever is remembered
    side_checks: tuple[str, ...] = ()  # those that the supervisor has yet to run: baseline, ahead
    notes: tuple[str, ...] = ()  # what every review should say, such as a step passed with --anyway
    removing: bool = False  # clean or abandon has begun

    # Owned by `transitions.stages`.
    mode: Mode = Mode.SLFG  # which stages its agent goes through
    stage: Stage = field(name="phase")  # its stage, under the key that other tools know
    finished_stages: tuple[Stage, ...] = field(name="phaseHistory", default=())  # the stages behind it
    artifacts: dict[str, str] = field(default_factory=dict)  # the document that each stage wrote
    stage_prompt: str = ""  # the id of the message that begins the current stage

    # Owned by `transitions.blocks`.
    status: Status = Status.ACTIVE  # how it is doing
    block: Block | None = None  # what it is waiting for
    waiting_since: str = ""  # when it last began to need a person
    notified: tuple[str, ...] = ()  # the needs that the person has been told of
    failing_action: str = ""  # which of the supervisor's jobs for it keeps dying
    failing_job: str = ""  # the same, for people to read
    unsaved: str = ""  # why its last checkpoint failed
    changed_outside: tuple[str, ...] = ()  # others' files and branches, while its agent or its check ran

    # Owned by `transitions.runs`.
    agent: Agent | None = None  # the agent that woodlot launches for it
    tmux_session: str = ""  # the name of that agent's tmux session
    tmux_session_id: str = ""  # the session's id, which tmux reuses after a restart
    holder: Holder | None = None  # the agent that may edit it
    former_sessions: tuple[str, ...] = ()  # replaced by a takeover, and still barred from the main checkout
    conversations: dict[str, str] = field(default_factory=dict)  # every session id, and its kind of agent
    outbox: tuple[str, ...] = ()  # ids of the messages that the agent has yet to receive
    answer: Answer | None = None  # to its agent's last errand
    awaits_place: bool = False  # its agent gets its feedback once max_agents allows
    limited_until: float = 0  # its agent is at a usage limit, and tries again then, in seconds since 1970

    # Owned by `transitions.reviews`.
    proposed_message: str = ""  # the commit message that was last proposed
    message_prepared: bool = False  # that message has been through git's prepare-commit-msg hook
    failed_checks: int = 0  # how often in a row its agent's `ready` has failed
    failed_ahead: int = 0  # how often in a row the check ahead has sent it back to its agent
    review: Review | None = None  # its request
    merge_check: MergeCheck | None = None  # the last check of what that request would land as
    checking: Review | None = None  # the request that `ready` is checking, or last began to
    earlier_requests: tuple[EarlierRequest, ...] = ()  # those that were withdrawn
    earlier_messages: tuple[str, ...] = ()  # their commit messages, since it last landed
    seen_tree: str = ""  # the last tree that a person approved or sent back
    opened_tree: str = ""  # the last that they looked at, perhaps only for a moment
    approval: Approval | None = None  # of its request
    submitted_at: float = 0  # when it last entered review, in seconds since 1970
    earlier_submitted_at: tuple[float, ...] = ()  # the same for each round before that
    sent_comments: dict[str, str] = field(default_factory=dict)  # each one's number, and its message's id
    opinion: Opinion | None = None  # the last second opinion

    # Owned by `transitions.landings`.
    base_branch: str  # what it was started from, as the user named it: any ref
    base_commit: str  # its recorded base
    first_base: str = ""  # the base that it was set up on, once an update has replaced that
    parent: str = ""  # the id of the feature that it is stacked on
    parent_state: str = ""  # the version of that one that it last followed
    target: str  # the local branch that it lands on
    updating: Update | None = None  # an update that has begun
    conflicts: tuple[str, ...] = ()  # the files that the last update left to resolve
    clashed_with: str = ""  # the branch that its last merge failed on, which `update` then brings in
    landing: Landing | None = None  # its merge, once that has begun
    landed_tree: str = ""  # what the worktree held when it landed
    remote: str = ""  # where its branch is pushed
    pushed: tuple[str, ...] = ()  # every commit that woodlot has pushed there
    found_pushed: tuple[str, ...] = ()  # the tips that others have pushed there
    pr: PullRequest | None = None  # its pull request
    flags: tuple[str, ...] = ()  # what was irregular about a merge on the forge

    # Owned by `transitions.twins`.
    host: str | None = None  # the machine that has its worktree and its agent; null for this one
    unconfirmed: bool = False  # its `spawn` was cut off, so the same command again means this feature
    at_work: bool = False  # its agent takes one of its host's places
    offered: str = ""  # the id that its host has for its request
    owed: Owed | None = None  # what its host has yet to hear
    desk: str = ""  # on a host: the machine that started it, where it is approved and merged
    heeded: tuple[str, ...] = ()  # on a host: the last notices and messages that came from there

    @property
    def name(self) -> str:
        """What to call it in a message or a hint: this means it from any folder."""
        return self.address or self.key

    @property
    def bare_name(self) -> str:
        """Its name in its repository."""
        return self.local_name or self.key

    @property
    def worktree(self) -> Path:
        return Path(self.worktree_path)

    @property
    def whereabouts(self) -> str:
        return f"on {self.host}" if self.host else f"in {self.worktree}"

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
    def watched(self) -> bool:
        """Its host may have news of it, or has yet to hear some."""
        return bool(self.host) and (self.open or self.owed is not None)

    @property
    def awaits_check_ahead(self) -> bool:
        """The check of what its request would land as is running, or due."""
        return self.open and self.review is not None and "ahead" in self.side_checks

    @property
    def awaits_opinion(self) -> bool:
        return (
            self.phase is Phase.REVIEW and self.open and self.opinion is not None and not self.opinion.summary
        )

    @property
    def confined(self) -> bool:
        """Whether whoever holds it is."""
        return bool(self.agent and self.agent.confined and self.holder and self.holder.spawned)

    @property
    def sandbox_warning(self) -> str:
        if self.open and self.agent and self.agent.lacks_sandbox:
            return f"agents are not confined, as {self.agent.unconfined_because}"
        return ""

    @property
    def outside_note(self) -> str:
        names = listed(self.changed_outside[::-1])
        return names and f"Changed outside its worktree while its agent or its check ran: {names}"

    @property
    def trouble(self) -> str:
        """What woodlot is failing to do for it in the background."""
        unsaved = self.unsaved and f"its work is not being saved: {self.unsaved}"
        return "; ".join(filter(None, [unsaved, self.failing_job])) if self.open else ""

    def is_rival_of(self, other: "Feature") -> bool:
        """Only one of several attempts will land."""
        return bool(self.attempt_of) and (self.attempt_of, self.git_dir) == (other.attempt_of, other.git_dir)

    def blocked_by(self, *needs: Need) -> bool:
        return self.block is not None and self.block.need in needs

    def ref(self, leaf: str) -> str:
        """A private git ref, which keeps an object from being pruned."""
        return f"refs/woodlot/{self.id}/{leaf}"
