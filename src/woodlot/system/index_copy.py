"""Keeping `git status` quick without ever taking the lock of an index that an agent is using.

git rereads every file that is as new as the index, which after a checkout is most of them, until the index is
written again a second later. So a copy is refreshed once, and used for as long as the real index stays the same.
"""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from woodlot.model.errors import WoodlotError
from woodlot.system.git import Git

_MIN_INDEX_BYTES = 8000  # about a hundred files; a smaller index is not worth copying
_SETTLED_AFTER = 1.1  # seconds


def with_refreshed_index(git: Git, index: Path, folder: Path) -> Git:
    """Return a git that uses a refreshed copy of `index`, kept in `folder`. Use it only for reading.

    If a copy would not help or cannot be made, return `git` itself.
    """
    with suppress(OSError, WoodlotError):
        stat = index.stat()
        if stat.st_size > _MIN_INDEX_BYTES and time.time() - stat.st_mtime > _SETTLED_AFTER:
            copy = folder / f"index-{stat.st_ino}-{stat.st_ctime_ns}"
            if not copy.exists():
                _write_refreshed_copy(git, index, copy)
            return git.with_env(GIT_INDEX_FILE=str(copy))
    return git


def _write_refreshed_copy(git: Git, index: Path, copy: Path) -> None:
    """Write a refreshed copy of the index at `copy`, and delete older copies beside it."""
    draft = copy.with_name(f"{copy.name}.{os.urandom(4).hex()}")
    try:
        shutil.copy2(index, draft)
        git.with_env(GIT_INDEX_FILE=str(draft)).run(
            "update-index", "-q", "--unmerged", "--no-split-index", "--refresh"
        )
        draft.replace(copy)
    finally:
        draft.unlink(missing_ok=True)

    for old in copy.parent.glob("index-*"):
        # Another command may have just chosen a recent copy, and git would take a missing index for an empty one.
        if old != copy and time.time() - old.stat().st_ctime > 60:
            old.unlink()
