"""Telling the rest of woodlot what the holder of a feature is doing."""

import os
import time

from woodlot.hook.dialects import Event, text
from woodlot.hook.session import Session
from woodlot.model import shared_names
from woodlot.system.activity_log import append_signal, append_utterance

_LONGEST_HOLD = 5  # seconds that a delivery may hold a tool call back
_PROBE_LENGTH = 200
_PRIME = 1_000_003  # a remainder serves as a hash, and needs no import


def report(event: Event, session: Session, *, denied: bool = False) -> None:
    if session.held is None or not session.is_holder:
        return
    if event.kind == "start" and event.source == "compact":
        return  # it carries on with its turn
    folder = session.folder(session.held)

    try:
        kind = "result" if denied else event.kind
        if kind in ("prompt", "stop", "pause") and not event.actor:
            append_utterance(
                f"{folder}/{shared_names.TURNS}", None if kind == "prompt" else event.said.strip()
            )
        detail = fingerprint(event) if kind == "call" else event.detail
        shell = "yes" * bool(event.command and not denied)
        append_signal(
            f"{folder}/{shared_names.ACTIVITY}",
            kind,
            call=event.call,
            actor=event.actor,
            detail=detail,
            shell=shell,
        )
        if event.kind == "prompt":
            _confirm_messages(f"{folder}/{shared_names.MESSAGES}", event.prompt)
        elif event.kind in ("stop", "error", "interrupted") and not event.actor:
            os.unlink(f"{folder}/{shared_names.ASKED}")
        elif event.kind == "call":
            _wait_for_delivery(f"{folder}/{shared_names.TYPING}")
    except OSError:
        pass  # nobody had asked; or the disk is full, which should not stop the agent's work as well


def fingerprint(event: Event) -> str:
    """Tells apart the calls that run side by side, with nothing secret in it."""
    subject = event.command or text(event.input, "url") or text(event.input, "file_path")
    return f"{event.tool} {int.from_bytes(subject[:2000].encode()) % _PRIME:x}"


def _confirm_messages(folder: str, prompt: str) -> None:
    # Clients wrap a long paste and respace it, so only the other characters can be compared.
    received = "".join(prompt.split())
    names = set(os.listdir(folder))
    for file_name, pasted, _, confirmed in {
        shared_names.message_files(name.partition(".")[0]) for name in names
    }:
        if pasted in names:
            with open(f"{folder}/{file_name}", encoding="utf-8") as file:
                sent = "".join(file.read().split())
            if sent[:_PROBE_LENGTH] in received or sent[-_PROBE_LENGTH:] in received:
                os.rename(f"{folder}/{pasted}", f"{folder}/{confirmed}")


def _wait_for_delivery(marker: str) -> None:
    """The call could open a dialog just as Enter is pressed. It is logged by now, so no new delivery starts."""
    while os.path.exists(marker) and 0 <= time.time() - os.stat(marker).st_mtime < _LONGEST_HOLD:
        time.sleep(0.05)
