"""A feature's phase, stage and status as one plain state, with the command to type next."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from woodlot.model.checks.status import needs_anyway
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose
from woodlot.model.features.names import command, landing_command
from woodlot.model.features.record import Feature, Need, Status
from woodlot.model.landing.ci import CiStatus
from woodlot.model.landing.pull_requests import is_pushed
from woodlot.model.sessions.activity import Activity
from woodlot.model.sessions.question import Question
from woodlot.model.text import listed


class State(StrEnum):
    """The values are what people are shown."""

    ABANDONED = "abandoned"
    APPROVED = "approved"
    BASELINE_FAILED = "baseline failed"
    BLOCKED = "blocked"
    CHECKS_FAILED = "checks failed"
    CI_FAILING = "CI failing"
    PR_NEEDS_YOU = "PR needs you"
    CLEANED = "cleaned"
    CRASHED = "crashed"
    DAMAGED = "damaged"
    EXITED = "exited"
    HALF_CREATED = "half created"
    HALF_MERGED = "half merged"
    HALF_REMOVED = "half removed"
    HALF_UPDATED = "half updated"
    IDLE = "idle"
    IN_PROGRESS = "in progress"
    MERGED = "merged"
    MISSING = "missing"
    NEEDS_INPUT = "needs input"
    NEEDS_REVIEW = "needs review"
    NOT_SET_UP = "not set up"
    PAUSED = "paused"
    PR_CLOSED = "PR closed"
    QUEUED = "queued"
    RUNNING = "running"
    SETTING_UP = "setting up"
    SET_UP_FAILED = "set-up failed"
    STARTING = "starting"
    STOPPED = "stopped"
    UNREACHABLE = "unreachable"
    WORKING = "working"
    # These two are shown by their detail.
    BUSY = "busy"
    PULL_REQUEST = "pull request"


HALF_DONE = (State.HALF_CREATED, State.HALF_MERGED, State.HALF_REMOVED, State.HALF_UPDATED)

_AT_WORK = (State.IDLE, State.IN_PROGRESS, State.NEEDS_INPUT, State.RUNNING, State.STOPPED, State.WORKING)


class DisplayState(Struct, frozen=True):
    state: State
    next_command: str = ""
    needs_person: bool = False
    reason: str = ""
    detail: str = ""

    @property
    def label(self) -> str:
        return self.detail or self.state.value


_BLOCKED = {
    Need.STEP: (State.SET_UP_FAILED, "advance"),
    Need.CHECKS: (State.CHECKS_FAILED, "advance"),
    Need.AGENT: (State.EXITED, "resume"),
    Need.INPUT: (State.NEEDS_INPUT, "attach"),
    Need.PAUSE: (State.PAUSED, "advance"),
}


class Observed(NamedTuple):
    """What has been seen of a feature that its record does not say."""

    busy: str = ""  # the operation that is running on it
    missing: bool = False
    damage: str = ""  # to its repository or its git files
    drifted: bool = False  # it has changed since its approval
    unlanded: str = ""  # why the target lacks some of a merged feature
    gone: bool = False  # no process of its agent is running
    question: Question | None = None


def display_state(feature: Feature, activity: Activity, seen: Observed) -> DisplayState:
    now = _standing(feature, activity, seen)
    if seen.question and feature.open:  # whatever else it waits for, as while it answers a reviewer
        step = command("answer", feature.name) if seen.question.answerable else _attach_command(feature)
        return DisplayState(State.NEEDS_INPUT, step, True)
    if now.state in (State.NEEDS_INPUT, State.IDLE) and now.next_command:
        now = replace(now, next_command=_attach_command(feature))
    if feature.open and not now.reason:
        now = replace(now, reason=feature.outside_note)
    if now.state in _AT_WORK and (now.reason or activity is not Activity.WAITING):
        now = replace(now, reason="; ".join(filter(None, [_setback(feature), now.reason])))
    if feature.trouble and not seen.busy:
        return replace(now, needs_person=True, reason="; ".join(filter(None, [feature.trouble, now.reason])))
    return now


def _attach_command(feature: Feature) -> str:
    """Empty for an agent in a terminal of the person's own, where `attach` cannot go."""
    started_by_hand = feature.holder is not None and not feature.holder.spawned
    in_foreground = feature.agent is not None and feature.agent.foreground
    return "" if started_by_hand or in_foreground else command("attach", feature.name)


def _busy_with(feature: Feature, purpose: str) -> str:
    if purpose == Purpose.QUEUED:
        return "it waits for other features' set-up or checks (max_parallel_checks)"
    at_baseline = purpose == Purpose.SETTING_UP and feature.phase is Phase.INITIALIZED
    return "its tests are running once, as a baseline" * at_baseline


def _setback(feature: Feature) -> str:
    """What has kept it out of review, or put it back to work."""
    if feature.failed_checks:
        return "its last `ready` failed"
    if feature.conflicts:
        return f"its update conflicted in {listed(feature.conflicts)}"
    return feature.clashed_with and f"it did not land on {feature.clashed_with}"


def _standing(feature: Feature, activity: Activity, seen: Observed) -> DisplayState:
    def waiting(state: State, verb: str, reason: str = "") -> DisplayState:
        return DisplayState(state, command(verb, feature.name), True, reason)

    if feature.finished:
        return DisplayState(State.CLEANED if feature.phase is Phase.CLEANED else State.ABANDONED)
    if seen.busy and not (feature.phase in PREPARING and feature.blocked_by(Need.INPUT)):
        return DisplayState(State.BUSY, reason=_busy_with(feature, seen.busy), detail=seen.busy)
    if feature.removing:
        return waiting(State.HALF_REMOVED, "abandon" if feature.open else "clean")
    if feature.phase is None:
        return waiting(State.HALF_CREATED, "spawn" if feature.agent else "new")
    if seen.damage:
        return DisplayState(
            State.MISSING if seen.missing else State.DAMAGED, "woodlot doctor --fix", True, seen.damage
        )
    if feature.phase is Phase.MERGED and seen.unlanded:
        return waiting(State.MERGED, "revise", "; ".join([*feature.flags, seen.unlanded]))
    if feature.phase is Phase.MERGED:
        return DisplayState(
            State.MERGED, command("clean", feature.name), bool(feature.flags), "; ".join(feature.flags)
        )
    if seen.missing:
        return waiting(
            State.MISSING, "restore", "its worktree is gone, was replaced, or has lost its link to git"
        )
    if feature.updating:
        return waiting(State.HALF_UPDATED, "update")
    if feature.phase is Phase.REVIEW and feature.landing:
        return DisplayState(
            State.HALF_MERGED, landing_command("merge", feature, feature.landing.target), True
        )
    if feature.phase is Phase.REVIEW and seen.drifted:
        return waiting(State.NEEDS_REVIEW, "review", "it changed after you approved it")
    if feature.pr and feature.block and feature.blocked_by(Need.PR):
        if feature.pr.closed:
            return waiting(State.PR_CLOSED, "abandon", feature.block.reason)
        if feature.pr.ci_status == CiStatus.FAILING:
            return waiting(State.CI_FAILING, "show", feature.block.reason)
        return waiting(
            State.PR_NEEDS_YOU, "review" if feature.pr.unanswered else "show", feature.block.reason
        )
    if feature.pr and is_pushed(feature):
        detail = f"PR #{feature.pr.number}: CI {feature.pr.ci_status}"
        return DisplayState(State.PULL_REQUEST, reason=feature.pr.problem, detail=detail)
    if feature.phase is Phase.REVIEW:
        return _in_review(feature)
    if feature.awaits_place:
        return DisplayState(State.QUEUED, reason="its feedback waits for a place under max_agents")
    died = (
        feature.agent is not None
        and feature.agent.runner is not None
        and not feature.agent.stopping
        and seen.gone
    )
    if feature.status is Status.CRASHED or died:
        return waiting(State.CRASHED, "resume")
    if feature.block and feature.blocked_by(Need.STEP) and feature.phase is Phase.INITIALIZED:
        return waiting(State.BASELINE_FAILED, "advance", feature.block.reason)
    # The supervisor lifts a block for input a moment after the agent goes on.
    if feature.block and not (feature.blocked_by(Need.INPUT) and activity is Activity.WORKING):
        return waiting(*_BLOCKED[feature.block.need], feature.block.reason)
    running = feature.agent is not None and feature.agent.runner is not None
    if feature.phase in PREPARING:
        return DisplayState(State.SETTING_UP) if running else waiting(State.NOT_SET_UP, "advance")
    if activity is Activity.WAITING:
        return waiting(State.NEEDS_INPUT, "attach")
    if activity is Activity.IDLE:
        return DisplayState(State.IDLE, command("attach", feature.name) if running else "")
    if activity is Activity.WORKING:
        return DisplayState(State.WORKING)
    if running:
        return DisplayState(State.STARTING if feature.agent and feature.agent.hooked else State.RUNNING)
    if feature.agent:
        return DisplayState(State.STOPPED, command("resume", feature.name))
    return DisplayState(State.IN_PROGRESS, command("ready", feature.name))


def _in_review(feature: Feature) -> DisplayState:
    reason = needs_anyway(feature)
    if feature.approval is None:
        if feature.awaits_check_ahead and not reason:
            reason = "it is still being checked in a fresh checkout"
        return DisplayState(State.NEEDS_REVIEW, command("review", feature.name), True, reason)
    is_flaky = feature.review is not None and feature.review.flaky is not None
    land = command(landing_verb(feature), feature.name, "--anyway" if is_flaky else "")
    return DisplayState(State.APPROVED, land, True, reason)


def landing_verb(feature: Feature) -> str:
    return "pr" if feature.land == "pr" or feature.tracked else "merge"


def verbs(feature: Feature, now: DisplayState) -> list[str]:
    """What it makes sense for a person to do to it now."""
    if feature.finished or now.state is State.MISSING:
        return ["restore"] + ["abandon"] * feature.open
    if not feature.open:
        return ["clean", "revise"]
    running = (
        feature.agent is not None and feature.agent.runner is not None and now.state is not State.CRASHED
    )
    approved = feature.approval is not None and now.state is not State.NEEDS_REVIEW
    sensible = {
        "attach": running,
        "send": running and not approved,
        "resume": not running and feature.phase is Phase.IMPLEMENTING,
        "review": feature.phase is Phase.REVIEW or (now.state is State.BUSY and feature.checking is not None),
        "advance": feature.blocked_by(Need.STEP, Need.CHECKS, Need.PAUSE) or feature.awaits_place,
        "merge": approved,
        "pr": approved,
        f"{landing_verb(feature)}-anyway": approved and bool(needs_anyway(feature)),
        "compare": bool(feature.attempt_of),
        "pick": bool(feature.attempt_of),
        "abandon": True,
    }
    return [verb for verb, wanted in sensible.items() if wanted]


# FOLDED IN: What holds a feature up although its record does not say so, and how that changes what is
# shown.

_BEFORE_LANDING = (State.IN_PROGRESS, State.NEEDS_REVIEW, State.APPROVED)


class Obstacle(NamedTuple):
    """Why the command that would usually come next, such as `merge`, would be refused now."""

    reason: str
    next_command: str
    verb: str = ""  # what the screens offer in place of `merge`, if they can take that step


def with_obstacle(
    now: DisplayState, verbs: list[str], obstacle: Obstacle | None
) -> tuple[DisplayState, list[str]]:
    """Advise the step that removes the obstacle, and offer no merge."""
    if obstacle is None or now.state not in _BEFORE_LANDING:
        return now, verbs
    reason = "; ".join(filter(None, [obstacle.reason, now.reason]))
    offered = [obstacle.verb if verb == "merge" else verb for verb in verbs if verb != "merge-anyway"]
    return replace(now, reason=reason, next_command=obstacle.next_command), list(filter(None, offered))


def with_trouble(now: DisplayState, trouble: str) -> DisplayState:
    """The same state, but it needs a person, and the trouble comes first in its reason."""
    reason = "; ".join(filter(None, [trouble, now.reason]))
    return replace(now, needs_person=True, reason=reason)
