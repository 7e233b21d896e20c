"""A sheet with a cursor, and the ways to move through it."""

from collections.abc import Callable
from itertools import chain
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.events import Click
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from woodlot.dashboard import keys
from woodlot.dashboard.colours import DARK, LIGHT, PLAIN, Painter
from woodlot.dashboard.layout import Bodies, Cell, Row, Sheet, lay_out
from woodlot.model.review.patch import FileDiff, Line

WIDE = 130  # columns, from which two sides fit
_MARGIN = 3  # rows kept in sight beyond the cursor
_BELOW = 7  # blank rows after the last, so that a box to write in need not cover it
_KEPT_STRIPS = 2000


class DiffView(ScrollView, can_focus=True):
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
        """The cursor is on another row."""

    def __init__(self) -> None:
        super().__init__()
        self.sheet = Sheet()
        self.rows: list[Row] = []
        self.cursor = 0
        self.side = -1
        self.selected_from: int | None = None
        self.term = ""
        self._side_by_side: bool | None = None  # by the width
        self._width = self._digits = 0
        self._bodies = Bodies()
        self._strips: dict[tuple[object, ...], Strip] = {}

    @property
    def row(self) -> Row:
        return self.rows[self.cursor] if self.rows else Row("prose")

    @property
    def file(self) -> FileDiff | None:
        return self.sheet.files[self.row.file] if self.row.file >= 0 else None

    @property
    def cell(self) -> Cell | None:
        """On the heading of a hunk, its first line."""
        steps = (0, 1, -1) if self.row.kind == "hunk" else (0,)
        near = (row for step in steps for row in self.rows[self.cursor + step : self.cursor + step + 1])
        return next(filter(None, (row.cell(self.side) for row in near)), None)

    def chosen_lines(self) -> list[Line]:
        """Those that are selected in the cursor's file, or else the one that it is on."""
        rows = (
            self.rows[at] for at in self._selection() or range(self.cursor, self.cursor + bool(self.rows))
        )
        return [cell.line for row in rows if row.file == self.row.file and (cell := row.cell(self.side))]

    def show(self, sheet: Sheet, *, from_top: bool = False) -> None:
        if sheet != self.sheet or from_top:
            self._lay_out(sheet, from_top=from_top)

    def on_resize(self) -> None:
        if self._width != self.size.width - 1:
            self._lay_out(self.sheet)

    def _lay_out(self, sheet: Sheet, *, from_top: bool = False) -> None:
        """The cursor stays on its line, and that line where it is on the screen."""
        was, path, height = self.row, self.file and self.file.change.path, self.cursor - self.scroll_offset.y
        self.sheet, self._width, self.selected_from = sheet, self.size.width - 1, None  # less the scroll bar
        if self._width <= 0:
            self.rows, self.cursor = [], 0
            return  # it is laid out once it has a size
        wide = self._width >= WIDE if self._side_by_side is None else self._side_by_side
        self.rows, self._digits = lay_out(sheet, self._width, self._bodies, side_by_side=wide), sheet.digits
        self._strips.clear()
        self.virtual_size = Size(0, len(self.rows) + _BELOW)
        self.cursor = 0 if from_top else self._find_again(was, path)
        self._scroll(0 if from_top else self.cursor - height)

    def _find_again(self, was: Row, path: str | None) -> int:
        index = next((at for at, file in enumerate(self.sheet.files) if file.change.path == path), None)
        near = min(self.cursor, max(0, len(self.rows) - 1))
        if index is None or (was.comment and not was.cells):
            same = (
                at
                for at, row in enumerate(self.rows)
                if was.comment and row.comment and row.kind == was.kind and row.comment.id == was.comment.id
            )
            return next(same, near)
        own = [at for at, row in enumerate(self.rows) if row.file == index]
        if (before := was.cell(self.side)) is None:
            return own[0] if was.kind == "file" else min(max(near, own[0]), own[-1])
        lines = [(at, cell.line) for at in own for cell in self.rows[at].cells if cell]
        same_line = (at for at, line in lines if line == before.line)
        return next(
            chain(same_line, (at for at, line in lines if line.new >= before.line.new)),
            lines[-1][0] if lines else own[0],
        )

    def go_to(
        self, wanted: Callable[[int], bool], step: int = 1, *, wrap: bool = False, top: bool = False
    ) -> bool:
        """The next row in that direction that is `wanted`. Returns whether there is one."""
        ahead, behind = range(self.cursor + 1, len(self.rows)), range(self.cursor)
        order = (
            chain(ahead, behind if wrap else ())
            if step > 0
            else chain(reversed(behind), reversed(ahead) if wrap else ())
        )
        found = next(filter(wanted, chain(order, [self.cursor] * (wrap and bool(self.rows)))), None)
        if found is None:
            return False
        self.cursor, offset = found, self.scroll_offset.y
        in_sight = offset <= found < offset + self.size.height * 2 // 3
        self._scroll(found if top else offset if in_sight else found - self.size.height // 4)
        return True

    def go_to_file(self, index: int) -> None:
        self.go_to(lambda at: self._starts_file(at) and self.rows[at].file == index, wrap=True, top=True)

    def find(self, term: str, step: int = 1) -> bool:
        self.term = term.lower()
        self._strips.clear()
        self.refresh()
        return bool(term) and self.go_to(lambda at: self.rows[at].has(self.term), step, wrap=True)

    def action_move(self, rows: int) -> None:
        self.cursor = max(0, min(self.cursor + rows, len(self.rows) - 1))
        margin = min(_MARGIN, self.size.height // 3)
        lowest = self.cursor + margin + 1 - self.size.height
        self._scroll(min(max(self.scroll_offset.y, lowest), self.cursor - margin))

    def action_page(self, pages: int) -> None:
        rows = pages * max(1, self.size.height - 2)
        self._scroll(self.scroll_offset.y + rows)
        self.action_move(rows)

    def action_side(self, side: int) -> None:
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
        self._side_by_side = not (self._width >= WIDE if self._side_by_side is None else self._side_by_side)
        self._lay_out(self.sheet)

    def make_room_below(self) -> None:
        self._scroll(max(self.scroll_offset.y, self.cursor + _BELOW + 1 - self.size.height))

    def toggle_selection(self) -> None:
        self.selected_from = self.cursor if self.selected_from is None else None
        self.action_move(0)

    def on_click(self, click: Click) -> None:
        if offset := click.get_content_offset(self):
            self.side = 0 if offset.x < self._width // 2 else -1
            self.cursor = max(0, min(self.scroll_offset.y + offset.y, len(self.rows) - 1))
            self._scroll(self.scroll_offset.y)

    def _starts_file(self, at: int) -> bool:
        return self.rows[at].kind == "file" and (at == 0 or self.rows[at - 1].kind != "file")

    def _starts_hunk(self, at: int) -> bool:
        """The first of a run of changed lines."""
        above = next((self.rows[up] for up in range(at - 1, -1, -1) if self.rows[up].kind != "comment"), None)
        return _is_changed(self.rows[at]) and not (above and _is_changed(above))

    def _scroll(self, top: int) -> None:
        self.scroll_to(y=max(0, top), animate=False, immediate=True, force=True)
        self.refresh()
        self.post_message(self.Moved())

    def _selection(self) -> range:
        if self.selected_from is None:
            return range(0)
        return range(min(self.selected_from, self.cursor), max(self.selected_from, self.cursor) + 1)

    def render_line(self, y: int) -> Strip:
        at, base, dark = self.scroll_offset.y + y, self.rich_style, self.app.current_theme.dark
        if at >= len(self.rows):
            return Strip.blank(self.size.width, base)
        cursor, selected = (
            self.side if at == self.cursor and self.has_focus else None,
            at in self._selection(),
        )
        if (key := (at, cursor, selected, dark)) not in self._strips:
            if len(self._strips) > _KEPT_STRIPS:
                self._strips.clear()
            row, palette = self.rows[at], PLAIN if self.app.no_color else DARK if dark else LIGHT
            path = self.sheet.files[row.file].change.path if row.cells else ""
            painted = Painter(palette, self._width, self._digits, self.term).paint(
                row, path, cursor=cursor, selected=selected
            )
            strip = Strip(Text.assemble(painted).render(self.app.console)).apply_style(base)
            self._strips[key] = strip.adjust_cell_length(self.size.width, base)
        return self._strips[key]


def _is_changed(row: Row) -> bool:
    return any(cell.line.kind != " " for cell in row.cells if cell)
