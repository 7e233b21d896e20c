"""The little that the hook needs of the registry. It is written here, so that the hook never parses a record."""

import json
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from operator import attrgetter

from woodlot.model.features.lifecycle import PREPARING, Phase
from woodlot.model.features.record import Feature, Need
from woodlot.model.guard.index_entry import COLUMNS, Entry, entries_in, stamp
from woodlot.store.home import Home
from woodlot.system import files


def entry_of(feature: Feature) -> Entry:
    holder = feature.holder
    process = holder.process if holder else None
    return Entry(
        key=feature.key,
        name=feature.name,
        bare_name=feature.bare_name,
        id=feature.id,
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
    """Returns its text. Where it cannot be written, the hook finds it stale and asks for that.

    `unreadable` are the keys of records that cannot be read. Their features stay guarded as they last were.
    """
    entries = [entry_of(feature) for feature in features if not feature.host]
    if unreadable:
        entries += [entry for entry in _last_entries(home) or () if entry.key in unreadable]
    return _write(home, registry, entries)


def keep_last(home: Home, registry: os.stat_result) -> str | None:
    """While the registry cannot be read, the guard goes by what it last knew, if it knew anything."""
    last = _last_entries(home)
    return None if last is None else _write(home, registry, last)


def _last_entries(home: Home) -> list[Entry] | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return entries_in(json.loads(home.guard_index.read_bytes()))
    return None


def _write(home: Home, registry: os.stat_result, entries: list[Entry]) -> str:
    rows = list(map(attrgetter(*COLUMNS), entries))
    text = json.dumps({"stamp": stamp(registry), "columns": COLUMNS, "rows": rows})
    with suppress(OSError):
        files.write_atomically(home.guard_index, text.encode())
    return text
