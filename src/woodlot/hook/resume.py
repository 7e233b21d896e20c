"""A resumed session starts in whatever folder it was resumed from. This tells it the way back."""

import json
import os
import shlex

from woodlot.hook.session import Session
from woodlot.model.shared_names import LOCKS_FOLDER


def way_back(session: Session) -> str | None:
    worktree = session.held.worktree if session.held else _from_another_tools_lock(session)
    if not worktree or not os.path.isdir(worktree):
        return None
    return (
        f"This session was working in the git worktree {worktree}, and may have been resumed somewhere else. "
        f"Before anything else, run: cd {shlex.quote(worktree)}\n"
        "Change files only there. If the shell does not stay there, start each command with that cd."
    )


def _from_another_tools_lock(session: Session) -> str | None:
    roots = {feature.repo for feature in session.features}
    for folder in (session.event.cwd, os.environ.get("CLAUDE_PROJECT_DIR", "")):
        while folder.strip("/"):
            roots.add(folder)
            folder = os.path.dirname(folder)
    for locks in filter(os.path.isdir, (f"{root}/{LOCKS_FOLDER}" for root in roots)):
        for name in os.listdir(locks):
            lock = _read_lock(f"{locks}/{name}") if name.endswith(".lock") else {}
            worktree = lock.get("worktree")
            if (
                session.event.session == lock.get("session_id") != ""
                and isinstance(worktree, str)
                and os.path.isdir(worktree)
            ):
                return worktree
    return None


def _read_lock(path: str) -> dict[str, object]:
    try:
        with open(path, "rb") as file:
            lock = json.loads(file.read(100_000))
    except (OSError, ValueError, RecursionError):
        return {}
    return lock if isinstance(lock, dict) else {}
