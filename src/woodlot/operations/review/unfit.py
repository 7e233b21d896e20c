"""What makes a worktree unfit to submit, whatever its tests say."""

import os
import re
import shlex
from collections import defaultdict

from woodlot.model.problem import Clash, Objection
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.scripts import missing_script
from woodlot.operations.worktree.submodules import declared_submodules
from woodlot.system import files
from woodlot.system.checkout import Checkout
from woodlot.system.git import Git, null_terminated
from woodlot.system.git_markers import clear_markers
from woodlot.system.snapshot import raw_diff

_OURS, _THEIRS = "2", "3"  # the stages of a conflicted entry


def refuse_conflict(space: Workspace) -> None:
    """Nobody can waive this. A merge may be open, since approval finishes it, but only with its conflicts resolved."""
    if space.feature.confined and not space.git.text("ls-files", "--unmerged"):
        clear_markers(str(space.git.path("HEAD").parent))
    git, sides = space.git, defaultdict[str, dict[str, str]](dict)
    for row in git.fields("ls-files", "-z", "--unmerged"):
        entry, _, path = row.partition("\t")
        _, blob, side = entry.split()
        sides[path][side] = blob
    if marked := [
        path for path in sorted({*sides, *space.feature.conflicts}) if _has_new_markers(space, path)
    ]:
        raise Clash(f"there are conflict markers in {listed(marked)}", hint="resolve the conflicts")
    if untouched := [path for path, blobs in sides.items() if _as_git_left_it(git, path, blobs)]:
        raise Clash(
            f"the conflict in {listed(untouched)} is not resolved",
            hint="git could not mark it, so choose what to keep, then `git add` or `git rm` each file",
        )
    if (operation := Checkout(git).operation_in_progress()) not in (None, "merge"):
        raise Clash(f"{space.feature.name} is in the middle of a {operation}", hint=_way_to_end(operation))


def _has_new_markers(space: Workspace, path: str) -> bool:
    """A document may show some as an example."""
    found = _markers(space.git, path)
    return found > 0 and all(
        found > _markers_at(space.git, side, path) for side in (*space.parents(), space.feature.base_commit)
    )


def _markers(git: Git, path: str) -> int:
    file = git.folder / path
    text = files.read_bytes(file) or b"" if file.is_file() and not file.is_symlink() else b""
    if b"<<<<<<<" not in text and b">>>>>>>" not in text:
        return 0
    size = _attribute(git, path, "conflict-marker-size")
    return len(re.findall(rb"(?m)^(?:<{%d}|>{%d}) " % ((int(size) if size.isdecimal() else 7,) * 2), text))


def _as_git_left_it(git: Git, path: str, blobs: dict[str, str]) -> bool:
    """Of a binary file, or one that a side deleted, git just leaves one version."""
    file, left = git.folder / path, blobs.get(_OURS) or blobs.get(_THEIRS)
    if file.is_symlink():
        return git.text("hash-object", "--stdin", stdin=os.readlink(file)) == left
    if not file.is_file():
        return file.is_dir()  # a submodule
    if {_OURS, _THEIRS} <= blobs.keys() and _attribute(git, path, "merge") in ("unspecified", "set", "text"):
        counts = git.text("diff", "--numstat", "--no-ext-diff", "--no-textconv", blobs[_OURS], blobs[_THEIRS])
        if not counts.startswith("-"):
            return False  # it had markers, and they are gone
    return git.text("hash-object", "--", path) == left


def _attribute(git: Git, path: str, name: str) -> str:
    return git.fields("check-attr", "-z", "--stdin", name, stdin=null_terminated([path]))[2]


def refuse_new_markers(space: Workspace, base: str, tree: str) -> None:
    """A conflict that was staged or committed as it was is one that git no longer knows of."""
    git = space.git
    suspects = git.fields(
        "diff-tree", "-r", "-z", "--name-only", "--no-textconv", "-M", "-G^<{7} ", base, tree
    )
    if marked := [path for path in suspects if _markers(git, path) > 1 + _markers_at(git, base, path)]:
        raise Objection(
            f"there are conflict markers in {listed(marked)}",
            hint="resolve them; a file that is meant to have some needs a conflict-marker-size in .gitattributes",
        )


def _markers_at(git: Git, commit: str, path: str) -> int:
    text = git.run("cat-file", "blob", f"{commit}:{path}", accept=(0, 128)).out
    return len(re.findall(r"(?m)^(?:<{7}|>{7}) ", text))


def refuse_stray_pointers(space: Workspace, base: str, tree: str) -> None:
    entries = raw_diff(space.git, "diff-tree", "-r", base, tree)
    pointers = [entry.path for entry in entries if entry.new_mode == "160000" != entry.old_mode]
    declared = declared_submodules(space.git).values() if pointers else ()
    if stray := [path for path in pointers if path not in declared]:
        raise Objection(
            f"{listed(stray)} is a repository of its own with no entry in .gitmodules, so its files would not land",
            hint=f"run `git rm --cached -f {shlex.quote(stray[0])}`; then move its .git away to submit its files,"
            " or use `git submodule add`",
        )


def refuse_deleted_script(space: Workspace, base: str) -> None:
    path = missing_script(space.validation_command, space.feature.worktree)
    if path and space.git.resolve(f"{base}:./{path}"):
        raise Objection(f"this change deletes {path}, the validation script", hint="put it back")


def _way_to_end(operation: str) -> str:
    if operation == "bisect":
        return "run `git bisect reset` in its worktree"
    return f"in its worktree, finish it with `git {operation} --continue`, or undo it with `git {operation} --abort`"
