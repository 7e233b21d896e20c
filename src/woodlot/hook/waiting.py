"""Holding back the tool calls of an agent that started before its worktree was set up. Calls that only read go
ahead.
"""

import os
import time

from woodlot.hook.dialects import Event
from woodlot.hook.session import Session

_MAX_WAIT = 540  # seconds. At their own limit of 600, some clients let the call run


def wait_for_set_up(event: Event, session: Session) -> str | None:
    """Wait until the held feature is set up, unless the call only reads.

    Return a denial if set-up fails or takes too long, and None once the call can be checked like any other.
    """
    if _only_reads(event):
        return None

    requested_wait = float(os.environ.get("WOODLOT_SET_UP_WAIT", _MAX_WAIT))
    deadline = time.monotonic() + min(requested_wait, _MAX_WAIT)
    while (feature := session.held) and feature.preparing:
        if feature.failed_step:
            return (
                f"woodlot: {feature.name} could not be set up: {feature.failed_step}. A person has been called. "
                "End your turn; a message will tell you when to go on."
            )
        if time.monotonic() > deadline:
            return (
                f"woodlot: {feature.name} is still being set up. Make the same call again, and it will wait."
            )
        time.sleep(0.1)
        session.reload()
    return None


def _only_reads(event: Event) -> bool:
    """Whether a tool call certainly changes nothing."""
    if not event.command:
        return event.reads_only
    from woodlot.hook.shell.reading import only_reads  # the parser is slow to import

    return only_reads(event.command)
