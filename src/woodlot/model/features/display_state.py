"""Reducing a feature's phase, stage and status to the one state that people see, with the command to type next.

`with_obstacle` and `with_trouble` then adjust that state for what the record does not say, such as a merge that
would be refused.
"""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from woodlot.model.checks.status import needs_anyway
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose
from woodlot.model.features.names import command, landing_command
from woodlot.model.features.record import Feature, Need, Status
from woodlot.model.landing import merge_queue
from woodlot.model.landing.ci import CiStatus
from woodlot.model.landing.pull_requests import is_pushed
from woodlot.model.sessions.activity import Activity
from woodlot.model.sessions.question import Question
from woodlot.model.sessions.stalls import STOPPED_AND_SAID, STOPPED_EARLY
from woodlot.model.text import first_line, listed


class State(StrEnum):
    """A feature's display state. The values are shown to people."""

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
    DONE = "done"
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
    REVERTED = "reverted"
    RUNNING = "running"
    SETTING_UP = "setting up"
    SET_UP_FAILED = "set-up failed"
    STARTING = "starting"
    STOPPED = "stopped"
    UNREACHABLE = "unreachable"
    WORKING = "working"
    # For these two, `DisplayState.detail` is shown in place of the value.
    BUSY = "busy"
    PULL_REQUEST = "pull request"


HALF_DONE = (State.HALF_CREATED, State.HALF_MERGED, State.HALF_REMOVED, State.HALF_UPDATED)

_BEFORE_LANDING = (State.IN_PROGRESS, State.NEEDS_REVIEW, State.APPROVED)
_AT_WORK = (State.IDLE, State.IN_PROGRESS, State.NEEDS_INPUT, State.RUNNING, State.STOPPED, State.WORKING)

# For each kind of block: the state to show, and the command that lifts the block.
_BLOCKED = {
    Need.STEP: (State.SET_UP_FAILED, "advance"),
    Need.CHECKS: (State.CHECKS_FAILED, "advance"),
    Need.AGENT: (State.EXITED, "resume"),
    Need.INPUT: (State.NEEDS_INPUT, "attach"),
    Need.PAUSE: (State.PAUSED, "advance"),
}


class DisplayState(Struct, frozen=True):
    """What is shown for a feature: its state, the reason for it, and the command to type next."""

    state: State
    next_command: str = ""
    needs_person: bool = False
    reason: str = ""
    detail: str = ""  # if set, it is shown in place of the state's value

    @property
    def label(self) -> str:
        return self.detail or self.state.value


class Observed(NamedTuple):
    """The facts about a feature that its record does not hold."""

    busy: str = ""  # the operation that is running on it
    missing: bool = False  # its worktree is not at its path
    damage: str = ""  # what is wrong with its repository or its git files
    drifted: bool = False  # it has changed since its approval
    unlanded: str = ""  # why the target lacks some of a merged feature
    reverted: bool = False  # it was merged, and a later commit has taken its change out
    gone: bool = False  # no process of its agent is running
    question: Question | None = None


class Obstacle(NamedTuple):
    """Why the command that would usually come next, such as `merge`, would be refused now."""

    reason: str
    next_command: str
    verb: str = ""  # what the screens offer in place of `merge`, if they can take that step


def display_state(feature: Feature, activity: Activity, observed: Observed) -> DisplayState:
    """Return the state to show for a feature, given its agent's activity and what else was observed."""
    shown = _base_state(feature, activity, observed)

    # An open question comes before anything else that the feature waits for, such as a review.
    if observed.question and feature.open:
        if observed.question.answerable:
            next_command = command("answer", feature.name)
        else:
            next_command = _attach_command(feature)
        return DisplayState(State.NEEDS_INPUT, next_command, needs_person=True)

    if shown.state in (State.NEEDS_INPUT, State.IDLE) and shown.next_command:
        shown = replace(shown, next_command=_command_to_reply(feature, activity))
    if feature.open and not shown.reason:
        shown = replace(shown, reason=feature.outside_note)
    if shown.state in _AT_WORK and (shown.reason or activity is not Activity.WAITING):
        shown = replace(shown, reason=_join_reasons(_setback_reason(feature), shown.reason))
    queue_note = _merge_queue_note(feature)
    if queue_note not in shown.reason:
        shown = with_note(shown, queue_note)
    if feature.trouble and not observed.busy:
        return with_trouble(shown, feature.trouble)
    return shown


def _join_reasons(*reasons: str) -> str:
    return "; ".join(reason for reason in reasons if reason)


def _merge_queue_note(feature: Feature) -> str:
    """Say that the merge queue has removed the feature's pull request or holds an earlier commit, or return ""."""
    pr = feature.pr
    if pr is None or not feature.tracked:
        return ""
    if pr.in_merge_queue and not is_pushed(feature):
        return f"pull request #{pr.number} is in the merge queue, and takes no push until it is removed there"
    return merge_queue.removal_note(pr)


def _waiting_for_person(feature: Feature, state: State, verb: str, reason: str = "") -> DisplayState:
    """Return a state in which a person has to run `woodlot VERB` on the feature."""
    return DisplayState(state, command(verb, feature.name), needs_person=True, reason=reason)


def _command_to_reply(feature: Feature, activity: Activity) -> str:
    """Return `send` for an agent that has ended its turn and waits for words, and otherwise `attach`."""
    has_ended_turn = feature.block is not None and feature.block.reason.startswith(
        (STOPPED_AND_SAID, STOPPED_EARLY)
    )
    attach = _attach_command(feature)
    # The record lags behind an agent that has since reached a dialog, where no message can be typed.
    if attach and has_ended_turn and activity is not Activity.WAITING:
        return command("send", feature.name, "TEXT")
    return attach


def _attach_command(feature: Feature) -> str:
    """Return the `attach` command, or "" if the agent runs in the person's own terminal, where `attach` cannot go."""
    started_by_hand = feature.holder is not None and not feature.holder.spawned
    in_foreground = feature.agent is not None and feature.agent.foreground
    return "" if started_by_hand or in_foreground else command("attach", feature.name)


def _busy_reason(feature: Feature, purpose: str) -> str:
    """Explain why the feature's lock is held, or return "" if the lock's purpose says enough."""
    if purpose == Purpose.QUEUED:
        return "it waits for other features' set-up or checks (max_parallel_checks)"
    if purpose == Purpose.SETTING_UP and feature.phase is Phase.INITIALIZED:
        return "its tests are running once, as a baseline"
    return ""


def _setback_reason(feature: Feature) -> str:
    """Return what kept the feature out of review or sent it back to work, or "" if nothing did."""
    if feature.failed_checks:
        return "its last `ready` failed"
    if feature.conflicts:
        return f"its update conflicted in {listed(feature.conflicts)}"
    if feature.conflicting_branch:
        return f"it did not land on {feature.conflicting_branch}"
    if feature.reverted:
        return f"it was reverted: {first_line(feature.reverted.reason)}"
    return ""


def _base_state(feature: Feature, activity: Activity, observed: Observed) -> DisplayState:
    """Choose the feature's state, before questions and notes are added. The first case that applies wins."""
    if feature.finished and observed.reverted:
        return DisplayState(
            State.REVERTED, command("restore", feature.name), reason=_reverted_reason(feature)
        )
    if feature.finished:
        return DisplayState(State.CLEANED if feature.phase is Phase.CLEANED else State.ABANDONED)

    needs_input_during_set_up = feature.phase in PREPARING and feature.blocked_by(Need.INPUT)
    if observed.busy and not needs_input_during_set_up:
        return DisplayState(State.BUSY, reason=_busy_reason(feature, observed.busy), detail=observed.busy)

    if feature.removing:
        return _waiting_for_person(feature, State.HALF_REMOVED, "abandon" if feature.open else "clean")
    if feature.phase is None:
        return _waiting_for_person(feature, State.HALF_CREATED, "spawn" if feature.agent else "new")
    if observed.damage:
        state = State.MISSING if observed.missing else State.DAMAGED
        return DisplayState(state, "woodlot doctor --fix", needs_person=True, reason=observed.damage)
    if feature.phase is Phase.MERGED:
        return _merged_state(feature, observed)
    if observed.missing:
        reason = "its worktree is gone, was replaced, or has lost its link to git"
        return _waiting_for_person(feature, State.MISSING, "restore", reason)
    if feature.updating:
        return _waiting_for_person(feature, State.HALF_UPDATED, "update")

    if feature.phase is Phase.REVIEW and feature.landing:
        merge_again = landing_command("merge", feature, feature.landing.target)
        return DisplayState(State.HALF_MERGED, merge_again, needs_person=True)
    if feature.phase is Phase.REVIEW and observed.drifted:
        return _waiting_for_person(feature, State.NEEDS_REVIEW, "review", "it changed after you approved it")

    pull_request_state = _pull_request_state(feature)
    if pull_request_state is not None:
        return pull_request_state
    if feature.phase is Phase.REVIEW:
        return _review_state(feature)
    return _state_before_review(feature, activity, observed)


def _reverted_reason(feature: Feature) -> str:
    return f"it was merged, and a later commit on {feature.target} has reverted it"


def _merged_state(feature: Feature, observed: Observed) -> DisplayState:
    if observed.reverted:
        return _waiting_for_person(feature, State.REVERTED, "revise", _reverted_reason(feature))
    state = State.DONE if feature.report else State.MERGED
    if observed.unlanded:
        reason = "; ".join([*feature.flags, observed.unlanded])
        return _waiting_for_person(feature, state, "revise", reason)
    clean = command("clean", feature.name)
    return DisplayState(state, clean, needs_person=bool(feature.flags), reason="; ".join(feature.flags))


def _pull_request_state(feature: Feature) -> DisplayState | None:
    """Return the state of a feature that is waiting on its pull request, or None for any other feature."""
    pr = feature.pr
    if pr is None:
        return None

    if feature.block and feature.blocked_by(Need.PR):
        reason = feature.block.reason
        if pr.closed:
            return _waiting_for_person(feature, State.PR_CLOSED, "abandon", reason)
        if pr.ci_status == CiStatus.FAILING:
            return _waiting_for_person(feature, State.CI_FAILING, "show", reason)
        verb = "review" if pr.unanswered else "show"
        return _waiting_for_person(feature, State.PR_NEEDS_YOU, verb, reason)

    if is_pushed(feature):
        detail = f"PR #{pr.number}: {merge_queue.progress(pr)}"
        return DisplayState(State.PULL_REQUEST, reason=pr.problem, detail=detail)
    return None


def _state_before_review(feature: Feature, activity: Activity, observed: Observed) -> DisplayState:
    """Return the state of a feature that is being set up or implemented."""
    if feature.awaits_slot:
        return DisplayState(State.QUEUED, reason="your reply waits for a place under max_agents")

    agent = feature.agent
    running = agent is not None and agent.runner is not None
    stopping = agent is not None and agent.stopping
    died = running and not stopping and observed.gone
    if feature.status is Status.CRASHED or died:
        return _waiting_for_person(feature, State.CRASHED, "resume")

    if feature.block and feature.blocked_by(Need.STEP) and feature.phase is Phase.INITIALIZED:
        return _waiting_for_person(feature, State.BASELINE_FAILED, "advance", feature.block.reason)
    # The supervisor lifts a block for input only a moment after the agent has continued.
    block_is_stale = feature.blocked_by(Need.INPUT) and activity is Activity.WORKING
    if feature.block and not block_is_stale:
        state, verb = _BLOCKED[feature.block.need]
        return _waiting_for_person(feature, state, verb, feature.block.reason)

    if feature.phase in PREPARING:
        if running:
            return DisplayState(State.SETTING_UP)
        return _waiting_for_person(feature, State.NOT_SET_UP, "advance")

    if activity is Activity.WAITING:
        return _waiting_for_person(feature, State.NEEDS_INPUT, "attach")
    if activity is Activity.IDLE:
        return DisplayState(State.IDLE, command("attach", feature.name) if running else "")
    if activity is Activity.WORKING:
        return DisplayState(State.WORKING)

    if agent is None:
        return DisplayState(State.IN_PROGRESS, command("ready", feature.name))
    if running:
        return DisplayState(State.STARTING if agent.hooked else State.RUNNING)
    return DisplayState(State.STOPPED, command("resume", feature.name))


def _review_state(feature: Feature) -> DisplayState:
    """Return the state of a feature in review: either it needs review, or it is approved."""
    reason = needs_anyway(feature)
    if feature.approval is None:
        if feature.awaits_check_ahead and not reason:
            reason = "it is still being checked in a fresh checkout"
        return _waiting_for_person(feature, State.NEEDS_REVIEW, "review", reason)

    is_flaky = feature.review is not None and feature.review.flaky is not None
    land = command(landing_verb(feature), feature.name, "--anyway" if is_flaky else "")
    return DisplayState(State.APPROVED, land, needs_person=True, reason=reason)


def state_label(state: str, feature: Feature | None) -> str:
    """Return a state as the screens name it. In JSON, `queued` also stands for two waits of a started feature."""
    if state != State.QUEUED or feature is None:
        return state
    return "waiting for a place" if feature.awaits_slot else "waiting to check"


def waiting_since(feature: Feature) -> str:
    """Return when the feature began to need a person for what it needs now."""
    if feature.approval and feature.open and not feature.block:
        return feature.approval.at
    return feature.waiting_since


def landing_verb(feature: Feature) -> str:
    """Return the command that lands this feature: `pr` or `merge`."""
    return "pr" if feature.land == "pr" or feature.tracked else "merge"


def available_verbs(feature: Feature, shown: DisplayState) -> list[str]:
    """Return the commands that it makes sense for a person to run on the feature now."""
    is_on_target = bool(feature.merged_at) and not feature.report and shown.state is not State.REVERTED
    revert = ["revert"] if is_on_target else []
    if feature.finished or shown.state is State.MISSING:
        return ["restore", "abandon"] if feature.open else ["restore", *revert]
    if not feature.open:
        return ["clean", "revise", *revert]

    has_runner = feature.agent is not None and feature.agent.runner is not None
    running = has_runner and shown.state is not State.CRASHED
    approved = feature.approval is not None and shown.state is not State.NEEDS_REVIEW
    being_checked = shown.state is State.BUSY and feature.checking is not None
    applicable = {
        "attach": running,
        "send": running and not approved,
        "resume": not running and feature.phase is Phase.IMPLEMENTING,
        "review": feature.phase is Phase.REVIEW or being_checked,
        "advance": feature.blocked_by(Need.STEP, Need.CHECKS, Need.PAUSE) or feature.awaits_slot,
        "merge": approved,
        "pr": approved,
        f"{landing_verb(feature)}-anyway": approved and bool(needs_anyway(feature)),
        "compare": bool(feature.attempt_of),
        "pick": bool(feature.attempt_of),
        "abandon": True,
    }
    return [verb for verb, applies in applicable.items() if applies]


def with_obstacle(
    shown: DisplayState, offered_verbs: list[str], obstacle: Obstacle | None
) -> tuple[DisplayState, list[str]]:
    """Return the state and verbs, changed to advise the step that removes the obstacle in place of a merge."""
    if obstacle is None or shown.state not in _BEFORE_LANDING:
        return shown, offered_verbs

    kept_verbs = []
    for verb in offered_verbs:
        if verb == "merge":
            verb = obstacle.verb
        if verb and verb != "merge-anyway":
            kept_verbs.append(verb)

    reason = _join_reasons(obstacle.reason, shown.reason)
    return replace(shown, reason=reason, next_command=obstacle.next_command), kept_verbs


def with_trouble(shown: DisplayState, trouble: str) -> DisplayState:
    """Return the same state, marked as needing a person, with `trouble` at the start of its reason."""
    return replace(shown, needs_person=True, reason=_join_reasons(trouble, shown.reason))


def with_note(shown: DisplayState, note: str) -> DisplayState:
    """Return the same state, with any `note` at the end of its reason."""
    return replace(shown, reason=_join_reasons(shown.reason, note)) if note else shown
