"""Describing the difference between two trees.

A change to a submodule's pointer is followed by the changes to the files inside that submodule.
"""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import dropwhile

from msgspec import Struct
from msgspec.structs import replace

from woodlot.model.errors import External
from woodlot.model.review.patch import CONTEXT, FileChange, FileDiff, parse_patch
from woodlot.system import filters, submodules
from woodlot.system.filters import DecodedTrees
from woodlot.system.git import EVERY_SUBMODULE, Git
from woodlot.system.submodules import PointerChange

# Neither the repository's attributes nor the user's settings may change what a reviewer is shown.
_SETTINGS = ("-c", "core.quotePath=false", "-c", f"core.attributesFile={os.devnull}")
_DIFF = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", EVERY_SUBMODULE)
_STATUS = {"A": "added", "D": "deleted", "M": "modified", "R": "renamed", "T": "retyped"}
_KIND = {"120000": "symlink", "160000": "submodule"}
IN_SUBMODULE = "in a submodule"  # the remark on a changed file that lies inside a submodule


class Commit(Struct, frozen=True):
    """A commit."""

    id: str  # its full id
    subject: str  # the first line of its message
    message: str  # its whole message
    author: str  # NAME <EMAIL>


def file_changes(git: Git, old: str, new: str, *, renames: bool = True) -> list[FileChange]:
    """Return the status and line counts of each file that differs, including those inside submodules."""
    with filters.decoded_trees(git, old, new) as trees:
        changes = _file_changes(trees, renames=renames)
    if not any("submodule" in change.remarks for change in changes):
        return changes

    for move in submodules.pointer_changes(git, old, new):
        position = _position_after(changes, move.path)
        changes[position:position] = changes_in_submodule(move) or []
    return changes


def _position_after(changes: list[FileChange], path: str) -> int:
    """Return the index just after the change to `path`, or the end of the list if there is none."""
    for index, change in enumerate(changes):
        if change.path == path:
            return index + 1
    return len(changes)


def changes_in_submodule(move: PointerChange) -> list[FileChange] | None:
    """Return the files that change inside a submodule, with paths from the top of the repository.

    Return None if the submodule is removed, or if this machine lacks the objects to compare.
    """
    if not move.new or move.missing():
        return None
    try:
        changes = _file_changes(DecodedTrees(move.copies.git, *move.trees(), {}), renames=False)
    except External:  # a partial clone may lack the trees
        return None
    return [
        replace(change, path=f"{move.path}/{change.path}", remarks=(*change.remarks, IN_SUBMODULE))
        for change in changes
    ]


def _diff(trees: DecodedTrees, flags: Sequence[str], paths: Sequence[str] = ()) -> str:
    """Run `git diff-tree` on the two trees with these flags, and return its output."""
    return _plain_git(trees).run(*_SETTINGS, *_DIFF, *flags, trees.old, trees.new, "--", *paths).out


def _plain_git(trees: DecodedTrees) -> Git:
    """Return a git whose diff no variable or attribute alters."""
    return trees.git.with_env(
        GIT_DIFF_OPTS="",
        GIT_LITERAL_PATHSPECS="1",
        # git would read attributes from the main checkout's index or files, and `-diff` hides a file's text.
        GIT_INDEX_FILE=str(trees.git.folder / ".woodlot-no-index"),
        GIT_WORK_TREE=str(trees.git.folder),
    )


def _file_changes(trees: DecodedTrees, *, renames: bool = True) -> list[FileChange]:
    """Return the changes between two trees, without looking inside submodules."""
    flags = ["-z", "--raw", "--numstat"]
    if not renames:
        flags.append("--no-renames")
    ids = [trees.old, trees.new]
    # Counting lines takes as long as making the patch, and a review asks more than once.
    output = _plain_git(trees).run_cached(ids, *_SETTINGS, *_DIFF, *flags, *ids, "--")
    fields = iter(output.split("\0")[:-1])

    # git prints a raw record for every file first, and then the line counts of every file.
    status_and_remarks: dict[str, tuple[str, list[str]]] = {}
    changes = []
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, _, _, status = field[1:].split()
            remarks = []
            if status[0] == "R":
                old_path = next(fields)
                remarks.append(f"from {old_path}")
            path = next(fields)
            status_and_remarks[path] = (_STATUS[status[0]], remarks + _mode_remarks(old_mode, new_mode))
            continue

        added, deleted, path = field.split("\t", 2)
        old_path = ""
        if not path:  # a rename, whose two paths follow as fields of their own
            old_path = next(fields)
            path = next(fields)

        status, remarks = status_and_remarks[path]
        if added == "-":
            added = deleted = "0"
            remarks = [*remarks, "binary"]
        if path in trees.remarks:
            remarks = [*remarks, trees.remarks[path]]
        changes.append(FileChange(path, status, int(added), int(deleted), tuple(remarks), old_path))
    return changes


def _mode_remarks(old: str, new: str) -> list[str]:
    """Return what a reviewer should know about a file's old and new mode, such as "symlink" or "executable"."""
    kinds = [_KIND[mode] for mode in dict.fromkeys([new, old]) if mode in _KIND]
    if kinds:
        return kinds
    if old == new or new == "000000":
        return []
    if new == "100755":
        return ["executable"]
    if old == "100755":
        return ["no longer executable"]
    return []


def patch(
    git: Git,
    old: str,
    new: str,
    *,
    context: int = CONTEXT,
    whitespace: bool = True,
    paths: Sequence[str] = (),
    prefix: str = "",
) -> str:
    """Return the patch of the repository's own files, in a form that `git apply` accepts.

    `prefix` goes before each path.
    """
    flags = [*_patch_flags(context, whitespace), *_prefix_flags(prefix)]
    with filters.decoded_trees(git, old, new, paths) as trees:
        text = _diff(trees, flags, paths)
    if not prefix:
        return text
    # git puts no prefix in the two lines that describe a rename.
    return re.sub(r'(?m)^rename (?:from|to) "?', lambda match: match[0] + prefix, text)


def submodule_patch(
    git: Git, old: str, new: str, *, context: int = CONTEXT, whitespace: bool = True, prefix: str = ""
) -> str:
    """Return the patch of the files inside submodules, with paths from the top of the repository, after `prefix`."""
    parts = []
    for move in submodules.pointer_changes(git, old, new):
        if changes_in_submodule(move):
            flags = ["--no-renames", *_prefix_flags(f"{prefix}{move.path}/")]
            trees = DecodedTrees(move.copies.git, *move.trees(), {})
            parts.append(_diff(trees, [*_patch_flags(context, whitespace), *flags]))
    return "".join(parts)


def _prefix_flags(prefix: str) -> list[str]:
    return [f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}"]


def stored_patch(git: Git, old: str, new: str) -> str:
    """Return the changed lines as the repository stores them, without decoding filtered files."""
    return _diff(DecodedTrees(git, old, new, {}), ["--unified=0"])


def _patch_flags(context: int, whitespace: bool) -> list[str]:
    flags = [f"--unified={context}"]
    if not whitespace:
        flags.append("--ignore-all-space")
    return flags


def file_diffs(
    git: Git, old: str, new: str, *, context: int = CONTEXT, whitespace: bool = True
) -> list[FileDiff]:
    """Return the parsed diff of each file that differs, including those inside submodules."""
    with filters.decoded_trees(git, old, new) as trees:
        text = _diff(trees, _patch_flags(context, whitespace))
        changes = _file_changes(trees)
    if any("submodule" in change.remarks for change in changes):
        text += submodule_patch(git, old, new, context=context, whitespace=whitespace)
        changes = file_changes(git, old, new)
    return parse_patch(text, changes)


def file_diff(
    git: Git, old: str, new: str, change: FileChange, *, context: int = CONTEXT, whitespace: bool = True
) -> FileDiff:
    """Return the parsed diff of one changed file."""
    if IN_SUBMODULE in change.remarks:
        text = submodule_patch(git, old, new, context=context, whitespace=whitespace)
    else:
        text = patch(git, old, new, context=context, whitespace=whitespace, paths=change.paths)
    return parse_patch(text, [change])[0]


def renames(git: Git, old: str, new: str) -> list[tuple[str, str]]:
    """Return the old and new path of each renamed file."""
    return [(change.old_path, change.path) for change in file_changes(git, old, new) if change.old_path]


def text_in(git: Git, tree: str, path: str) -> str | None:
    """Return a file's text as a diff shows it, or None if the tree has no such file."""
    if path.partition("/")[0] in ("", ".."):
        return None

    for row in git.fields("--literal-pathspecs", "ls-tree", "-z", "--full-tree", tree, "--", path):
        details, _, listed_path = row.partition("\t")
        if listed_path == path:
            _, kind, object_id = details.split()
            if kind != "blob":
                return None
            return filters.text_of(git, tree, path, object_id)

    location = submodules.locate_in_submodule(git, tree, path)
    if location is None:
        return None
    submodule_git, commit, inner_path = location
    result = submodule_git.run("cat-file", "blob", f"{commit}:{inner_path}", accept=(0, 128))
    return result.out if result.code == 0 else None


def commits_between(git: Git, bases: Iterable[str], heads: Iterable[str]) -> list[Commit]:
    """Return the commits that `heads` have and `bases` do not, oldest first."""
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
    """Return every path that these commits changed, even if a later one changed it back.

    A merge commit counts only for what differs from all of its parents.
    """
    if not commits:
        return set()
    ids = "".join(f"{commit.id}\n" for commit in commits)
    flags = ["--stdin", "-r", "-c", "-z", "--root", "--name-only", "--no-commit-id", "--no-renames"]
    return set(git.fields("diff-tree", *flags, EVERY_SUBMODULE, stdin=ids))


def changed_lines(git: Git, old: str, new: str, path: str) -> set[str]:
    """Return the lines that a file gains or loses between two trees, each with its sign. Blank ones are left out."""
    text = patch(git, old, new, context=0, paths=[path])
    in_hunks = dropwhile(lambda line: not line.startswith("@@ "), text.split("\n"))
    return {line for line in in_hunks if line.startswith(("+", "-")) and line[1:].strip()}
