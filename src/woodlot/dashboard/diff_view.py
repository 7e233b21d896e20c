"""A diff that draws only the rows in sight. Long lines wrap, so that nothing lies out of a reviewer's view."""

from bisect import bisect_left
from functools import lru_cache
from typing import ClassVar

from rich.cells import chop_cells
from rich.style import Style
from rich.syntax import Syntax
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.events import Click
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from woodlot.model.patch import Line
from woodlot.model.text import revealed

_GUTTER = 8
_TINTS = {
    True: {"+": "#12301c", "-": "#3c181c"},
    False: {"+": "#d7f5dd", "-": "#fbdcdc"},
}  # by whether it is dark


class DiffView(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", show=False),
        Binding("up,k", "move(-1)", show=False),
        Binding("pagedown,space", "page(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("end,G", "move(1000000000)", show=False),
        Binding("home,g", "move(-1000000000)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self.comments: dict[Line, str] = {}
        self.cursor = 0
        self._rows: list[
            tuple[int, str, str]
        ] = []  # the line's index, "first", "more" or "comment", and the text

    @property
    def current(self) -> Line | None:
        return self.lines[self._rows[self.cursor][0]] if self._rows else None

    def show(self, lines: list[Line]) -> None:
        if lines != self.lines:
            self.lines = lines
            self.lay_out()

    def lay_out(self) -> None:
        width, self._rows = max(20, self.size.width - _GUTTER - 2), []
        for index, line in enumerate(self.lines):
            first, *more = _wrapped(line.text, width)
            self._rows += [(index, "first", first), *((index, "more", piece) for piece in more)]
            if self.comments and line in self.comments:
                self._rows += [(index, "comment", piece) for piece in _wrapped(self.comments[line], width)]
        self.virtual_size = Size(0, len(self._rows))
        self.cursor = max(0, min(self.cursor, len(self._rows) - 1))
        self.refresh()

    def on_resize(self) -> None:
        self.lay_out()

    def on_click(self, click: Click) -> None:
        if offset := click.get_content_offset(self):
            self.action_move(self.scroll_offset.y + offset.y - self.cursor)

    def go_to_file(self, path: str) -> None:
        index = next((at for at, line in enumerate(self.lines) if line.path == path), 0)
        self.cursor = min(bisect_left(self._rows, (index,)), max(0, len(self._rows) - 1))
        self.scroll_to(y=self.cursor, animate=False)
        self.refresh()

    def action_move(self, rows: int) -> None:
        self.cursor = max(0, min(self.cursor + rows, len(self._rows) - 1))
        self.scroll_to_region(Region(0, self.cursor, 1, 1), animate=False)
        self.refresh()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * (self.size.height - 1))

    def render_line(self, y: int) -> Strip:
        row, width = self.scroll_offset.y + y, self.size.width
        if row >= len(self._rows):
            return Strip.blank(width, self.rich_style)
        index, part, piece = self._rows[row]
        line, dark = self.lines[index], self.app.current_theme.dark
        style = self.rich_style + Style(bgcolor=_TINTS[dark].get(line.kind) if part != "comment" else None)
        gutter = f"{line.number if line.number and part == 'first' else '':>5} {line.kind if line.number else ' '} "
        if part == "comment":
            gutter, body = (
                "      \N{BLACK RIGHT-POINTING SMALL TRIANGLE} ",
                Text(piece, "bold black on yellow"),
            )
        elif line.number:
            body = _highlighted(piece, line.path, dark)
        else:
            body = Text(piece, "bold underline" if line.kind == "file" else "dim")
        text = Text.assemble((gutter, "reverse" if row == self.cursor and self.has_focus else "dim"), body)
        return Strip(text.render(self.app.console)).apply_style(style).adjust_cell_length(width, style)


def _wrapped(text: str, width: int) -> list[str]:
    if len(text) <= width and text.isascii() and text.isprintable():
        return [text]
    return chop_cells(revealed(text).replace("\n", "\\n").expandtabs(4), width) or [""]


def _highlighted(code: str, path: str, dark: bool) -> Text:
    coloured = Text(code)
    # Only its colours: the text stays exactly ours.
    coloured.spans = _syntax(path, dark).highlight(code).spans
    return coloured


@lru_cache(256)
def _syntax(path: str, dark: bool) -> Syntax:
    return Syntax("", Syntax.guess_lexer(path), theme="ansi_dark" if dark else "ansi_light")
