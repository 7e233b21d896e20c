"""The list of changed files beside a review's diff."""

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
        self._entry_width = 0

    def show(self, changes: Sequence[FileChange], viewed: Container[str]) -> None:
        """List these files, with a tick for each whose path is in `viewed`."""
        files = [(change, change.path in viewed) for change in changes]
        if files != self._files:
            self._files = files
            self._rebuild_entries()

    def on_resize(self) -> None:
        if self._entry_width != self.size.width - 1:
            self._rebuild_entries()

    def highlight_quietly(self, index: int | None) -> None:
        """Highlight the file at `index`, or none, without the event that would move the diff to it."""
        if index is not None and index >= self.option_count:
            index = None
        with self.prevent(self.OptionHighlighted):
            self.highlighted = index

    def _rebuild_entries(self) -> None:
        self._entry_width = self.size.width - 1
        highlighted = self.highlighted
        self.set_options(_format_entry(change, viewed, self._entry_width) for change, viewed in self._files)
        self.highlight_quietly(highlighted)


def _format_entry(change: FileChange, viewed: bool, width: int) -> Text:
    """Return a file's line: a mark for its status, its path and its line counts. A long path loses its start."""
    added = f" +{change.added}" if change.added else ""
    deleted = f" -{change.deleted}" if change.deleted else ""

    path_width = max(6, width - 2 - len(added) - len(deleted))
    path = listed([change.path])
    while cell_len(path) > path_width:
        excess = max(2, len(path) - path_width + 1)
        path = "…" + path[excess:]
    padding = " " * (path_width - cell_len(path))

    if viewed:
        mark = "✓"
    elif change.status == "retyped":
        mark = "T"
    else:
        mark = change.status[0].upper()

    path_style = "dim" if viewed else ""
    return Text.assemble(
        (f"{mark} ", "dim"), (path + padding, path_style), (added, "green"), (deleted, "red")
    )
