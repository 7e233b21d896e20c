"""Telling the rest of woodlot what the holder of a feature is doing."""

import os
import time

from woodlot.hook.dialects import Event, text
from woodlot.hook.exit_codes import exit_code
from woodlot.hook.session import Session
from woodlot.model import shared_names
from woodlot.system.activity_log import append_activity, append_command, append_turn

_MAX_DELIVERY_WAIT = 5  # seconds that a delivery may hold a tool call back
_PROBE_LENGTH = 200  # characters at each end of a message that are looked for in a prompt
_PRIME = 1_000_003  # a remainder serves as a hash, and needs no import


def report(event: Event, session: Session, *, denied: bool = False) -> None:
    """Log an event of a feature's holder, and do the bookkeeping for messages that goes with it."""
    if session.held is None or not session.is_holder:
        return
    if event.kind == "start" and event.source == "compact":
        return  # the agent carries on with its turn
    folder = session.folder(session.held)

    try:
        _log_event(event, folder, denied=denied)
        if event.kind == "prompt":
            _confirm_messages(f"{folder}/{shared_names.MESSAGES}", event.prompt)
        elif event.kind in ("stop", "error", "interrupted") and not event.actor:
            os.unlink(
                f"{folder}/{shared_names.ASKED}"
            )  # a turn that only answers a reviewer's question is over
        elif event.kind == "call":
            _wait_for_delivery(f"{folder}/{shared_names.TYPING}")
    except OSError:
        pass  # nobody had asked a question; or the disk is full, which should not stop the agent's work as well


def _log_event(event: Event, folder: str, *, denied: bool) -> None:
    """Append an event to the activity log, and to the log of turns if it starts or ends one."""
    kind = "result" if denied else event.kind  # a call that is denied is over at once
    if not event.actor:
        turns_log = f"{folder}/{shared_names.TURNS}"
        if kind == "prompt":
            append_turn(turns_log, None)
        elif kind in ("stop", "pause"):
            append_turn(turns_log, event.last_message.strip())

    if event.kind == "result" and event.command:
        append_command(f"{folder}/{shared_names.COMMANDS}", event.command, exit_code(event))

    detail = fingerprint(event) if kind == "call" else event.detail
    shell = "yes" if event.command and not denied else ""
    activity_log = f"{folder}/{shared_names.ACTIVITY}"
    append_activity(activity_log, kind, call=event.call, actor=event.actor, detail=detail, shell=shell)


def fingerprint(event: Event) -> str:
    """Return the tool's name and a hash of its subject, which tells parallel calls apart and holds no secret."""
    subject = event.command or text(event.input, "url") or text(event.input, "file_path")
    return f"{event.tool} {int.from_bytes(subject[:2000].encode()) % _PRIME:x}"


def _confirm_messages(folder: str, prompt: str) -> None:
    """Mark each message that was pasted into the agent's pane as received, if it shows up in this prompt."""
    # Clients wrap a long paste and respace it, so only the other characters can be compared.
    received = "".join(prompt.split())
    names = set(os.listdir(folder))
    message_ids = {name.partition(".")[0] for name in names}
    for message_id in message_ids:
        text_name, pasted_name, _, confirmed_name = shared_names.message_files(message_id)
        if pasted_name not in names:
            continue
        with open(f"{folder}/{text_name}", encoding="utf-8") as file:
            sent = "".join(file.read().split())
        if sent[:_PROBE_LENGTH] in received or sent[-_PROBE_LENGTH:] in received:
            os.rename(f"{folder}/{pasted_name}", f"{folder}/{confirmed_name}")


def _wait_for_delivery(marker: str) -> None:
    """Wait briefly while the `marker` file says that woodlot is typing a message into the agent's pane.

    Otherwise the call could open a dialog just as Enter is pressed. The call is logged by now, so no new
    delivery starts.
    """
    while os.path.exists(marker) and 0 <= time.time() - os.stat(marker).st_mtime < _MAX_DELIVERY_WAIT:
        time.sleep(0.05)
