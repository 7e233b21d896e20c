"""The rare events that the hook hands over. What is printed goes back to the hook."""

import os
from collections.abc import Callable

from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.sessions.claim import bind, follow_session
from woodlot.operations.sessions.deliver import mark_delivered
from woodlot.system import processes


def _claim(fleet: Fleet, feature: Feature, session: str, pid: str) -> None:
    try:
        bind(fleet, feature, session, processes.identify(int(pid)))
    except Problem as problem:
        print(f"{problem.message}. Instead, {problem.hint}")
    else:
        _wake(fleet, feature)


def _follow(fleet: Fleet, feature: Feature, session: str, pid: str) -> None:
    follow_session(fleet, feature, session, processes.identify(int(pid)))
    _wake(fleet, feature)


def _collect_mail(fleet: Fleet, feature: Feature, occasion: str) -> None:
    # A stage's prompt waits for the turn to end, so that it cannot cross with a repeated `ready`.
    due = tuple(id for id in feature.outbox if occasion != "result" or id != feature.stage_prompt)
    unread = [message for message in map(fleet.files(feature).message, due) if not message.received.exists()]
    print("\n\n".join(message.text.read_text(encoding="utf-8") for message in unread), flush=True)
    for message in unread:
        message.received.touch()
    mark_delivered(fleet, feature, due)


def _wake(fleet: Fleet, _feature: Feature) -> None:
    if "WOODLOT_CONFINED" not in os.environ:  # it would be confined too; the pane's runner starts it instead
        wake_supervisor(fleet.home)


HOOK_CALLS: dict[str, Callable[..., None]] = {
    "claim": _claim,
    "follow": _follow,
    "collect-mail": _collect_mail,
    "wake": _wake,
}
