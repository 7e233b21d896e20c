"""The files of a review, beside its diff."""

from collections.abc import Container, Sequence
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widgets import OptionList

from woodlot.model.review.patch import FileChange
from woodlot.model.text import listed


class FileList(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
        Binding("g", "first", show=False),
        Binding("G", "last", show=False),
        Binding("space", "page_down", show=False),
        Binding("b", "page_up", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._files: list[tuple[FileChange, bool]] = []
        self._room = 0

    def show(self, changes: Sequence[FileChange], viewed: Container[str]) -> None:
        if (files := [(change, change.path in viewed) for change in changes]) != self._files:
            self._files = files
            self._fill()

    def on_resize(self) -> None:
        if self._room != self.size.width - 1:
            self._fill()

    def follow(self, index: int | None) -> None:
        with self.prevent(self.OptionHighlighted):
            self.highlighted = index if index is not None and index < self.option_count else None

    def _fill(self) -> None:
        self._room, at = self.size.width - 1, self.highlighted
        self.set_options(_entry(change, viewed, self._room) for change, viewed in self._files)
        self.follow(at)


def _entry(change: FileChange, viewed: bool, room: int) -> Text:
    """A long path loses its beginning."""
    counts = (
        (f" +{change.added}" * bool(change.added), "green"),
        (f" -{change.deleted}" * bool(change.deleted), "red"),
    )
    path, room = listed([change.path]), max(6, room - 2 - sum(len(text) for text, _ in counts))
    while cell_len(path) > room:
        path = "…" + path[max(2, len(path) - room + 1) :]
    mark = "✓" if viewed else "T" if change.status == "retyped" else change.status[0].upper()
    return Text.assemble((f"{mark} ", "dim"), (path + " " * (room - cell_len(path)), "dim" * viewed), *counts)
