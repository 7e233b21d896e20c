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

WINDOW = 32_000  # bytes from the end of the log: a few hundred signals are plenty to tell the present state
STARTUP_SECONDS = 10  # by when a client that has started will have called its hook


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

    words: str  # the client's
    at: float
    times: int  # in a row


class ActivityState(Struct, frozen=True):
    activity: Activity = Activity.UNKNOWN
    reason: str = ""  # what it is waiting for
    last_words: str = ""  # how its last turn ended
    heard_at: float | None = None
    launched_at: float | None = None
    prompted_at: float | None = None
    commanded_at: float = 0  # when its last shell command ended
    limit: Limit | None = None
    transcript: str = ""
    questions: tuple[str, ...] = ()  # one for each open dialog, oldest first
    mid_call: bool = False  # a tool call is under way, so a dialog could open at any moment
    stall: str = ""  # why it is stuck, although no hook has said so

    @property
    def dialog_open(self) -> bool:
        return bool(self.questions)

    def stopped(self) -> "ActivityState":
        return replace(self, activity=Activity.STOPPED, reason="", questions=(), stall="")

    def as_shown(self) -> "ActivityState":
        """To a person, an agent that is stuck is waiting, whatever its hooks last reported."""
        if not self.stall:
            return self
        return replace(self, activity=Activity.WAITING, reason=self.stall)


def read_lines(log: bytes, kind: type[T]) -> list[T]:
    found = []
    for line in log.splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # a window on the log may begin inside a line
            found.append(msgspec.json.decode(line, type=kind))
    return found


def activity_state(signals: Iterable[ActivityEntry]) -> ActivityState:
    now = ActivityState()
    dialogs: list[ActivityEntry] = []
    calls: dict[str, str] = {}
    for signal in signals:
        if signal.kind == "stall":  # an empty detail ends it
            now = replace(now, stall=signal.detail)
            continue
        now = replace(now, heard_at=signal.at)
        if now.stall and not signal.actor:
            now = replace(now, stall="")
        if signal.kind in ("launch", "start", "interrupted", "error", "end"):
            calls.clear()
        dialogs = _dialogs_after(signal, dialogs)
        if signal.kind == "error" and is_limit(signal.detail):
            now = replace(now, limit=Limit(signal.detail, signal.at, now.limit.times + 1 if now.limit else 1))
        elif (
            now.limit and signal.kind in ("call", "stop", "error", "interrupted", "end") and not signal.actor
        ):
            now = replace(now, limit=None)  # not at a prompt, which may only meet it again
        match signal.kind:
            case "launch":
                now = ActivityState(launched_at=signal.at)
            case "start" | "interrupted":
                now = replace(now, activity=Activity.IDLE, reason="", last_words="")
            case "prompt":
                now = replace(
                    now, activity=Activity.WORKING, reason="", prompted_at=signal.at, transcript=signal.detail
                )
            case "call":
                # The log is read from its end, so the prompt that led to this call may be out of sight.
                now = replace(
                    now, activity=Activity.WORKING, reason="", prompted_at=now.prompted_at or signal.at
                )
                calls[signal.call] = signal.actor
            case "result":
                calls.pop(signal.call, None)
                now = replace(now, commanded_at=signal.at) if signal.shell else now
            case "stop" | "pause":  # a pause is a stop while background tasks still run
                calls = {call: actor for call, actor in calls.items() if actor != signal.actor}
                if signal.kind == "stop" and not signal.actor and now.activity is not Activity.WAITING:
                    now = replace(now, activity=Activity.IDLE, last_words=signal.detail)
            case "error":
                now = replace(now, activity=Activity.WAITING, reason=signal.detail)
            case "end":
                now = now.stopped()
    if dialogs:
        asked = tuple(dialog.question for dialog in dialogs)
        now = replace(now, activity=Activity.WAITING, reason=dialogs[0].detail, questions=asked)
    return replace(now, mid_call=bool(calls))


def command_spans(signals: Iterable[ActivityEntry]) -> list[tuple[float, float]]:
    """When each shell command began and ended. One that is still running has no end."""
    spans: list[tuple[float, float]] = []
    running: list[ActivityEntry] = []
    for signal in signals:
        if signal.kind == "call" and signal.shell:
            running.append(signal)
        elif signal.kind == "result":
            alike = (call for call in running if (call.call, call.actor) == (signal.call, signal.actor))
            if (signal.shell or signal.call) and (call := next(alike, None)):
                running.remove(call)
                spans.append((call.at, signal.at))
        elif signal.kind in ("launch", "interrupted", "error", "end", "stop") and not signal.actor:
            spans, running = spans + [(call.at, signal.at) for call in running], []
    return spans + [(call.at, float("inf")) for call in running]


def _dialogs_after(signal: ActivityEntry, dialogs: list[ActivityEntry]) -> list[ActivityEntry]:
    """Calls run side by side, so a dialog lasts until its own call ends or, failing that, any of its actor's."""

    def outlasts(dialog: ActivityEntry) -> bool:
        return dialog.call != signal.call if dialog.call else dialog.actor != signal.actor

    match signal.kind:
        case "ask":
            return [*filter(outlasts, dialogs), signal]
        case "result":
            return list(filter(outlasts, dialogs))
        case "stop" | "pause":
            return [dialog for dialog in dialogs if dialog.actor != signal.actor]
        case "unheld":  # its hook was ended, as when a person refuses, after which no result comes
            return [
                replace(dialog, call="") if dialog.question == signal.question else dialog
                for dialog in dialogs
            ]
        case "answered" if signal.question:
            return [dialog for dialog in dialogs if dialog.question != signal.question]
        case "launch" | "start" | "interrupted" | "error" | "end" | "prompt" | "answered":
            return []
    return dialogs
