"""In a user namespace, root's files belong to nobody, and ssh refuses to read such settings."""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path

from woodlot.system import files

SYSTEM_CONFIG = Path("/etc/ssh/ssh_config")


def own_copies(configs: list[Path], folder: Path) -> dict[Path, Path]:
    """Copies, in `folder`, of root's among these files and all that they include, by the original's real path."""
    if os.getuid() == 0:  # root gets no namespace
        return {}
    copies: dict[Path, Path] = {}
    seen, pending = set(), [(path, path.parent) for path in configs]
    while pending:
        path, base = pending.pop()
        with suppress(OSError):
            if (real := path.resolve()) in seen:
                continue
            seen.add(real)
            text, stat = real.read_bytes(), real.stat()
            for patterns in re.findall(r"(?im)^\s*include[\s=]+(.+)", os.fsdecode(text)):
                wanted = (base / pattern.strip('"').replace("~/.ssh/", "", 1) for pattern in patterns.split())
                pending += [(Path(found), base) for pattern in wanted for found in glob.glob(str(pattern))]
            # ssh does not check the owner of the system's own file.
            if stat.st_uid == 0 and not stat.st_mode & 0o022 and path != SYSTEM_CONFIG:
                files.write_atomically(copy := folder / str(len(copies)), text, mode=0o600)
                copies[real] = copy
    return copies
