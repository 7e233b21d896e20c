"""A feature's record. Field names, in camel case, are the registry's keys and so a stored format.

The comment after a field is its description in `woodlot schema`. A record changes only through `transitions`.
"""

import os
from enum import StrEnum
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from woodlot.model.features.lifecycle import Phase
from woodlot.model.sessions.pipeline import Mode, Stage
from woodlot.model.text import listed

# The fields whose stored key is not their own name. A key cannot change, since users' files have it.
_STORED_KEYS = {
    "applied_notices": "heeded",
    "automatic_resumes": "revivals",
    "awaits_slot": "awaitsPlace",
    "background_checks": "sideChecks",
    "clone_settings": "supplies",
    "conflicting_branch": "clashedWith",
    "controller": "desk",
    "host_request_id": "offered",
    "imported_comments": "heard",
    "last_ci_result": "verdict",
    "pending_decision": "owed",
}


def _stored_key(field_name: str) -> str:
    first_word, *other_words = field_name.split("_")
    camel_case = first_word + "".join(word.title() for word in other_words)
    return _STORED_KEYS.get(field_name, camel_case)


class Record(Struct, frozen=True, rename=_stored_key):
    """The base of stored structs, whose keys are in camel case.

    A field that is added later needs a default, so that older files can still be read.
    """


class Status(StrEnum):
    """A feature's overall status, in the values that other tools know."""

    ACTIVE = "active"
    BLOCKED = "blocked"
    CRASHED = "crashed"
    ABANDONED = "abandoned"
    DONE = "done"


class Process(Record, frozen=True):
    """The identity of one process, which tells it from a later process with the same pid."""

    pid: int  # its process id
    started: str  # an opaque value that identifies its start time


class PullRequest(Record, frozen=True):
    """A feature's pull request. The first four keys are shared with other tools."""

    number: int  # its number on the forge
    url: str  # its address
    ci_status: str = "unknown"  # pending, passing, failing or unknown
    last_checked: str = ""  # when its checks were last read
    repository: str = ""  # HOST/OWNER/NAME; empty if another tool opened it, so that it is not tracked
    pushed: str = ""  # the approved commit that was last pushed to it
    pushed_tree: str = ""  # that commit's tree
    pushed_base: str = ""  # the commit that its change is measured from
    pushed_at: float = 0  # when that commit was pushed, in seconds since 1970
    earlier: tuple[str, ...] = ()  # the commits that were pushed to it before
    closed: bool = False  # it was closed without being merged
    last_ci_result: str = ""  # "passing" or "failing", and its commit; each result is logged once
    reported: tuple[str, ...] = ()  # the commit and name of each failed check that the agent was told about
    rounds: tuple[str, ...] = ()  # the commits whose CI failures were sent back to the agent
    problem: str = ""  # why the last poll of the forge failed, or could not tell whether CI passes
    checked: str = ""  # the summary of the check of `pushed`
    with_task: bool = False  # the person has chosen to publish the task and the plan
    server: str = ""  # the accepted address of its Gitea; empty for GitHub
    base: str = ""  # the branch that it was to be merged into at the last push
    approved_at: str = ""  # when the last pushed commit was approved
    conflicting: bool = False  # it conflicts with its base, according to the forge's last answer
    stuck: str = ""  # why it could not be retargeted after its parent was merged
    merged: bool = False  # it was merged, and the feature waits for its other repositories
    activity: str = ""  # a value that changes when the forge may have new review comments
    imported_comments: tuple[str, ...] = ()  # a digest of each review comment that has been imported
    unanswered: tuple[str, ...] = ()  # the digests of unresolved comments that came since the last `pr`
    in_merge_queue: bool = False  # it is in GitHub's merge queue, according to the last poll
    removal_reason: str = ""  # why the merge queue removed it; empty once it is queued or pushed again
    last_removal: str = ""  # the id of the latest removal from the merge queue that has been seen
    removed_head: str = ""  # its head at that removal; empty if the removal came before the last push


class Need(StrEnum):
    """Why a feature is blocked, which decides what unblocks it."""

    STEP = "step"  # set-up or the baseline failed
    CHECKS = "checks"  # the review gate cannot be passed without a person
    AGENT = "agent"  # the agent exited before it finished
    INPUT = "input"  # the agent is waiting at a dialog or with a question; this clears by itself
    PAUSE = "pause"  # the pipeline waits for a person between two stages
    PR = "pr"  # its pull request was closed, has comments, or fails in a way that the agent cannot fix


class Block(Record, frozen=True):
    """The reason that a feature is waiting for a person."""

    need: Need  # what kind of answer is needed
    reason: str  # why it is blocked, for people to read


# The two reasons for which a person has chosen not to confine an agent. These strings are stored.
BY_FLAG = "--no-confine"
BY_SETTING = 'confine = "never"'


class Agent(Record, frozen=True):
    """An agent that woodlot launches, and its current run."""

    kind: str  # a built-in client, such as claude, or a name from the settings
    args: tuple[str, ...] = ()  # the arguments that were given after --
    unattended: bool = False  # it acts without asking
    confined: bool = False  # it runs in a sandbox
    foreground: bool = False  # it runs in its caller's terminal, not in tmux
    hooked: bool = True  # its client calls woodlot's hook
    conversation: str = ""  # the session id that it is resumed with
    tmux_socket: str = ""  # the socket of the tmux server that has its pane
    runner: Process | None = None  # woodlot's process in the pane; set while a run is under way
    process: Process | None = None  # the agent's own process, once set-up is over
    stopping: bool = False  # it was asked to stop, so its exit is not a crash
    exit_code: int | None = None  # the exit code of its last run
    confine: str = ""  # always or never if a flag chose that; otherwise settings, or empty
    unconfined_because: str = ""  # why it is not confined
    vanished: bool = False  # its runner did not record the end of its last run, as after a power cut
    automatic_resumes: int = 0  # how often woodlot has resumed it automatically
    own_sandbox: str = ""  # where sandboxes cannot nest: "used" in place of woodlot's, or switched "off"

    @property
    def in_own_sandbox(self) -> bool:
        """Whether its commands run in its client's sandbox, in place of woodlot's."""
        return self.own_sandbox == "used"

    @property
    def own_sandbox_is_off(self) -> bool:
        """Whether its client's sandbox is switched off, in favour of woodlot's."""
        return self.own_sandbox == "off"

    @property
    def lacks_sandbox(self) -> bool:
        """Whether the agent has no sandbox although nobody chose that."""
        return self.unconfined_because not in ("", BY_FLAG, BY_SETTING) and not self.in_own_sandbox


class Holder(Record, frozen=True):
    """The agent that may edit a feature. The hold outlives the process, because a resume needs it."""

    sessions: tuple[str, ...]  # its session ids, with the current one last
    since: str  # when it took hold of the feature
    process: Process | None = None  # its process, if that is known
    spawned: bool = False  # woodlot launched it


class Checks(Record, frozen=True):
    """The commands that check a tree."""

    setup: str  # the set-up script
    validation: str  # the validation command


class Submission(Record, frozen=True):
    """The parts of a review request that a person's approval binds."""

    base: str  # the commit that the change is measured from
    tree: str  # the frozen tree
    parents: tuple[str, ...]  # the parents of the commit that will be made
    message: str  # the commit message


class EarlierRequest(Record, frozen=True):
    """A request that was withdrawn."""

    tree: str  # its tree
    commits: tuple[str, ...]  # the tips of all the history that the request included
    base: str = ""  # the commit that it was measured from


NO_COMMAND = "no validation command"  # this string is stored as a check's summary


class FailedRun(Record, frozen=True):
    """A run of a check that failed."""

    at: float  # when it ended, in seconds since 1970
    where: str  # where it ran
    tests: tuple[str, ...] = ()  # the tests that failed, as far as its output names them


class MergeCheck(Record, frozen=True):
    """The check of the commit that a request would land as, in a fresh checkout."""

    passed: bool | None  # null if it could not run
    summary: str  # the result of the check, in a few words
    target: str  # the branch that it would land on
    onto: str  # the commit of that branch that it was built on
    at: str  # when it ended
    reason: str = ""  # why it did not pass
    output: str = ""  # the end of its output, if it did not pass


class Review(Record, frozen=True):
    """A review request: a frozen tree, and what was known about it when it was submitted."""

    tree: str  # the id of the frozen tree
    parents: tuple[str, ...]  # the next commit's: the branch's tip, and any commit being merged in
    base: str  # the commit that the change is measured from
    message: str  # the commit message
    passed: bool | None  # whether the check passed; null if no check has run on this tree
    summary: str  # the result of the check, in a few words
    notes: tuple[str, ...] = ()  # remarks for the reviewer on what the diff does not show
    since: str = ""  # the tree that a person saw last, if that was a different one
    carried_over: bool = False  # `update` has changed the tree since it was validated
    checks: Checks | None = None  # the commands that checked it; null if they are not known
    onto: str = ""  # the target's tip when the request was submitted
    waived: bool = False  # a person submitted it with --anyway
    checked_at: str = ""  # when the check ran, which may be before it was submitted
    checked_in: str = ""  # where the check ran
    output: str = ""  # the end of the check's output, if it failed
    objection: str = ""  # a check error that followed a person's edit; it prevents approval
    flaky: FailedRun | None = None  # a run that failed on files which also passed
    report: str = ""  # findings that were submitted in place of a change
    is_empty: bool = False  # this repository has no change, but another of the same feature has

    @property
    def had_no_command(self) -> bool:
        """Whether the request was submitted with no validation command configured."""
        return self.checks is not None and not self.checks.validation

    @property
    def submission(self) -> Submission:
        return Submission(self.base, self.tree, self.parents, self.message)


class Approval(Record, frozen=True):
    """A person's approval of a request."""

    tree: str  # the tree that may land
    commit: str  # the commit that has that tree
    at: str  # when it was approved
    of: Submission | None = None  # the request as the person saw it, before any later `update`


class Opinion(Record, frozen=True):
    """A second agent's review of a request."""

    agent: str  # the name of that agent
    summary: str = ""  # how its review ended; empty until it has


class Measurement(Record, frozen=True):
    """A change whose evidence was asked for."""

    base: str  # the commit that the change is measured from
    tree: str  # its tree
    deep: bool = False  # each hunk is to be undone too
    retry: bool = False  # the runs that did not pass when it was last measured are to be made again
    findings: int | None = None  # how many findings it has; null until it has been measured
    group_base: str = ""  # across repositories: the base of each, joined by commas
    group_tree: str = ""  # across repositories: the tree of each, joined by commas

    def is_of(self, base: str, tree: str) -> bool:
        return (self.base, self.tree) == (base, tree)

    def again(self, *, retry: bool) -> "Measurement":
        """Return the request to measure the same change once more."""
        return replace(self, findings=None, retry=retry)


class Landing(Record, frozen=True):
    """A move of the target branch, recorded before it is made."""

    target: str  # the branch
    before: str  # its tip before
    after: str  # its tip afterwards
    checked: str = ""  # the summary of the check of `after`
    waived: bool = False  # the check did not pass, and a person's --anyway let it land
    flaky: bool = False  # its check both failed and passed on the same files
    train: tuple[str, ...] = ()  # if it landed with others, the target's tip before and after them all

    @property
    def move(self) -> tuple[str, str]:
        """The target's tip before and after the move, which covers the whole train if there is one."""
        return (self.train[0], self.train[1]) if self.train else (self.before, self.after)


class EarlyLanding(Record, frozen=True):
    """A change that reached one repository's target while the feature's other repositories had yet to land."""

    base: str  # the commit that the change is measured from
    tree: str  # its tree
    commit: str  # the target's commit that brought it, if that is known


class LandedChange(Record, frozen=True):
    """A change that a feature landed before it was opened for more work."""

    base: str  # the commit that the change is measured from
    tree: str  # its tree


class Member(Record, frozen=True):
    """One of the repositories of a feature that spans several. Each has a record of its own."""

    id: str  # the id of that record
    name: str  # what messages and variables call the repository
    path: str  # where its worktree is, from the folder that holds them all


class Update(Record, frozen=True):
    """A move of the worktree onto a newer base, recorded before it is made."""

    base: str  # the commit that is merged in
    old_head: str  # the branch's tip before
    new_head: str  # the branch's tip afterwards
    old_tree: str  # the worktree's files before
    new_tree: str  # the worktree's files afterwards
    merging: bool  # the branch's own commits conflict, so the merge is left open for the approval to finish
    unmerged: tuple[str, ...]  # index entries, as `git ls-files --stage` lists them
    approved: bool  # the approval carries over
    theirs: bool = False  # `base` is a commit that someone else pushed to the feature's own branch


class Answer(Record, frozen=True):
    """The outcome of an agent request: a command, such as `ready`, that an agent asked woodlot to run."""

    request: str  # the id of the agent request
    ok: bool  # it succeeded
    text: str  # what the agent is told
    forwarded: bool = False  # the agent had stopped waiting, so the answer was sent as a message
    kind: str = ""  # the kind of the error, if it is not ok


class Revert(Record, frozen=True):
    """A person's decision to undo a feature that has landed."""

    id: str  # identifies the decision
    feature: str  # the id of the feature that is undone
    tree: str  # that feature's tree when it landed
    reason: str  # the person's reason


class HeldReply(Record, frozen=True):
    """A person's reply to a dialog, which its agent gets once max_agents leaves it a slot."""

    question: str  # the id of the question
    allow: bool  # the person did not refuse
    text: str  # their answer, or their reason for refusing


class PendingDecision(Record, frozen=True):
    """A decision of the controller that the feature's host has not been told yet."""

    id: str  # identifies the decision, so that the host applies it only once
    verb: str  # revise, landed or remove
    approved: str = ""  # the approved commit, which the branch on the host is moved to


class Feature(Record, frozen=True, kw_only=True):
    """A piece of work: a branch, a worktree and perhaps an agent."""

    # Owned by `transitions.creation`: what the feature is, and where.
    key: str = field(name="name")  # its key in the registry
    local_name: str = ""  # its name in its repository, if that is not its key
    address: str = ""  # the shortest unambiguous name; the registry computes it and does not store it
    id: str = field(name="woodlotId")  # its id, which unlike its name is never reused
    description: str  # its task, or the start of it
    repo: str  # the main checkout
    git_dir: str  # the repository's git directory
    worktree_path: str  # its worktree
    branch: str  # its branch
    own_branch: bool = True  # woodlot made the branch
    adopted: bool = False  # woodlot did not make the worktree
    worktree_marked: bool = False  # its id has been written to its worktree's git directory
    creator: Process | None = None  # the command that made it, which may still be setting it up
    folder: str = ""  # the subfolder of the project that it was started from
    compose_project: str = ""  # its COMPOSE_PROJECT_NAME
    status_file: str = "worktree-status.toml"  # where its status file is in the worktree
    commits: str = "review"  # when its agent may commit: review or free
    land: str = "merge"  # how it is meant to land: merge or pr
    ports: dict[str, int] = field(default_factory=dict)  # the ports that are reserved for it, by name
    from_queue: bool = False  # it was started from the queue
    came_after: tuple[str, ...] = ()  # the ids of the features that it waited for in the queue
    attempt_of: str = ""  # the name of its group, if it is one of several attempts at a task
    reverts: Revert | None = None  # what it undoes, if `revert` made it
    issue: str = ""  # the address of the issue that it is for
    group: tuple[Member, ...] = ()  # if it spans repositories, each of them; the first has the agent
    started_at: str  # when it was started
    updated_at: str  # when its record last changed

    # Owned by `transitions.phases`.
    phase: Phase | None = field(name="lifecycle", default=None)  # null until its worktree is complete
    created_at: str = ""  # when it reached the created phase
    initialized_at: str = ""  # when it reached the initialized phase
    validated_at: str = ""  # when it reached the validated phase
    merged_at: str = ""  # when it reached the merged phase
    cleaned_at: str = ""  # when it reached the cleaned phase
    validation_passed: bool | None = None  # whether the baseline passed; null if it has not run
    validation_summary: str = ""  # the result of the baseline, in a few words
    baseline_shared_from: str = ""  # the feature whose baseline result was reused for this one
    baseline_key: str = ""  # features with the same key share one baseline run, and one answer to its failure
    baseline_failure: str = ""  # the end of the baseline's output, if it failed
    set_up_waived: bool = False  # set-up failed, and a person chose to continue
    no_cache: bool = False  # its baseline must run even if there is a cached result
    background_checks: tuple[str, ...] = ()  # the background checks that are still to run: baseline, ahead
    notes: tuple[str, ...] = ()  # remarks for every review, such as a step that was passed with --anyway
    removing: bool = False  # clean or abandon has begun

    # Owned by `transitions.stages`.
    mode: Mode = Mode.SLFG  # which stages its agent goes through
    stage: Stage = field(name="phase")  # its stage, under the key that other tools know
    finished_stages: tuple[Stage, ...] = field(name="phaseHistory", default=())  # the stages it has done
    artifacts: dict[str, str] = field(default_factory=dict)  # the document that each stage wrote
    stage_prompt: str = ""  # the id of the message that begins the current stage

    # Owned by `transitions.blocks`.
    status: Status = Status.ACTIVE  # its overall status
    block: Block | None = None  # why it is waiting for a person
    waiting_since: str = ""  # when it last began to need a person
    notified: tuple[str, ...] = ()  # the keys of the notifications that the person has been sent
    failing_action: str = ""  # the supervisor's job that keeps dying for this feature
    failing_job: str = ""  # a description of that job's failure, for people to read
    unsaved: str = ""  # why its last checkpoint failed
    changed_outside: tuple[str, ...] = ()  # others' files and branches that changed as its agent or check ran

    # Owned by `transitions.runs`.
    agent: Agent | None = None  # the agent that woodlot launches for it
    tmux_session: str = ""  # the name of that agent's tmux session
    tmux_session_id: str = ""  # the session's id, which tmux reuses after a restart
    holder: Holder | None = None  # the agent that may edit it
    former_sessions: tuple[str, ...] = ()  # sessions of earlier holders, still barred from the main checkout
    conversations: dict[str, str] = field(default_factory=dict)  # every session id, and its kind of agent
    outbox: tuple[str, ...] = ()  # ids of the messages that the agent has yet to receive
    answer: Answer | None = None  # the outcome of its agent's last request
    awaits_slot: bool = False  # its feedback is held back until max_agents leaves a free slot
    held_reply: HeldReply | None = None  # the reply to its dialog that is held back meanwhile
    limited_until: float = 0  # when its agent tries again after a usage limit, in seconds since 1970

    # Owned by `transitions.reviews`.
    proposed_message: str = ""  # the commit message that was last proposed
    message_prepared: bool = False  # that message has been through git's prepare-commit-msg hook
    failed_checks: int = 0  # how often in a row its agent's `ready` has failed
    failed_ahead: int = 0  # how often in a row the check ahead has sent it back to its agent
    review: Review | None = None  # its request
    merge_check: MergeCheck | None = None  # the last check of what that request would land as
    checking: Review | None = None  # the request that `ready` is checking, or last began to check
    earlier_requests: tuple[EarlierRequest, ...] = ()  # the requests that were withdrawn
    earlier_messages: tuple[str, ...] = ()  # the commit messages of those requests, since it last landed
    seen_tree: str = ""  # the last tree that a person approved or sent back
    seen_base: str = ""  # the base that that tree was measured from
    opened_tree: str = ""  # the last tree that a person looked at, however briefly
    approval: Approval | None = None  # the approval of its request
    submitted_at: float = 0  # when it last entered review, in seconds since 1970
    earlier_submitted_at: tuple[float, ...] = ()  # when it entered review in each earlier round
    sent_comments: dict[str, str] = field(default_factory=dict)  # each sent comment's message id, by number
    opinion: Opinion | None = None  # the last second opinion

    # Owned by `transitions.measurements`.
    measurement: Measurement | None = None  # the change that was last measured, or is to be

    # Owned by `transitions.landings`.
    base_branch: str  # what it was started from, as the user named it: any ref
    base_commit: str  # its recorded base
    first_base: str = ""  # the base that it was set up on, once an update has replaced that
    parent: str = ""  # the id of the feature that it is stacked on
    parent_state: str = ""  # the version of that parent that it was last updated to
    target: str  # the local branch that it lands on
    updating: Update | None = None  # an update that has begun
    conflicts: tuple[str, ...] = ()  # the files that the last update left to resolve
    conflicting_branch: str = ""  # the branch that its last merge failed on, which `update` then merges in
    conflicts_sought_at: str = ""  # a stamp of its target when its request was last tried against that
    merge_sought_at: str = ""  # a stamp of its target when that was last searched for its change
    landing: Landing | None = None  # its merge, once that has begun
    early_landing: EarlyLanding | None = None  # what it has landed ahead of its other repositories
    merged_as: str = ""  # if it landed without woodlot, the target's commit that brought its change
    merged_from: str = ""  # if it landed without woodlot, the commit that its change is measured from
    reverted: Revert | None = None  # the revert that reopened it, until it lands again
    landed_tree: str = ""  # the worktree's tree when it landed
    follows_remote: bool = False  # `update` goes by the remote, where it or its parent has landed
    landed_before: tuple[LandedChange, ...] = ()  # what it landed in earlier rounds, oldest first
    remote: str = ""  # the remote that its branch is pushed to
    pushed: tuple[str, ...] = ()  # every commit that woodlot has pushed to that remote
    remote_tip: str = ""  # its branch's tip on that remote, when woodlot last pushed there or took it in
    found_pushed: tuple[str, ...] = ()  # the tips that others have pushed to its branch on that remote
    pr: PullRequest | None = None  # its pull request
    flags: tuple[str, ...] = ()  # what was irregular about a merge on the forge

    # Owned by `transitions.hosted`.
    host: str | None = None  # the machine that has its worktree and its agent; null for this one
    unconfirmed: bool = False  # its `spawn` was cut off, so the same command again means this feature
    at_work: bool = False  # its agent takes one of its host's slots
    host_request_id: str = ""  # the id that its host has for its request
    pending_decision: PendingDecision | None = None  # the decision that its host has not been told yet
    controller: str = ""  # on a host: the controller, which started the feature and approves and merges it
    applied_notices: tuple[str, ...] = ()  # on a host: the ids of the controller's latest notices

    @property
    def name(self) -> str:
        """The name to use in a message or a hint, which means this feature from any folder."""
        return self.address or self.key

    @property
    def bare_name(self) -> str:
        """The feature's name within its repository."""
        return self.local_name or self.key

    @property
    def worktree(self) -> Path:
        return Path(self.worktree_path)

    @property
    def lead_id(self) -> str:
        """The id of the record that stands for the whole feature. With one repository, that is this record."""
        return self.group[0].id if self.group else self.id

    @property
    def is_lead(self) -> bool:
        return self.lead_id == self.id

    @property
    def member(self) -> Member:
        """This record's own entry in its group."""
        return next(member for member in self.group if member.id == self.id)

    @property
    def path_prefix(self) -> str:
        """What comes before this repository's paths in a review, such as `../api/`. The lead's have nothing."""
        if self.is_lead:
            return ""
        return os.path.relpath(f"/{self.member.path}", f"/{self.group[0].path}") + "/"

    def outer_folder(self, checkout: Path) -> Path:
        """Return the folder that holds a checkout of this repository, and those of its group beside it."""
        if not self.group:
            return checkout
        return checkout.parents[self.member.path.count("/")]

    def labelled(self, text: str) -> str:
        """Return a message that also says which repository it is about, if the feature has several."""
        return f"in {self.member.name}: {text}" if self.group and text else text

    @property
    def location(self) -> str:
        """Where the feature is, for a message: `on HOST` or `in PATH`."""
        return f"on {self.host}" if self.host else f"in {self.worktree}"

    @property
    def finished(self) -> bool:
        """Whether the feature was cleaned or abandoned, so its worktree is gone and its name and ports are free."""
        return self.phase is Phase.CLEANED or self.status is Status.ABANDONED

    @property
    def open(self) -> bool:
        """Whether the feature may still change and land."""
        return self.status not in (Status.DONE, Status.ABANDONED)

    @property
    def tracked(self) -> bool:
        """Whether woodlot is following the feature's pull request."""
        return self.pr is not None and bool(self.pr.repository) and self.open and not self.pr.merged

    @property
    def watched(self) -> bool:
        """Whether the feature is on a host that may report changes to it, or has yet to be told a decision."""
        return bool(self.host) and (self.open or self.pending_decision is not None)

    @property
    def report(self) -> str:
        """The findings that its request has in place of a change, or ""."""
        return self.review.report if self.review else ""

    @property
    def landed_commit(self) -> str:
        """The commit that brought its change to the target, or "" if it has not landed or that is not known."""
        if not self.merged_at or self.landed_nothing:
            return ""
        if self.early_landing:
            return self.early_landing.commit
        return self.landing.after if self.landing else self.merged_as

    @property
    def landed_nothing(self) -> bool:
        """Whether a merged feature's change was all in its other repositories."""
        if not self.group or self.early_landing:
            return False
        if self.landing and self.review:
            return self.review.is_empty
        return not self.merged_from

    @property
    def has_landed_revert(self) -> bool:
        """Whether it has reverted another feature, and has yet to reopen that and be removed."""
        return self.reverts is not None and bool(self.merged_at) and not self.finished

    @property
    def awaits_check_ahead(self) -> bool:
        """Whether the check of the commit that the request would land as is running, or due."""
        return self.open and self.review is not None and "ahead" in self.background_checks

    @property
    def awaits_evidence(self) -> bool:
        """Whether a measurement was asked for, and has not ended."""
        return self.open and self.measurement is not None and self.measurement.findings is None

    @property
    def findings(self) -> int | None:
        """How many findings the request under review has, or None if it has not been measured."""
        review = self.review
        if self.open and review and self.measurement and self.measurement.is_of(review.base, review.tree):
            return self.measurement.findings
        return None

    @property
    def awaits_opinion(self) -> bool:
        """Whether a second opinion on the request was asked for and has not arrived."""
        in_review = self.phase is Phase.REVIEW and self.open
        return in_review and self.opinion is not None and not self.opinion.summary

    @property
    def has_background_work(self) -> bool:
        """Whether a check, a measurement, a second opinion or the end of a revert is still to come."""
        return (
            bool(self.background_checks)
            or self.awaits_evidence
            or self.awaits_opinion
            or self.has_landed_revert
        )

    @property
    def confined(self) -> bool:
        """Whether the agent that holds the feature runs in a sandbox."""
        return bool(self.agent and self.agent.confined and self.holder and self.holder.spawned)

    @property
    def sandbox_warning(self) -> str:
        """The warning that the agent is unconfined although nobody chose that, or ""."""
        if self.open and self.agent and self.agent.lacks_sandbox:
            return f"agents are not confined, as {self.agent.unconfined_because}"
        return ""

    @property
    def outside_note(self) -> str:
        """A sentence that lists what changed outside the worktree, latest first, or "" if nothing did."""
        names = listed(reversed(self.changed_outside))
        if not names:
            return ""
        return f"Changed outside its worktree while its agent or its check ran: {names}"

    @property
    def trouble(self) -> str:
        """A description of the background work that keeps failing for this feature, or ""."""
        if not self.open:
            return ""
        failures = []
        if self.unsaved:
            failures.append(f"its work is not being saved: {self.unsaved}")
        if self.failing_job:
            failures.append(self.failing_job)
        return "; ".join(failures)

    def is_rival_of(self, other: "Feature") -> bool:
        """Whether both features are attempts at the same task, of which only one will land."""
        return bool(self.attempt_of) and self.attempt_of == other.attempt_of and self.git_dir == other.git_dir

    def blocked_by(self, *needs: Need) -> bool:
        """Whether the feature has a block of one of these kinds."""
        return self.block is not None and self.block.need in needs

    def ref(self, leaf: str) -> str:
        """Return the name of one of the feature's private git refs, which keep objects from being pruned."""
        return f"refs/woodlot/{self.id}/{leaf}"
