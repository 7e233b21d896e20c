"""A copy of each record, kept in its repository. It decides nothing, and a lost registry is rebuilt from it."""

import os
from contextlib import suppress
from pathlib import Path

from woodlot.model.features.record import Feature, Record
from woodlot.store import migrate, ownership
from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import files
from woodlot.system.git import pointed_at


class Mirrored(Record, frozen=True):
    fleet: str  # its folder
    feature: Feature


def _folder(git_dir: Path) -> Path:
    return git_dir / "woodlot" / "features"


def file_in(git_dir: Path, feature_id: str) -> Path:
    return _folder(git_dir) / f"{feature_id}.json"


def file_of(feature: Feature) -> Path:
    return file_in(Path(feature.git_dir), feature.id)


def is_lacking(feature: Feature) -> bool:
    """Only while git has its worktree, so that a new clone in the same place is not taken for its repository."""
    if feature.phase is None or file_of(feature).exists():
        return False
    if feature.host:
        return Path(feature.git_dir, "refs").is_dir()
    admin_dir = pointed_at(feature.worktree)
    if admin_dir is None or not admin_dir.is_dir():
        return False
    return ownership.owns(feature, admin_dir) and Path(feature.git_dir).is_dir()


def refresh(home: Home, feature: Feature) -> None:
    with suppress(OSError):
        if feature.finished:
            file_of(feature).unlink(missing_ok=True)
            return
        first = is_lacking(feature)
        if first:
            with suppress(OSError):  # the copy is worth having without this
                note_git_dir(home, Path(feature.git_dir))
        if first or file_of(feature).exists():
            JsonFile(file_of(feature), Mirrored, is_cache=True).write(Mirrored(str(home.path), feature))


def note_git_dir(home: Home, git_dir: Path) -> None:
    files.write_if_changed(home.repository(git_dir) / "git-dir", os.fsencode(git_dir))


def read_all(git_dir: Path) -> list[Mirrored]:
    found = []
    for file in sorted(_folder(git_dir).glob("*.json")):
        copy = JsonFile(file, Mirrored, is_cache=True).read()
        if copy:
            found.append(Mirrored(copy.fleet, migrate.upgrade_feature(copy.feature)))
    return found


def known_git_dirs(home: Home) -> list[Path]:
    """Of every repository that this fleet has had a feature in, or has set up."""
    return list(filter(None, map(git_dir_in, sorted(home.path.glob("repos/*/git-dir")))))


def git_dir_in(note: Path) -> Path | None:
    """None if the note is damaged, which the name of its folder shows."""
    git_dir = Path(os.fsdecode(files.read_bytes(note) or b""))
    return git_dir if Home(note.parents[2]).repository(git_dir) == note.parent else None
