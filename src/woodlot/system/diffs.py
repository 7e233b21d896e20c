"""Describing the difference between two trees."""

from collections.abc import Iterable

from msgspec import Struct

from woodlot.system.git import EVERY_SUBMODULE, Git

# Neither the repository's attributes nor the user's settings may change what a reviewer is shown.
_DIFF = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", EVERY_SUBMODULE)
_STATUS = {"A": "added", "D": "deleted", "M": "modified", "R": "renamed", "T": "retyped"}
_KIND = {"120000": "symlink", "160000": "submodule"}


class FileChange(Struct, frozen=True, rename="camel"):
    """How one file differs."""

    path: str  # its path now
    status: str  # added, deleted, modified, renamed or retyped
    added: int  # lines
    deleted: int  # lines
    remarks: tuple[str, ...]  # such as binary, executable, or where it was renamed from


class Commit(Struct, frozen=True):
    """A commit."""

    id: str  # its full id
    subject: str  # the first line of its message


def file_changes(git: Git, old: str, new: str, *, renames: bool = True) -> list[FileChange]:
    fields = iter(git.fields(*_DIFF, *["--no-renames"] * (not renames), "-z", "--raw", "--numstat", old, new))
    described: dict[str, tuple[str, list[str]]] = {}
    changes = []
    for field in fields:
        if field.startswith(":"):  # every raw record comes before the first count
            old_mode, new_mode, _, _, status = field[1:].split()
            remarks = [f"from {next(fields)}"] if status[0] == "R" else []
            described[next(fields)] = _STATUS[status[0]], remarks + _mode_remarks(old_mode, new_mode)
            continue
        added, deleted, path = field.split("\t", 2)
        if not path:
            _, path = next(fields), next(fields)
        status, remarks = described[path]
        if added == "-":
            added, deleted, remarks = "0", "0", [*remarks, "binary"]
        changes.append(FileChange(path, status, int(added), int(deleted), tuple(remarks)))
    return changes


def _mode_remarks(old: str, new: str) -> list[str]:
    if kind := _KIND.get(new) or _KIND.get(old):
        return [kind]
    if old != new and new != "000000" and "100755" in (old, new):
        return ["executable" if new == "100755" else "no longer executable"]
    return []


def patch(git: Git, old: str, new: str) -> str:
    return git.run("-c", "core.quotePath=false", *_DIFF, "--patch", old, new).out


def commits_between(git: Git, bases: Iterable[str], heads: Iterable[str]) -> list[Commit]:
    """Oldest first."""
    lines = git.text(
        "rev-list",
        "--reverse",
        "--no-commit-header",
        "--encoding=UTF-8",
        "--format=%H %s",
        *heads,
        "--not",
        *bases,
        "--",
    )
    return [Commit(*line.partition(" ")[::2]) for line in lines.split("\n") if line]


def paths_touched(git: Git, commits: list[Commit]) -> set[str]:
    """What these commits changed, even if a later one changed it back. A merge counts for what it added."""
    ids = "".join(f"{commit.id}\n" for commit in commits)
    flags = ["--stdin", "-r", "-c", "-z", "--root", "--name-only", "--no-commit-id", "--no-renames"]
    return set(git.fields("diff-tree", *flags, EVERY_SUBMODULE, stdin=ids)) if commits else set()
