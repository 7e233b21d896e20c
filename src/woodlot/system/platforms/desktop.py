"""The person's desktop: whether there is one, and showing a notification on it."""

from collections.abc import Mapping

from woodlot.system.platforms.current import IS_MACOS

_APPLESCRIPT = 'on run argv\ndisplay notification (item 1 of argv) with title "woodlot"\nend run'


def has_desktop(env: Mapping[str, str]) -> bool:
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
