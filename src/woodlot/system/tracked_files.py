"""Holding a scratch checkout to its commit, whatever its scripts have done."""

from collections.abc import Iterable

from woodlot.system.git import Git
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
