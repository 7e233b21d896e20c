"""Finding which of a worktree's own git files is broken, as after a power cut, and writing it again."""

import os
import re
from enum import Enum
from pathlib import Path

from woodlot.system import files, programs, worktrees
from woodlot.system.git import Git, linked_git_dir
from woodlot.system.repository import Repository


class Damage(Enum):
    """A broken git file of a worktree. The value describes it to the user."""

    LINK = "the link to git is broken"
    HEAD = "git's HEAD is damaged"
    BRANCH = "the branch's ref is damaged"
    INDEX = "git's index is damaged"


def find_damage(repository: Repository, worktree: Path, branch: str) -> Damage | None:
    """Return the first broken git file of a worktree, or None if git can work there."""
    admin_dir = linked_git_dir(worktree)
    if admin_dir is None or not (admin_dir / "commondir").is_file() or not repository.admin_dir(worktree):
        return Damage.LINK

    git = repository.git.at(worktree)
    if _git_fails(git, "rev-parse", "--git-dir"):
        return Damage.HEAD

    has_ref_file = (repository.git_dir / "refs/heads" / branch).is_file()
    if has_ref_file and _git_fails(repository.git, "cat-file", "-e", f"refs/heads/{branch}"):
        return Damage.BRANCH

    if not (admin_dir / "index").exists() or _git_fails(git, "ls-files", "--unmerged"):
        return Damage.INDEX
    return None


def repair_damage(
    repository: Repository, worktree: Path, branch: str, kind: Damage, *, owner: str, last_known: str
) -> None:
    """Repair one kind of damage, without changing any file of the work itself.

    `owner` is the feature's id. `last_known` is the commit to put the branch at if its reflog names none.
    """
    admin_dir = repository.admin_dir(worktree) or _admin_dir_for_owner(repository, owner)
    if kind is Damage.LINK:
        link(repository, worktree, admin_dir, owner)
    elif kind is Damage.HEAD:
        files.write_atomically(admin_dir / "commondir", b"../..\n")
        files.write_atomically(admin_dir / "HEAD", os.fsencode(f"ref: refs/heads/{branch}\n"))
    elif kind is Damage.BRANCH:
        tip = _last_tip_in_reflog(repository, branch) or last_known
        files.write_atomically(repository.git_dir / "refs/heads" / branch, f"{tip}\n".encode())
    else:
        _rebuild_index(repository.git.at(worktree), admin_dir)


def _admin_dir_for_owner(repository: Repository, owner: str) -> Path:
    """Return the worktree git directory that is locked for a feature, or else a path for a new one."""
    for admin_dir, lock_owner in worktrees.lock_owners(repository).items():
        if lock_owner == owner:
            return admin_dir
    return repository.git_dir / "worktrees" / owner


def _last_tip_in_reflog(repository: Repository, branch: str) -> str | None:
    """Return the newest commit in a branch's reflog that still exists."""
    reflog = os.fsdecode(files.read_bytes(repository.git_dir / "logs/refs/heads" / branch) or b"")
    tips: list[str] = re.findall(r"(?m)^[0-9a-f]+ ([0-9a-f]+) ", reflog)
    for tip in reversed(tips):
        if not _git_fails(repository.git, "cat-file", "-e", tip):
            return tip
    return None


def _rebuild_index(git: Git, admin_dir: Path) -> None:
    """Make a new index from HEAD, and keep the damaged one beside it."""
    if (admin_dir / "index").exists():
        (admin_dir / "index").replace(admin_dir / "index.damaged")
    git.run("read-tree", "HEAD")
    if git.is_sparse():
        git.run("sparse-checkout", "reapply")  # otherwise the files that it leaves out would look deleted


def link(repository: Repository, worktree: Path, admin_dir: Path, owner: str) -> None:
    """Write the files that tie a worktree and its git directory to each other, and to the feature `owner`."""
    files.write_atomically(admin_dir / "commondir", b"../..\n")
    worktrees.link_to_checkout(admin_dir, worktree)
    worktrees.mark(admin_dir, owner)
    if not (admin_dir / "locked").exists():
        worktrees.lock(admin_dir, owner)
    if worktree.is_dir():
        worktrees.link_to_git_dir(worktree, admin_dir)
        worktrees.relink_submodules(repository, (worktree, admin_dir), (worktree, admin_dir))


def _git_fails(git: Git, *args: str) -> bool:
    return git.run(*args, accept=programs.ANY_EXIT).code != 0
