"""The note in a lock file, which says who holds the lock. The hook imports this module, so it must stay quick
to import.
"""

import json

from woodlot.system.platforms.identity import is_running


def encode_lock_note(pid: int, started: str, purpose: str, since: float) -> bytes:
    """Return the content of a lock file that names this holder."""
    return json.dumps(
        {"process": {"pid": pid, "started": started}, "purpose": purpose, "since": since}
    ).encode()


def read_lock_note(path: str) -> tuple[int, str, str, float] | None:
    """Return a lock file's pid, process start time, purpose and time taken, or None if it has no valid note."""
    try:
        with open(path, "rb") as file:
            note = json.loads(file.read())
        return note["process"]["pid"], note["process"]["started"], note["purpose"], note["since"]
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, KeyError, TypeError):
        return None


def lock_is_held(path: str) -> bool:
    """Whether the process that a lock file names is still running."""
    note = read_lock_note(path)
    if note is None:
        return False
    pid, started, _, _ = note
    return is_running(pid, started)
