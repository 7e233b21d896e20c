"""The hook's entry point: read the payload, answer it, and log the agent's activity.

Each import inside a function keeps a module off the hook's usual path.
"""

import json
import os
import sys

from woodlot.hook import reports
from woodlot.hook.allowing import Allowances
from woodlot.hook.dialects import Dialect, Event, allow_call_reply, allow_dialog_reply
from woodlot.hook.guard import check_tool_call
from woodlot.hook.paths import within
from woodlot.hook.session import Session
from woodlot.model.shared_names import CONFINED

MAX_PAYLOAD_BYTES = 32_000_000


def main(home: str, background: list[str]) -> None:
    """Handle one call of the hook, print any reply, and exit.

    `home` is the fleet folder. `background` is the command for the rare events that need the rest of woodlot.
    """
    try:
        dialect = Dialect(sys.argv[1])
        event = dialect.read(_read_payload())
        if event is None:
            return
        session = Session(home, background, event)
        session.update_holder()
        reply = _reply_to(event, session, dialect)
        if reply:
            print(json.dumps(reply), flush=True)
    except Exception as error:
        # Exit 1 blocks the call in the sessions that woodlot spawned, and in no others.
        sys.exit(f"woodlot's hook failed: {error}. Ask the user to run `woodlot doctor`.")
    os._exit(0)  # tearing the interpreter down would take a tenth of the call


def _read_payload() -> object:
    """Return the JSON on standard input, or None if it is not valid. Raise ValueError if it is too large."""
    data = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)
    if len(data) > MAX_PAYLOAD_BYTES:
        raise ValueError(f"the call is over the limit of {MAX_PAYLOAD_BYTES:,} bytes")
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _reply_to(event: Event, session: Session, dialect: Dialect) -> dict[str, object] | None:
    """Handle an event, and return the JSON reply for the client, or None if there is nothing to say."""
    if event.kind == "ask":
        return _handle_dialog(event, session, dialect)

    if event.kind == "call":
        answer = _handle_tool_call(event, session)
    elif event.kind == "settings":
        answer = _handle_settings_change(event, session)
    else:
        answer = _handle_other_event(event, session)

    if answer:
        return dialect.reply(event, answer)
    if event.kind == "call" and dialect.hooks.allows_calls:
        allowances = Allowances.of(event, session)
        if allowances and allowances.cover_the_call():
            return allow_call_reply(event)
    return None


def _handle_dialog(event: Event, session: Session, dialect: Dialect) -> dict[str, object] | None:
    """Record a dialog of a feature's holder, and return the reply to it if a person gives one through woodlot."""
    from woodlot.hook.dialog import Dialog

    if not (session.held and session.is_holder):
        return None
    allowances = Allowances.of(event, session)
    # A client whose hook allows calls opens a dialog for an allowed one only because its user wants to be asked.
    if (
        allowances
        and event.can_wait
        and not dialect.hooks.allows_calls
        and allowances.have_rule_for_the_call()
    ):
        return allow_dialog_reply(event, {})
    rules = allowances.missing_rules() if allowances and allowances.can_have_rules else None
    return Dialog(event, session.folder(session.held), rules or []).handle()


def _handle_tool_call(event: Event, session: Session) -> str | None:
    """Guard and log a tool call. Return the message that denies it, or None."""
    denial = _wait_if_preparing(event, session) or check_tool_call(event, session)
    reports.report(event, session, denied=denial is not None)
    if "woodlot " in event.command or "worktree-state" in event.command:
        session.wake_supervisor()
    return denial


def _handle_settings_change(event: Event, session: Session) -> str | None:
    """Return the message that blocks a change which turns the hooks off for a feature's holder, or None."""
    from woodlot.hook.hook_switch import check_changed_settings

    if session.held:
        return check_changed_settings(event, session.held.repo)
    return None


def _handle_other_event(event: Event, session: Session) -> str | None:
    """Log an event such as a start, a prompt, a tool's result or a stop. Return what the agent should be told."""
    reports.report(event, session)
    if event.kind == "stop":
        session.wake_supervisor()  # so that it takes a checkpoint
    if event.kind == "start" and event.source == "resume":
        from woodlot.hook.resume import worktree_reminder

        return worktree_reminder(session)

    messages = None
    if event.kind in ("prompt", "result", "stop"):
        messages = session.collect_messages()
    advice = _sandbox_advice(event, session)
    return "\n\n".join(part for part in (advice, messages) if part)


def _sandbox_advice(event: Event, session: Session) -> str:
    """Return an explanation for the agent if the sandbox made its tool call fail, and otherwise ""."""
    may_have_written = event.kind == "result" and not event.reads_only
    if not (may_have_written and session.held and CONFINED in os.environ):
        return ""
    from woodlot.hook.sandbox_advice import explanation

    members = session.members_of(session.held)
    here = next((member for member in members if within(event.cwd, member.worktree)), session.held)
    return explanation(event, here, session.folder(session.held))


def _wait_if_preparing(event: Event, session: Session) -> str | None:
    """Hold back a spawned agent's call while its worktree is being set up. Return a denial, or None to go on."""
    if session.held and session.held.preparing and session.held.spawned:
        from woodlot.hook.waiting import wait_for_set_up

        return wait_for_set_up(event, session)
    return None
