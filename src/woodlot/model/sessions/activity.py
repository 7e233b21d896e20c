"""What an agent is doing, worked out from what its hook has reported."""

from collections.abc import Iterable
from contextlib import suppress
from enum import StrEnum
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from woodlot.model.sessions.usage_limits import is_limit

T = TypeVar("T")

WINDOW = 32_000  # bytes from the end of the log: a few hundred entries are plenty to tell the present state
STARTUP_SECONDS = 10  # a client that has started will have called its hook within this time


class Activity(StrEnum):
    WORKING = "working"
    IDLE = "idle"
    WAITING = "waiting"
    STOPPED = "stopped"
    UNKNOWN = "unknown"


class ActivityEntry(Struct, frozen=True):
    """One line of the activity log. The hook writes most; the pane's runner adds what no hook reports."""

    at: float
    # launch, start, prompt, call, result, ask, unheld, answered, stop, pause, interrupted, error, stall or end
    kind: str
    call: str = ""  # pairs a tool call with its result
    actor: str = ""  # a subagent's id; empty for the main agent
    detail: str = ""
    question: str = ""  # the id of what a dialog asks
    shell: str = ""  # not empty for the call or the result of a shell command


class Limit(Struct, frozen=True):
    """A usage limit that an agent has met."""

    words: str  # the client's error message
    at: float
    times: int  # how often in a row the agent has met it


class ActivityState(Struct, frozen=True):
    """What an agent is doing, according to its activity log."""

    activity: Activity = Activity.UNKNOWN
    reason: str = ""  # what it is waiting for
    last_words: str = ""  # the message that ended its last turn
    heard_at: float | None = None  # the time of the latest entry
    launched_at: float | None = None
    prompted_at: float | None = None
    commanded_at: float = 0  # when its last shell command ended
    limit: Limit | None = None
    transcript: str = ""
    questions: tuple[str, ...] = ()  # the question's id for each open dialog, oldest first
    mid_call: bool = False  # a tool call is under way, so a dialog could open at any moment
    stall: str = ""  # why it is stuck, although no hook has said so

    @property
    def dialog_open(self) -> bool:
        return bool(self.questions)

    def stopped(self) -> "ActivityState":
        """Return the state after the agent's process has ended."""
        return replace(self, activity=Activity.STOPPED, reason="", questions=(), stall="")

    def as_shown(self) -> "ActivityState":
        """Return the state to show a person, in which a stuck agent is waiting, whatever its hook last reported."""
        if not self.stall:
            return self
        return replace(self, activity=Activity.WAITING, reason=self.stall)


def read_lines(log: bytes, kind: type[T]) -> list[T]:
    """Decode each line of a JSON Lines log as `kind`, and skip the lines that cannot be decoded."""
    values = []
    for line in log.splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # a window on the log may begin inside a line
            values.append(msgspec.json.decode(line, type=kind))
    return values


def activity_state(entries: Iterable[ActivityEntry]) -> ActivityState:
    """Replay the entries of an activity log, oldest first, and return the state that they lead to."""
    state = ActivityState()
    dialogs: list[ActivityEntry] = []
    calls: dict[str, str] = {}
    for entry in entries:
        if entry.kind == "stall":  # an empty detail ends the stall
            state = replace(state, stall=entry.detail)
            continue

        state = replace(state, heard_at=entry.at, limit=_limit_after(entry, state.limit))
        if state.stall and not entry.actor:
            state = replace(state, stall="")
        state = _state_after(entry, state)
        dialogs = _dialogs_after(entry, dialogs)
        calls = _calls_after(entry, calls)

    if dialogs:
        questions = tuple(dialog.question for dialog in dialogs)
        state = replace(state, activity=Activity.WAITING, reason=dialogs[0].detail, questions=questions)
    return replace(state, mid_call=bool(calls))


def _state_after(entry: ActivityEntry, state: ActivityState) -> ActivityState:
    """Return the state after one entry, apart from the dialogs, the calls and the usage limit."""
    match entry.kind:
        case "launch":
            return ActivityState(launched_at=entry.at)
        case "start" | "interrupted":
            return replace(state, activity=Activity.IDLE, reason="", last_words="")
        case "prompt":
            return replace(
                state, activity=Activity.WORKING, reason="", prompted_at=entry.at, transcript=entry.detail
            )
        case "call":
            # Only the end of the log is read, so the prompt that led to this call may be missing.
            prompted_at = state.prompted_at or entry.at
            return replace(state, activity=Activity.WORKING, reason="", prompted_at=prompted_at)
        case "result" if entry.shell:
            return replace(state, commanded_at=entry.at)
        case "stop" if not entry.actor and state.activity is not Activity.WAITING:
            return replace(state, activity=Activity.IDLE, last_words=entry.detail)
        case "error":
            return replace(state, activity=Activity.WAITING, reason=entry.detail)
        case "end":
            return state.stopped()
    return state


def _limit_after(entry: ActivityEntry, limit: Limit | None) -> Limit | None:
    """Return the usage limit that the agent is at after one entry, if any."""
    if entry.kind == "error" and is_limit(entry.detail):
        times = limit.times + 1 if limit else 1
        return Limit(entry.detail, entry.at, times)
    # A prompt does not end a limit, because it may only meet the limit again.
    if entry.kind in ("call", "stop", "error", "interrupted", "end") and not entry.actor:
        return None
    return limit


def _calls_after(entry: ActivityEntry, calls: dict[str, str]) -> dict[str, str]:
    """Return the tool calls that are under way after one entry, as the actor of each by the call's id."""
    match entry.kind:
        case "call":
            return calls | {entry.call: entry.actor}
        case "result":
            return {call: actor for call, actor in calls.items() if call != entry.call}
        case "stop" | "pause":  # a pause is a stop while background tasks still run
            return {call: actor for call, actor in calls.items() if actor != entry.actor}
        case "launch" | "start" | "interrupted" | "error" | "end":
            return {}
    return calls


def _dialogs_after(entry: ActivityEntry, dialogs: list[ActivityEntry]) -> list[ActivityEntry]:
    """Return the dialogs that are open after one entry."""

    def stays_open(dialog: ActivityEntry) -> bool:
        # Calls run side by side, so a dialog lasts until its own call ends. If that call is not known,
        # it lasts until any call of the same actor ends.
        if dialog.call:
            return dialog.call != entry.call
        return dialog.actor != entry.actor

    match entry.kind:
        case "ask":
            return [*filter(stays_open, dialogs), entry]
        case "result":
            return list(filter(stays_open, dialogs))
        case "stop" | "pause":
            return [dialog for dialog in dialogs if dialog.actor != entry.actor]
        case "unheld":  # the dialog's hook was ended, as when a person refuses, so no result will come
            return [
                replace(dialog, call="") if dialog.question == entry.question else dialog
                for dialog in dialogs
            ]
        case "answered" if entry.question:
            return [dialog for dialog in dialogs if dialog.question != entry.question]
        case "launch" | "start" | "interrupted" | "error" | "end" | "prompt" | "answered":
            return []
    return dialogs


def command_spans(entries: Iterable[ActivityEntry]) -> list[tuple[float, float]]:
    """Return when each shell command began and ended. One that is still running ends at infinity."""
    spans: list[tuple[float, float]] = []
    running: list[ActivityEntry] = []
    for entry in entries:
        if entry.kind == "call" and entry.shell:
            running.append(entry)
        elif entry.kind == "result" and (entry.shell or entry.call):
            for call in running:
                if call.call == entry.call and call.actor == entry.actor:
                    running.remove(call)
                    spans.append((call.at, entry.at))
                    break
        elif entry.kind in ("launch", "interrupted", "error", "end", "stop") and not entry.actor:
            spans.extend((call.at, entry.at) for call in running)
            running.clear()

    spans.extend((call.at, float("inf")) for call in running)
    return spans
