"""What an agent is doing, worked out from what its hook has reported."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

STARTUP_SECONDS = 10  # by when a client that has started will have called its hook


class Activity(StrEnum):
    WORKING = "working"
    IDLE = "idle"
    WAITING = "waiting"
    STOPPED = "stopped"
    UNKNOWN = "unknown"


class Signal(Struct, frozen=True):
    """One line of the activity log. The hook writes most; the pane's runner adds what no hook reports."""

    at: float
    kind: str  # launch, start, prompt, call, result, ask, answered, stop, pause, interrupted, error or end
    call: str = ""  # pairs a tool call with its result
    actor: str = ""  # a subagent's id; empty for the main agent
    detail: str = ""


class Pulse(Struct, frozen=True):
    activity: Activity = Activity.UNKNOWN
    reason: str = ""  # what it is waiting for
    last_words: str = ""  # how its last turn ended
    heard_at: float | None = None
    launched_at: float | None = None
    prompted_at: float | None = None
    transcript: str = ""
    dialog_open: bool = False
    mid_call: bool = False  # a tool call is under way, so a dialog could open at any moment

    def stopped(self) -> "Pulse":
        return replace(self, activity=Activity.STOPPED, reason="")


def pulse(signals: Iterable[Signal]) -> Pulse:
    now = Pulse()
    # Subagents work side by side: one's progress does not answer another's dialog.
    dialogs: dict[str, str] = {}
    calls: dict[str, str] = {}
    for signal in signals:
        now = replace(now, heard_at=signal.at)
        if signal.kind in ("launch", "start", "interrupted", "error", "end"):
            calls.clear()
        if signal.kind in ("launch", "start", "interrupted", "error", "end", "prompt", "answered"):
            dialogs.clear()
        match signal.kind:
            case "launch":
                now = Pulse(launched_at=signal.at)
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
                dialogs.pop(signal.actor, None)
            case "ask":
                dialogs[signal.actor] = signal.detail
            case "stop" | "pause":  # a pause is a stop while background tasks still run
                calls = {call: actor for call, actor in calls.items() if actor != signal.actor}
                dialogs.pop(signal.actor, None)
                if signal.kind == "stop" and not signal.actor and now.activity is not Activity.WAITING:
                    now = replace(now, activity=Activity.IDLE, last_words=signal.detail)
            case "error":
                now = replace(now, activity=Activity.WAITING, reason=signal.detail)
            case "end":
                now = now.stopped()
    if dialogs:
        now = replace(now, activity=Activity.WAITING, reason=next(iter(dialogs.values())), dialog_open=True)
    return replace(now, mid_call=bool(calls))
