"""A worktree's files as a git tree, made without touching its index or its branch."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from woodlot.system.git import EVERY_SUBMODULE, Git, null_terminated


class Snapshot(NamedTuple):
    tree: str
    left_out: list[str]  # changed paths that the tree holds as HEAD does; a nested repository ends in /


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


def unstaged_paths(git: Git) -> list[str]:
    """Changed, deleted and new paths that git does not ignore."""
    return sorted(set(git.fields("ls-files", "-z", "--modified", "--others", "--exclude-standard")))


def snapshot(git: Git, leave_out: Callable[[str], bool]) -> Snapshot:
    with scratch_index(git, copy=True) as scratch:
        changed = unstaged_paths(scratch)
        left_out = {path for path in changed if path.endswith("/") or leave_out(path)}
        wanted = null_terminated(path for path in changed if path not in left_out)
        if wanted:
            scratch.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=wanted)
        # What is left out may have been staged already, by `git add -A`.
        staged = [
            entry for entry in raw_diff(scratch, "diff-index", "--cached", "HEAD") if leave_out(entry.path)
        ]
        if staged:
            as_in_head = null_terminated(f"{entry.old_mode} {entry.old_id}\t{entry.path}" for entry in staged)
            scratch.run("update-index", "-z", "--index-info", stdin=as_in_head)
        return Snapshot(
            scratch.text("write-tree"),
            sorted(left_out | {entry.path for entry in staged} | _dirty_submodules(git)),
        )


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
