"""Telling a resumed session which worktree it was in, since it starts in whatever folder it was resumed from."""

import json
import os
import shlex

from woodlot.hook.session import Session
from woodlot.model.shared_names import LOCKS_FOLDER


def worktree_reminder(session: Session) -> str | None:
    """Return the message that sends a resumed session back to its worktree, or None if it has none."""
    worktree = session.held.worktree if session.held else _worktree_from_lock_files(session)
    if not worktree or not os.path.isdir(worktree):
        return None
    others = [member.worktree for member in session.members_of(session.held)[1:]] if session.held else []
    also = f" and in {', '.join(others)}" if others else ""
    return (
        f"This session was working in the git worktree {worktree}, and may have been resumed somewhere else. "
        f"Before anything else, run: cd {shlex.quote(worktree)}\n"
        f"Change files only there{also}. If the shell does not stay there, start each command with that cd."
    )


def _worktree_from_lock_files(session: Session) -> str | None:
    """Return the worktree that a lock file, perhaps another tool's, records for this session's id."""
    for locks_folder in _locks_folders(session):
        for name in os.listdir(locks_folder):
            if not name.endswith(".lock"):
                continue
            lock = _read_lock(f"{locks_folder}/{name}")
            is_ours = session.event.session and lock.get("session_id") == session.event.session
            worktree = lock.get("worktree")
            if is_ours and isinstance(worktree, str) and os.path.isdir(worktree):
                return worktree
    return None


def _locks_folders(session: Session) -> list[str]:
    """Return the folders of lock files in the features' repositories, and at or above the session's own folder."""
    roots = {feature.repo for feature in session.features}
    for folder in (session.event.cwd, os.environ.get("CLAUDE_PROJECT_DIR", "")):
        while folder.strip("/"):
            roots.add(folder)
            folder = os.path.dirname(folder)
    candidates = [f"{root}/{LOCKS_FOLDER}" for root in roots]
    return [folder for folder in candidates if os.path.isdir(folder)]


def _read_lock(path: str) -> dict[str, object]:
    """Return the JSON object in a lock file, or {} if it has none."""
    try:
        with open(path, "rb") as file:
            lock = json.loads(file.read(100_000))
    except (OSError, ValueError, RecursionError):
        return {}
    return lock if isinstance(lock, dict) else {}
