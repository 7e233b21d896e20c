"""Whether a checkout's files are those of its commit, whatever its scripts have done."""

import os
import stat
import zlib
from collections.abc import Iterable
from contextlib import suppress

from woodlot.system import files
from woodlot.system.git import Git
from woodlot.system.repository import Repository
from woodlot.system.snapshot import stop_passing_over

_WHOLE = ("-c", "core.sparseCheckout=false", "-c", "core.fileMode=true")


def put_back(git: Git, commit: str, submodules: Iterable[str]) -> set[str]:
    """Undo what set-up did to tracked files. Returns those that git shows as changed even so, as a filter can."""
    if not changed(git, commit):
        return set()
    git.run(*_WHOLE, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
    if moved := changed(git, commit).intersection(submodules):
        git.in_folder(git.folder).run(
            "submodule", "update", "--checkout", "--no-fetch", "--recursive", "--", *moved
        )
    return changed(git, commit)


def changed(git: Git, commit: str) -> set[str]:
    stop_passing_over(git)
    flags = [
        "--name-only",
        "-z",
        "--no-renames",
        "--ignore-submodules=dirty",
        "--no-ext-diff",
        "--no-textconv",
    ]
    return set(git.fields(*_WHOLE, "-c", "diff.autoRefreshIndex=true", "diff", *flags, commit, "--"))


def untracked(git: Git) -> set[str]:
    """Ignored or not. A folder that has no tracked file is one entry, which ends in /."""
    return set(git.fields("ls-files", "-z", "--others", "--directory"))


def stamps(git: Git) -> dict[str, tuple[int, int]]:
    """Return a value for each tracked file that changes whenever it is written, even back to what it was."""
    found = {}
    for path in git.fields("ls-files", "-z"):
        with suppress(OSError):
            status = os.lstat(git.folder / path)
            if not stat.S_ISDIR(status.st_mode):  # a submodule
                found[path] = (status.st_ino, status.st_ctime_ns)
    return found


def conversions(repository: Repository) -> str:
    """Digest the settings by which git converts a file as it checks it out."""
    query = ["config", "-z", "--get-regexp", r"^(core\.(autocrlf|eol|symlinks|attributesfile)|filter\..*)$"]
    settings = repository.git.run(*query, accept=(0, 1)).out
    return f"{zlib.crc32(os.fsencode(settings))} {files.modified_at(repository.git_dir / 'info/attributes')}"
