"""The parts of a review that outlast the request: its comments, and which files have been viewed."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec import Struct, field

from woodlot.model.review.comments import StoredComment
from woodlot.store.json_file import JsonFile


class Marks(Struct, rename="camel"):
    comments: list[StoredComment] = field(default_factory=list)
    last_id: int = 0
    viewed: list[str] = field(default_factory=list)  # a digest of each viewed file's change

    def add(self, draft: StoredComment, above: Iterable[str]) -> StoredComment:
        """Add a comment under the next free number, and return it.

        `above` has the numbers that the feature's record knows, so that none is reused if this file was lost.
        """
        known_numbers = [int(number) for number in above]
        self.last_id = max([self.last_id, *known_numbers]) + 1
        comment = draft.numbered(self.last_id)
        self.comments.append(comment)
        return comment


class MarksFile:
    def __init__(self, feature_folder: Path) -> None:
        self.path = feature_folder / "review.json"

    def read(self) -> Marks:
        return JsonFile(self.path, Marks).read() or Marks()

    def changing(self) -> AbstractContextManager[Marks]:
        """Lock the marks and yield them, to be changed in place."""
        # The file has a lock of its own, so that a comment need not wait for a check.
        return JsonFile(self.path, Marks).changing(self.path.with_suffix(".lock"), "commenting")
