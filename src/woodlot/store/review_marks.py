"""What a review leaves behind that outlasts the request: its comments, and which files have been viewed."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec import Struct, field

from woodlot.model.review.comments import Stored
from woodlot.store.json_file import JsonFile


class Marks(Struct, rename="camel"):
    comments: list[Stored] = field(default_factory=list)
    last_id: int = 0
    viewed: list[str] = field(default_factory=list)  # a digest of each such file's change

    def add(self, draft: Stored, above: Iterable[str]) -> Stored:
        """`above` are the numbers that the record knows, in case this file was lost."""
        self.last_id = max([self.last_id, *map(int, above)]) + 1
        self.comments.append(draft.numbered(self.last_id))
        return self.comments[-1]


class MarksFile:
    def __init__(self, feature_folder: Path) -> None:
        self.path = feature_folder / "review.json"

    def read(self) -> Marks:
        return JsonFile(self.path, Marks).read() or Marks()

    def changing(self) -> AbstractContextManager[Marks]:
        """It has a lock of its own, so that a comment need not wait for a check."""
        return JsonFile(self.path, Marks).changing(self.path.with_suffix(".lock"), "commenting")
