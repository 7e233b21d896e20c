"""Git's marks of an operation in progress. The hook imports this, so it stays light.

To delete one, git takes a lock beside its config, which a confined process cannot. It says so, and goes on.
"""

import os

SYMPTOM = "packed-refs.lock"


def clear_markers(admin_dir: str) -> None:
    """Those of an operation that has ended. One of several steps has a folder of its own until then."""
    if not any(os.path.isdir(f"{admin_dir}/{folder}") for folder in ("sequencer", "rebase-apply")):
        rebasing = os.path.isdir(f"{admin_dir}/rebase-merge")
        for marker in (
            "CHERRY_PICK_HEAD",
            "REVERT_HEAD",
            *(() if rebasing else ("REBASE_HEAD", "AUTO_MERGE")),
        ):
            if os.path.exists(path := f"{admin_dir}/{marker}"):
                os.unlink(path)
