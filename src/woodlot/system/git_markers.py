"""Removing the files with which git marks an operation in progress, such as CHERRY_PICK_HEAD.

To delete one, git takes a lock beside its config, which a sandboxed process cannot do. git then prints an error
and carries on, leaving the marker behind. The hook imports this module, so it must stay quick to import.
"""

import os

PACKED_REFS_LOCK = "packed-refs.lock"  # the lock that git's error names


def clear_markers(admin_dir: str) -> None:
    """Delete the markers of operations that have ended from a worktree's git directory."""
    # An operation with several steps has a folder of its own until it ends.
    if os.path.isdir(f"{admin_dir}/sequencer") or os.path.isdir(f"{admin_dir}/rebase-apply"):
        return
    markers = ["CHERRY_PICK_HEAD", "REVERT_HEAD"]
    if not os.path.isdir(f"{admin_dir}/rebase-merge"):
        markers += ["REBASE_HEAD", "AUTO_MERGE"]

    for marker in markers:
        path = f"{admin_dir}/{marker}"
        if os.path.exists(path):
            os.unlink(path)
