"""Running a program with other files in /etc or /Library, without changing the machine's own."""

import os
from pathlib import Path

from support.requirements import find_or_skip


def with_system_files(world, files):
    """Return the start of a command under which these absolute paths have these contents, as text or bytes."""
    # / and /etc are new and empty in the sandbox, with the machine's entries put back one by one.
    command = [find_or_skip("bwrap")]
    replaced = {"/etc"} | {"/".join(path.split("/")[:depth]) for path in files for depth in (2, 3)}
    for entry in [*Path("/").iterdir(), *Path("/etc").iterdir()]:
        if str(entry) in replaced:
            continue
        if entry.is_symlink():
            command += ["--symlink", os.readlink(entry), entry]
        else:
            command += ["--dev-bind", entry, entry]

    for number, (path, content) in enumerate(files.items()):
        assert path.startswith(("/etc/", "/Library/")), path
        source = world.root / f"system-file-{number}"
        source.write_bytes(content if isinstance(content, bytes) else content.encode())
        command += ["--ro-bind", source, path]
    return command
