"""A worktree's files as a git tree, made without touching its index or its branch."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from woodlot.model.review.generated_files import is_litter
from woodlot.system import letter_case
from woodlot.system.git import EVERY_SUBMODULE, Git, null_terminated

_PLAIN = ("-c", "core.fileMode=true", "-c", "core.sparseCheckout=false", "-c", "core.ignoreStat=false")


class Snapshot(NamedTuple):
    tree: str
    left_out: list[str]  # changed paths that the tree holds as HEAD does; a nested repository ends in /
    large: list[str]  # changed files that were too large to store, which it holds as the index does
    unreadable: list[str]  # folders


class Entry(NamedTuple):
    """One path's change, as `git diff-tree` and `git diff-index` report it."""

    path: str
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str
    status: str


def raw_diff(git: Git, command: str, *args: str) -> list[Entry]:
    fields = git.fields(command, "-z", "--raw", "--no-renames", "--ignore-submodules=dirty", *args)
    return [Entry(path, *meta[1:].split()) for meta, path in zip(fields[::2], fields[1::2], strict=True)]


@contextmanager
def scratch_index(git: Git, *, copy: bool) -> Iterator[Git]:
    import tempfile  # slow to import, and `new` does without

    with tempfile.TemporaryDirectory(prefix="woodlot-") as folder:
        index = Path(folder, "index")
        if copy:
            with suppress(FileNotFoundError):
                # The time must be kept: git distrusts entries that are as new as the index itself.
                shutil.copy2(git.path("index"), index)
        yield git.with_env(GIT_INDEX_FILE=str(index))


def snapshot(git: Git, leave_out: Callable[[str], bool], too_large: Callable[[str], bool]) -> Snapshot:
    with scratch_index(git, copy=True) as scratch:
        if letter_case.is_ignored(git):
            letter_case.record_renames(scratch)
        listing = scratch.with_env(LC_ALL="C").run(
            "ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard"
        )
        rows = (row.split(" ", 1) for row in listing.out.split("\0")[:-1])
        changed = {path for kind, path in rows if not (kind == "?" and is_litter(path))}
        left_out = {path for path in changed if path.endswith("/") or leave_out(path)}
        gone = {path for path in changed - left_out if _lies_behind_a_link(git.folder, path)}
        large = set(filter(too_large, changed - left_out - gone))
        if gone:
            scratch.run("update-index", "--force-remove", "-z", "--stdin", stdin=null_terminated(gone))
        if wanted := null_terminated(sorted(changed - left_out - gone - large)):
            scratch.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=wanted)
        # What is left out may have been staged already, by `git add -A`.
        staged = raw_diff(scratch, "diff-index", "--cached", "HEAD")
        litter = [entry for entry in staged if entry.status == "A" and is_litter(entry.path)]
        unwanted = [entry for entry in staged if leave_out(entry.path)]
        if litter or unwanted:
            as_in_head = (f"{entry.old_mode} {entry.old_id}\t{entry.path}" for entry in litter + unwanted)
            scratch.run("update-index", "-z", "--index-info", stdin=null_terminated(as_in_head))
        return Snapshot(
            scratch.text("write-tree"),
            sorted(left_out | {entry.path for entry in unwanted} | _dirty_submodules(git)),
            sorted(large),
            re.findall(r"could not open directory '(.*)': ", listing.err),
        )


def _lies_behind_a_link(root: Path, path: str) -> bool:
    """One of its folders has become a symlink, through which git refuses to look."""
    return "/" in path and any(os.path.islink(root / parent) for parent in Path(path).parents[:-1])


def overlaid(git: Git, tree: str, entries: Iterable[Entry]) -> str:
    """`tree`, with the new side of these entries in it."""
    rows = null_terminated(f"{entry.new_mode} {entry.new_id}\t{entry.path}" for entry in entries)
    if not rows:
        return tree
    with scratch_index(git, copy=False) as scratch:
        scratch.run("read-tree", tree)
        scratch.run("update-index", "-z", "--index-info", stdin=rows)
        return scratch.text("write-tree")


def hidden_differences(git: Git) -> list[str]:
    """Where the files are not as the index has them, though git is told to pass over that."""
    if not _passed_over(git) and git.setting("core.fileMode", "bool") != "false":
        return []
    with scratch_index(git, copy=True) as scratch:
        stop_passing_over(scratch)
        return sorted(set(scratch.fields(*_PLAIN, "ls-files", "-z", "--modified")))


def stop_passing_over(git: Git) -> None:
    if paths := _passed_over(git):
        for flag in ("--no-skip-worktree", "--no-assume-unchanged"):
            git.run(*_PLAIN, "update-index", flag, "-z", "--stdin", stdin=null_terminated(paths))


def _passed_over(git: Git) -> list[str]:
    rows = (row.split(" ", 1) for row in git.fields("ls-files", "-z", "-v"))
    return [path for flag, path in rows if flag == "S" or flag.islower()]


def ignored_entries(git: Git) -> set[str]:
    """A folder that is ignored whole is one entry, which ends in /."""
    status = git.status("--ignored=matching", "--ignore-submodules=all")
    return {row[3:] for row in status if row.startswith("!! ")}


def _dirty_submodules(git: Git) -> set[str]:
    """A tree holds a submodule's commit, but not the files that are changed inside it."""
    if not (git.folder / ".gitmodules").exists():
        return set()
    status = git.status("--porcelain=v2", EVERY_SUBMODULE)
    rows = (row.split(" ", 8) for row in status if row.startswith("1 "))
    return {f"{row[8]}/" for row in rows if row[2][0] == "S" and row[2][2:] != ".."}


def stage(git: Git, tree: str) -> None:
    """Make the real index hold `tree`. No file changes."""
    git.run("read-tree", "--reset", tree)
    git.run("update-index", "-q", "--refresh", accept=(0, 1))
