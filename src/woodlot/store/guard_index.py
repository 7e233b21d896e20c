"""Writing the guard's index, which has the little that the hook needs, so that the hook never parses a record."""

import json
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from operator import attrgetter

from woodlot.model.features.lifecycle import PREPARING, Phase
from woodlot.model.features.record import Feature, Need
from woodlot.model.guard.index_entry import COLUMNS, Entry, entries_in, registry_stamp
from woodlot.store.home import Home
from woodlot.system import files


def entry_of(feature: Feature) -> Entry:
    """Return what the guard's index holds for a feature."""
    holder = feature.holder
    process = holder.process if holder else None
    return Entry(
        key=feature.key,
        name=feature.name,
        bare_name=feature.bare_name,
        id=feature.id,
        lead_id=feature.lead_id,
        worktree=feature.worktree_path,
        repo=feature.repo,
        git_dir=feature.git_dir,
        branch=feature.branch,
        status_file=feature.status_file,
        preparing=feature.phase in PREPARING,
        failed_step=feature.block.reason if feature.block and feature.blocked_by(Need.STEP) else "",
        implementing=feature.phase is Phase.IMPLEMENTING,
        in_review=feature.phase is Phase.REVIEW,
        merged=feature.phase is Phase.MERGED,
        approved=feature.approval is not None,
        commits_freely=feature.commits == "free",
        held=holder is not None,
        spawned=holder is not None and holder.spawned,
        sessions=list(holder.sessions) if holder else [],
        former_sessions=list(feature.former_sessions),
        pid=process.pid if process else 0,
        started=process.started if process else "",
        has_mail=bool(feature.outbox),
        in_pane=bool(feature.tmux_session_id),
    )


def write(
    home: Home, registry: os.stat_result, features: Iterable[Feature], unreadable: Collection[str]
) -> str:
    """Write the index for this version of the registry's file, and return its text.

    `unreadable` has the keys of records that cannot be read. Their features stay guarded as they last were.
    """
    entries = [entry_of(feature) for feature in features if not feature.host]
    if unreadable:
        last_entries = _last_entries(home) or []
        entries += [entry for entry in last_entries if entry.key in unreadable]
    return _write(home, registry, entries)


def renew_last(home: Home, registry: os.stat_result) -> str | None:
    """Write the last index again with the stamp of a registry that cannot be read, so that the guard keeps working.

    Return the index's text, or None if there was no last index.
    """
    last_entries = _last_entries(home)
    if last_entries is None:
        return None
    return _write(home, registry, last_entries)


def _last_entries(home: Home) -> list[Entry] | None:
    """Return the entries of the index on disk, or None if it cannot be read."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return entries_in(json.loads(home.guard_index.read_bytes()))
    return None


def _write(home: Home, registry: os.stat_result, entries: list[Entry]) -> str:
    """Write these entries as the index, and return its text."""
    as_row = attrgetter(*COLUMNS)
    rows = [as_row(entry) for entry in entries]
    text = json.dumps({"stamp": registry_stamp(registry), "columns": COLUMNS, "rows": rows})
    with suppress(OSError):  # the hook then finds the index stale, and asks for a new one
        files.write_atomically(home.guard_index, text.encode())
    return text
