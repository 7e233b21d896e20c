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

_WORTH_A_COPY = 8000  # bytes of index: about a hundred files
_SETTLED_AFTER = 1.1  # seconds


def with_settled_index(git: Git, index: Path, folder: Path) -> Git:
    """For reading only. Where no copy can be kept, the real index serves."""
    with suppress(OSError, WoodlotError):
        stat = index.stat()
        if stat.st_size > _WORTH_A_COPY and time.time() - stat.st_mtime > _SETTLED_AFTER:
            copy = folder / f"index-{stat.st_ino}-{stat.st_ctime_ns}"
            if not copy.exists():
                _refresh(git, index, copy)
            return git.with_env(GIT_INDEX_FILE=str(copy))
    return git


def _refresh(git: Git, index: Path, copy: Path) -> None:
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
        # Another command may have just chosen it, and git would take a missing index for an empty one.
        if old != copy and time.time() - old.stat().st_ctime > 60:
            old.unlink()
