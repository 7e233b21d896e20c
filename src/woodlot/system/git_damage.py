"""Telling which of a worktree's own git files is broken, as after a power cut, and making it again."""

import os
import re
from enum import Enum
from pathlib import Path

from woodlot.system import files, programs, worktrees
from woodlot.system.git import Git, pointed_at
from woodlot.system.repository import Repository


class Damage(Enum):
    LINK = "the link to git is broken"
    HEAD = "git's HEAD is damaged"
    BRANCH = "the branch's ref is damaged"
    INDEX = "git's index is damaged"


def damage(repository: Repository, worktree: Path, branch: str) -> Damage | None:
    admin_dir, git = pointed_at(worktree), repository.git.at(worktree)
    if admin_dir is None or not (admin_dir / "commondir").is_file() or not repository.admin_dir(worktree):
        return Damage.LINK
    if _fails(git, "rev-parse", "--git-dir"):
        return Damage.HEAD
    if (repository.git_dir / "refs/heads" / branch).is_file() and _fails(
        repository.git, "cat-file", "-e", f"refs/heads/{branch}"
    ):
        return Damage.BRANCH
    return (
        Damage.INDEX if not (admin_dir / "index").exists() or _fails(git, "ls-files", "--unmerged") else None
    )


def mend(
    repository: Repository, worktree: Path, branch: str, harm: Damage, *, owner: str, last_known: str
) -> None:
    """No file of the work changes. `last_known` is where the branch was, if its reflog does not say."""
    admin_dir = repository.admin_dir(worktree) or next(
        (place for place, locked in worktrees.locked_for(repository).items() if locked == owner),
        repository.git_dir / "worktrees" / owner,
    )
    if harm is Damage.LINK:
        link(repository, worktree, admin_dir, owner)
    elif harm is Damage.HEAD:
        files.write_atomically(admin_dir / "commondir", b"../..\n")
        files.write_atomically(admin_dir / "HEAD", os.fsencode(f"ref: refs/heads/{branch}\n"))
    elif harm is Damage.BRANCH:
        log = files.read_bytes(repository.git_dir / "logs/refs/heads" / branch) or b""
        tips = [found.decode() for found in re.findall(rb"(?m)^[0-9a-f]+ ([0-9a-f]+) ", log)]
        tip = next(
            (tip for tip in reversed(tips) if not _fails(repository.git, "cat-file", "-e", tip)), last_known
        )
        files.write_atomically(repository.git_dir / "refs/heads" / branch, f"{tip}\n".encode())
    else:
        if (admin_dir / "index").exists():
            (admin_dir / "index").replace(admin_dir / "index.damaged")
        git = repository.git.at(worktree)
        git.run("read-tree", "HEAD")
        if git.is_sparse():
            git.run("sparse-checkout", "reapply")  # or what it leaves out would pass for deleted


def link(repository: Repository, worktree: Path, admin_dir: Path, owner: str) -> None:
    """Tie a worktree and its git directory to each other."""
    files.write_atomically(admin_dir / "commondir", b"../..\n")
    worktrees.point_back(admin_dir, worktree)
    worktrees.mark(admin_dir, owner)
    if not (admin_dir / "locked").exists():
        worktrees.lock(admin_dir, owner)
    if worktree.is_dir():
        worktrees.point(worktree, admin_dir)
        worktrees.relink_submodules(repository, (worktree, admin_dir), (worktree, admin_dir))


def _fails(git: Git, *args: str) -> bool:
    return git.run(*args, accept=programs.ANY_EXIT).code != 0
