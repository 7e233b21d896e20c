"""Calling the person, where that needs no feature."""

import html
import sys
from pathlib import Path

from woodlot.model.backlog import Item
from woodlot.model.text import printable
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.queue import item_repository
from woodlot.operations.repository.trust import require_trust
from woodlot.store.settings import read_settings
from woodlot.system import programs, tmux

_APPLESCRIPT = 'on run argv\ndisplay notification (item 1 of argv) with title "woodlot"\nend run'


def on_desktop(fleet: Fleet, message: str) -> None:
    if sys.platform == "darwin":
        args = ["osascript", "-e", _APPLESCRIPT, "--", message]
    else:
        args = ["notify-send", "--app-name=woodlot", "--", "woodlot", html.escape(message, quote=False)]
    if programs.find(args[0], fleet.env):
        programs.run(args, cwd=Path("/"), env=fleet.env, accept=programs.ANY_EXIT, timeout=10)


def announce_queued(fleet: Fleet, item: Item, reason: str) -> None:
    message, repository = printable(f"{item.name}: {reason}"), item_repository(fleet, item)
    on_desktop(fleet, message)
    tmux.Tmux(tmux.current_socket(fleet.env), fleet.env).announce(f"woodlot: {message}")
    settings = read_settings(fleet.home, repository)
    if script := settings.config.notify_command:
        require_trust(fleet, repository, settings)
        env = fleet.env | {"NOTIFY_FEATURE": item.name, "NOTIFY_MESSAGE": message, "REPO_ROOT": item.repo}
        programs.run(["/bin/sh", "-c", script], cwd=repository.root, env=env, timeout=30)
