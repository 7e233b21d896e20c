"""Notes on the checkouts that are kept for later: a repository's warm one, and its spares."""

from contextlib import suppress
from pathlib import Path

import msgspec

from woodlot.model.feature import Record
from woodlot.store.home import Home
from woodlot.system import files, folders

WARM = "warm"


class Kept(Record, frozen=True):
    """A checkout on a shelf. git does not know of it until it is taken."""

    place: str
    whole: bool = False  # if not, the note only says what there is to delete
    commit: str = ""
    installs: tuple[str, ...] = ()  # what set-up made
    made_with: str = ""  # a digest of the set-up and what it was given
    conversions: str = ""  # a digest of the settings by which git wrote its files


class Shelf:
    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self.lock = folder / f"{name}.lock"
        self.own_place = folder / f"woodlot-shelf-{name}"
        self._note = folder / f"{name}.json"

    def read(self) -> Kept | None:
        with suppress(OSError, ValueError):
            kept = msgspec.json.decode(self._note.read_bytes(), type=Kept)
            return kept if "woodlot-shelf-" in Path(kept.place).name else None  # it is about to be deleted
        return None

    def write(self, kept: Kept) -> None:
        files.write_atomically(self._note, msgspec.json.encode(kept))

    def clear(self) -> bool:
        """Returns whether it held anything."""
        kept = self.read()
        for place in (self.own_place, *([Path(kept.place)] if kept else ())):
            folders.delete(place)
        self._note.unlink(missing_ok=True)
        return kept is not None


def shelf_of(home: Home, git_dir: Path, name: str) -> Shelf:
    return Shelf(home.repository(git_dir) / "shelves", name)


def all_shelves(home: Home, git_dir: Path | None) -> list[Shelf]:
    """Of one repository or, with None, of all."""
    repositories = [home.repository(git_dir)] if git_dir else home.path.glob("repos/*")
    return [
        Shelf(lock.parent, lock.stem)
        for folder in repositories
        for lock in sorted(folder.glob("shelves/*.lock"))
    ]
