"""Files that show a record to other tools. They are rewritten when they differ, and decide nothing."""

import tomllib
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
import tomli_w

from woodlot.model.errors import BadInput
from woodlot.model.features.names import file_name
from woodlot.model.features.record import Feature
from woodlot.model.features.status_values import Recorded, status_values
from woodlot.model.results import encoded
from woodlot.model.shared_names import LOCKS_FOLDER
from woodlot.store import ownership
from woodlot.system import clock, files


def lock_file(feature: Feature) -> Path:
    return Path(feature.repo, LOCKS_FOLDER, f"{file_name(feature.bare_name)}.lock")


def refresh(feature: Feature) -> None:
    if feature.phase is None or feature.host:
        return
    # A view that cannot be written must not undo or hide the change that it shows.
    with suppress(OSError):
        if not feature.finished and ownership.is_in_place(feature):
            text = "# Written by woodlot. Edits here change nothing.\n" + tomli_w.dumps(
                encoded(status_values(feature))
            )
            files.write_if_changed(feature.worktree / feature.status_file, text.encode())
    with suppress(OSError):
        _refresh_lock(feature)


def _refresh_lock(feature: Feature) -> None:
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
    """Only when a hold ends: a lock file for a feature that nobody held is another tool's."""
    if before and before.holder and not after.holder:
        with suppress(OSError):
            lock_file(before).unlink()


def incomplete(feature: Feature) -> bool:
    if feature.host:
        return False
    if feature.holder and not lock_file(feature).exists():
        return True
    return not (feature.worktree / feature.status_file).exists() and ownership.is_in_place(feature)


# FOLDED IN: Reading a status file that was there before woodlot. Only `adopt` does.


def read_status(path: Path) -> Recorded | None:
    text = files.read_text(path)
    if text is None:
        return None
    try:
        table = tomllib.loads(text)
        given = {
            key: value.isoformat() if isinstance(value, datetime) else value
            for key, value in table.items()
            if value != ""
        }
        return msgspec.convert(given, Recorded)
    except (tomllib.TOMLDecodeError, RecursionError, msgspec.ValidationError) as error:
        raise BadInput(
            f"{path} cannot be read: {error}", hint="correct it, or delete it to start over"
        ) from None
