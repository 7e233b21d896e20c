"""What the guard knows of a feature, and who holds which. The hook reads this, so it imports nothing."""

TYPE_CHECKING = False  # importing typing would cost more than the rest of the hook
if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any


def stamp(registry: "os.stat_result") -> list[int]:
    """An index is true of the registry that has its stamp."""
    return [registry.st_ino, registry.st_size, registry.st_ctime_ns]


class Entry:
    """An unfinished feature. The index has its attributes as columns."""

    key: str
    name: str
    bare_name: str
    id: str
    worktree: str
    repo: str
    git_dir: str
    branch: str
    status_file: str
    preparing: bool
    failed_step: str
    implementing: bool
    in_review: bool
    merged: bool
    approved: bool
    commits_freely: bool
    held: bool
    spawned: bool
    sessions: list[str]
    former_sessions: list[str]
    pid: int  # of its holder; 0 if that is not known
    started: str
    has_mail: bool
    in_pane: bool

    def __init__(self, **values: object) -> None:
        self.__dict__ = values


COLUMNS = list(Entry.__annotations__)


def entries_in(index: "Mapping[str, Any]") -> list[Entry]:
    if index["columns"] != COLUMNS:
        raise ValueError("the index is another version's")
    return [Entry(**dict(zip(COLUMNS, row, strict=True))) for row in index["rows"]]


def held_by(
    features: "Sequence[Entry]",
    env: "Mapping[str, str]",
    session: str,
    runs_under_holder: "Callable[[Entry], bool]",
) -> Entry | None:
    """The feature that a caller was spawned for, or else that has its session, or else whose holder runs it.

    After /clear, only the process links the new session id to the old one. That is the slowest to find out.
    """
    by_name = (feature for feature in features if feature.key == env.get("WOODLOT_FEATURE"))
    by_session = (feature for feature in features if session in feature.sessions)
    by_process = (feature for feature in features if feature.pid and runs_under_holder(feature))
    return next(by_name, None) or next(by_session, None) or next(by_process, None)
