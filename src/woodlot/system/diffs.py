"""Describing the difference between two trees. A submodule's pointer is followed by the files that change in it."""

import os
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from woodlot.model.errors import External
from woodlot.model.review.patch import CONTEXT, FileChange, FileDiff, parse_patch
from woodlot.system import filters, submodules
from woodlot.system.filters import Readable
from woodlot.system.git import EVERY_SUBMODULE, Git
from woodlot.system.submodules import Move

# Neither the repository's attributes nor the user's settings may change what a reviewer is shown.
_SETTINGS = ("-c", "core.quotePath=false", "-c", f"core.attributesFile={os.devnull}")
_DIFF = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", EVERY_SUBMODULE)
_STATUS = {"A": "added", "D": "deleted", "M": "modified", "R": "renamed", "T": "retyped"}
_KIND = {"120000": "symlink", "160000": "submodule"}
IN_SUBMODULE = "in a submodule"  # the remark on such a file


class Commit(Struct, frozen=True):
    """A commit."""

    id: str  # its full id
    subject: str  # the first line of its message
    message: str  # the whole of it
    author: str  # NAME <EMAIL>


def file_changes(git: Git, old: str, new: str, *, renames: bool = True) -> list[FileChange]:
    with filters.readable(git, old, new) as trees:
        changes = _file_changes(trees, renames=renames)
    if not any("submodule" in change.remarks for change in changes):
        return changes
    for move in submodules.moves(git, old, new):
        pointer = next((at for at, change in enumerate(changes) if change.path == move.path), len(changes))
        changes[pointer + 1 : pointer + 1] = changes_in_submodule(move) or []
    return changes


def changes_in_submodule(move: Move) -> list[FileChange] | None:
    """With paths from the top of the repository. None if it is removed, or this machine lacks what they need."""
    if not move.new or move.missing():
        return None
    try:
        changes = _file_changes(Readable(move.copies.git, *move.trees(), {}), renames=False)
    except External:  # a partial clone
        return None
    return [
        replace(change, path=f"{move.path}/{change.path}", remarks=(*change.remarks, IN_SUBMODULE))
        for change in changes
    ]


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
    if kinds := [_KIND[mode] for mode in dict.fromkeys([new, old]) if mode in _KIND]:
        return kinds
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
    """Of the repository's own files, as `git apply` takes it."""
    with filters.readable(git, old, new, paths) as trees:
        return _diff(trees, _patch_flags(context, whitespace), paths)


def submodule_patch(git: Git, old: str, new: str, *, context: int = CONTEXT, whitespace: bool = True) -> str:
    """Of the files that change inside submodules, with paths from the top of the repository."""
    parts = []
    for move in submodules.moves(git, old, new):
        if changes_in_submodule(move):
            flags = ["--no-renames", f"--src-prefix=a/{move.path}/", f"--dst-prefix=b/{move.path}/"]
            trees = Readable(move.copies.git, *move.trees(), {})
            parts.append(_diff(trees, [*_patch_flags(context, whitespace), *flags]))
    return "".join(parts)


def whole_patch(git: Git, old: str, new: str) -> str:
    """All that a reviewer should read."""
    return patch(git, old, new) + submodule_patch(git, old, new)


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
        text, changes = _diff(trees, _patch_flags(context, whitespace)), _file_changes(trees)
    if any("submodule" in change.remarks for change in changes):
        text += submodule_patch(git, old, new, context=context, whitespace=whitespace)
        changes = file_changes(git, old, new)
    return parse_patch(text, changes)


def file_diff(
    git: Git, old: str, new: str, change: FileChange, *, context: int = CONTEXT, whitespace: bool = True
) -> FileDiff:
    """Of one file among those that differ."""
    if IN_SUBMODULE in change.remarks:
        text = submodule_patch(git, old, new, context=context, whitespace=whitespace)
    else:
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
    if named:
        return filters.text_of(git, tree, path, named[0][2]) if named[0][1] == "blob" else None
    inside = submodules.holding(git, tree, path)
    if inside is None:
        return None
    reader, commit, rest = inside
    blob = reader.run("cat-file", "blob", f"{commit}:{rest}", accept=(0, 128))
    return blob.out if blob.code == 0 else None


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
