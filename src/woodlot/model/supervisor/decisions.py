"""Deciding what the supervisor should do about a feature, given what it has observed."""

from enum import StrEnum

from msgspec import Struct

from woodlot.model.features.lifecycle import PREPARING, Phase
from woodlot.model.features.record import Feature, Need, Status
from woodlot.model.landing import merge_queue
from woodlot.model.landing.conflict_rules import is_for_agent_to_resolve
from woodlot.model.landing.stacks import has_moved_on
from woodlot.model.sessions.activity import STARTUP_SECONDS, Activity, ActivityState
from woodlot.model.sessions.stalls import AT_START_UP, STOPPED_AND_SAID, STOPPED_EARLY
from woodlot.model.sessions.usage_limits import lifts_at
from woodlot.model.text import printable

CHECKPOINT_INTERVAL = 180  # seconds, while an agent works
_CHECKPOINT_RETRY = 15  # seconds after a checkpoint that failed
ALREADY_RUNNING = 75  # a job's exit code if a killed supervisor's copy of the same job is still running
WAITER_SILENCE = 3.0  # seconds without a heartbeat, after which a `ready` has stopped waiting
_IDLE_GRACE = 1.5  # seconds for a queued prompt to start the next turn


class Observation(Struct, frozen=True):
    """What the supervisor has found out about a feature on one round, beyond its record."""

    now: float
    run_alive: bool = False  # the agent or its runner is running
    holder_alive: bool = False  # the process that holds the feature is running
    agent_activity: ActivityState = ActivityState()
    agent_request: str = ""  # the id of the request that its agent has made of woodlot, if any
    # Seconds since the command that waits for that request last sent a heartbeat.
    agent_request_silence: float = 0
    checkpointed_at: float = 0
    poll_due: bool = False  # it is time to poll the repository's pull requests
    parent: Feature | None = None  # the feature that this one is stacked on
    is_awaited: bool = False  # a queued task waits for it to land
    target_stamp: str = ""  # a value that changes when its target moves; empty if that does not matter now
    looked_outside_at: float = 0  # when the rest of its repository was last examined for changes


class Action(StrEnum):
    """Something that the supervisor does for a feature, or for the whole fleet."""

    END_RUN = "end-run"  # record that the agent and its runner are gone
    TRACK_INPUT = "track-input"  # set or lift the block for an agent that waits for input
    DROP_REPLY = "drop-reply"  # forget a held reply, as its dialog was answered in the agent's terminal
    FORWARD_ANSWER = "forward-answer"  # send an agent request's outcome as a message
    TRACK_LIMIT = "track-limit"  # record when the agent's usage limit lifts
    TRY_AGAIN = "try-again"  # tell the agent to continue after a usage limit
    # The rest are slow, and run as jobs.
    CHECK = "check"  # run an agent request, such as `ready`
    DELIVER = "deliver"
    CHECKPOINT = "checkpoint"
    NOTIFY = "notify"
    POLL = "poll"
    SIDE_CHECK = "side-check"
    MEASURE = "measure"
    OPINION = "opinion"
    NOTICE = "notice"  # look for changes outside the worktree
    FOLLOW = "follow-parent"
    SEND_BACK_CONFLICTS = "send-back-conflicts"
    LOOK_FOR_MERGE = "look-for-merge"
    FINISH_REVERT = "finish-revert"
    START = "start"  # start queued work
    WATCH_HOSTS = "watch-hosts"


# What the controller does for a feature on a host. The host does the rest itself.
_CONTROLLER_ACTIONS = (
    Action.NOTIFY,
    Action.POLL,
    Action.SIDE_CHECK,
    Action.MEASURE,
    Action.OPINION,
    Action.LOOK_FOR_MERGE,
)


def next_actions(feature: Feature, observed: Observation) -> list[Action]:
    """Return the actions that are due for a feature, in the order in which to take them."""
    if feature.finished or feature.removing:
        return []

    agent = feature.agent
    has_runner = agent is not None and agent.runner is not None
    in_tmux_pane = agent is not None and agent.process is not None and not agent.foreground
    can_type = in_tmux_pane and observed.run_alive
    has_request = bool(observed.agent_request)
    is_answered = feature.answer is not None and feature.answer.request == observed.agent_request
    stopped_waiting = observed.agent_request_silence > WAITER_SILENCE
    ran_command_since_last_look = observed.agent_activity.commanded_at > observed.looked_outside_at

    due = {
        Action.END_RUN: has_runner and not observed.run_alive,
        Action.TRACK_INPUT: _input_block_is_stale(feature, observed),
        Action.DROP_REPLY: _held_reply_is_stale(feature, observed),
        Action.FORWARD_ANSWER: has_request and is_answered and stopped_waiting,
        Action.CHECK: has_request and not is_answered,
        Action.DELIVER: bool(feature.outbox) and can_type and not feature.awaits_slot,
        Action.TRACK_LIMIT: limit_lifts_at(observed) != feature.limited_until,
        Action.TRY_AGAIN: can_type and _limit_has_lifted(feature, observed),
        Action.FOLLOW: _should_follow_parent(feature, observed),
        Action.SEND_BACK_CONFLICTS: _may_have_new_conflicts(feature, observed),
        Action.LOOK_FOR_MERGE: _may_have_been_merged(feature, observed),
        Action.FINISH_REVERT: feature.has_landed_revert,
        Action.CHECKPOINT: _checkpoint_due(feature, observed),
        Action.SIDE_CHECK: bool(feature.background_checks) and feature.phase not in PREPARING,
        Action.MEASURE: feature.awaits_evidence and not feature.awaits_check_ahead,
        Action.OPINION: feature.awaits_opinion,
        Action.NOTICE: may_change_outside(feature) and ran_command_since_last_look,
        Action.POLL: observed.poll_due and feature.tracked,
        Action.NOTIFY: any(key not in feature.notified for key in notification_reasons(feature)),
    }
    actions = [action for action, is_due in due.items() if is_due]
    if feature.host:
        return [action for action in actions if action in _CONTROLLER_ACTIONS]
    return actions


def may_change_outside(feature: Feature) -> bool:
    """Whether a command of the feature's agent could change files or branches that are not its own."""
    # Even in a sandbox, an agent that may commit cannot be kept to one branch.
    return feature.holder is not None and (not feature.confined or feature.commits == "free")


def needs_watching(feature: Feature, observed: Observation) -> bool:
    """Whether the supervisor has to keep running for this feature."""
    parent = observed.parent
    has_open_pull_request = feature.pr is not None and feature.tracked and not feature.pr.closed
    has_live_agent = observed.run_alive or observed.holder_alive
    has_pending_work = bool(observed.agent_request) or feature.has_background_work
    has_pending_work |= _may_have_new_conflicts(feature, observed)
    follows_parent = feature.open and parent is not None and (parent.open or has_moved_on(parent, feature))
    return has_open_pull_request or feature.watched or has_live_agent or has_pending_work or follows_parent


def awaited_input(feature: Feature, observed: Observation) -> str:
    """Return why an agent that woodlot launched cannot continue without a person, or "" if it can."""
    agent = feature.agent
    if agent is None or agent.process is None or agent.stopping:
        return ""
    if not observed.run_alive or not feature.open or feature.awaits_slot:
        return ""

    state = observed.agent_activity
    if state.stall or not agent.hooked:
        return state.stall
    if state.heard_at is None:
        if state.launched_at is not None and observed.now - state.launched_at > STARTUP_SECONDS:
            return AT_START_UP
        return ""
    # The limit stays the reason while the agent tries again, so that a person is told of it only once.
    if state.limit and not state.dialog_open:
        return printable(f"{state.limit.words} (it goes on by itself when the limit lifts)")
    if state.activity is Activity.WAITING:
        return printable(state.reason)

    # Only `ready` means finished. A turn that ends without one is a question, or an agent that has given up.
    is_idle = state.activity is Activity.IDLE and observed.now - state.heard_at > _IDLE_GRACE
    ended_its_turn = is_idle and bool(state.prompted_at)
    has_more_to_do = bool(feature.outbox or observed.agent_request)
    if not ended_its_turn or has_more_to_do or feature.phase is not Phase.IMPLEMENTING:
        return ""
    if state.last_words:
        return STOPPED_AND_SAID + printable(state.last_words)
    return STOPPED_EARLY


def limit_lifts_at(observed: Observation) -> float:
    """Return when the running agent's usage limit lifts, or 0 if it is not at one."""
    limit = observed.agent_activity.limit
    if limit is None or not observed.run_alive:
        return 0
    return lifts_at(limit.words, limit.at, limit.times)


def _limit_has_lifted(feature: Feature, observed: Observation) -> bool:
    """Whether the agent is stopped at a usage limit that has lifted, and should be told to continue."""
    stopped = observed.agent_activity.activity is Activity.WAITING and not observed.agent_activity.dialog_open
    at_work = feature.open and feature.phase is not Phase.REVIEW
    return at_work and stopped and not feature.outbox and 0 < limit_lifts_at(observed) < observed.now


def _should_follow_parent(feature: Feature, observed: Observation) -> bool:
    """Whether a stacked feature should now be updated to its parent's new version."""
    if not feature.open or feature.phase not in (Phase.IMPLEMENTING, Phase.REVIEW):
        return False
    if not has_moved_on(observed.parent, feature) or observed.agent_request:
        return False
    if feature.phase is Phase.REVIEW:
        return True

    # The files must not change while an agent is working on them.
    running = observed.run_alive or observed.holder_alive
    resting = observed.agent_activity.activity is Activity.IDLE or not running
    return resting and not feature.conflicts


def _may_have_new_conflicts(feature: Feature, observed: Observation) -> bool:
    """Whether the target has moved since an unapproved request was last tried against it."""
    is_idle = not observed.agent_request  # its `ready` has been answered
    return (
        is_for_agent_to_resolve(feature) and is_idle and feature.conflicts_sought_at != observed.target_stamp
    )


def _may_have_been_merged(feature: Feature, observed: Observation) -> bool:
    """Whether the target has moved since it was last searched for a change that a queued task waits for."""
    if not (observed.is_awaited and feature.open) or feature.merge_sought_at == observed.target_stamp:
        return False
    if feature.phase is not Phase.IMPLEMENTING:
        return feature.phase is Phase.REVIEW
    # The change so far of an agent at work may happen to be on the target, but the agent has not finished.
    running = observed.run_alive or observed.holder_alive
    return not running or feature.blocked_by(Need.INPUT, Need.CHECKS)


def notification_reasons(feature: Feature) -> dict[str, str]:
    """Return a description of each reason that the feature needs a person.

    Each key stays the same for as long as its reason lasts, so that the person is notified only once.
    """
    reasons = {}
    is_submitted = feature.phase is Phase.REVIEW and bool(feature.holder or feature.host_request_id)
    # Until its first check ahead has ended, and it has been tried against its target, it may yet go back to its agent.
    may_go_back = feature.awaits_check_ahead and feature.merge_check is None
    may_go_back |= is_for_agent_to_resolve(feature) and not feature.conflicts_sought_at
    if is_submitted and feature.approval is None and not may_go_back:
        reasons["review"] = "needs review"
    if feature.status is Status.CRASHED:
        reasons["crash"] = "its agent crashed"
    if feature.changed_outside:
        reasons[f"outside {len(feature.changed_outside)}"] = feature.outside_note
    if feature.trouble:
        reasons["trouble"] = feature.trouble
    # A removal is announced also if the agent deals with it, and only once if it blocks the feature.
    removal = merge_queue.removal_note(feature.pr) if feature.pr and feature.tracked else ""
    if feature.pr and removal:
        reasons[f"{merge_queue.NOTIFICATION} {feature.pr.last_removal}"] = removal
    if feature.block and feature.block.reason != removal and (feature.holder or feature.pr or feature.host):
        reasons[f"{feature.block.need} {feature.waiting_since}"] = feature.block.reason
    return reasons


def _input_block_is_stale(feature: Feature, observed: Observation) -> bool:
    """Whether the feature's block for input has to be set, changed or lifted."""
    if feature.block and feature.block.need is not Need.INPUT:
        return False  # it is waiting for something that matters more
    recorded_reason = feature.block.reason if feature.block else ""
    return awaited_input(feature, observed) != recorded_reason


def _held_reply_is_stale(feature: Feature, observed: Observation) -> bool:
    """Whether the dialog that a held reply is for has closed."""
    reply = feature.held_reply
    return reply is not None and reply.question not in observed.agent_activity.questions


def _checkpoint_due(feature: Feature, observed: Observation) -> bool:
    if feature.phase is not Phase.IMPLEMENTING:
        return False
    running = observed.run_alive or observed.holder_alive
    if feature.unsaved and running and observed.now - observed.checkpointed_at > _CHECKPOINT_RETRY:
        return True
    if not running or observed.agent_activity.activity in (Activity.IDLE, Activity.STOPPED):
        last_active_at = observed.agent_activity.heard_at or 0
        return last_active_at > observed.checkpointed_at
    unsaved_since = max(observed.checkpointed_at, observed.agent_activity.launched_at or 0)
    return observed.now - unsaved_since > CHECKPOINT_INTERVAL
