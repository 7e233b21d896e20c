"""Copying root's ssh config files, so that ssh accepts them inside the sandbox.

In a user namespace, root's files appear to belong to nobody, and ssh refuses to read such a config.
"""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path

from woodlot.system import files

SYSTEM_CONFIG = Path("/etc/ssh/ssh_config")


def copy_root_owned_configs(configs: list[Path], folder: Path) -> dict[Path, Path]:
    """Copy into `folder` each file that root owns among `configs` and the files that they include.

    Return the path of each copy by the original's real path.
    """
    if os.getuid() == 0:  # root gets no namespace
        return {}

    copies: dict[Path, Path] = {}
    visited = set()
    pending = [(path, path.parent) for path in configs]  # each with the folder that its includes start from
    while pending:
        path, base = pending.pop()
        with suppress(OSError):
            real_path = path.resolve()
            if real_path in visited:
                continue
            visited.add(real_path)

            content = real_path.read_bytes()
            status = real_path.stat()
            pending += [(included, base) for included in _included_files(os.fsdecode(content), base)]

            only_root_can_write = status.st_uid == 0 and not status.st_mode & 0o022
            # ssh does not check the owner of the system's own file.
            if only_root_can_write and path != SYSTEM_CONFIG:
                copy = folder / str(len(copies))
                files.write_atomically(copy, content, mode=0o600)
                copies[real_path] = copy
    return copies


def _included_files(config: str, base: Path) -> list[Path]:
    """Return the files that the Include lines of an ssh config match. Relative patterns start from `base`."""
    included = []
    for patterns in re.findall(r"(?im)^\s*include[\s=]+(.+)", config):
        for pattern in patterns.split():
            full_pattern = base / pattern.strip('"').replace("~/.ssh/", "", 1)
            included += [Path(match) for match in glob.glob(str(full_pattern))]
    return included
