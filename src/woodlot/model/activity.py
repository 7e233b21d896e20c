"""What an agent is doing, worked out from what its hook has reported."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

STARTUP_SECONDS = 10  # by when a client that has started will have called its hook


class Activity(StrEnum):
    WORKING = "working"
    IDLE = "idle"
    WAITING = "waiting"
    STOPPED = "stopped"
    UNKNOWN = "unknown"


class Signal(Struct, frozen=True):
    """One line of the activity log."""

    at: float
    kind: str  # launch, start, prompt, call, result, ask, stop, error or end
    call: str = ""  # pairs a tool call with its result
    actor: str = ""  # a subagent's id; empty for the main agent
    detail: str = ""


class Pulse(Struct, frozen=True):
    activity: Activity = Activity.UNKNOWN
    reason: str = ""  # what it is waiting for
    heard_at: float | None = None
    launched_at: float | None = None
    mid_call: bool = False  # a tool call is under way, so a dialog could open at any moment


def pulse(signals: Iterable[Signal]) -> Pulse:
    activity, heard_at, launched_at = Activity.UNKNOWN, None, None
    # Subagents work side by side: one's progress does not answer another's dialog.
    dialogs: dict[str, str] = {}
    calls: dict[str, str] = {}
    for signal in signals:
        heard_at = signal.at
        match signal.kind:
            case "launch":
                activity, heard_at, launched_at, dialogs, calls = Activity.UNKNOWN, None, signal.at, {}, {}
            case "start":
                activity, dialogs, calls = Activity.IDLE, {}, {}
            case "prompt":
                activity, dialogs = Activity.WORKING, {}
            case "call":
                activity = Activity.WORKING
                calls[signal.call] = signal.actor
            case "result":
                calls.pop(signal.call, None)
                dialogs.pop(signal.actor, None)
            case "ask" | "error":
                dialogs[signal.actor] = signal.detail
            case "stop":
                calls = {call: actor for call, actor in calls.items() if actor != signal.actor}
                dialogs.pop(signal.actor, None)
                if not signal.actor:
                    activity = Activity.WORKING if signal.detail else Activity.IDLE
            case "end":
                activity, dialogs, calls = Activity.STOPPED, {}, {}
    reason = next(iter(dialogs.values()), "")
    return Pulse(Activity.WAITING if dialogs else activity, reason, heard_at, launched_at, bool(calls))
