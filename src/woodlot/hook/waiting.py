"""An agent that starts before its worktree is set up may read. Any other call waits here."""

import os
import time

from woodlot.hook.dialects import Event
from woodlot.hook.session import Session

_LONGEST_WAIT = 540  # seconds. At their own limit of 600, some clients let the call run


def wait_for_set_up(event: Event, session: Session) -> str | None:
    """Returns a denial, or None once the call can be judged as any other."""
    if _only_reads(event):
        return None
    deadline = time.monotonic() + min(
        float(os.environ.get("WOODLOT_SET_UP_WAIT", _LONGEST_WAIT)), _LONGEST_WAIT
    )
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
    if not event.command:
        return event.reads_only
    from woodlot.hook.shell.reading import only_reads

    return only_reads(event.command)
