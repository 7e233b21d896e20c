"""Resolving and comparing paths, and finding the checkout that a path is in, without starting git."""

import os

TYPE_CHECKING = False  # importing typing would slow the hook
if TYPE_CHECKING:
    from collections.abc import Iterable


def resolve(path: str, cwd: str) -> str:
    """Return the absolute path that `path` leads to from `cwd`, with ~ expanded and symlinks followed."""
    return os.path.realpath(os.path.join(cwd, os.path.expanduser(path.replace("\0", ""))))


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. Only the text is compared."""
    if not path.startswith(folder):
        return False
    next_character = path[len(folder) : len(folder) + 1]
    return next_character in ("", "/") or folder == "/"


def respelled(path: str, known_paths: "Iterable[str]") -> str:
    """Return `path` with its start spelled as the longest of `known_paths` that it lies in.

    The spellings can differ because a volume may ignore case, and how accents are encoded.
    """
    folded_path = f"{folded(path)}/"
    candidates = [known for known in known_paths if folded_path.startswith(f"{folded(known)}/")]
    for known in sorted(candidates, key=len, reverse=True):
        depth = known.count("/") + 1
        start = "/".join(path.split("/")[:depth])
        if start == known or _may_be_same_file(start, known):
            return known + path[len(start) :]
    return path


def _may_be_same_file(first: str, second: str) -> bool:
    """Whether two spellings name one file, or might once it is created."""
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return not (os.path.exists(first) or os.path.exists(second))


def folded(path: str) -> str:
    """Return a form of `path` that is the same whatever its case and the encoding of its accents."""
    if path.isascii():
        return path.lower()
    import unicodedata  # kept off the hook's usual path

    return unicodedata.normalize("NFD", path).casefold()


def checkout_of(path: str, git_dir: str) -> str:
    """Return the root of the linked worktree that contains `path` and has its git directory in `git_dir`, or ""."""
    while len(path) > 1:
        own_git_dir = linked_git_dir(path)
        if own_git_dir and within(own_git_dir, git_dir):
            return path
        path = os.path.dirname(path)
    return ""


def checkout_root(folder: str, about_to_exist: set[str]) -> str | None:
    """Return the root of the checkout that git would find from `folder`, or None.

    The folders in `about_to_exist` count as checkouts too.
    """
    while len(folder) > 1:
        if folder in about_to_exist or os.path.lexists(f"{folder}/.git"):
            return folder
        folder = os.path.dirname(folder)
    return None


def common_git_dir(root: str) -> str:
    """Return the git directory that the checkout at `root` shares with the repository's other worktrees."""
    own_git_dir = linked_git_dir(root) or f"{root}/.git"
    return resolve(_read_pointer_file(f"{own_git_dir}/commondir"), own_git_dir)


def linked_git_dir(root: str) -> str:
    """Return the git directory that the `.git` file in `root` names, or "" if there is no such file."""
    target = _read_pointer_file(f"{root}/.git").removeprefix("gitdir: ")
    if not target:
        return ""
    return resolve(target, root)


def _read_pointer_file(path: str) -> str:
    """Return the line in one of git's files that name a path, or "" if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(4096)).rstrip("\n")
    except (OSError, ValueError):
        return ""
