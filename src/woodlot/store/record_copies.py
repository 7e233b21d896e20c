"""A copy of each record, kept in its repository. It decides nothing, and a lost registry is rebuilt from it."""

import os
from contextlib import suppress
from pathlib import Path

from woodlot.model.features.record import Feature, Record
from woodlot.store import migrate, ownership
from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import files
from woodlot.system.git import linked_git_dir


class RecordCopy(Record, frozen=True):
    """A copy of a feature's record, and the fleet that it belongs to."""

    fleet: str  # the path of the fleet folder that has the original
    feature: Feature


def _folder(git_dir: Path) -> Path:
    """Return the folder in a git directory that holds the copies."""
    return git_dir / "woodlot" / "features"


def file_in(git_dir: Path, feature_id: str) -> Path:
    """Return the path of the copy of a feature's record in this git directory."""
    return _folder(git_dir) / f"{feature_id}.json"


def file_of(feature: Feature) -> Path:
    """Return the path of the copy of this feature's record."""
    return file_in(Path(feature.git_dir), feature.id)


def needs_copy(feature: Feature) -> bool:
    """Whether the feature should have a copy of its record, and has none.

    A local feature gets one only while git has its worktree, so that a new clone at the same path is not taken for
    its repository.
    """
    if feature.phase is None or file_of(feature).exists():
        return False
    if feature.host:
        return Path(feature.git_dir, "refs").is_dir()
    admin_dir = linked_git_dir(feature.worktree)
    if admin_dir is None or not admin_dir.is_dir():
        return False
    return ownership.owns(feature, admin_dir) and Path(feature.git_dir).is_dir()


def refresh(home: Home, feature: Feature) -> None:
    """Write the copy of a feature's record, or delete it once the feature is finished. Errors are ignored."""
    with suppress(OSError):
        if feature.finished:
            file_of(feature).unlink(missing_ok=True)
            return
        needs_first_copy = needs_copy(feature)
        if needs_first_copy:
            note_git_dir(home, Path(feature.git_dir))
        if needs_first_copy or file_of(feature).exists():
            JsonFile(file_of(feature), RecordCopy, is_cache=True).write(RecordCopy(str(home.path), feature))


def note_git_dir(home: Home, git_dir: Path) -> None:
    """Record a repository's git directory in the fleet folder, so that its copies can be found again."""
    with suppress(OSError):  # a damaged note stops no command; `doctor` reports it
        files.write_if_changed(home.repository(git_dir) / "git-dir", os.fsencode(git_dir))


def read_all(git_dir: Path) -> list[RecordCopy]:
    """Return every readable copy of a record in a repository."""
    copies = []
    for file in sorted(_folder(git_dir).glob("*.json")):
        copy = JsonFile(file, RecordCopy, is_cache=True).read()
        if copy:
            copies.append(RecordCopy(copy.fleet, migrate.upgrade_feature(copy.feature)))
    return copies


def known_git_dirs(home: Home) -> list[Path]:
    """Return the git directory of every repository that this fleet has had a feature in, or has set up."""
    git_dirs = [git_dir_in(file) for file in sorted(home.path.glob("repos/*/git-dir"))]
    return [git_dir for git_dir in git_dirs if git_dir is not None]


def git_dir_in(git_dir_file: Path) -> Path | None:
    """Return the git directory that a `git-dir` file names, or None if the file is damaged."""
    if not git_dir_file.is_file():
        return None
    git_dir = Path(os.fsdecode(files.read_bytes(git_dir_file) or b""))
    # The name of the file's folder is derived from the git directory, so a mismatch shows damage.
    home = Home(git_dir_file.parents[2])
    if home.repository(git_dir) != git_dir_file.parent:
        return None
    return git_dir
