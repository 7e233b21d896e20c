"""The reasons to refuse a worktree at `ready`, whatever its tests say.

They are an unresolved conflict, a wrong submodule pointer, a deleted script, and the worktree's own path.
"""

import os
import re
import shlex
from pathlib import Path

from woodlot.model.errors import CheckError, MergeConflict
from woodlot.model.features.record import Feature
from woodlot.model.text import listed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.worktree.scripts import missing_script
from woodlot.system import files, submodules
from woodlot.system.checkout import Checkout
from woodlot.system.git import Git, null_terminated
from woodlot.system.git_markers import clear_markers
from woodlot.system.snapshot import Entry, raw_diff
from woodlot.system.submodules import POINTER_MODE

# The index stages of a conflicted entry.
_OURS = "2"
_THEIRS = "3"
_DEFAULT_MARKER_SIZE = 7

_NOT_MARKDOWN = (".", ":(exclude)*.md")  # a plan may well mention a path


def refuse_conflict(workspace: Workspace) -> None:
    """Refuse a worktree with an unresolved conflict, or in the middle of a rebase or the like. Nobody can waive this.

    A merge may be open once its conflicts are resolved, since the approval finishes it.
    """
    if workspace.feature.confined and not workspace.git.text("ls-files", "--unmerged"):
        clear_markers(str(workspace.git.path("HEAD").parent))
    git = workspace.git
    unmerged = _unmerged_blobs(git)

    suspects = sorted({*unmerged, *workspace.feature.conflicts})
    marked = [path for path in suspects if _has_new_markers(workspace, path)]
    if marked:
        raise MergeConflict(f"there are conflict markers in {listed(marked)}", hint="resolve the conflicts")

    untouched = [path for path, blobs in unmerged.items() if _is_as_git_left_it(git, path, blobs)]
    if untouched:
        raise MergeConflict(
            f"the conflict in {listed(untouched)} is not resolved",
            hint="git could not mark it, so choose what to keep, then `git add` or `git rm` each file",
        )

    operation = Checkout(git).operation_in_progress()
    if operation is not None and operation != "merge":
        raise MergeConflict(
            f"{workspace.feature.name} is in the middle of a git {operation}", hint=_how_to_end(operation)
        )


def _unmerged_blobs(git: Git) -> dict[str, dict[str, str]]:
    """Return, for each unmerged path, its blob at each stage of the index."""
    unmerged: dict[str, dict[str, str]] = {}
    for row in git.fields("ls-files", "-z", "--unmerged"):
        entry, _, path = row.partition("\t")
        _mode, blob, stage = entry.split()
        unmerged.setdefault(path, {})[stage] = blob
    return unmerged


def _has_new_markers(workspace: Workspace, path: str) -> bool:
    """Whether a file has more conflict markers than in any parent or the base. A document may show some on purpose."""
    count = _count_markers_in_file(workspace.git, path)
    if count == 0:
        return False
    commits = (*workspace.parents(), workspace.feature.base_commit)
    return all(count > _count_markers_in_commit(workspace.git, commit, path) for commit in commits)


def _count_markers_in_file(git: Git, path: str) -> int:
    """Count the lines that open or close a conflict in a file of the worktree."""
    file = git.folder / path
    if not file.is_file() or file.is_symlink():
        return 0
    content = files.read_bytes(file) or b""
    if b"<<<<<<<" not in content and b">>>>>>>" not in content:
        return 0

    configured_size = _git_attribute(git, path, "conflict-marker-size")
    size = int(configured_size) if configured_size.isdecimal() else _DEFAULT_MARKER_SIZE
    return len(re.findall(rb"(?m)^(?:<{%d}|>{%d}) " % (size, size), content))


def _count_markers_in_commit(git: Git, commit: str, path: str) -> int:
    """Count the lines that open or close a conflict in a commit's version of a file."""
    text = git.run("cat-file", "blob", f"{commit}:{path}", accept=(0, 128)).out
    return len(re.findall(r"(?m)^(?:<{7}|>{7}) ", text))


def _is_as_git_left_it(git: Git, path: str, blobs: dict[str, str]) -> bool:
    """Whether nobody has touched a conflict that git could not mark. `blobs` are the path's, by stage.

    For a binary file, or one that a side deleted, git just leaves one version in the worktree.
    """
    file = git.folder / path
    left_by_git = blobs.get(_OURS) or blobs.get(_THEIRS)
    if file.is_symlink():
        return git.text("hash-object", "--stdin", stdin=os.readlink(file)) == left_by_git
    if not file.is_file():
        return file.is_dir()  # a submodule

    is_on_both_sides = _OURS in blobs and _THEIRS in blobs
    if is_on_both_sides and _git_attribute(git, path, "merge") in ("unspecified", "set", "text"):
        counts = git.text("diff", "--numstat", "--no-ext-diff", "--no-textconv", blobs[_OURS], blobs[_THEIRS])
        is_binary = counts.startswith("-")
        if not is_binary:
            return False  # it had markers, and they are gone
    return git.text("hash-object", "--", path) == left_by_git


def _git_attribute(git: Git, path: str, name: str) -> str:
    return git.fields("check-attr", "-z", "--stdin", name, stdin=null_terminated([path]))[2]


def _how_to_end(operation: str) -> str:
    """Return the hint for ending a rebase, a bisect or another operation of git's."""
    if operation == "bisect":
        return "run `git bisect reset` in its worktree"
    return f"in its worktree, finish it with `git {operation} --continue`, or undo it with `git {operation} --abort`"


def refuse_new_markers(workspace: Workspace, base: str, tree: str) -> None:
    """Refuse a change that adds conflict markers. git forgets a conflict that is staged or committed as it is."""
    git = workspace.git
    suspects = git.fields(
        "diff-tree", "-r", "-z", "--name-only", "--no-textconv", "-M", "-G^<{7} ", base, tree
    )

    marked = []
    for path in suspects:
        added = _count_markers_in_file(git, path) - _count_markers_in_commit(git, base, path)
        if added >= 2:  # a conflict has a marker at each end
            marked.append(path)
    if marked:
        raise CheckError(
            f"there are conflict markers in {listed(marked)}",
            hint="resolve them; a file that is meant to have some needs a conflict-marker-size in .gitattributes",
        )


def refuse_stray_pointers(workspace: Workspace, base: str, tree: str) -> None:
    """Refuse a submodule pointer that .gitmodules does not declare, or that goes back by accident."""
    entries = raw_diff(workspace.git, "diff-tree", "-r", base, tree)
    _refuse_undeclared_pointers(workspace, base, tree, entries)
    if any(entry.old_mode == entry.new_mode == POINTER_MODE for entry in entries):
        _refuse_stale_checkouts(workspace, base, tree)


def _refuse_undeclared_pointers(workspace: Workspace, base: str, tree: str, entries: list[Entry]) -> None:
    """Refuse a submodule pointer that the change adds without a declaration, or whose declaration it removes."""
    git = workspace.git
    pointers = [
        entry.path for entry in entries if entry.new_mode == POINTER_MODE and entry.old_mode != POINTER_MODE
    ]
    if any(entry.path == ".gitmodules" for entry in entries):
        declared_in_base = [entry.path for entry in submodules.declarations(git, base)]
        pointers += [path for path in declared_in_base if submodules.pointer_at(git, tree, path)]
    if not pointers:
        return

    declared = [entry.path for entry in submodules.declarations(git, tree)]
    undeclared = [path for path in pointers if path not in declared]
    if undeclared:
        raise CheckError(
            f"{listed(undeclared)} is a repository of its own with no entry in .gitmodules,"
            " so its files would not land",
            hint=f"run `git rm --cached -f {shlex.quote(undeclared[0])}`;"
            " then move its .git away to submit its files, or use `git submodule add`",
        )


def _refuse_stale_checkouts(workspace: Workspace, base: str, tree: str) -> None:
    """Refuse an uncommitted move of a submodule to an older commit.

    When the base moves a pointer and the submodule's checkout does not follow, that checkout looks like a change.
    """
    git = workspace.git
    for move in submodules.pointer_changes(git, base, tree):
        is_top_level = move.old and submodules.pointer_at(
            git, base, move.path
        )  # not inside another submodule
        if not is_top_level or not move.new or move.missing():
            continue

        is_committed = submodules.pointer_at(git, "HEAD", move.path) == move.new
        ancestry = move.copies.git.run("merge-base", "--is-ancestor", move.new, move.old, accept=(0, 1, 128))
        goes_back = ancestry.code == 0
        if goes_back and not is_committed:
            path = shlex.quote(move.path)
            raise CheckError(
                f"the submodule {listed([move.path])} is checked out at an older commit than the base has,"
                " so this change would move it backwards",
                hint=f"in the worktree, run `git reset -q {base[:10]} -- {path} && git submodule update -- {path}`;"
                " or, to go back on purpose, commit the pointer",
            )


def refuse_deleted_script(workspace: Workspace, base: str) -> None:
    """Refuse a change that deletes the script which set-up or the validation command runs."""
    commands = {"validation": workspace.validation_command, "set-up": workspace.setup_script}
    for purpose, script_command in commands.items():
        path = missing_script(script_command, workspace.feature.worktree)
        if path and workspace.git.resolve(f"{base}:./{path}"):
            raise CheckError(f"this change deletes {path}, the {purpose} script", hint="put it back")


def refuse_own_path(workspace: Workspace, base: str, tree: str) -> None:
    """Refuse a change that has the path of one of the feature's worktrees or main checkouts in it.

    No check would notice: even in a fresh checkout, such a change would use the files that are at that path now.
    """
    for member in workspace.members:
        _refuse_paths_of(member.feature, workspace, base, tree)


def _refuse_paths_of(member: Feature, workspace: Workspace, base: str, tree: str) -> None:
    hint = "use a relative path that stays inside the repository"
    is_own = member.id == workspace.feature.id
    in_worktree = _files_that_gain(workspace, base, tree, str(member.worktree))
    if in_worktree:
        worktree = "this worktree" if is_own else f"the worktree of {member.member.name}"
        message = f"the path of {worktree}, which is removed after the merge, is in {listed(in_worktree)}"
        raise CheckError(message, hint=hint)

    main = f"{member.repo}/"
    in_main = _files_that_gain(workspace, base, tree, main)
    if in_main:
        # Where the project has that path already, as /app/ in a Dockerfile, it means something else.
        grep = ["grep", "--no-recurse-submodules", "-qF", main, base, "--", *_NOT_MARKDOWN]
        if workspace.git.run(*grep, accept=(0, 1)).code == 0:
            in_main = []
    in_main += _files_with_relative_path(workspace, base, tree, Path(member.repo))
    if in_main:
        checkout = "the main checkout" if is_own else f"the main checkout of {member.member.name}"
        message = f"the path of {checkout}, whose files lack this change, is in {listed(in_main)}"
        raise CheckError(message, hint=hint)


def _files_with_relative_path(workspace: Workspace, base: str, tree: str, checkout: Path) -> list[str]:
    """Return the changed files and links that now lead from their own folder into a checkout beside the worktree."""
    worktree = workspace.feature.worktree
    if worktree.is_relative_to(checkout):
        return []  # its fresh checkouts are elsewhere, where such a path fails the check

    found = []
    for path in _files_that_gain(workspace, base, tree, f"{os.path.relpath(checkout, worktree)}/"):
        from_file = os.path.relpath(checkout, (worktree / path).parent)
        if f"{from_file}/" in workspace.git.run("cat-file", "blob", f"{tree}:{path}").out:
            found.append(path)
    return found


def _files_that_gain(workspace: Workspace, base: str, tree: str, text: str) -> list[str]:
    """Return the changed files that have this text more or less often than before, other than Markdown."""
    flags = ["-r", "-z", "--name-only", "--no-textconv", "--diff-filter=d", f"-S{text}"]
    return workspace.git.fields("diff-tree", *flags, base, tree, "--", *_NOT_MARKDOWN)
