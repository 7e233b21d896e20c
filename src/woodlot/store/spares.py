"""The notes that record where a repository's spare checkouts are."""

from pathlib import Path

from woodlot.model.features.record import Record
from woodlot.store.home import Home
from woodlot.store.json_file import JsonFile
from woodlot.system import folders, locks

FOLDER_PREFIX = "woodlot-shelf-"  # in the name of each spare's folder


class Spare(Record, frozen=True):
    """A checkout that was made ahead of time: a commit's tracked files, and an index of them.

    git does not know of it until a feature takes it.
    """

    place: str  # the folder that holds it
    whole: bool = False  # it is complete; if not, the note only says what there is to delete
    commit: str = ""
    conversions: str = ""  # a digest of the settings by which git wrote its files

    @property
    def files(self) -> Path:
        return Path(self.place, "files")

    @property
    def index(self) -> Path:
        return Path(self.place, "index")


class SpareSlot:
    """The slot for one spare. Whoever makes, takes or deletes that spare holds `lock`."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self.lock = folder / f"{name}.lock"
        self._note = JsonFile(folder / f"{name}.json", Spare, is_cache=True)

    def read(self) -> Spare | None:
        spare = self._note.read()
        # The folder that a note names gets deleted, so a damaged note must not name any other.
        if spare and FOLDER_PREFIX in Path(spare.place).name:
            return spare
        return None

    def write(self, spare: Spare) -> None:
        self._note.write(spare)

    def clear(self) -> bool:
        """Delete the spare, and return whether there was one."""
        spare = self.read()
        if spare:
            folders.delete(Path(spare.place))
        folders.delete(self._note.path)
        return spare is not None


def spare_slots(home: Home, git_dir: Path, count: int) -> list[SpareSlot]:
    """Return the first `count` slots for a repository's spares, whether or not they are filled."""
    folder = home.repository(git_dir) / "shelves"
    return [SpareSlot(folder, f"spare-{number}") for number in range(count)]


def delete_spares(home: Home, git_dir: Path | None) -> int:
    """Delete the spares of one repository or, with None, of all. Return how many there were."""
    repositories = [home.repository(git_dir)] if git_dir else home.path.glob("repos/*")
    deleted = 0
    for repository in repositories:
        for lock in sorted(repository.glob("shelves/*.lock")):
            with locks.lock(lock, "deleting"):
                if SpareSlot(lock.parent, lock.stem).clear():
                    deleted += 1
    return deleted
