"""What makes a worktree unfit to submit, whatever its tests say."""

import os
import re
import shlex
from collections import defaultdict

from woodlot.model.errors import CheckError, MergeConflict
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.scripts import missing_script
from woodlot.system import files, submodules
from woodlot.system.checkout import Checkout
from woodlot.system.git import Git, null_terminated
from woodlot.system.git_markers import clear_markers
from woodlot.system.snapshot import Entry, raw_diff
from woodlot.system.submodules import POINTER_MODE

_OURS, _THEIRS = "2", "3"  # the stages of a conflicted entry


def refuse_conflict(workspace: Workspace) -> None:
    """Nobody can waive this. A merge may be open, since approval finishes it, but only with its conflicts resolved."""
    if workspace.feature.confined and not workspace.git.text("ls-files", "--unmerged"):
        clear_markers(str(workspace.git.path("HEAD").parent))
    git, sides = workspace.git, defaultdict[str, dict[str, str]](dict)
    for row in git.fields("ls-files", "-z", "--unmerged"):
        entry, _, path = row.partition("\t")
        _, blob, side = entry.split()
        sides[path][side] = blob
    if marked := [
        path for path in sorted({*sides, *workspace.feature.conflicts}) if _has_new_markers(workspace, path)
    ]:
        raise MergeConflict(f"there are conflict markers in {listed(marked)}", hint="resolve the conflicts")
    if untouched := [path for path, blobs in sides.items() if _as_git_left_it(git, path, blobs)]:
        raise MergeConflict(
            f"the conflict in {listed(untouched)} is not resolved",
            hint="git could not mark it, so choose what to keep, then `git add` or `git rm` each file",
        )
    if (operation := Checkout(git).operation_in_progress()) not in (None, "merge"):
        raise MergeConflict(
            f"{workspace.feature.name} is in the middle of a {operation}", hint=_way_to_end(operation)
        )


def _has_new_markers(workspace: Workspace, path: str) -> bool:
    """A document may show some as an example."""
    found = _markers(workspace.git, path)
    return found > 0 and all(
        found > _markers_at(workspace.git, side, path)
        for side in (*workspace.parents(), workspace.feature.base_commit)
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


def refuse_new_markers(workspace: Workspace, base: str, tree: str) -> None:
    """A conflict that was staged or committed as it was is one that git no longer knows of."""
    git = workspace.git
    suspects = git.fields(
        "diff-tree", "-r", "-z", "--name-only", "--no-textconv", "-M", "-G^<{7} ", base, tree
    )
    if marked := [path for path in suspects if _markers(git, path) > 1 + _markers_at(git, base, path)]:
        raise CheckError(
            f"there are conflict markers in {listed(marked)}",
            hint="resolve them; a file that is meant to have some needs a conflict-marker-size in .gitattributes",
        )


def _markers_at(git: Git, commit: str, path: str) -> int:
    text = git.run("cat-file", "blob", f"{commit}:{path}", accept=(0, 128)).out
    return len(re.findall(r"(?m)^(?:<{7}|>{7}) ", text))


def refuse_stray_pointers(workspace: Workspace, base: str, tree: str) -> None:
    """Refuse a submodule pointer that .gitmodules does not declare, or that goes back by accident."""
    entries = raw_diff(workspace.git, "diff-tree", "-r", base, tree)
    _refuse_undeclared(workspace, base, tree, entries)
    if any(entry.old_mode == entry.new_mode == POINTER_MODE for entry in entries):
        _refuse_left_behind(workspace, base, tree)


def _refuse_left_behind(workspace: Workspace, base: str, tree: str) -> None:
    """When a pointer moves and the submodule's checkout does not, the checkout's commit looks like a change."""
    git = workspace.git
    for move in submodules.moves(git, base, tree):
        is_own = move.old and submodules.pointer_at(git, base, move.path)  # not one inside another submodule
        if not is_own or not move.new or move.missing():
            continue
        is_committed = submodules.pointer_at(git, "HEAD", move.path) == move.new
        goes_back = move.copies.git.run("merge-base", "--is-ancestor", move.new, move.old, accept=(0, 1, 128))
        if goes_back.code == 0 and not is_committed:
            path = shlex.quote(move.path)
            raise CheckError(
                f"the submodule {listed([move.path])} is checked out at an older commit than the base has,"
                " so this change would move it backwards",
                hint=f"in the worktree, run `git reset -q {base[:10]} -- {path} && git submodule update -- {path}`;"
                " or, to go back on purpose, commit the pointer",
            )


def _refuse_undeclared(workspace: Workspace, base: str, tree: str, entries: list[Entry]) -> None:
    pointers = [entry.path for entry in entries if entry.new_mode == POINTER_MODE != entry.old_mode]
    if any(entry.path == ".gitmodules" for entry in entries):
        earlier = [entry.path for entry in submodules.declarations(workspace.git, base)]
        pointers += [path for path in earlier if submodules.pointer_at(workspace.git, tree, path)]
    declared = [entry.path for entry in submodules.declarations(workspace.git, tree)] if pointers else []
    if stray := [path for path in pointers if path not in declared]:
        raise CheckError(
            f"{listed(stray)} is a repository of its own with no entry in .gitmodules, so its files would not land",
            hint=f"run `git rm --cached -f {shlex.quote(stray[0])}`; then move its .git away to submit its files,"
            " or use `git submodule add`",
        )


def refuse_deleted_script(workspace: Workspace, base: str) -> None:
    path = missing_script(workspace.validation_command, workspace.feature.worktree)
    if path and workspace.git.resolve(f"{base}:./{path}"):
        raise CheckError(f"this change deletes {path}, the validation script", hint="put it back")


def _way_to_end(operation: str) -> str:
    if operation == "bisect":
        return "run `git bisect reset` in its worktree"
    return f"in its worktree, finish it with `git {operation} --continue`, or undo it with `git {operation} --abort`"


# FOLDED IN: Refusing a change that works only while its worktree exists.


def refuse_own_path(workspace: Workspace, base: str, tree: str) -> None:
    """Such a change passes for as long as the worktree exists, even in a fresh checkout."""
    flags = ["-r", "-z", "--name-only", "--no-textconv", "--diff-filter=d", f"-S{workspace.feature.worktree}"]
    naming = workspace.git.fields("diff-tree", *flags, base, tree)
    if code := [path for path in naming if not path.endswith(".md")]:  # a plan may well mention it
        raise CheckError(
            f"the path of this worktree, which is removed after the merge, is in {listed(code)}",
            hint="use a relative path there",
        )
