"""This user's private folder for sockets, whose path may have only about 100 bytes."""

import os
from pathlib import Path

from woodlot.model.errors import Conflict


def short_folder(purpose: str) -> Path:
    """Return a private folder in /tmp, creating it if needed. TMPDIR and the fleet folder may be too long."""
    folder = Path(f"/tmp/woodlot-{purpose}-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise Conflict(f"{folder} belongs to another user", hint="have them delete it")
    return folder
