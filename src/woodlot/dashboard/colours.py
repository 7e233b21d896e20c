"""Paints the rows of a diff. Only visible rows are painted, so the size of a diff does not slow scrolling."""

import re
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple

from rich.syntax import Syntax
from rich.text import Span, Text

from woodlot.dashboard.layout import LABEL_WIDTH, Cell, Row
from woodlot.model.review.word_diff import changed_spans

NOT_RUN_MARK = "○"  # in the margin, beside a line that no test ran
_MAX_COLOURED_LENGTH = 2000  # characters of a line


class Palette(NamedTuple):
    """The rich styles that a diff is painted with."""

    lines: dict[str, str]  # for a changed line, by its kind: "+" or "-"
    words: dict[str, str]  # for the changed words in such a line
    file_heading: str
    comment: str
    accent: str
    good: str
    bad: str
    warning: str
    syntax: str  # the name of a theme for syntax highlighting


DARK = Palette(
    lines={"+": "on #12301c", "-": "on #3c181c"},
    words={"+": "bold on #1d6332", "-": "bold on #802830"},
    file_heading="on #242f38",
    comment="on #2b2818",
    accent="#6cb6ff",
    good="#57d26f",
    bad="#ff7b72",
    warning="#e3b341",
    syntax="ansi_dark",
)
LIGHT = Palette(
    lines={"+": "on #cdeed5", "-": "on #f7d4d4"},
    words={"+": "bold on #8fdca3", "-": "bold on #f3a3a3"},
    file_heading="on #c5ccd3",
    comment="on #f6edc4",
    accent="#0550ae",
    good="#116329",
    bad="#b31d28",
    warning="#7d4e00",
    syntax="ansi_light",
)
PLAIN = Palette(
    lines={},
    words={"+": "bold underline", "-": "bold underline"},  # so that a changed word stands out without colour
    file_heading="",
    comment="",
    accent="",
    good="",
    bad="bold",
    warning="bold",
    syntax="ansi_dark",
)


class Painter:
    """Turns laid-out rows into styled text that is exactly `width` columns wide."""

    def __init__(
        self, palette: Palette, width: int, digits: int, term: str, lines_not_run: Container[int]
    ) -> None:
        self.palette = palette
        self.width = width
        self.digits = digits  # the width of a line number
        self.term = term  # the search term to highlight
        self.lines_not_run = lines_not_run  # the new lines of the row's file that no test ran

    def paint(self, row: Row, path: str, *, cursor: int | None, selected: bool) -> Text:
        """Return a row of the file `path` as styled text.

        `cursor` is the side of the row that the cursor is on, or None if the cursor is on another row.
        """
        if row.cells:
            text = self._paint_code(row, path, cursor, selected)
        else:
            text = self._paint_text(row, has_cursor=cursor is not None)
        if self.term:
            text.highlight_regex(re.compile(re.escape(self.term), re.IGNORECASE), "reverse")
        return text

    def _cursor_mark(self, has_cursor: bool) -> tuple[str, str]:
        """Return the character for a row's first column, and its style."""
        character = "▌" if has_cursor else " "
        return character, self.palette.accent

    def _paint_text(self, row: Row, *, has_cursor: bool) -> Text:
        """Paint a row that has no code: a heading, a comment or prose."""
        mark = self._cursor_mark(has_cursor)
        if row.kind == "file":
            text = self._paint_file_heading(row, mark)
        elif row.kind == "hunk":
            text = self._paint_hunk_heading(row, mark)
        elif row.kind == "comment":
            text = self._paint_comment(row, mark)
        else:
            text = self._paint_prose(row, mark)
        text.truncate(self.width, overflow="ellipsis", pad=True)
        return text

    def _paint_file_heading(self, row: Row, mark: tuple[str, str]) -> Text:
        text = Text.assemble(mark, (row.text, "bold"), "  ", row.label, style=self.palette.file_heading)
        label_start = len(text) - len(row.label)
        for count in re.finditer(r"(?:^| )[+-]\d+", row.label):
            style = self.palette.good if "+" in count[0] else self.palette.bad
            text.stylize(style, label_start + count.start(), label_start + count.end())
        return text

    def _paint_hunk_heading(self, row: Row, mark: tuple[str, str]) -> Text:
        skipped = ""
        if row.label:
            noun = "line" if row.label == "1" else "lines"
            skipped = f"⋯ {row.label} {noun}  "
        indent = " " * (self.digits + 3)
        return Text.assemble(mark, indent, (skipped, self.palette.accent), (row.text, "dim"))

    def _paint_comment(self, row: Row, mark: tuple[str, str]) -> Text:
        body = Text.assemble(("┃ ", self.palette.warning), (row.text, row.style), style=self.palette.comment)
        margin = LABEL_WIDTH if row.file < 0 else self.digits + 1
        body.truncate(min(103, self.width - margin - 2), pad=True)
        return Text.assemble(mark, (row.label.ljust(margin), "dim"), body)

    def _paint_prose(self, row: Row, mark: tuple[str, str]) -> Text:
        palette = self.palette
        named_styles = {"good": palette.good, "bad": palette.bad, "warning": palette.warning, "clipped": ""}
        style = named_styles.get(row.style, row.style)
        return Text.assemble(mark, (row.label.ljust(LABEL_WIDTH), "dim"), (row.text, style))

    def _paint_code(self, row: Row, path: str, cursor: int | None, selected: bool) -> Text:
        """Paint a row of code: one cell, or the old and the new side by side."""
        is_split = len(row.cells) == 2
        left_width = self.width // 2
        widths = [left_width, self.width - left_width] if is_split else [self.width]

        parts = []
        for side, cell in enumerate(row.cells):
            if cell is None:
                part = Text()
            else:
                has_cursor = cursor is not None and row.cell(cursor) is cell
                is_old_side = is_split and side == 0
                part = self._paint_cell(
                    cell, path, is_old_side=is_old_side, has_cursor=has_cursor, selected=selected
                )
            part.truncate(widths[side], pad=True)
            parts.append(part)
        return Text.assemble(*parts)

    def _paint_cell(
        self, cell: Cell, path: str, *, is_old_side: bool, has_cursor: bool, selected: bool
    ) -> Text:
        """Paint one side of a row: its line number, its + or - sign, and its code."""
        line = cell.line
        if cell.start > 0:
            number = ""  # the rest of a wrapped line
        elif is_old_side or line.kind == "-":
            number = str(line.old)
        else:
            number = str(line.new)

        number_style = "reverse" if has_cursor or selected else "dim"
        is_not_run = line.kind != "-" and not is_old_side and line.new in self.lines_not_run
        sign_style = self.palette.good if line.kind == "+" else self.palette.bad
        return Text.assemble(
            self._cursor_mark(has_cursor),
            (number.rjust(self.digits), number_style),
            (NOT_RUN_MARK if is_not_run else " ", self.palette.warning),
            (f"{line.kind} ", sign_style),
            self._highlighted_code(cell, path),
            style=self.palette.lines.get(line.kind, ""),
        )

    def _highlighted_code(self, cell: Cell, path: str) -> Text:
        """Return the cell's part of its line, with syntax colours and the changed words marked."""
        code = Text(cell.text[cell.start : cell.stop])
        if len(cell.text) > _MAX_COLOURED_LENGTH:
            return code

        spans = [*_syntax_spans(cell.text, path, self.palette.syntax), *self._changed_word_spans(cell)]
        for start, stop, style in spans:
            if stop > cell.start:
                code.stylize(style, max(0, start - cell.start), stop - cell.start)
        return code

    def _changed_word_spans(self, cell: Cell) -> list[Span]:
        """Return styles for the words in which the cell's line differs from its counterpart."""
        if cell.counterpart is None:
            return []
        if cell.line.kind == "+":
            _, changed = changed_spans(cell.counterpart, cell.text)
        else:
            changed, _ = changed_spans(cell.text, cell.counterpart)
        return [Span(span.start, span.stop, self.palette.words[cell.line.kind]) for span in changed]


def _syntax_spans(code: str, path: str, theme: str) -> list[Span]:
    """Return the syntax colours for a line of the file at `path`."""
    file_name = path.rpartition("/")[2]
    # Only the spans are taken, so that the highlighter cannot alter the text.
    return _highlighter(file_name, theme).highlight(code).spans


@lru_cache(256)
def _highlighter(file_name: str, theme: str) -> Syntax:
    # A Syntax looks a lexer's name up for each line, so it is given the lexer itself.
    lexer = Syntax("", Syntax.guess_lexer(file_name)).lexer
    return Syntax("", lexer or "text", theme=theme)
