"""Where a path really leads."""

import os

LOCKS_FOLDER = ".claude/cat/locks"


def resolve(path: str, cwd: str) -> str:
    return os.path.realpath(os.path.join(cwd, os.path.expanduser(path.replace("\0", ""))))


def within(path: str, folder: str) -> bool:
    return path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("", "/")


def checkout_of(path: str, git_dir: str) -> str:
    """The root of the repository's linked worktree that has this path, or "" if none does."""
    while len(path) > 1:
        try:
            with open(f"{path}/.git", "rb") as pointer:
                target = os.fsdecode(pointer.read(4096)).removeprefix("gitdir: ").rstrip("\n")
            if within(resolve(target, path), git_dir):
                return path
        except (OSError, ValueError):
            pass
        path = os.path.dirname(path)
    return ""


def checkout_root(folder: str, about_to_exist: set[str]) -> str | None:
    """The checkout that git would find from `folder`."""
    while len(folder) > 1:
        if folder in about_to_exist or os.path.lexists(f"{folder}/.git"):
            return folder
        folder = os.path.dirname(folder)
    return None
