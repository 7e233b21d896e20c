"""Telling the rest of woodlot what the holder of a feature is doing."""

import json
import os
import time

from woodlot.hook.dialects import Event
from woodlot.hook.session import Session

_LONGEST_HOLD = 5  # seconds that a delivery may hold a tool call back
_PROBE_LENGTH = 200


def report(event: Event, session: Session, *, denied: bool = False) -> None:
    if session.held is None or not session.is_holder:
        return
    if event.kind == "start" and event.source == "compact":
        return  # it carries on with its turn
    folder = session.folder(session.held)
    signal = {"at": time.time(), "kind": "result" if denied else event.kind, "call": event.call}
    try:
        with open(f"{folder}/activity.jsonl", "a") as log:
            log.write(json.dumps(signal | {"actor": event.actor, "detail": event.detail}) + "\n")
        if event.kind == "prompt":
            _confirm_messages(f"{folder}/messages", event.prompt)
        elif event.kind == "call":
            _wait_for_delivery(f"{folder}/typing")
    except OSError:
        pass  # a full disk should not stop the agent's work as well


def _confirm_messages(folder: str, prompt: str) -> None:
    # Clients wrap a long paste and respace it, so only the other characters can be compared.
    received = "".join(prompt.split())
    for name in os.listdir(folder):
        if name.endswith(".pasted"):
            stem = f"{folder}/{name.removesuffix('.pasted')}"
            with open(f"{stem}.text", encoding="utf-8") as file:
                sent = "".join(file.read().split())
            if sent[:_PROBE_LENGTH] in received or sent[-_PROBE_LENGTH:] in received:
                os.rename(f"{stem}.pasted", f"{stem}.received")


def _wait_for_delivery(marker: str) -> None:
    """The call could open a dialog just as Enter is pressed. It is logged by now, so no new delivery starts."""
    while os.path.exists(marker) and 0 <= time.time() - os.stat(marker).st_mtime < _LONGEST_HOLD:
        time.sleep(0.05)
