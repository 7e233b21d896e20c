"""Adding and deleting git worktrees."""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from woodlot.system import files, folders
from woodlot.system.git import Git
from woodlot.system.repository import Repository

_MARK = "woodlot-feature"  # in a worktree's git directory: the id of its feature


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
    make_private(path)


def make_private(checkout: Path) -> None:
    """Close a checkout to other users.

    Where the folder above holds only worktrees, that is closed instead. A container that mounts the checkout may
    run as another user.
    """
    above = checkout.parent
    holds_only_worktrees = above.name.endswith(".worktrees") or above.parts[-2:] == (".claude", "worktrees")
    folders.make_private(above if holds_only_worktrees else checkout)


def check_out(repository: Repository, path: Path, *, whole: bool = False) -> None:
    """`whole` overrides the sparse checkout that a new worktree inherits."""
    share_keys(repository, path)
    settings = ["-c", "checkout.workers=0", *["-c", "core.sparseCheckout=false"] * whole]
    repository.git.at(path).run(
        *settings, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD", timeout=3600
    )


def share_keys(repository: Repository, path: Path) -> None:
    """git-crypt looks for its keys in the worktree's own git directory."""
    if (repository.git_dir / "git-crypt").is_dir() and (admin_dir := repository.admin_dir(path)):
        with suppress(FileExistsError):
            (admin_dir / "git-crypt").symlink_to("../../git-crypt")


def locked_for(repository: Repository) -> dict[Path, str]:
    """The git directories of the worktrees that woodlot has locked, and whom each is for."""
    reasons = {
        admin_dir: os.fsdecode(files.read_bytes(admin_dir / "locked") or b"").removesuffix("\n")
        for admin_dir in repository.git_dir.glob("worktrees/*")
    }
    ours = lock_reason("")
    return {place: reason.removeprefix(ours) for place, reason in reasons.items() if reason.startswith(ours)}


def lock(admin_dir: Path, owner: str) -> None:
    files.write_atomically(admin_dir / "locked", f"{lock_reason(owner)}\n".encode())


def mark(admin_dir: Path, feature_id: str) -> None:
    """Record whose worktree this is. Its lock says the same, but a person may unlock it."""
    files.write_if_changed(admin_dir / _MARK, feature_id.encode())


def belongs_to(admin_dir: Path, feature_id: str) -> bool:
    if files.read_bytes(admin_dir / _MARK) == feature_id.encode():
        return True
    return files.read_bytes(admin_dir / "locked") == f"{lock_reason(feature_id)}\n".encode()


def unlock(repository: Repository, owner: str) -> list[Path]:
    """Returns the git directories that were locked for `owner`."""
    found = [admin_dir for admin_dir, locked in locked_for(repository).items() if locked == owner]
    for admin_dir in found:
        (admin_dir / "locked").unlink()
    return found


def folder_of(admin_dir: Path) -> Path | None:
    """Where git believes a worktree to be."""
    back = os.fsdecode(files.read_bytes(admin_dir / "gitdir") or b"").rstrip("\n")
    return (admin_dir / back).parent.resolve() if back else None


def delete(repository: Repository, path: Path, owner: str) -> None:
    """For a worktree that holds no work. Unlike `git worktree remove`, this copes with a half-made one."""
    folders.delete(path)
    forget(repository, owner)


def forget(repository: Repository, owner: str) -> None:
    """Delete the git directories that are locked for `owner`, and leave their folders."""
    for admin_dir, locked in locked_for(repository).items():
        if locked == owner:
            (admin_dir / "gitdir").unlink(missing_ok=True)  # git ignores whatever a kill leaves after this
            shutil.rmtree(admin_dir)


def point(checkout: Path, git_dir: Path) -> None:
    """Write the file that links a checkout to its git directory."""
    files.write_atomically(checkout / ".git", os.fsencode(f"gitdir: {git_dir}\n"))


def point_back(admin_dir: Path, checkout: Path) -> None:
    files.write_atomically(admin_dir / "gitdir", os.fsencode(f"{checkout}/.git\n"))


def relink_submodules(repository: Repository, now: tuple[Path, Path], soon: tuple[Path, Path]) -> None:
    """Each pair is a worktree and its git directory: where they are, and where they will be used."""
    if not (now[0] / ".gitmodules").exists():
        return
    for pointer in filter(Path.is_file, now[0].glob("*/**/.git")):
        module = (
            os.fsdecode(pointer.read_bytes())
            .rstrip("\n")
            .partition("/worktrees/")[2]
            .partition("/modules/")[2]
        )
        if module and (config := now[1] / "modules" / module / "config").exists():
            checkout = soon[0] / pointer.parent.relative_to(now[0])
            repository.git.in_folder(Path("/")).run(
                "config", "--file", str(config), "core.worktree", str(checkout)
            )
            point(pointer.parent, soon[1] / "modules" / module)


def set_aside_foreign_git(repository: Repository, checkout: Path) -> Path | None:
    """`git init` has put a repository in place of the worktree's link. Returns where that is now."""
    if not (checkout / ".git").is_dir():
        return None
    place = repository.own_folder / "set-aside" / f"{checkout.name}-{os.urandom(4).hex()}.git"
    place.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(checkout / ".git", place))


# FOLDED IN: The git command that puts a worktree back on its branch.


def way_back_to_branch(git: Git, branch: str) -> str:
    """For a worktree that is on another branch, or on none. The command works from any folder."""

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
