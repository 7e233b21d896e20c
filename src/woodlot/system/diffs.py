"""Describing the difference between two trees."""

import os
from collections.abc import Iterable, Sequence

from msgspec import Struct

from woodlot.model.patch import CONTEXT, FileChange, FileDiff, parse_patch
from woodlot.system import filters
from woodlot.system.filters import Readable
from woodlot.system.git import EVERY_SUBMODULE, Git

# Neither the repository's attributes nor the user's settings may change what a reviewer is shown.
_SETTINGS = ("-c", "core.quotePath=false", "-c", f"core.attributesFile={os.devnull}")
_DIFF = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", EVERY_SUBMODULE)
_STATUS = {"A": "added", "D": "deleted", "M": "modified", "R": "renamed", "T": "retyped"}
_KIND = {"120000": "symlink", "160000": "submodule"}


class Commit(Struct, frozen=True):
    """A commit."""

    id: str  # its full id
    subject: str  # the first line of its message
    message: str  # the whole of it
    author: str  # NAME <EMAIL>


def file_changes(git: Git, old: str, new: str, *, renames: bool = True) -> list[FileChange]:
    with filters.readable(git, old, new) as trees:
        return _file_changes(trees, renames=renames)


def _diff(trees: Readable, flags: Sequence[str], paths: Sequence[str] = ()) -> str:
    git = trees.git.with_env(
        GIT_DIFF_OPTS="",
        GIT_LITERAL_PATHSPECS="1",
        # git would read attributes from the main checkout's index or files, and `-diff` hides a file's text.
        GIT_INDEX_FILE=str(trees.git.folder / ".woodlot-no-index"),
        GIT_WORK_TREE=str(trees.git.folder),
    )
    return git.run(*_SETTINGS, *_DIFF, *flags, trees.old, trees.new, "--", *paths).out


def _file_changes(trees: Readable, *, renames: bool = True) -> list[FileChange]:
    flags = ["-z", "--raw", "--numstat"]
    if not renames:
        flags.append("--no-renames")
    fields = iter(_diff(trees, flags).split("\0")[:-1])
    described: dict[str, tuple[str, list[str]]] = {}
    changes = []
    for field in fields:
        if field.startswith(":"):  # every raw record comes before the first count
            old_mode, new_mode, _, _, status = field[1:].split()
            remarks = [f"from {next(fields)}"] if status[0] == "R" else []
            described[next(fields)] = _STATUS[status[0]], remarks + _mode_remarks(old_mode, new_mode)
            continue
        added, deleted, path = field.split("\t", 2)
        old_path, path = ("", path) if path else (next(fields), next(fields))
        status, remarks = described[path]
        if added == "-":
            added, deleted, remarks = "0", "0", [*remarks, "binary"]
        if path in trees.remarks:
            remarks = [*remarks, trees.remarks[path]]
        changes.append(FileChange(path, status, int(added), int(deleted), tuple(remarks), old_path))
    return changes


def _mode_remarks(old: str, new: str) -> list[str]:
    if kind := _KIND.get(new) or _KIND.get(old):
        return [kind]
    if old != new and new != "000000" and "100755" in (old, new):
        return ["executable" if new == "100755" else "no longer executable"]
    return []


def patch(
    git: Git,
    old: str,
    new: str,
    *,
    context: int = CONTEXT,
    whitespace: bool = True,
    paths: Sequence[str] = (),
) -> str:
    with filters.readable(git, old, new, paths) as trees:
        return _diff(trees, _patch_flags(context, whitespace), paths)


def stored_patch(git: Git, old: str, new: str) -> str:
    """The changed lines as the repository will hold them, with no filter undone."""
    return _diff(Readable(git, old, new, {}), ["--unified=0"])


def _patch_flags(context: int, whitespace: bool) -> list[str]:
    flags = [f"--unified={context}"]
    if not whitespace:
        flags.append("--ignore-all-space")
    return flags


def file_diffs(
    git: Git, old: str, new: str, *, context: int = CONTEXT, whitespace: bool = True
) -> list[FileDiff]:
    with filters.readable(git, old, new) as trees:
        return parse_patch(_diff(trees, _patch_flags(context, whitespace)), _file_changes(trees))


def file_diff(
    git: Git, old: str, new: str, change: FileChange, *, context: int = CONTEXT, whitespace: bool = True
) -> FileDiff:
    """Of one file among those that differ."""
    text = patch(git, old, new, context=context, whitespace=whitespace, paths=change.paths)
    return parse_patch(text, [change])[0]


def renames(git: Git, old: str, new: str) -> list[tuple[str, str]]:
    """Each renamed file's old and new path."""
    return [(change.old_path, change.path) for change in file_changes(git, old, new) if change.old_path]


def text_in(git: Git, tree: str, path: str) -> str | None:
    """A file's text, as a diff shows it. None if the tree has no such file."""
    if path.partition("/")[0] in ("", ".."):
        return None
    entry = git.fields("--literal-pathspecs", "ls-tree", "-z", "--full-tree", tree, "--", path)
    named = [row.split() for row in entry if row.partition("\t")[2] == path]
    return filters.text_of(git, tree, path, named[0][2]) if named and named[0][1] == "blob" else None


def commits_between(git: Git, bases: Iterable[str], heads: Iterable[str]) -> list[Commit]:
    """Oldest first."""
    listing = git.text(
        "rev-list",
        "--reverse",
        "--no-commit-header",
        "--encoding=UTF-8",
        "--format=%H%n%an <%ae>%n%s%n%B%x00",
        *heads,
        "--not",
        *bases,
        "--",
    )
    commits = []
    for record in listing.split("\0")[:-1]:
        commit, author, subject, message = record.lstrip("\n").split("\n", 3)
        commits.append(Commit(commit, subject, message.strip(), author))
    return commits


def paths_touched(git: Git, commits: list[Commit]) -> set[str]:
    """What these commits changed, even if a later one changed it back. A merge counts for what it added."""
    ids = "".join(f"{commit.id}\n" for commit in commits)
    flags = ["--stdin", "-r", "-c", "-z", "--root", "--name-only", "--no-commit-id", "--no-renames"]
    return set(git.fields("diff-tree", *flags, EVERY_SUBMODULE, stdin=ids)) if commits else set()
