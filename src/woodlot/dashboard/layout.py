"""Lays a review out as rows of one width. Long lines wrap, so that nothing is hidden from the reviewer."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from rich.cells import chop_cells

from woodlot.model.evidence.result import Finding
from woodlot.model.review.comments import Comment
from woodlot.model.review.patch import FileDiff, Hunk, Line
from woodlot.model.review.word_diff import paired_blocks
from woodlot.model.text import listed, printable, printable_code

LABEL_WIDTH = 9
_MIN_WIDTH = 8  # columns that text is wrapped to, however narrow the screen
_MAX_REPLY_ROWS = 6


# A large diff has tens of thousands of cells and rows, and a Struct is several times quicker to make than a NamedTuple.
class Cell(Struct, frozen=True, gc=False):
    """The part of a line of code that fits in one row: `text[start:stop]`."""

    line: Line
    text: str  # the whole line, as it is shown
    start: int
    stop: int
    counterpart: str | None  # the line that it replaces, or that replaces it


class Row(Struct, frozen=True, gc=False):
    """One line of the screen. A row of code has cells, and any other row has a label and a text."""

    kind: Literal["prose", "file", "hunk", "code", "comment"]
    file: int = -1  # the index of its file; -1 above the first
    cells: tuple[Cell | None, ...] = ()  # one, or the old side and the new
    label: str = ""
    text: str = ""
    style: str = ""
    comment: Comment | None = None
    section: str = ""  # the label of its prose, if that can be expanded and collapsed
    finding: Finding | None = None

    def cell(self, side: int = -1) -> Cell | None:
        """Return the cell on this side (0 for the old, -1 for the new) or, if that is empty, on the other."""
        if not self.cells:
            return None
        return self.cells[side] or self.cells[0] or self.cells[-1]

    def contains(self, term: str) -> bool:
        """Whether a match of the lower-case term begins in this row. In wrapped code it may end in the next."""
        if term in self.text.lower():
            return True
        overlap = len(term) - 1
        return any(term in cell.text[cell.start : cell.stop + overlap].lower() for cell in self.cells if cell)


class Prose(NamedTuple):
    """A labelled piece of text above the files, such as the task."""

    label: str
    text: str
    style: str = ""
    rows: int | None = None  # the most rows that it takes until it is expanded
    finding: Finding | None = None  # the finding that it shows


class DiffDocument(NamedTuple):
    """Everything that a diff view shows: prose at the top, and then the files with their comments."""

    files: Sequence[FileDiff] = ()
    prose: Sequence[Prose] = ()
    comments: Sequence[Comment] = ()
    remarks: Mapping[str, str] = {}  # by path, such as "viewed"
    folded: frozenset[str] = frozenset()  # the paths of files whose code is hidden
    expanded: frozenset[str] = frozenset()  # the labels of prose that is shown in full
    lines_not_run: Mapping[str, Sequence[int]] = {}  # by path, the new lines that no test ran

    @property
    def digits(self) -> int:
        """The number of columns that line numbers need."""
        last_hunks = [file.hunks[-1] for file in self.files if file.hunks]
        highest = max((max(hunk.old.stop, hunk.new.stop) for hunk in last_hunks), default=0)
        return max(3, len(str(highest)))


class _CachedRows(NamedTuple):
    file: FileDiff
    width: int
    split: bool
    rows: list[Row]


class CodeRowCache:
    """Keeps the rows of each file's code. They are nearly all of the work, and a comment or a fold changes none."""

    def __init__(self) -> None:
        self._by_index: dict[int, _CachedRows] = {}

    def rows_of(self, file: FileDiff, index: int, width: int, split: bool) -> list[Row]:
        """Return a copy of the rows of a file's code, and compute them only if the file or the layout changed."""
        cached = self._by_index.get(index)
        if cached is None or cached.file is not file or cached.width != width or cached.split != split:
            cached = _CachedRows(file, width, split, list(_code_rows(file, index, width, split=split)))
            self._by_index[index] = cached
        return list(cached.rows)


def lay_out(document: DiffDocument, width: int, cache: CodeRowCache, *, side_by_side: bool) -> list[Row]:
    """Return all rows of a document for a screen of this width."""
    rows: list[Row] = []
    for prose in document.prose:
        rows += _prose_rows(prose, width, is_expanded=prose.label in document.expanded)
    rows += _overview_comment_rows(document, width)

    comments_by_path: defaultdict[str, list[Comment]] = defaultdict(list)
    for comment in document.comments:
        comments_by_path[comment.path].append(comment)

    gutter_width = document.digits + 4
    for index, file in enumerate(document.files):
        if rows:
            rows.append(Row("prose", index - 1))  # a blank line before the heading
        rows += _file_heading_rows(file, index, document, width)

        code_rows = []
        if file.change.path not in document.folded:
            # Half of the screen would be blank beside a file that is all new or all gone.
            split = side_by_side and file.change.status not in ("added", "deleted")
            side_width = width // 2 if split else width
            code_rows = cache.rows_of(file, index, max(_MIN_WIDTH, side_width - gutter_width), split)
        _insert_comments(code_rows, comments_by_path[file.change.path], index, width)
        rows += code_rows
    return rows


def _wrap_text(text: str, width: int) -> list[str]:
    """Break text that is not code into printable lines of this width, at spaces where possible."""
    width = max(_MIN_WIDTH, width)
    paragraphs = printable(text.replace("\r\n", "\n")).expandtabs(4).split("\n")
    lines = []
    for paragraph in paragraphs:
        for line in textwrap.wrap(paragraph, width) or [""]:
            # textwrap counts characters, and some take two columns.
            lines += chop_cells(line, width) or [""]
    return lines


def _prose_rows(prose: Prose, width: int, *, is_expanded: bool) -> Iterator[Row]:
    """Yield the rows of a piece of prose. A long one is cut short unless it is expanded."""
    lines = _wrap_text(prose.text.strip("\n"), width - LABEL_WIDTH - 2)
    is_long = prose.rows is not None and len(lines) > prose.rows + 1
    section = prose.label if is_long else ""
    shown = lines[: prose.rows] if is_long and not is_expanded else lines

    for number, line in enumerate(shown):
        label = prose.label if number == 0 else ""
        yield Row("prose", label=label, text=line, style=prose.style, section=section, finding=prose.finding)
    hidden_count = len(lines) - len(shown)
    if hidden_count:
        yield Row("prose", text=f"… {hidden_count} more lines (Enter)", style="dim", section=prose.label)


def _overview_comment_rows(document: DiffDocument, width: int) -> list[Row]:
    """Return the rows for comments above the files.

    A comment on none of the files is shown in full. One on a file gets one line, unless it is still to be sent.
    """
    paths = {file.change.path for file in document.files}
    rows: list[Row] = []
    for comment in document.comments:
        label = "" if rows else "Comments"
        if comment.path not in paths:
            rows += _comment_rows(comment, -1, width, with_quote=True, label=label)
        elif not comment.due:
            rows.append(_comment_summary_row(comment, label))
    return rows


def _file_heading_rows(file: FileDiff, index: int, document: DiffDocument, width: int) -> Iterator[Row]:
    """Yield the rows with a file's name, wrapped if it is long. The last has the file's summary as its label."""
    name = " → ".join(listed([printable_code(path)]) for path in reversed(file.change.paths))
    arrow = "▸" if file.change.path in document.folded else "▾"
    summary = _file_summary(file, document)

    *first_lines, last_line = chop_cells(f"{arrow} {name}", max(_MIN_WIDTH, width - 2))
    for line in first_lines:
        yield Row("file", index, text=line)
    if len(last_line) + len(summary) + 4 > width:
        yield Row("file", index, text=last_line)
        last_line = ""
    yield Row("file", index, text=last_line, label=summary.strip())


def _file_summary(file: FileDiff, document: DiffDocument) -> str:
    """Return a file's line counts and remarks, such as "+3 -1 renamed, viewed"."""
    change = file.change
    counts = ""
    if change.added:
        counts += f"+{change.added} "
    if change.deleted:
        counts += f"-{change.deleted} "

    remarks: list[str] = []
    if change.status != "modified":
        remarks.append(change.status)
    # A renamed file's first remark gives its old path, which the heading already shows.
    remarks += change.remarks[1:] if change.old_path else change.remarks
    if not file.hunks and (change.added or change.deleted):
        remarks.append("only whitespace")
    remarks.append(document.remarks.get(change.path, ""))
    return counts + ", ".join(remark for remark in remarks if remark)


def _code_rows(file: FileDiff, index: int, width: int, *, split: bool) -> Iterator[Row]:
    """Yield the rows of a file's hunks, with code wrapped at `width`. With `split`, old and new are side by side."""
    # A carriage return is worth showing only where some lines lack it.
    is_crlf = all(line.text.endswith("\r") for hunk in file.hunks for line in hunk.lines if line.kind != "\\")

    def display_text(line: Line) -> str:
        text = line.text[:-1] if is_crlf else line.text
        if text.isascii() and text.isprintable():
            return text
        return printable_code(text).expandtabs(4)

    def cells(line: Line | None, other: Line | None) -> list[Cell]:
        """Return the cells of `line`, which is paired with `other` on the opposite side of the diff."""
        if line is None:
            return []
        counterpart = display_text(other) if other and other is not line else None
        return _wrap_code(line, display_text(line), counterpart, width)

    next_line_number = 1
    for hunk in file.hunks:
        skipped_count = hunk.new.start - next_line_number
        if skipped_count > 0:
            yield Row("hunk", index, text=printable(hunk.heading).expandtabs(1), label=str(skipped_count))
        next_line_number = hunk.new.stop

        for block in paired_blocks([line for line in hunk.lines if line.kind != "\\"]):
            if split:
                for old, new in block:
                    for both_sides in zip_longest(cells(old, new), cells(new, old)):
                        yield Row("code", index, both_sides)
            else:
                removed = [cell for old, new in block if old is not new for cell in cells(old, new)]
                added_or_unchanged = [cell for old, new in block for cell in cells(new, old)]
                for cell in removed + added_or_unchanged:
                    yield Row("code", index, (cell,))

        side = _side_without_final_newline(hunk)
        if side:
            yield Row("hunk", index, text=f"no newline at the end of {side}")


def _wrap_code(line: Line, text: str, counterpart: str | None, width: int) -> list[Cell]:
    """Cut a line, which is shown as `text`, into cells of at most `width` columns. An empty line gets one."""
    is_ascii = text.isascii()
    if is_ascii and len(text) <= width:
        return [Cell(line, text, 0, width, counterpart)]
    if is_ascii:  # each character takes one column, which is much faster to cut
        starts = range(0, len(text), width)
        return [Cell(line, text, start, start + width, counterpart) for start in starts]

    cells = []
    start = 0
    for piece in chop_cells(text, width) or [""]:
        stop = start + len(piece)
        cells.append(Cell(line, text, start, stop, counterpart))
        start = stop
    return cells


def _side_without_final_newline(hunk: Hunk) -> str:
    """Return the words for the version of the file that the hunk shows to lack a final newline, or ""."""
    # git marks such a line with a following line of the kind "\".
    marked_kinds = {line.kind for line, following in pairwise(hunk.lines) if following.kind == "\\"}
    if not marked_kinds:
        return ""
    if marked_kinds == {"-"}:
        return "the old file"
    if marked_kinds == {"+"}:
        return "the new file"
    return "the file"


def _insert_comments(code_rows: list[Row], comments: list[Comment], index: int, width: int) -> None:
    """Insert each comment into a file's rows, below the last line that it is about.

    If that line is not shown, the comment goes near it and quotes its lines.
    """
    positions = {comment.id: _comment_position(code_rows, comment) for comment in comments}
    # From the bottom up, so that an insertion does not move the positions that are still needed.
    bottom_up = sorted(comments, key=lambda comment: (positions[comment.id].row, comment.id), reverse=True)
    for comment in bottom_up:
        row, is_exact = positions[comment.id]
        code_rows[row:row] = _comment_rows(comment, index, width, with_quote=comment.changed or not is_exact)


class _Position(NamedTuple):
    """Where a comment goes among a file's rows."""

    row: int  # the index to insert it at
    is_exact: bool  # whether the row above shows the comment's last line


def _comment_position(code_rows: list[Row], comment: Comment) -> _Position:
    """Return the position after the last row that shows the comment's last line, or a line before that."""
    position = _Position(0, is_exact=False)
    end_line = comment.end_line
    if not end_line:
        return position

    # A removed line's number may be from an earlier round of review, so its text is compared too.
    quoted_end = comment.quoted[-1].strip()[:80] if comment.quoted else ""
    for next_row, row in enumerate(code_rows, start=1):
        for line in [cell.line for cell in row.cells if cell]:
            if comment.side == "old" and line.kind != "+" and line.old <= end_line:
                is_exact = line.kind == "-" and line.old == end_line and line.text.strip()[:80] == quoted_end
                position = _Position(next_row, is_exact)
            elif comment.side == "new" and line.kind != "-" and line.new <= end_line:
                position = _Position(next_row, is_exact=line.new == end_line)
    return position


def _comment_title(comment: Comment, *, with_path: bool) -> str:
    """Return a comment's id, its place and its status, such as "#2 · lines 4-6 · sent"."""
    if with_path:
        place = listed([str(comment.place).removeprefix(":")])
    else:
        place = _describe_lines(comment)
    parts = [f"#{comment.id}", place, comment.status_label]
    return " · ".join(part for part in parts if part)


def _describe_lines(comment: Comment) -> str:
    """Return the lines that a comment is about, such as "removed lines 4-6", or "" if it is about a whole file."""
    numbers = str(comment.place._replace(path="")).removeprefix(":")
    if not numbers:
        return ""
    noun = "lines" if "-" in numbers else "line"
    if comment.side == "old":
        return f"removed {noun} {numbers}"
    return f"{noun} {numbers}"


def _comment_summary_row(comment: Comment, label: str) -> Row:
    """Return a comment as one row, which is clipped at the edge of the screen."""
    one_line = " ".join(printable(comment.text).split())
    text = f"{_comment_title(comment, with_path=True)}: {one_line}"
    return Row("prose", label=label, text=text, comment=comment, style="clipped")


def _comment_rows(
    comment: Comment, index: int, width: int, *, with_quote: bool, label: str = ""
) -> list[Row]:
    """Return the rows of a comment in the file `index`: its title, the quoted code, its text and the reply."""
    text_width = min(100, width - LABEL_WIDTH - 4)

    quote = []
    if with_quote:
        for line in comment.quoted[:3]:
            clipped = f"> {line.strip()}"[:text_width]
            quote.append(_wrap_text(clipped, text_width)[0])

    reply = _wrap_text(f"↳ {comment.reply}", text_width) if comment.reply else []
    if len(reply) > _MAX_REPLY_ROWS:
        reply = [*reply[:_MAX_REPLY_ROWS], "…"]

    lines_by_style = {
        "bold": _wrap_text(_comment_title(comment, with_path=index < 0), text_width),
        "dim": quote,
        "": _wrap_text(comment.text, text_width),
        "italic": reply,
    }
    rows = []
    for style, lines in lines_by_style.items():
        rows += [Row("comment", index, text=line, style=style, comment=comment) for line in lines]
    rows[0] = replace(rows[0], label=label)
    return rows
