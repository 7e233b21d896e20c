"""What the guard knows of a feature, and which one a caller holds.

The hook imports this module, so it imports nothing.
"""

TYPE_CHECKING = False  # importing typing would cost more than the rest of the hook
if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any


def registry_stamp(registry: "os.stat_result") -> list[int]:
    """Return the values that identify one version of the registry's file. An index is valid while they match."""
    return [registry.st_ino, registry.st_size, registry.st_ctime_ns]


class Entry:
    """What the guard knows of one unfinished feature. These attributes are the columns of the stored index."""

    key: str
    name: str
    bare_name: str
    id: str
    lead_id: (
        str  # the entry that an agent holds for it: its own or, across repositories, the first of its group
    )
    worktree: str
    repo: str
    git_dir: str
    branch: str
    status_file: str
    preparing: bool
    failed_step: str  # why set-up or the baseline failed, if the feature is blocked by that
    implementing: bool
    in_review: bool
    merged: bool
    approved: bool
    commits_freely: bool
    held: bool
    spawned: bool
    sessions: list[str]
    former_sessions: list[str]
    pid: int  # the holder's process id; 0 if that is not known
    started: str  # identifies the start time of that process
    has_mail: bool  # there are messages that its agent has yet to receive
    in_pane: bool  # its agent was launched in a tmux session

    def __init__(self, **values: object) -> None:
        self.__dict__ = values


COLUMNS = list(Entry.__annotations__)


def entries_in(index: "Mapping[str, Any]") -> list[Entry]:
    """Return the entries of a parsed index. Raise ValueError if another version of woodlot wrote it."""
    if index["columns"] != COLUMNS:
        raise ValueError("the index is another version's")
    return [Entry(**dict(zip(COLUMNS, row, strict=True))) for row in index["rows"]]


def held_by(
    features: "Sequence[Entry]",
    env: "Mapping[str, str]",
    session: str,
    runs_under_holder: "Callable[[Entry], bool]",
) -> Entry | None:
    """Return the feature that a caller holds, going by its environment, then its session, then its process."""
    for feature in features:
        if feature.key == env.get("WOODLOT_FEATURE"):
            return feature
    for feature in features:
        if session in feature.sessions:
            return feature
    # After /clear, only the process links the new session id to the old one. That is the slowest to find out.
    for feature in features:
        if feature.pid and runs_under_holder(feature):
            return feature
    return None
