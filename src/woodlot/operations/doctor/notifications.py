"""Checking that a notification would reach the desktop."""

from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.doctor.finding import Finding
from woodlot.system import programs
from woodlot.system.platforms import desktop

_OTHER_CHANNELS = "set notify_urls or notify_command"


def examine_notifications(fleet: Fleet, *, send: bool) -> tuple[str, list[Finding]]:
    """Return a phrase for whether desktop notifications work, and with `send` try one.

    Only a notification that was asked for and failed is a finding, since many machines have no desktop.
    """
    if send:
        failure = _send_test(fleet)
        if failure:
            fix = f"{desktop.HOW_TO_ALLOW}, or {_OTHER_CHANNELS}"
            return "off", [Finding(f"a desktop notification could not be sent: {failure}", fix)]
        return f"being tried: one was sent just now. If you did not see it, {desktop.HOW_TO_ALLOW}", []

    obstacle = desktop.notification_obstacle(fleet.env)
    if obstacle:
        return f"off, as {obstacle}", []
    return f"{desktop.NOTIFICATION_STATE}; `woodlot doctor --notify` sends one", []


def _send_test(fleet: Fleet) -> str:
    """Send a notification, and return why that failed, or ""."""
    command = desktop.notification_command("Notifications work.")
    try:
        result = programs.run(command, cwd=Path("/"), env=fleet.env, accept=programs.ANY_EXIT, timeout=10)
    except WoodlotError as error:
        return error.message
    if result.code == 0:
        return ""
    return result.err.strip() or f"{command[0]} exited with {result.code}"
