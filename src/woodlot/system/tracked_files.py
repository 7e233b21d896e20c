"""Checking that a checkout's files are those of its commit, and restoring the ones that its scripts changed."""

import os
import stat
import zlib
from collections.abc import Iterable
from contextlib import suppress

from woodlot.system import files
from woodlot.system.git import Git
from woodlot.system.repository import Repository
from woodlot.system.snapshot import clear_skip_flags

_FULL_CHECKOUT = ("-c", "core.sparseCheckout=false", "-c", "core.fileMode=true")


def restore_tracked(git: Git, commit: str, submodules: Iterable[str]) -> set[str]:
    """Restore the tracked files and `submodules` to `commit`, undoing what set-up did to them.

    Return the paths that git still shows as changed, which a filter can cause.
    """
    if not changed(git, commit):
        return set()
    git.run(*_FULL_CHECKOUT, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
    moved = changed(git, commit).intersection(submodules)
    if moved:
        update = ["submodule", "update", "--checkout", "--no-fetch", "--recursive", "--", *moved]
        git.in_folder(git.folder).run(*git.without_submodule_programs(), *update)
    return changed(git, commit)


def changed(git: Git, commit: str) -> set[str]:
    """Return the tracked paths that differ from `commit`, after clearing the index flags that could hide one."""
    clear_skip_flags(git)
    flags = [
        "--name-only",
        "-z",
        "--no-renames",
        "--ignore-submodules=dirty",
        "--no-ext-diff",
        "--no-textconv",
    ]
    return set(git.fields(*_FULL_CHECKOUT, "-c", "diff.autoRefreshIndex=true", "diff", *flags, commit, "--"))


def untracked(git: Git) -> set[str]:
    """Return the untracked paths, ignored or not. A folder with no tracked file is one entry, which ends in /."""
    return set(git.fields("ls-files", "-z", "--others", "--directory"))


def stamps(git: Git) -> dict[str, tuple[int, int]]:
    """Return a value for each tracked file that changes whenever it is written, even back to what it was."""
    stamp_by_path = {}
    for path in git.fields("ls-files", "-z"):
        with suppress(OSError):
            status = os.lstat(git.folder / path)
            if not stat.S_ISDIR(status.st_mode):  # a folder here is a submodule
                stamp_by_path[path] = (status.st_ino, status.st_ctime_ns)
    return stamp_by_path


def conversion_digest(repository: Repository) -> str:
    """Return a digest of the settings by which git converts a file as it checks it out."""
    query = ["config", "-z", "--get-regexp", r"^(core\.(autocrlf|eol|symlinks|attributesfile)|filter\..*)$"]
    settings = repository.git.run(*query, accept=(0, 1)).out
    return f"{zlib.crc32(os.fsencode(settings))} {files.modified_at(repository.git_dir / 'info/attributes')}"
