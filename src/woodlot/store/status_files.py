"""The files that show a record to other tools: a worktree's status file, and the lock file of a held feature.

They are rewritten when they differ from the record, and decide nothing. Only `adopt` reads a status file, to take
over one that was there before woodlot.
"""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
import tomli_w

from woodlot.model.errors import BadInput
from woodlot.model.features.names import file_name
from woodlot.model.features.record import Feature
from woodlot.model.features.status_values import RecordedStatus, status_values
from woodlot.model.results import encoded
from woodlot.model.shared_names import LOCKS_FOLDER
from woodlot.store import ownership
from woodlot.system import clock, files


def lock_file(feature: Feature) -> Path:
    """Return the path of the file that tells other tools that an agent holds this feature."""
    return Path(feature.repo, LOCKS_FOLDER, f"{file_name(feature.bare_name)}.lock")


def refresh(feature: Feature) -> None:
    """Bring a local feature's status file and lock file up to date with its record."""
    if feature.phase is None or feature.host:
        return
    # A file that cannot be written must not undo or hide the change that it shows.
    with suppress(OSError):
        if not feature.finished and ownership.is_in_place(feature):
            values = tomli_w.dumps(encoded(status_values(feature)))
            text = "# Written by woodlot. Edits here change nothing.\n" + values
            files.write_if_changed(feature.worktree / feature.status_file, text.encode())
    with suppress(OSError):
        _refresh_lock(feature)


def _refresh_lock(feature: Feature) -> None:
    """Write the lock file of a feature that an agent holds."""
    holder = feature.holder
    if holder is None:
        return
    if Path(feature.repo).is_dir():
        lock = {
            "session_id": holder.sessions[-1] if holder.sessions else "",
            "worktree": feature.worktree_path,
            "created_at": int(clock.epoch(holder.since)),
            "created_iso": holder.since,
        }
        files.write_if_changed(lock_file(feature), msgspec.json.format(msgspec.json.encode(lock)) + b"\n")


def drop_lock(before: Feature | None, after: Feature) -> None:
    """Delete the feature's lock file if this change ended a hold.

    A lock file for a feature that nobody held belongs to another tool, and stays.
    """
    if before and before.holder and not after.holder:
        with suppress(OSError):
            lock_file(before).unlink()


def any_missing(feature: Feature) -> bool:
    """Whether the feature lacks a status file or a lock file that it should have."""
    if feature.host:
        return False
    if feature.holder and not lock_file(feature).exists():
        return True
    return not (feature.worktree / feature.status_file).exists() and ownership.is_in_place(feature)


def read_status(path: Path) -> RecordedStatus | None:
    """Return the values in a worktree's status file, or None if there is no such file."""
    # Imported here for speed: only `adopt` reads a status file.
    import tomllib

    text = files.read_text(path)
    if text is None:
        return None
    try:
        table = tomllib.loads(text)
        values = {}
        for key, value in table.items():
            if isinstance(value, datetime):
                values[key] = value.isoformat()
            elif value != "":
                values[key] = value
        return msgspec.convert(values, RecordedStatus)
    except (tomllib.TOMLDecodeError, RecursionError, msgspec.ValidationError) as error:
        raise BadInput(
            f"{path} cannot be read: {error}", hint="correct it, or delete it to start over"
        ) from None
