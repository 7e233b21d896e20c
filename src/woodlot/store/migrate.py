"""Bringing a fleet folder that an earlier release wrote up to date."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from woodlot.model import shared_names
from woodlot.model.features.record import Feature
from woodlot.store.home import Home
from woodlot.system import folders, worktrees

UP_TO_DATE = "layout-2"  # an empty file in the fleet folder


def upgrade_folder(home: Home, read_features: Callable[[], Iterable[Feature]]) -> None:
    """Every step can be repeated, so two commands at once, or one after a kill, do no harm."""
    if (home.path / UP_TO_DATE).exists():
        return
    for folder in home.secrets:
        folder.mkdir(exist_ok=True)
    for feature_folder in home.path.glob("features/*/"):
        move_environments(feature_folder)
    for note in home.path.glob("repos/*/git-dir"):
        _make_repository_files_private(note)
    for feature in read_features():
        if not (feature.host or feature.adopted):
            worktrees.make_private(feature.worktree)
    (home.path / "confines-by-default").unlink(missing_ok=True)
    folders.delete(home.path / "told")
    (home.path / UP_TO_DATE).touch()


def move_environments(feature_folder: Path) -> None:
    """Up to 0.2, they lay in the feature's folder, which other agents can read."""
    place = feature_folder.parents[1] / shared_names.ENVIRONMENTS / feature_folder.name
    for file in feature_folder.glob("*environment.json*"):
        with suppress(OSError):  # another command has moved it, or this one is confined
            place.mkdir(parents=True, exist_ok=True)
            file.rename(place / file.name)


def _make_repository_files_private(note: Path) -> None:
    """The trash and the spares are in the repository's git directory, or beside its worktrees."""
    with suppress(OSError, ValueError):
        folders.make_private(Path(note.read_text(), "woodlot"))
