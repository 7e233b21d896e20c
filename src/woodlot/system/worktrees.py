"""Adding, locking, relinking and deleting git worktrees, and getting one back onto its branch.

A worktree's own git directory, under `.git/worktrees`, is called its `admin_dir`. An `owner` is the id of the
feature or other user of a worktree, and is recorded as the reason for git's lock on it.
"""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from woodlot.system import files, folders
from woodlot.system.git import Git
from woodlot.system.repository import Repository

_OWNER_FILE = "woodlot-feature"  # a file in a worktree's git directory, which holds its feature's id


def lock_reason(owner: str) -> str:
    """Return the reason that woodlot gives git when it locks a worktree for `owner`."""
    return f"woodlot {owner}"


def register(repository: Repository, path: Path, branch: str | None, start: str | None, owner: str) -> None:
    """Add a locked worktree that has no files yet.

    It is on a new `branch` at `start`, on an existing `branch` if there is no `start`, or detached at `start`.
    """
    if branch and start:
        # Tracking would write the shared config, whose lock makes parallel creates fail.
        args = ["--no-track", "-b", branch, "--", str(path), start]
    elif branch:
        args = ["--", str(path), branch]
    else:
        args = ["--detach", "--", str(path), str(start)]
    repository.git.run(
        "worktree", "add", "--quiet", "--no-checkout", "--lock", "--reason", lock_reason(owner), *args
    )
    make_private(path)


def make_private(checkout: Path) -> None:
    """Close a checkout to other users.

    Where the folder above holds only worktrees, that is closed instead. A container that mounts the checkout may
    run as another user.
    """
    parent = checkout.parent
    holds_only_worktrees = parent.name.endswith(".worktrees") or parent.parts[-2:] == (".claude", "worktrees")
    folders.make_private(parent if holds_only_worktrees else checkout)


def check_out(repository: Repository, path: Path, *, whole: bool = False) -> None:
    """Write the files of HEAD into a new worktree. `whole` overrides the sparse checkout that it inherits."""
    share_keys(repository, path)
    settings = ["-c", "checkout.workers=0"]
    if whole:
        settings += ["-c", "core.sparseCheckout=false"]
    repository.git.at(path).run(
        *settings, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD", timeout=3600
    )


def share_keys(repository: Repository, path: Path) -> None:
    """Link the repository's git-crypt keys into a worktree's own git directory, where git-crypt looks for them."""
    if not (repository.git_dir / "git-crypt").is_dir():
        return
    admin_dir = repository.admin_dir(path)
    if admin_dir:
        with suppress(FileExistsError):
            (admin_dir / "git-crypt").symlink_to("../../git-crypt")


def lock_owners(repository: Repository) -> dict[Path, str]:
    """Map the git directory of each worktree that woodlot has locked to its owner."""
    prefix = lock_reason("")
    owners = {}
    for admin_dir in repository.git_dir.glob("worktrees/*"):
        reason = os.fsdecode(files.read_bytes(admin_dir / "locked") or b"").removesuffix("\n")
        if reason.startswith(prefix):
            owners[admin_dir] = reason.removeprefix(prefix)
    return owners


def lock(admin_dir: Path, owner: str) -> None:
    """Lock a worktree for `owner`, as `git worktree lock` would."""
    files.write_atomically(admin_dir / "locked", f"{lock_reason(owner)}\n".encode())


def mark(admin_dir: Path, feature_id: str) -> None:
    """Record whose worktree this is. Its lock says the same, but a person may unlock it."""
    files.write_if_changed(admin_dir / _OWNER_FILE, feature_id.encode())


def belongs_to(admin_dir: Path, feature_id: str) -> bool:
    """Whether a worktree's mark or its lock names this feature."""
    if files.read_bytes(admin_dir / _OWNER_FILE) == feature_id.encode():
        return True
    return files.read_bytes(admin_dir / "locked") == f"{lock_reason(feature_id)}\n".encode()


def unlock(repository: Repository, owner: str) -> list[Path]:
    """Unlock the worktrees that are locked for `owner`, and return their git directories."""
    admin_dirs = [
        admin_dir for admin_dir, lock_owner in lock_owners(repository).items() if lock_owner == owner
    ]
    for admin_dir in admin_dirs:
        (admin_dir / "locked").unlink()
    return admin_dirs


def folder_of(admin_dir: Path) -> Path | None:
    """Return the folder where git believes a worktree to be, or None if its git directory does not say."""
    dot_git = os.fsdecode(files.read_bytes(admin_dir / "gitdir") or b"").rstrip("\n")
    if not dot_git:
        return None
    return (admin_dir / dot_git).parent.resolve()


def delete(repository: Repository, path: Path, owner: str) -> None:
    """Delete a worktree that holds no work, and its git directory.

    Unlike `git worktree remove`, this copes with a half-made one.
    """
    folders.delete(path)
    forget(repository, owner)


def forget(repository: Repository, owner: str) -> None:
    """Delete the git directories that are locked for `owner`, and leave the worktrees' folders."""
    for admin_dir, lock_owner in lock_owners(repository).items():
        if lock_owner == owner:
            (admin_dir / "gitdir").unlink(missing_ok=True)  # git ignores whatever a kill leaves after this
            shutil.rmtree(admin_dir)


def link_to_git_dir(checkout: Path, git_dir: Path) -> None:
    """Write the file that links a checkout to its git directory."""
    files.write_atomically(checkout / ".git", os.fsencode(f"gitdir: {git_dir}\n"))


def link_to_checkout(admin_dir: Path, checkout: Path) -> None:
    """Write the file that links a worktree's git directory to its checkout."""
    files.write_atomically(admin_dir / "gitdir", os.fsencode(f"{checkout}/.git\n"))


def relink_submodules(repository: Repository, current: tuple[Path, Path], final: tuple[Path, Path]) -> None:
    """Rewrite the links between a worktree's submodules and their git directories.

    Each pair is a worktree and its git directory: `current` is where they are, and `final` where they will be used.
    """
    worktree, admin_dir = current
    final_worktree, final_admin_dir = final
    if not (worktree / ".gitmodules").exists():
        return

    for dot_git in filter(Path.is_file, worktree.glob("*/**/.git")):
        # The file reads `gitdir: .../worktrees/WORKTREE/modules/MODULE`.
        link = os.fsdecode(dot_git.read_bytes()).rstrip("\n")
        module = link.partition("/worktrees/")[2].partition("/modules/")[2]
        config = admin_dir / "modules" / module / "config"
        if module and config.exists():
            checkout = final_worktree / dot_git.parent.relative_to(worktree)
            repository.git.in_folder(Path("/")).run(
                "config", "--file", str(config), "core.worktree", str(checkout)
            )
            link_to_git_dir(dot_git.parent, final_admin_dir / "modules" / module)


def set_aside_foreign_git(repository: Repository, checkout: Path) -> Path | None:
    """Move away a `.git` folder that `git init` has put where the worktree's link should be.

    Return where that folder now is, or None if there was none.
    """
    if not (checkout / ".git").is_dir():
        return None
    destination = repository.own_folder / "set-aside" / f"{checkout.name}-{os.urandom(4).hex()}.git"
    destination.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(checkout / ".git", destination))


def command_to_return_to_branch(git: Git, branch: str) -> str:
    """Return the git command that puts a worktree back on `branch` from another branch or a detached HEAD.

    The command works from any folder.
    """

    def git_line(*words: str) -> str:
        return shlex.join(["git", "-C", str(git.folder), *words])

    if git.path("rebase-merge").exists() or git.path("rebase-apply").exists():
        return git_line("rebase", "--continue")
    if git.path("BISECT_LOG").exists():
        return git_line("bisect", "reset")
    tip = git.tip(branch)
    if tip is None:
        was_renamed = git.current_branch() is not None
        return git_line("branch", "-m", branch) if was_renamed else git_line("switch", "-c", branch)
    head = git.resolve("HEAD")
    if head and head != tip and git.is_ancestor(tip, head):
        return git_line("switch", "-C", branch)  # a plain switch would leave the newer commits behind
    return git_line("switch", branch)
