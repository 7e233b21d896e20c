"""Telling that a branch may have moved, without starting git."""

import glob
import os
from collections.abc import Iterable
from contextlib import suppress

from woodlot.model.features.record import Feature


def targets_stamp(members: Iterable[Feature]) -> str:
    """Return a value that changes whenever the target of one of these records may have moved."""
    return " ".join(_branch_stamp(member.git_dir, member.target) for member in members)


def _branch_stamp(git_dir: str, branch: str) -> str:
    """Return a value that changes whenever a local branch moves, or a remote's branch of that name."""
    paths = [f"{git_dir}/{name}" for name in (f"refs/heads/{branch}", "packed-refs", "reftable/tables.list")]
    paths += glob.glob(f"{glob.escape(git_dir)}/refs/remotes/*/{glob.escape(branch)}")
    changed_at = [0]
    for path in paths:
        with suppress(OSError):
            changed_at.append(os.stat(path).st_ctime_ns)
    return str(max(changed_at))
