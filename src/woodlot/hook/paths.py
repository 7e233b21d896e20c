"""Where a path really leads."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def resolve(path: str, cwd: str) -> str:
    return os.path.realpath(os.path.join(cwd, os.path.expanduser(path.replace("\0", ""))))


def within(path: str, folder: str) -> bool:
    return path.startswith(folder) and (path[len(folder) : len(folder) + 1] in ("", "/") or folder == "/")


def respelled(path: str, places: "Iterable[str]") -> str:
    """With the spelling of the place that it lies in. A volume may ignore case, and how accents are encoded."""
    folded = f"{_folded(path)}/"
    alike = [place for place in places if folded.startswith(f"{_folded(place)}/")]
    for place in sorted(alike, key=len, reverse=True):
        start = "/".join(path.split("/")[: place.count("/") + 1])
        if start == place or (
            os.path.exists(start) and os.path.exists(place) and os.path.samefile(start, place)
        ):
            return place + path[len(start) :]
    return path


def _folded(path: str) -> str:
    if path.isascii():
        return path.lower()
    import unicodedata

    return unicodedata.normalize("NFD", path).casefold()


def checkout_of(path: str, git_dir: str) -> str:
    """The root of the repository's linked worktree that has this path, or "" if none does."""
    while len(path) > 1:
        if (own := linked_git_dir(path)) and within(own, git_dir):
            return path
        path = os.path.dirname(path)
    return ""


def checkout_root(folder: str, about_to_exist: set[str]) -> str | None:
    """The checkout that git would find from `folder`."""
    while len(folder) > 1:
        if folder in about_to_exist or os.path.lexists(f"{folder}/.git"):
            return folder
        folder = os.path.dirname(folder)
    return None


def common_git_dir(root: str) -> str:
    own = linked_git_dir(root) or f"{root}/.git"
    return resolve(_pointer(f"{own}/commondir"), own)


def linked_git_dir(root: str) -> str:
    target = _pointer(f"{root}/.git").removeprefix("gitdir: ")
    return target and resolve(target, root)


def _pointer(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(4096)).rstrip("\n")
    except (OSError, ValueError):
        return ""
