"""The note in a lock file, which says who holds it. The hook imports this, so it stays light."""

import json

from woodlot.system.identity import start_time


def lock_note(pid: int, started: str, purpose: str, since: float) -> bytes:
    return json.dumps(
        {"process": {"pid": pid, "started": started}, "purpose": purpose, "since": since}
    ).encode()


def read_lock_note(path: str) -> tuple[int, str, str, float] | None:
    try:
        with open(path, "rb") as file:
            note = json.loads(file.read())
        return note["process"]["pid"], note["process"]["started"], note["purpose"], note["since"]
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, KeyError, TypeError):
        return None


def lock_is_held(path: str) -> bool:
    note = read_lock_note(path)
    return note is not None and start_time(note[0]) == note[1]
