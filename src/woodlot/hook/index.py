"""The little that the hook needs of the registry, cached so that it does not parse the whole of it."""

import json
import os

from woodlot.system.identity import start_time

TYPE_CHECKING = False  # importing typing would cost more than the rest of the hook
if TYPE_CHECKING:
    from typing import Any

_FORMAT = 3


class Entry:
    """An unfinished feature."""

    def __init__(self, row: "list[Any]") -> None:
        self.name: str = row[0]
        self.id: str = row[1]
        self.worktree: str = row[2]
        self.repo: str = row[3]
        self.git_dir: str = row[4]
        self.branch: str = row[5]
        self.phase: str | None = row[6]
        self.status_file: str = row[7]
        self.commits: str = row[8]
        self.held: bool = row[9]
        self.spawned: bool = row[10]
        self.sessions: list[str] = row[11]
        self.former_sessions: list[str] = row[12]
        self.pid: int = row[13]
        self.started: str = row[14]
        self.has_mail: bool = row[15]
        self.approved: bool = row[16]
        self.in_pane: bool = row[17]

    def holder_alive(self) -> bool:
        if not self.pid:  # for a session started by hand, "could not tell" is not "gone"
            return self.held and not self.spawned
        return start_time(self.pid) == self.started


def _row(name: str, record: "dict[str, Any]") -> "list[Any]":
    holder = record.get("holder") or {}
    spawned = holder.get("spawned", False)
    process = holder.get("process") or {}
    keys = ("woodlotId", "worktreePath", "repo", "gitDir", "branch", "lifecycle", "statusFile", "commits")
    return [
        name,
        *(record[key] for key in keys),
        bool(holder),
        spawned,
        holder.get("sessions", []),
        record.get("formerSessions", []),
        process.get("pid", 0),
        process.get("started", ""),
        bool(record.get("outbox")),
        bool(record.get("approval")),
        bool(record.get("tmuxSessionId")),
    ]


def load(home: str) -> list[Entry]:
    cache = f"{home}/hook/index.json"
    try:
        with open(cache, "rb") as file:
            cached_stamp, rows = json.loads(file.read())
    except (OSError, ValueError):
        cached_stamp, rows = None, None
    try:
        with open(f"{home}/registry.json", "rb") as file:
            stat = os.fstat(file.fileno())
            stamp = [_FORMAT, stat.st_ino, stat.st_size, stat.st_ctime_ns]
            if stamp != cached_stamp:
                rows = _rows(json.loads(file.read())["features"])
                _save(cache, [stamp, rows])
    except FileNotFoundError:
        return []
    except (ValueError, KeyError, TypeError, AttributeError):
        # While the registry is damaged, the guard goes by what it last knew.
        if not cached_stamp or cached_stamp[0] != _FORMAT:
            raise ValueError(f"{home}/registry.json is damaged") from None
    return [Entry(row) for row in rows]


def _rows(records: "dict[str, dict[str, Any]]") -> "list[list[Any]]":
    return [
        _row(name, record)
        for name, record in records.items()
        if "woodlotId" in record and record["lifecycle"] != "cleaned" and record["status"] != "abandoned"
    ]


def _save(cache: str, content: object) -> None:
    draft = f"{cache}.{os.getpid()}"
    try:
        with open(draft, "w") as file:
            file.write(json.dumps(content))
        os.replace(draft, cache)
    except OSError:
        pass  # the next call reads the registry again
