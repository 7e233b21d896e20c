"""The person's desktop: whether there is one, and showing a notification on it."""

from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.system import programs
from woodlot.system.environment import Environment
from woodlot.system.platforms.current import IS_MACOS

_APPLESCRIPT = 'on run argv\ndisplay notification (item 1 of argv) with title "woodlot"\nend run'
# This asks the notification service for its name, which shows nothing.
_ASK_SERVICE = [
    *("gdbus", "call", "--session", "--timeout=3"),
    *("--dest", "org.freedesktop.Notifications", "--object-path", "/org/freedesktop/Notifications"),
    *("--method", "org.freedesktop.Notifications.GetServerInformation"),
]

if IS_MACOS:
    # osascript's notifications count as Script Editor's. It never asks for that permission, and succeeds without it.
    NOTIFICATION_STATE = "shown only if Script Editor is allowed to notify"
    HOW_TO_ALLOW = (
        'open Script Editor, run `display notification "test"` there once, and allow it when macOS asks'
        " or in System Settings > Notifications"
    )
else:
    NOTIFICATION_STATE = "on"
    HOW_TO_ALLOW = (
        "check that notify-send is installed (libnotify-bin on Debian) and that Do Not Disturb is off"
    )


def has_desktop(env: Environment) -> bool:
    """Whether a process with this environment runs on a desktop, where its user can see a window."""
    if IS_MACOS:
        return "SSH_CONNECTION" not in env
    return "DISPLAY" in env or "WAYLAND_DISPLAY" in env


def notification_command(message: str) -> list[str]:
    """Return the command that shows a notification."""
    if IS_MACOS:
        return ["osascript", "-e", _APPLESCRIPT, "--", message]
    import html  # slow to import

    return ["notify-send", "--app-name=woodlot", "--", "woodlot", html.escape(message, quote=False)]


def notification_obstacle(env: Environment) -> str:
    """Return why no notification can be shown, or "" if nothing is known to prevent it. None is sent."""
    program = notification_command("")[0]
    if not programs.find(program, env):
        return f"{program} is not installed"
    if IS_MACOS:
        return ""
    if not (has_desktop(env) or "DBUS_SESSION_BUS_ADDRESS" in env):
        return "this session has no desktop"
    if programs.find(_ASK_SERVICE[0], env):
        try:
            programs.run(_ASK_SERVICE, cwd=Path("/"), env=env, timeout=5)
        except WoodlotError:
            return "no notification service answers"
    return ""
