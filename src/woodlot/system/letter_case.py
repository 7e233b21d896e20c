"""Handling renames that change only the case of a name, which git does not notice on a disk that ignores case."""

import os
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from woodlot.model.features.names import folded_name
from woodlot.model.review.patch import with_folders
from woodlot.system.git import Git, null_terminated


def ignores_case(git: Git) -> bool:
    """Whether the disk or git ignores case. After a repository is copied, only one of them may."""
    return os.path.lexists(git.folder / ".GIT") or git.setting("core.ignoreCase", "bool") == "true"


def record_renames(git: Git) -> None:
    """Give each file in the index the spelling that it has on disk."""
    entries = [row.split("\t", 1) for row in git.fields("ls-files", "-z", "--stage")]
    renames = _renames(git.folder, {path for _, path in entries})
    if not renames:
        return
    git.run("update-index", "--force-remove", "-z", "--stdin", stdin=null_terminated(renames))
    renamed = [f"{details}\t{renames[path]}" for details, path in entries if path in renames]
    git.run("update-index", "-z", "--index-info", stdin=null_terminated(renamed))


def other_spellings(root: Path, files: Iterable[str], paths: Iterable[str]) -> set[str]:
    """Return those of `paths` that name one of `files` in another case."""
    return {path for _, path in _same_file_pairs(root, files, paths)}


def rename_folders(root: Path, removed: list[str], added: list[str]) -> None:
    """Give folders their new spelling after a move between two trees removed and added these paths.

    A renamed folder would otherwise keep its old spelling if other files were left in it.
    """
    if not removed:
        return
    for old, new in _same_file_pairs(root, with_folders(set(removed)), with_folders(set(added))):
        os.rename(root / old, root / new)


def _same_file_pairs(root: Path, old_paths: Iterable[str], new_paths: Iterable[str]) -> list[tuple[str, str]]:
    """Return each pair of an old and a new path that differ in case, and are one file or folder on disk."""
    by_folded_name = {folded_name(path): path for path in old_paths}
    pairs = []
    for new in sorted(new_paths):
        old = by_folded_name.get(folded_name(new), new)
        with suppress(OSError):
            if old != new and os.path.samestat(os.lstat(root / old), os.lstat(root / new)):
                pairs.append((old, new))
    return pairs


def _renames(root: Path, tracked: set[str]) -> dict[str, str]:
    """Map each tracked path that is spelled differently on disk to that spelling."""

    @cache
    def tracked_names() -> set[str]:
        return with_folders(tracked)  # slow, and seldom needed

    @cache
    def names_in(folder: str) -> set[str]:
        with suppress(OSError):
            return {_composed(name) for name in os.listdir(root / folder)}
        return set()

    @cache
    def on_disk(path: str) -> str:
        """Return `path` as the disk spells it."""
        folder, _, name = path.rpartition("/")
        disk_folder = on_disk(folder) if folder else ""
        names = names_in(disk_folder)
        if _composed(name) not in names:
            alike = [other for other in names if folded_name(other) == folded_name(name)]
            # If both spellings are tracked, the disk can hold only one of them, and nothing was renamed.
            if len(alike) == 1 and os.path.join(folder, alike[0]) not in tracked_names():
                name = alike[0]
        return os.path.join(disk_folder, name)

    respelled = [path for path in tracked if on_disk(path) != path]
    return {path: on_disk(path) for path in respelled if os.path.lexists(root / on_disk(path))}


def _composed(name: str) -> str:
    """Return a name with its accents joined to their letters (Unicode NFC)."""
    # macOS may list a name with its accents apart from their letters.
    return unicodedata.normalize("NFC", name)
