"""Storing a worktree's files as a git tree, without touching its index or its branch."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from woodlot.model.review.generated_files import is_editor_or_os_file
from woodlot.system import letter_case
from woodlot.system.git import EVERY_SUBMODULE, Git, null_terminated

# These override the settings that make git overlook a difference.
_OVERLOOK_NOTHING = (
    "-c",
    "core.fileMode=true",
    "-c",
    "core.sparseCheckout=false",
    "-c",
    "core.ignoreStat=false",
)


class Snapshot(NamedTuple):
    """The tree of a worktree's files, and what is missing from it."""

    tree: str
    left_out: list[str]  # changed paths that the tree holds as HEAD does; a nested repository ends in /
    large: list[str]  # changed files that were too large to store, which it holds as the index does
    unreadable: list[str]  # folders that git could not open


class Entry(NamedTuple):
    """One path's change, as `git diff-tree` and `git diff-index` report it."""

    path: str
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str
    status: str


def raw_diff(git: Git, command: str, *args: str) -> list[Entry]:
    """Run `diff-tree` or `diff-index`, and return an entry for each changed path. Renames are not detected."""
    fields = git.fields(command, "-z", "--raw", "--no-renames", "--ignore-submodules=dirty", *args)
    entries = []
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        entries.append(Entry(path, *details.removeprefix(":").split()))
    return entries


@contextmanager
def scratch_index(git: Git, *, copy: bool) -> Iterator[Git]:
    """Yield a git that uses a temporary index: a copy of the real one with `copy`, and otherwise an empty one."""
    import tempfile  # slow to import, and `new` does without

    with tempfile.TemporaryDirectory(prefix="woodlot-") as folder:
        index = Path(folder, "index")
        if copy:
            with suppress(FileNotFoundError):
                # The time must be kept: git distrusts entries that are as new as the index itself.
                shutil.copy2(git.path("index"), index)
        yield git.with_env(GIT_INDEX_FILE=str(index))


def snapshot(git: Git, leave_out: Callable[[str], bool], too_large: Callable[[str], bool]) -> Snapshot:
    """Store a worktree's tracked and new files as a tree.

    It omits the changes to paths for which `leave_out` or `too_large` is true, and new editor and OS files.
    """
    with scratch_index(git, copy=True) as scratch:
        changed, unreadable = _list_changes_in_any_case(scratch)
        left_out = {path for path in changed if path.endswith("/") or leave_out(path)}
        behind_links = {path for path in changed - left_out if _lies_behind_a_link(git.folder, path)}
        large = set(filter(too_large, changed - left_out - behind_links))
        to_store = sorted(changed - left_out - behind_links - large)

        if behind_links:
            scratch.run(
                "update-index", "--force-remove", "-z", "--stdin", stdin=null_terminated(behind_links)
            )
        _store_files(scratch, to_store)

        staged = raw_diff(scratch, "diff-index", "--cached", "HEAD")
        # An unmerged file does not count as modified while it matches one side of its conflict.
        _store_files(scratch, [entry.path for entry in staged if entry.status == "U"])
        # What is left out may have been staged already, by `git add -A`.
        left_out |= _unstage_unwanted(scratch, staged, leave_out)

        tree = scratch.text("write-tree")
        return Snapshot(tree, sorted(left_out | _dirty_submodules(git)), sorted(large), unreadable)


def _list_changes_in_any_case(git: Git) -> tuple[set[str], list[str]]:
    """Return what `_list_changes` does, after giving the index any renames that change only a name's case."""
    disk_ignores_case = os.path.lexists(git.folder / ".GIT")
    if not disk_ignores_case:
        # Here such a rename leaves its old path missing, so without one there is no need to ask for git's setting.
        changed, unreadable = _list_changes(git)
        all_exist = all(os.path.lexists(git.folder / path) for path in changed)
        if all_exist or not letter_case.ignores_case(git):
            return changed, unreadable

    letter_case.record_renames(git)
    return _list_changes(git)


def _list_changes(git: Git) -> tuple[set[str], list[str]]:
    """Return the modified and new paths, without new editor and OS files, and the folders that git cannot open."""
    listing = git.with_env(LC_ALL="C").run(
        "ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard"
    )
    changed = set()
    for row in listing.out.split("\0")[:-1]:
        tag, path = row.split(" ", 1)
        is_untracked = tag == "?"
        if not (is_untracked and is_editor_or_os_file(path)):
            changed.add(path)
    unreadable = re.findall(r"could not open directory '(.*)': ", listing.err)
    return changed, unreadable


def _store_files(git: Git, paths: list[str]) -> None:
    """Make the index hold these paths as the worktree has them, or not at all if they are gone."""
    if paths:
        flags = ["--add", "--remove", "--replace", "-z", "--stdin"]
        git.run("update-index", *flags, stdin=null_terminated(paths))


def _unstage_unwanted(git: Git, staged: list[Entry], leave_out: Callable[[str], bool]) -> set[str]:
    """Reset to HEAD the staged paths that `leave_out` selects, and return them.

    Editor and OS files that were added to the index are unstaged too, but are not returned.
    """
    added = [entry for entry in staged if entry.status == "A" and is_editor_or_os_file(entry.path)]
    # Those that an open merge brings were committed on purpose.
    editor_files = [entry for entry in added if not git.resolve(f"MERGE_HEAD:{entry.path}")]
    unwanted = [entry for entry in staged if leave_out(entry.path)]
    if editor_files or unwanted:
        as_in_head = [f"{entry.old_mode} {entry.old_id}\t{entry.path}" for entry in editor_files + unwanted]
        git.run("update-index", "-z", "--index-info", stdin=null_terminated(as_in_head))
    return {entry.path for entry in unwanted}


def _lies_behind_a_link(root: Path, path: str) -> bool:
    """Whether one of a path's folders has become a symlink, through which git refuses to look."""
    return "/" in path and any(os.path.islink(root / parent) for parent in Path(path).parents[:-1])


def stage_entries(git: Git, entries: Sequence[Entry]) -> None:
    """Give the index the new side of each of these entries. No file changes."""
    if entries:
        rows = null_terminated(f"{entry.new_mode} {entry.new_id}\t{entry.path}" for entry in entries)
        git.run("update-index", "-z", "--index-info", stdin=rows)


def tree_with_entries(git: Git, tree: str, entries: Sequence[Entry]) -> str:
    """Return the id of a tree that is `tree` with the new side of each of these entries applied."""
    if not entries:
        return tree
    with scratch_index(git, copy=False) as scratch:
        scratch.run("read-tree", tree)
        stage_entries(scratch, entries)
        return scratch.text("write-tree")


def hidden_differences(git: Git) -> list[str]:
    """Return the files that differ from the index, including those that git is told to overlook.

    If no index flag or setting makes git overlook anything, return none without comparing.
    """
    if not _flagged_paths(git) and git.setting("core.fileMode", "bool") != "false":
        return []
    with scratch_index(git, copy=True) as scratch:
        clear_skip_flags(scratch)
        return sorted(set(scratch.fields(*_OVERLOOK_NOTHING, "ls-files", "-z", "--modified")))


def clear_skip_flags(git: Git) -> None:
    """Clear skip-worktree and assume-unchanged on every file in the index."""
    paths = _flagged_paths(git)
    if paths:
        for flag in ("--no-skip-worktree", "--no-assume-unchanged"):
            git.run(*_OVERLOOK_NOTHING, "update-index", flag, "-z", "--stdin", stdin=null_terminated(paths))


def _flagged_paths(git: Git) -> list[str]:
    """Return the paths that the index marks as skip-worktree or assume-unchanged."""
    rows = (row.split(" ", 1) for row in git.fields("ls-files", "-z", "-v"))
    return [path for flag, path in rows if flag == "S" or flag.islower()]


def ignored_entries(git: Git) -> set[str]:
    """Return the ignored paths of a checkout. A folder that is wholly ignored is one entry, which ends in /."""
    status = git.status("--ignored=matching", "--ignore-submodules=all")
    return {row[3:] for row in status if row.startswith("!! ")}


def _dirty_submodules(git: Git) -> set[str]:
    """Return the submodules that have uncommitted changes, each with a trailing /.

    A tree holds a submodule's commit, but not the files that are changed inside it.
    """
    if not (git.folder / ".gitmodules").exists():
        return set()

    dirty = set()
    for row in git.status("--porcelain=v2", EVERY_SUBMODULE):
        if row.startswith("1 "):  # a changed path that is tracked
            fields = row.split(" ", 8)
            # For a submodule this is S, then a letter or a dot each for a new commit, edits and untracked files.
            state = fields[2]
            if state[0] == "S" and state[2:] != "..":
                dirty.add(f"{fields[8]}/")
    return dirty


def stage(git: Git, tree: str) -> None:
    """Make the real index hold `tree`. No file changes."""
    git.run("read-tree", "--reset", "-i", tree)  # without -i, a skip-worktree file that differs is an error
    git.run("update-index", "-q", "--refresh", accept=(0, 1))
