"""What a reviewer is told of the submodules that a request adds, moves or removes."""

import shlex

from woodlot.model.errors import External
from woodlot.model.features.record import Review
from woodlot.model.review.patch import FileChange
from woodlot.model.text import counted, listed, printable
from woodlot.operations.core.workspace import Workspace
from woodlot.system import diffs, submodules
from woodlot.system.submodules import Move

_COMMITS_NAMED = 30


def about_submodules(workspace: Workspace, review: Review, files: list[FileChange]) -> list[str]:
    if not any("submodule" in file.remarks for file in files):
        return []
    notes = []
    for move in submodules.moves(workspace.repository.git, review.base, review.tree):
        notes += _what_it_brings(move)
        if is_only_here(move):
            notes.append(
                f"No remote of the submodule {move.path} is known to have {move.new[:10]},"
                f" so other clones cannot check it out. To push it: `{push_command(workspace, move)}`"
            )
    return [printable(note) for note in notes]


def _what_it_brings(move: Move) -> list[str]:
    if not move.new:
        return [f"Removes the submodule {move.path}"]
    missing = [commit[:10] for commit in move.missing()]
    if missing:
        return [
            f"This machine lacks {listed(missing)} of the submodule {move.path},"
            " so the diff does not show what changes in it"
        ]
    notes = [_history(move) if move.old else f"Adds the submodule {move.path} at {move.new[:10]}"]
    if diffs.changes_in_submodule(move) is None:
        notes.append(
            f"This machine lacks files of the submodule {move.path}, so the diff does not show what changes in it"
        )
    return notes


def _history(move: Move) -> str:
    try:
        gained = diffs.commits_between(move.copies.git, [move.old], [move.new])
        lost = diffs.commits_between(move.copies.git, [move.new], [move.old])
    except External:  # a shallow clone
        return f"This machine lacks the history of the submodule {move.path}, which may be moving backwards"
    if not lost:
        return f"The submodule {move.path} gains {_named(gained)}"
    if not gained:
        return f"The submodule {move.path} moves backwards, and loses {_named(lost)}"
    return f"The submodule {move.path} loses {_named(lost)}; and gains {_named(gained)}"


def _named(commits: list[diffs.Commit]) -> str:
    names = [f"{commit.id[:10]} {commit.subject}" for commit in commits]
    return f"{counted(len(commits), 'commit')}: {listed(names, _COMMITS_NAMED)}"


def is_only_here(move: Move) -> bool:
    """Whether this machine has the new commit, and knows of no remote that does."""
    if not move.new or not submodules.has_commit(move.copies, move.new):
        return False
    return not submodules.is_known_pushed(move.copies, move.new)


def push_command(workspace: Workspace, move: Move) -> str:
    """Return a command that pushes the new commit, to a branch with the name of the feature's."""
    git, own = workspace.repository.git, workspace.feature.worktree / move.path
    checkouts = sorted(move.copies.checkouts, key=lambda checkout: checkout != own)
    having = (
        place
        for place in [*checkouts, *move.copies.git_dirs]
        if git.in_folder(place).run("cat-file", "-e", move.new, accept=(0, 1, 128)).code == 0
    )
    refspec = f"{move.new[:10]}:refs/heads/{workspace.feature.branch}"
    return shlex.join(["git", "-C", str(next(having, own)), "push", "origin", refspec])
