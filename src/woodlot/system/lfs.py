"""Keeping the Git LFS files of commits that no branch has, which `git lfs prune` would delete."""

import os
import re
import shutil
from pathlib import Path

from woodlot.system.repository import Repository

_POINTER = "oid sha256:"


def keep(repository: Repository, commit: str, base: str, folder: Path) -> None:
    """Put in `folder` each LFS file that a commit and its history have added since `base`."""
    if not _store(repository).is_dir():
        return
    flags = [
        "--patch",
        "--diff-merges=first-parent",
        "--no-textconv",
        "--no-ext-diff",
        "--no-color",
        "--format=",
    ]
    pointers = repository.git.text("log", *flags, f"-G^{_POINTER}", commit, f"^{base}", "--")
    for object_id in set(re.findall(rf"(?m)^\+{_POINTER}([0-9a-f]{{64}})$", pointers)):
        _link_if_missing(_object_file(repository, object_id), folder / object_id)


def put_back(repository: Repository, folder: Path) -> None:
    """Give the repository each file in `folder` that it no longer has."""
    for kept in folder.glob("?" * 64):
        _link_if_missing(kept, _object_file(repository, kept.name))


def _store(repository: Repository) -> Path:
    return repository.git_dir / "lfs" / "objects"


def _object_file(repository: Repository, object_id: str) -> Path:
    return _store(repository) / object_id[:2] / object_id[2:4] / object_id


def _link_if_missing(source: Path, destination: Path) -> None:
    """Make `destination` a hard link to `source` or, on another disk, a copy."""
    if destination.exists() or not source.exists():
        return
    destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, destination)
    except OSError:
        draft = destination.with_suffix(".part")
        shutil.copy2(source, draft)
        draft.replace(destination)
