"""What a reviewer is told of the submodules that a request adds, moves or removes."""

import shlex
from pathlib import Path

from woodlot.model.errors import External
from woodlot.model.features.record import Review
from woodlot.model.review.patch import FileChange
from woodlot.model.text import counted, listed, printable
from woodlot.operations.core.workspace import Workspace
from woodlot.system import diffs, submodules
from woodlot.system.submodules import PointerChange

_MOST_COMMITS_NAMED = 30


def submodule_change_notes(workspace: Workspace, review: Review, files: list[FileChange]) -> list[str]:
    """Return notes on what happens to each changed submodule, and on any new commit that no remote has."""
    if not any("submodule" in file.remarks for file in files):
        return []

    notes = []
    for move in submodules.pointer_changes(workspace.repository.git, review.base, review.tree):
        notes += _describe_move(move)
        if is_unpushed(move):
            notes.append(
                f"No remote of the submodule {move.path} is known to have {move.new[:10]},"
                f" so other clones cannot check it out. To push it: `{push_command(workspace, move)}`"
            )
    return [printable(note) for note in notes]


def _describe_move(move: PointerChange) -> list[str]:
    """Return notes that say what happens to one submodule, and whether the diff can show it."""
    if not move.new:
        return [f"Removes the submodule {move.path}"]

    missing = [commit[:10] for commit in move.missing()]
    if missing:
        return [
            f"This machine lacks {listed(missing)} of the submodule {move.path},"
            " so the diff does not show what changes in it"
        ]

    notes = [_describe_history(move) if move.old else f"Adds the submodule {move.path} at {move.new[:10]}"]
    if diffs.changes_in_submodule(move) is None:
        notes.append(
            f"This machine lacks files of the submodule {move.path}, so the diff does not show what changes in it"
        )
    return notes


def _describe_history(move: PointerChange) -> str:
    """Return a note that names the commits which a submodule gains and loses."""
    try:
        gained = diffs.commits_between(move.copies.git, [move.old], [move.new])
        lost = diffs.commits_between(move.copies.git, [move.new], [move.old])
    except External:  # it is a shallow clone
        return f"This machine lacks the history of the submodule {move.path}, which may be moving backwards"

    if not lost:
        return f"The submodule {move.path} gains {_list_commits(gained)}"
    if not gained:
        return f"The submodule {move.path} moves backwards, and loses {_list_commits(lost)}"
    return f"The submodule {move.path} loses {_list_commits(lost)}; and gains {_list_commits(gained)}"


def _list_commits(commits: list[diffs.Commit]) -> str:
    """Return the number of commits, and then each one's short id and subject."""
    names = [f"{commit.id[:10]} {commit.subject}" for commit in commits]
    return f"{counted(len(commits), 'commit')}: {listed(names, _MOST_COMMITS_NAMED)}"


def is_unpushed(move: PointerChange) -> bool:
    """Whether this machine has the submodule's new commit, and knows of no remote that does."""
    if not move.new or not submodules.has_commit(move.copies, move.new):
        return False
    return not submodules.is_known_pushed(move.copies, move.new)


def push_command(workspace: Workspace, move: PointerChange) -> str:
    """Return a command that pushes the submodule's new commit, to a branch that is named like the feature's."""
    folder = _folder_with_new_commit(workspace, move)
    refspec = f"{move.new[:10]}:refs/heads/{workspace.feature.branch}"
    is_origin = all(submodules.has_declared_origin(move.copies, git_dir) for git_dir in move.copies.git_dirs)
    return shlex.join(["git", "-C", str(folder), "push", "origin" if is_origin else move.copies.url, refspec])


def _folder_with_new_commit(workspace: Workspace, move: PointerChange) -> Path:
    """Return a copy of the submodule that has its new commit. The one in the feature's worktree is preferred."""
    git = workspace.repository.git
    own_checkout = workspace.feature.worktree / move.path
    checkouts = sorted(move.copies.checkouts, key=lambda checkout: checkout != own_checkout)
    for folder in [*checkouts, *move.copies.git_dirs]:
        if git.in_folder(folder).run("cat-file", "-e", move.new, accept=(0, 1, 128)).code == 0:
            return folder
    return own_checkout
