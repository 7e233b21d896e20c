"""One hook call: read the payload, answer it, and note the agent's activity."""

import json
import os
import sys

from woodlot.hook import reports
from woodlot.hook.dialects import Dialect, Event, waving_through
from woodlot.hook.guard import judge
from woodlot.hook.session import Session
from woodlot.model.shared_names import ALLOWED, CONFINED

MAX_PAYLOAD_BYTES = 32_000_000


def main(home: str, background: list[str]) -> None:
    """`background` is the command for the rare events that need the rest of woodlot."""
    try:
        dialect = Dialect(sys.argv[1])
        event = dialect.read(_payload())
        if event is None:
            return
        session = Session(home, background, event)
        session.keep_up()
        if event.kind == "ask":
            reply = _attend_dialog(event, session)
        elif answer := _answer(event, session):
            reply = dialect.reply(event, answer)
        else:
            reply = waving_through(event) if _needs_no_asking(event) else None
        if reply:
            print(json.dumps(reply), flush=True)
    except Exception as error:
        # Exit 1 blocks the call in the sessions that woodlot spawned, and in no others.
        sys.exit(f"woodlot's hook failed: {error}. Ask the user to run `woodlot doctor`.")
    os._exit(0)  # tearing the interpreter down would take a tenth of the call


def _payload() -> object:
    data = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
    if len(data) > MAX_PAYLOAD_BYTES:
        raise ValueError(f"the call is over the limit of {MAX_PAYLOAD_BYTES:,} bytes")
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _answer(event: Event, session: Session) -> str | None:
    """A denial for a tool call; for any other event, something that the agent should know."""
    if event.kind == "call":
        denial = _held_back(event, session) or judge(event, session)
        reports.report(event, session, denied=denial is not None)
        if "woodlot " in event.command or "worktree-state" in event.command:
            session.wake_supervisor()
        return denial
    if event.kind == "settings":
        from woodlot.hook.hook_switch import objection

        return objection(event, session.held.repo) if session.held else None
    reports.report(event, session)
    if event.kind == "stop":
        session.wake_supervisor()  # for a checkpoint
    if event.kind == "start" and event.source == "resume":
        from woodlot.hook.resume import way_back

        return way_back(session)
    mail = session.mail() if event.kind in ("prompt", "result", "stop") else None
    return "\n\n".join(filter(None, [_why_it_failed(event, session), mail]))


def _why_it_failed(event: Event, session: Session) -> str:
    may_have_written = event.kind == "result" and not event.reads_only
    if not (may_have_written and session.held and CONFINED in os.environ):
        return ""
    from woodlot.hook.sandbox_advice import explanation

    return explanation(event, session.held, session.folder(session.held))


def _needs_no_asking(event: Event) -> bool:
    if not (event.kind == "call" and event.command and event.from_launched and ALLOWED in os.environ):
        return False
    from woodlot.hook.shell.reading import only_runs

    return only_runs(event.command, os.environ[ALLOWED].split("\n"))


def _held_back(event: Event, session: Session) -> str | None:
    if session.held and session.held.preparing and session.held.spawned:
        from woodlot.hook.waiting import wait_for_set_up

        return wait_for_set_up(event, session)
    return None


def _attend_dialog(event: Event, session: Session) -> dict[str, object] | None:
    from woodlot.hook.dialog import Dialog

    return (
        Dialog(event, session.folder(session.held)).attend() if session.held and session.is_holder else None
    )
