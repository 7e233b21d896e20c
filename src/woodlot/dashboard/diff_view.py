"""The widget that shows a diff with a cursor, and the ways to move through it."""

from collections.abc import Callable, Iterator
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.events import Click
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from woodlot.dashboard import keys
from woodlot.dashboard.colours import DARK, LIGHT, PLAIN, Painter, Palette
from woodlot.dashboard.layout import Cell, CodeRowCache, DiffDocument, Row, lay_out
from woodlot.model.review.patch import FileDiff, Line

_SIDE_BY_SIDE_WIDTH = 130  # columns, from which the old and the new side fit beside each other
_SCROLL_MARGIN = 3  # rows kept visible beyond the cursor
_BOTTOM_PADDING = 7  # blank rows after the last, so that the dialog for a comment need not cover it
_MAX_CACHED_STRIPS = 2000


class DiffView(ScrollView, can_focus=True):
    """A scrolling view of a DiffDocument, with a cursor, a selection and a search."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", show=False),
        Binding("up,k", "move(-1)", show=False),
        Binding("pagedown,space", "page(1)", show=False),
        Binding("pageup,b", "page(-1)", show=False),
        Binding("end,G", "move(1000000000)", show=False),
        Binding("home,g", "move(-1000000000)", show=False),
        Binding("left", "side(0)", show=False),
        Binding("right", "side(-1)", show=False),
        *keys.bindings("", "next_hunk previous_hunk next_file previous_file layout"),
    ]

    class Moved(Message):
        """Posted when the cursor may have moved to another row."""

    def __init__(self) -> None:
        super().__init__()
        self.document = DiffDocument()
        self.rows: list[Row] = []
        self.cursor = 0  # an index into `rows`
        self.side = -1  # the cursor's side of a split row: 0 for the old, -1 for the new
        self.selected_from: int | None = None  # the row at which the selection began
        self.term = ""  # the search term, in lower case
        self._layout_choice: bool | None = None  # whether to show two sides; None leaves it to the width
        self._width = 0
        self._digits = 0
        self._code_rows = CodeRowCache()
        self._strips: dict[tuple[object, ...], Strip] = {}  # rows that have been painted

    @property
    def row(self) -> Row:
        """The row at the cursor."""
        return self.rows[self.cursor] if self.rows else Row("prose")

    @property
    def file(self) -> FileDiff | None:
        """The file that the cursor is in, or None above the first file."""
        return self.document.files[self.row.file] if self.row.file >= 0 else None

    @property
    def cell(self) -> Cell | None:
        """The cell of code at the cursor. On a hunk's heading, that of the row below it, or else above it."""
        indexes = [self.cursor]
        if self.row.kind == "hunk":
            indexes += [self.cursor + 1, self.cursor - 1]

        for index in indexes:
            if 0 <= index < len(self.rows):
                cell = self.rows[index].cell(self.side)
                if cell:
                    return cell
        return None

    @property
    def _is_side_by_side(self) -> bool:
        if self._layout_choice is None:
            return self._width >= _SIDE_BY_SIDE_WIDTH
        return self._layout_choice

    def selected_lines(self) -> list[Line]:
        """Return the selected lines of the cursor's file or, without a selection, the line at the cursor."""
        if not self.rows:
            return []

        lines = []
        for index in self._selected_rows() or [self.cursor]:
            row = self.rows[index]
            cell = row.cell(self.side)
            if cell and row.file == self.row.file:
                lines.append(cell.line)
        return lines

    def show(self, document: DiffDocument, *, from_top: bool = False) -> None:
        """Show this document. The cursor keeps its line, unless `from_top` moves it to the start."""
        if document != self.document or from_top:
            self._lay_out(document, from_top=from_top)

    def on_resize(self) -> None:
        if self._width != self.size.width - 1:
            self._lay_out(self.document)

    def _lay_out(self, document: DiffDocument, *, from_top: bool = False) -> None:
        """Compute the document's rows. Keep the cursor on its line, and that line at its height on the screen."""
        old_row = self.row
        old_path = self.file.change.path if self.file else None
        rows_above_cursor = self.cursor - self.scroll_offset.y

        self.document = document
        self._width = self.size.width - 1  # less the scroll bar
        self.selected_from = None
        if self._width <= 0:  # it is laid out again once it has a size
            self.rows = []
            self.cursor = 0
            return

        self.rows = lay_out(document, self._width, self._code_rows, side_by_side=self._is_side_by_side)
        self._digits = document.digits
        self._strips.clear()
        self.virtual_size = Size(0, len(self.rows) + _BOTTOM_PADDING)

        if from_top:
            self.cursor = 0
            self._scroll_to_row(0)
        else:
            self.cursor = self._find_equivalent_row(old_row, old_path)
            self._scroll_to_row(self.cursor - rows_above_cursor)

    def _find_equivalent_row(self, old_row: Row, path: str | None) -> int:
        """Return the index of the row that best matches `old_row`, which was in file `path` of the last layout."""
        nearest = min(self.cursor, max(0, len(self.rows) - 1))
        if old_row.comment:
            for index, row in enumerate(self.rows):
                if row.comment and row.comment.id == old_row.comment.id and row.kind == old_row.kind:
                    return index
            return nearest

        paths = [file.change.path for file in self.document.files]
        if path is None or path not in paths:
            return nearest
        file_index = paths.index(path)
        file_rows = [index for index, row in enumerate(self.rows) if row.file == file_index]

        old_cell = old_row.cell(self.side)
        if old_cell is not None:
            return self._find_line(old_cell.line, file_rows)
        if old_row.kind == "file":
            return file_rows[0]
        return min(max(nearest, file_rows[0]), file_rows[-1])

    def _find_line(self, target: Line, file_rows: list[int]) -> int:
        """Return the one of a file's rows that shows this line, or else the next line, or else the last."""
        lines = [(index, cell.line) for index in file_rows for cell in self.rows[index].cells if cell]
        if not lines:
            return file_rows[0]
        for index, line in lines:
            if line == target:
                return index
        for index, line in lines:
            if line.new >= target.new:
                return index
        last_index, _ = lines[-1]
        return last_index

    def go_to(
        self, matches: Callable[[int], bool], step: int = 1, *, wrap: bool = False, top: bool = False
    ) -> bool:
        """Move the cursor to the next row whose index `matches`, and return whether there is one.

        `step` is 1 to look downwards or -1 to look upwards. With `wrap`, the search goes on from the other end. With
        `top`, the row is scrolled to the top of the screen.
        """
        target = next(filter(matches, self._search_order(step, wrap=wrap)), None)
        if target is None:
            return False

        self.cursor = target
        first_visible = self.scroll_offset.y
        is_well_in_view = first_visible <= target < first_visible + self.size.height * 2 // 3
        if top:
            self._scroll_to_row(target)
        elif is_well_in_view:
            self._scroll_to_row(first_visible)
        else:
            self._scroll_to_row(target - self.size.height // 4)
        return True

    def _search_order(self, step: int, *, wrap: bool) -> Iterator[int]:
        """Yield the indexes of the rows from the cursor on, downwards if `step` is positive and else upwards."""
        below = range(self.cursor + 1, len(self.rows))
        above = range(self.cursor)
        yield from below if step > 0 else reversed(above)
        if wrap and self.rows:
            yield from above if step > 0 else reversed(below)
            yield self.cursor

    def go_to_file(self, file_index: int) -> None:
        self.go_to(
            lambda index: self._starts_file(index) and self.rows[index].file == file_index,
            wrap=True,
            top=True,
        )

    def go_to_line(self, file_index: int, number: int) -> None:
        """Move the cursor to a new line of a file or, if that is not shown, to the nearest one."""
        file_rows = [index for index, row in enumerate(self.rows) if row.file == file_index]
        distances = {}
        for index in file_rows:
            cell = self.rows[index].cell()
            if cell:
                distances[index] = (abs(cell.line.new - number), cell.line.kind == "-")
        target = min(distances, key=lambda index: distances[index], default=file_rows[0])
        self.go_to(lambda index: index == target, wrap=True)

    def find(self, term: str, step: int = 1) -> bool:
        """Highlight the term, and move to its next match in the direction `step`. Return whether it has one."""
        self.term = term.lower()
        self._strips.clear()
        self.refresh()
        if not term:
            return False
        return self.go_to(lambda index: self.rows[index].contains(self.term), step, wrap=True)

    def action_move(self, rows: int) -> None:
        """Move the cursor by this many rows, and scroll just enough to keep a margin around it."""
        self.cursor = max(0, min(self.cursor + rows, len(self.rows) - 1))
        margin = min(_SCROLL_MARGIN, self.size.height // 3)
        min_top = self.cursor + margin + 1 - self.size.height
        max_top = self.cursor - margin
        self._scroll_to_row(min(max(self.scroll_offset.y, min_top), max_top))

    def action_page(self, pages: int) -> None:
        rows = pages * max(1, self.size.height - 2)
        self._scroll_to_row(self.scroll_offset.y + rows)
        self.action_move(rows)

    def action_side(self, side: int) -> None:
        """Put the cursor on the old side (0) or the new side (-1)."""
        self.side = side
        self.refresh()

    def action_next_hunk(self) -> None:
        self.go_to(self._starts_hunk)

    def action_previous_hunk(self) -> None:
        self.go_to(self._starts_hunk, -1)

    def action_next_file(self) -> None:
        self.go_to(self._starts_file, top=True)

    def action_previous_file(self) -> None:
        self.go_to(self._starts_file, -1, top=True)

    def action_layout(self) -> None:
        """Switch between the unified and the side-by-side layout."""
        self._layout_choice = not self._is_side_by_side
        self._lay_out(self.document)

    def make_room_below(self) -> None:
        """Scroll so that a dialog at the bottom of the screen does not cover the cursor."""
        self._scroll_to_row(max(self.scroll_offset.y, self.cursor + _BOTTOM_PADDING + 1 - self.size.height))

    def toggle_selection(self) -> None:
        """Start selecting rows at the cursor, or stop selecting."""
        self.selected_from = self.cursor if self.selected_from is None else None
        self.action_move(0)

    def on_click(self, click: Click) -> None:
        offset = click.get_content_offset(self)
        if offset:
            self.side = 0 if offset.x < self._width // 2 else -1
            self.cursor = max(0, min(self.scroll_offset.y + offset.y, len(self.rows) - 1))
            self._scroll_to_row(self.scroll_offset.y)

    def _starts_file(self, index: int) -> bool:
        return self.rows[index].kind == "file" and (index == 0 or self.rows[index - 1].kind != "file")

    def _starts_hunk(self, index: int) -> bool:
        """Whether this row is the first of a run of changed lines. A comment does not end a run."""
        if not _is_changed(self.rows[index]):
            return False
        for above in reversed(range(index)):
            if self.rows[above].kind != "comment":
                return not _is_changed(self.rows[above])
        return True

    def _scroll_to_row(self, top: int) -> None:
        """Scroll so that row `top` is the first on the screen, redraw, and post `Moved`."""
        self.scroll_to(y=max(0, top), animate=False, immediate=True, force=True)
        self.refresh()
        self.post_message(self.Moved())

    def _selected_rows(self) -> range:
        if self.selected_from is None:
            return range(0)
        return range(min(self.selected_from, self.cursor), max(self.selected_from, self.cursor) + 1)

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        if index >= len(self.rows):
            return Strip.blank(self.size.width, self.rich_style)

        cursor_side = self.side if index == self.cursor and self.has_focus else None
        selected = index in self._selected_rows()
        key = (index, cursor_side, selected, self.app.current_theme.dark)
        if key not in self._strips:
            if len(self._strips) > _MAX_CACHED_STRIPS:
                self._strips.clear()
            self._strips[key] = self._paint_row(self.rows[index], cursor_side, selected)
        return self._strips[key]

    def _paint_row(self, row: Row, cursor_side: int | None, selected: bool) -> Strip:
        path = self.document.files[row.file].change.path if row.cells else ""
        lines_not_run = self.document.lines_not_run.get(path, ())
        painter = Painter(self._choose_palette(), self._width, self._digits, self.term, lines_not_run)
        text = painter.paint(row, path, cursor=cursor_side, selected=selected)

        base_style = self.rich_style
        strip = Strip(Text.assemble(text).render(self.app.console)).apply_style(base_style)
        return strip.adjust_cell_length(self.size.width, base_style)

    def _choose_palette(self) -> Palette:
        if self.app.no_color:
            return PLAIN
        return DARK if self.app.current_theme.dark else LIGHT


def _is_changed(row: Row) -> bool:
    """Whether the row shows an added or a removed line."""
    return any(cell.line.kind != " " for cell in row.cells if cell)
