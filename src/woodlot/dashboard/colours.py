"""The colours of a row. Only rows in sight are painted, so the size of a diff does not slow scrolling."""

import re
from functools import lru_cache
from typing import NamedTuple

from rich.syntax import Syntax
from rich.text import Span, Text

from woodlot.dashboard.layout import LABEL_WIDTH, Cell, Row
from woodlot.model.review.word_diff import changed_spans

_LONGEST_COLOURED = 2000  # characters


class Palette(NamedTuple):
    lines: dict[str, str]
    words: dict[str, str]
    band: str  # behind a file's name
    comment: str
    accent: str
    good: str
    bad: str
    warning: str
    syntax: str


DARK = Palette(
    {"+": "on #12301c", "-": "on #3c181c"},
    {"+": "bold on #1d6332", "-": "bold on #802830"},
    "on #242f38", "on #2b2818", "#6cb6ff", "#57d26f", "#ff7b72", "#e3b341", "ansi_dark",
)  # fmt: skip
LIGHT = Palette(
    {"+": "on #cdeed5", "-": "on #f7d4d4"},
    {"+": "bold on #8fdca3", "-": "bold on #f3a3a3"},
    "on #c5ccd3", "on #f6edc4", "#0550ae", "#116329", "#b31d28", "#7d4e00", "ansi_light",
)  # fmt: skip
# Without colour, a changed word is still told from the rest.
PLAIN = Palette(
    {}, {"+": "bold underline", "-": "bold underline"}, "", "", "", "", "bold", "bold", "ansi_dark"
)


class Painter:
    def __init__(self, palette: Palette, width: int, digits: int, term: str) -> None:
        self.palette, self.width, self.digits, self.term = palette, width, digits, term

    def paint(self, row: Row, path: str, *, cursor: int | None, selected: bool) -> Text:
        """`cursor` is the side that it is on, if it is in this row."""
        text = self._code(row, path, cursor, selected) if row.cells else self._other(row, cursor is not None)
        if self.term:
            text.highlight_regex(re.compile(re.escape(self.term), re.IGNORECASE), "reverse")
        return text

    def _other(self, row: Row, cursor: bool) -> Text:
        palette = self.palette
        mark = ("▌" if cursor else " ", palette.accent)
        if row.kind == "file":
            text = Text.assemble(mark, (row.text, "bold"), "  ", row.label, style=palette.band)
            for counts in re.finditer(r"(?:^| )[+-]\d+", row.label):
                start = len(text) - len(row.label)
                style = palette.good if "+" in counts[0] else palette.bad
                text.stylize(style, start + counts.start(), start + counts.end())
        elif row.kind == "hunk":
            skipped = f"⋯ {row.label} {'line' if row.label == '1' else 'lines'}  " if row.label else ""
            text = Text.assemble(mark, " " * (self.digits + 3), (skipped, palette.accent), (row.text, "dim"))
        elif row.kind == "comment":
            body = Text.assemble(("┃ ", palette.warning), (row.text, row.style), style=palette.comment)
            margin = LABEL_WIDTH if row.file < 0 else self.digits + 1
            body.truncate(min(103, self.width - margin - 2), pad=True)
            text = Text.assemble(mark, (row.label.ljust(margin), "dim"), body)
        else:
            styles = {"good": palette.good, "bad": palette.bad, "warning": palette.warning, "clipped": ""}
            text = Text.assemble(
                mark, (row.label.ljust(LABEL_WIDTH), "dim"), (row.text, styles.get(row.style, row.style))
            )
        text.truncate(self.width, overflow="ellipsis", pad=True)
        return text

    def _code(self, row: Row, path: str, cursor: int | None, selected: bool) -> Text:
        halves, split = [], len(row.cells) == 2
        for side, cell in enumerate(row.cells):
            width = self.width - self.width // 2 if side else self.width // len(row.cells)
            here = cell is not None and cursor is not None and row.cell(cursor) is cell
            half = (
                self._cell(cell, path, old=split and not side, cursor=here, selected=selected)
                if cell
                else Text()
            )
            half.truncate(width, pad=True)
            halves.append(half)
        return Text.assemble(*halves)

    def _cell(self, cell: Cell, path: str, *, old: bool, cursor: bool, selected: bool) -> Text:
        line, palette = cell.line, self.palette
        number = "" if cell.start else line.old if old or line.kind == "-" else line.new
        code = Text(cell.whole[cell.start : cell.stop])
        if len(cell.whole) <= _LONGEST_COLOURED:
            for start, stop, style in (*_colours(cell.whole, path, palette.syntax), *self._marks(cell)):
                if stop > cell.start:
                    code.stylize(style, max(0, start - cell.start), stop - cell.start)
        return Text.assemble(
            ("▌" if cursor else " ", palette.accent),
            (f"{number:>{self.digits}}", "reverse" if cursor or selected else "dim"),
            (f" {line.kind} ", palette.good if line.kind == "+" else palette.bad),
            code,
            style=palette.lines.get(line.kind, ""),
        )

    def _marks(self, cell: Cell) -> list[Span]:
        if cell.partner is None:
            return []
        added = cell.line.kind == "+"
        old, new = (cell.partner, cell.whole) if added else (cell.whole, cell.partner)
        return [
            Span(span.start, span.stop, self.palette.words[cell.line.kind])
            for span in changed_spans(old, new)[added]
        ]


def _colours(code: str, path: str, theme: str) -> list[Span]:
    """Only its colours: the text stays exactly ours."""
    return _syntax(path.rpartition("/")[2], theme).highlight(code).spans


@lru_cache(256)
def _syntax(name: str, theme: str) -> Syntax:
    return Syntax("", Syntax("", Syntax.guess_lexer(name)).lexer or "text", theme=theme)
