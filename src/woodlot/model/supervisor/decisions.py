"""What the supervisor should do about a feature, given what it has seen."""

from enum import StrEnum

from msgspec import Struct

from woodlot.model.features.lifecycle import PREPARING, Phase
from woodlot.model.features.record import Feature, Need, Status
from woodlot.model.landing.stacks import has_moved_on
from woodlot.model.sessions.activity import STARTUP_SECONDS, Activity, ActivityState
from woodlot.model.sessions.usage_limits import lifts_at
from woodlot.model.text import printable

CHECKPOINT_INTERVAL = 180  # seconds, while an agent works
_CHECKPOINT_RETRY = 15  # seconds after one that failed
STILL_AT_IT = 75  # a job's exit code when the same job, from a supervisor that was killed, is running
WAITER_SILENCE = 3.0  # seconds without a heartbeat, after which a `ready` has stopped waiting
_IDLE_GRACE = 1.5  # seconds for a queued prompt to start the next turn


class Observation(Struct, frozen=True):
    now: float
    run_alive: bool = False  # the agent or its runner
    holder_alive: bool = False
    pulse: ActivityState = ActivityState()
    errand: str = ""  # the id of what its agent has asked woodlot to do
    errand_silence: float = 0
    checkpointed_at: float = 0
    poll_due: bool = False
    parent: Feature | None = None  # that it is stacked on
    looked_outside_at: float = 0  # for changes to the rest of its repository


class Action(StrEnum):
    END_RUN = "end-run"
    TRACK_INPUT = "track-input"
    FORWARD_ANSWER = "forward-answer"
    TRACK_LIMIT = "track-limit"
    TRY_AGAIN = "try-again"
    # The rest are slow, and run as jobs.
    CHECK = "check"
    DELIVER = "deliver"
    CHECKPOINT = "checkpoint"
    NOTIFY = "notify"
    POLL = "poll"
    SIDE_CHECK = "side-check"
    OPINION = "opinion"
    NOTICE = "notice"
    FOLLOW = "follow-parent"
    START = "start"
    WATCH_HOSTS = "watch-hosts"


_AT_THE_DESK = (Action.NOTIFY, Action.POLL, Action.SIDE_CHECK, Action.OPINION)  # a host does the rest itself


def next_actions(feature: Feature, seen: Observation) -> list[Action]:
    if feature.finished or feature.removing:
        return []
    agent, answered = feature.agent, feature.answer is not None and feature.answer.request == seen.errand
    typable = agent is not None and agent.process is not None and not agent.foreground and seen.run_alive
    due = {
        Action.END_RUN: agent is not None and agent.runner is not None and not seen.run_alive,
        Action.TRACK_INPUT: _input_block_is_stale(feature, seen),
        Action.FORWARD_ANSWER: bool(seen.errand) and answered and seen.errand_silence > WAITER_SILENCE,
        Action.CHECK: bool(seen.errand) and not answered,
        Action.DELIVER: bool(feature.outbox) and typable and not feature.awaits_place,
        Action.TRACK_LIMIT: limit_lifts_at(seen) != feature.limited_until,
        Action.TRY_AGAIN: typable and _limit_has_lifted(feature, seen),
        Action.FOLLOW: _should_follow(feature, seen),
        Action.CHECKPOINT: _checkpoint_due(feature, seen),
        Action.SIDE_CHECK: bool(feature.side_checks) and feature.phase not in PREPARING,
        Action.OPINION: feature.awaits_opinion,
        Action.NOTICE: may_stray(feature) and seen.pulse.commanded_at > seen.looked_outside_at,
        Action.POLL: seen.poll_due and feature.tracked,
        Action.NOTIFY: not needs(feature).keys() <= set(feature.notified),
    }
    return [
        action for action, wanted in due.items() if wanted and (action in _AT_THE_DESK or not feature.host)
    ]


def may_stray(feature: Feature) -> bool:
    """Whether a command of its agent's could change what is not its own. Git cannot be kept to one branch."""
    return feature.holder is not None and (not feature.confined or feature.commits == "free")


def needs_watching(feature: Feature, seen: Observation) -> bool:
    open_pull_request = feature.pr is not None and feature.tracked and not feature.pr.closed
    return (
        open_pull_request
        or feature.watched
        or seen.run_alive
        or seen.holder_alive
        or bool(seen.errand or feature.side_checks)
        or feature.awaits_opinion
        or (
            feature.open
            and seen.parent is not None
            and (seen.parent.open or has_moved_on(seen.parent, feature))
        )
    )


def awaited_input(feature: Feature, seen: Observation) -> str:
    """Why an agent that woodlot launched cannot go on without a person, if it cannot."""
    agent, pulse = feature.agent, seen.pulse
    if not (agent and agent.process and seen.run_alive and feature.open) or agent.stopping:
        return ""
    if pulse.stall or not agent.hooked:
        return pulse.stall
    if pulse.heard_at is None:
        stalled = pulse.launched_at is not None and seen.now - pulse.launched_at > STARTUP_SECONDS
        return (
            "it is at a start-up dialog, such as for trust or login, or its hooks are off" if stalled else ""
        )
    if pulse.limit and not pulse.dialog_open:  # also while it tries again, so that a person hears of it once
        return printable(f"{pulse.limit.words} (it goes on by itself when the limit lifts)")
    if pulse.activity is Activity.WAITING:
        return printable(pulse.reason)
    # Only `ready` means finished. A turn that ends without one is a question, or an agent that has given up.
    ended_its_turn = (
        pulse.activity is Activity.IDLE and pulse.prompted_at and seen.now - pulse.heard_at > _IDLE_GRACE
    )
    if ended_its_turn and feature.phase is Phase.IMPLEMENTING and not feature.outbox and not seen.errand:
        return (
            f"it stopped and said: {printable(pulse.last_words)}"
            if pulse.last_words
            else "it stopped before it was ready"
        )
    return ""


def limit_lifts_at(seen: Observation) -> float:
    limit = seen.pulse.limit
    return lifts_at(limit.words, limit.at, limit.times) if limit and seen.run_alive else 0


def _limit_has_lifted(feature: Feature, seen: Observation) -> bool:
    stopped = seen.pulse.activity is Activity.WAITING and not seen.pulse.dialog_open
    at_work = feature.open and feature.phase is not Phase.REVIEW
    return at_work and stopped and not feature.outbox and 0 < limit_lifts_at(seen) < seen.now


def _should_follow(feature: Feature, seen: Observation) -> bool:
    """Not under the hands of an agent that is at work."""
    if not (
        feature.open
        and feature.phase in (Phase.IMPLEMENTING, Phase.REVIEW)
        and has_moved_on(seen.parent, feature)
    ):
        return False
    resting = seen.pulse.activity is Activity.IDLE or not (seen.run_alive or seen.holder_alive)
    return not seen.errand and (feature.phase is Phase.REVIEW or (resting and not feature.conflicts))


def needs(feature: Feature) -> dict[str, str]:
    """What the person is wanted for, by keys that stay the same for as long as each need lasts."""
    found = {}
    is_submitted = feature.phase is Phase.REVIEW and bool(feature.holder or feature.offered)
    # Until its first check ahead has ended, it may yet go back to its agent.
    may_go_back = feature.awaits_check_ahead and feature.merge_check is None
    if is_submitted and feature.approval is None and not may_go_back:
        found["review"] = "needs review"
    if feature.status is Status.CRASHED:
        found["crash"] = "its agent crashed"
    if feature.changed_outside:
        found[f"outside {len(feature.changed_outside)}"] = feature.outside_note
    if feature.trouble:
        found["trouble"] = feature.trouble
    if feature.block and (feature.holder or feature.pr or feature.host):
        found[f"{feature.block.need} {feature.waiting_since}"] = feature.block.reason
    return found


def _input_block_is_stale(feature: Feature, seen: Observation) -> bool:
    if feature.block and feature.block.need is not Need.INPUT:
        return False  # it is waiting for something that matters more
    return awaited_input(feature, seen) != (feature.block.reason if feature.block else "")


def _checkpoint_due(feature: Feature, seen: Observation) -> bool:
    if feature.phase is not Phase.IMPLEMENTING:
        return False
    running = seen.run_alive or seen.holder_alive
    if feature.unsaved and running and seen.now - seen.checkpointed_at > _CHECKPOINT_RETRY:
        return True
    if not running or seen.pulse.activity in (Activity.IDLE, Activity.STOPPED):
        return (seen.pulse.heard_at or 0) > seen.checkpointed_at
    return seen.now - max(seen.checkpointed_at, seen.pulse.launched_at or 0) > CHECKPOINT_INTERVAL
