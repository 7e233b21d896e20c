"""Adding and deleting git worktrees."""

import os
import shutil
from pathlib import Path

from woodlot.system import files
from woodlot.system.git import Git
from woodlot.system.repository import Repository


def lock_reason(owner: str) -> str:
    return f"woodlot {owner}"


def register(repository: Repository, path: Path, branch: str | None, start: str | None, owner: str) -> None:
    """An empty, locked worktree: on a new branch at `start`, on an existing branch, or detached at `start`."""
    if branch and start:
        # Tracking would write the shared config, whose lock makes parallel creates fail.
        where = ["--no-track", "-b", branch, "--", str(path), start]
    else:
        where = ["--", str(path), branch] if branch else ["--detach", "--", str(path), str(start)]
    repository.git.run(
        "worktree", "add", "--quiet", "--no-checkout", "--lock", "--reason", lock_reason(owner), *where
    )


def check_out(path: Path) -> None:
    Git.at(path).run(
        "-c",
        "checkout.workers=0",
        "read-tree",
        "--reset",
        "-u",
        "--no-recurse-submodules",
        "HEAD",
        timeout=3600,
    )


def delete(repository: Repository, path: Path, owner: str) -> None:
    """For a worktree that holds no work. Unlike `git worktree remove`, this copes with a half-made one."""
    if os.path.lexists(path):
        shutil.rmtree(path)
    for admin_dir in repository.git_dir.glob("worktrees/*"):
        if files.read_bytes(admin_dir / "locked") == f"{lock_reason(owner)}\n".encode():
            shutil.rmtree(admin_dir)


def point(checkout: Path, git_dir: Path) -> None:
    """Write the file that links a checkout to its git directory."""
    files.write_atomically(checkout / ".git", os.fsencode(f"gitdir: {git_dir}\n"))
