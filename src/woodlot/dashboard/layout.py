"""Laying a review out as rows of one width. Long lines wrap, so that nothing lies out of a reviewer's view."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from rich.cells import chop_cells

from woodlot.model.review.comments import Comment
from woodlot.model.review.patch import FileDiff, Hunk, Line
from woodlot.model.review.word_diff import blocks
from woodlot.model.text import listed, printable, revealed

LABEL_WIDTH = 9
_REPLY_ROWS = 6


class Cell(NamedTuple):
    """As much of a line as fits in one row."""

    line: Line
    whole: str  # as it is shown
    start: int
    stop: int
    partner: str | None  # the line that it replaces, or that replaces it


class Row(NamedTuple):
    kind: Literal["prose", "file", "hunk", "code", "comment"]
    file: int = -1  # its index; -1 above the first
    cells: tuple[Cell | None, ...] = ()  # one, or the old side and the new
    label: str = ""
    text: str = ""
    style: str = ""
    comment: Comment | None = None
    section: str = ""  # of prose that can be opened and closed

    def cell(self, side: int = -1) -> Cell | None:
        """That side's, or else the other's."""
        return (self.cells[side] or self.cells[0] or self.cells[-1]) if self.cells else None

    def has(self, term: str) -> bool:
        """A match belongs to the row that it begins in."""
        return term in self.text.lower() or any(
            term in cell.whole[cell.start : cell.stop + len(term) - 1].lower() for cell in self.cells if cell
        )


class Prose(NamedTuple):
    label: str
    text: str
    style: str = ""
    rows: int | None = None  # the most that it takes until it is opened


class Sheet(NamedTuple):
    files: Sequence[FileDiff] = ()
    prose: Sequence[Prose] = ()
    comments: Sequence[Comment] = ()
    remarks: Mapping[str, str] = {}  # on files, such as "viewed"
    folded: frozenset[str] = frozenset()
    opened: frozenset[str] = frozenset()  # labels of prose

    @property
    def digits(self) -> int:
        ends = (max(hunk.old.stop, hunk.new.stop) for file in self.files for hunk in file.hunks[-1:])
        return max(3, len(str(max(ends, default=0))))


class Bodies:
    """The rows of each file's code. They are nearly all of the work, and a comment or a fold changes none."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[FileDiff, int, bool, list[Row]]] = {}

    def of(self, file: FileDiff, index: int, room: int, split: bool) -> list[Row]:
        known = self._known.get(index)
        if known is None or known[0] is not file or known[1:3] != (room, split):
            known = self._known[index] = file, room, split, list(_code(file, index, room, split=split))
        return list(known[3])


def lay_out(sheet: Sheet, width: int, bodies: Bodies, *, side_by_side: bool) -> list[Row]:
    rows = [row for prose in sheet.prose for row in _prose(prose, width, prose.label in sheet.opened)]
    in_files: defaultdict[str, list[Comment]] = defaultdict(list)
    paths, label = {file.change.path for file in sheet.files}, "Comments"
    for comment in sheet.comments:
        in_files[comment.path].append(comment)
        if comment.path not in paths:
            rows += _comment(comment, -1, width, quoting=True, label=label)
        elif not comment.due:
            rows.append(_mention(comment, label))
        label = "" if rows and rows[-1].comment else label
    gutter = sheet.digits + 4
    for index, file in enumerate(sheet.files):
        path = file.change.path
        rows += [Row("prose", index - 1)] * bool(rows)
        rows += _heading(file, index, sheet, width)
        # Half of the screen would be blank beside a file that is all new.
        split = side_by_side and file.change.status not in ("added", "deleted")
        room = max(8, (width // 2 if split else width) - gutter)
        body = [] if path in sheet.folded else bodies.of(file, index, room, split)
        rows += _with_comments(body, in_files[path], index, width)
    return rows


def wrapped(text: str, width: int) -> list[str]:
    """At spaces, for text that is not code."""
    lines = printable(text.replace("\r\n", "\n")).expandtabs(4).split("\n")
    pieces = (piece for line in lines for piece in textwrap.wrap(line, max(8, width)) or [""])
    return [part for piece in pieces for part in chop_cells(piece, max(8, width)) or [""]]


def _prose(prose: Prose, width: int, opened: bool) -> Iterator[Row]:
    lines = wrapped(prose.text.strip("\n"), width - LABEL_WIDTH - 2)
    long = prose.rows is not None and len(lines) > prose.rows + 1
    shown = lines[: prose.rows] if long and not opened else lines
    for at, line in enumerate(shown):
        yield Row(
            "prose", label="" if at else prose.label, text=line, style=prose.style, section=prose.label * long
        )
    if len(shown) < len(lines):
        yield Row(
            "prose", text=f"… {len(lines) - len(shown)} more lines (Enter)", style="dim", section=prose.label
        )


def _heading(file: FileDiff, index: int, sheet: Sheet, width: int) -> Iterator[Row]:
    change = file.change
    name = " → ".join(listed([revealed(path)]) for path in reversed(change.paths))
    remarks = [change.status] * (change.status != "modified") + list(change.remarks[bool(change.old_path) :])
    if not file.hunks and (change.added or change.deleted):
        remarks.append("only whitespace")
    counts = f"+{change.added} " * bool(change.added) + f"-{change.deleted} " * bool(change.deleted)
    about = counts + ", ".join(filter(None, [*remarks, sheet.remarks.get(change.path)]))
    *above, last = chop_cells(f"{'▸' if change.path in sheet.folded else '▾'} {name}", max(8, width - 2))
    yield from (Row("file", index, text=piece) for piece in above)
    if len(last) + len(about) + 4 > width:
        yield Row("file", index, text=last)
        last = ""
    yield Row("file", index, text=last, label=about.strip())


def _code(file: FileDiff, index: int, room: int, *, split: bool) -> Iterator[Row]:
    # A carriage return is worth showing only where some lines lack it.
    crlf = all(line.text.endswith("\r") for hunk in file.hunks for line in hunk.lines if line.kind != "\\")

    def shown(line: Line) -> str:
        text = line.text[:-1] if crlf else line.text
        return text if text.isascii() and text.isprintable() else revealed(text).expandtabs(4)

    def cells(line: Line | None, other: Line | None) -> list[Cell]:
        if line is None:
            return []
        text, partner = shown(line), shown(other) if other and other is not line else None
        if text.isascii():
            return [Cell(line, text, at, at + room, partner) for at in range(0, len(text) or 1, room)]
        found, start = [], 0
        for piece in chop_cells(text, room) or [""]:
            found.append(Cell(line, text, start, start := start + len(piece), partner))
        return found

    passed = 1
    for hunk in file.hunks:
        if hunk.new.start > passed:
            yield Row(
                "hunk", index, text=printable(hunk.heading).expandtabs(1), label=str(hunk.new.start - passed)
            )
        passed = hunk.new.stop
        for block in blocks([line for line in hunk.lines if line.kind != "\\"]):
            if split:
                for old, new in block:
                    yield from (
                        Row("code", index, both) for both in zip_longest(cells(old, new), cells(new, old))
                    )
            else:
                removed = [cell for old, new in block if old is not new for cell in cells(old, new)]
                added = [cell for old, new in block for cell in cells(new, old)]
                yield from [Row("code", index, (cell,)) for cell in removed + added]
        if sides := _lacking_newline(hunk):
            yield Row("hunk", index, text=f"no newline at the end of {sides}")


def _lacking_newline(hunk: Hunk) -> str:
    marked = {
        before.kind for before, line in zip(hunk.lines, hunk.lines[1:], strict=False) if line.kind == "\\"
    }
    return {"-": "the old file", "+": "the new file"}.get("".join(marked), "the file") if marked else ""


def _with_comments(body: list[Row], comments: list[Comment], index: int, width: int) -> list[Row]:
    """Each goes below its last line or, if that is not in sight, near it with the lines quoted."""
    placed = [(*_position(body, comment), comment) for comment in comments]
    for at, exact, comment in sorted(placed, key=lambda found: (found[0], found[2].id), reverse=True):
        body[at:at] = _comment(comment, index, width, quoting=comment.changed or not exact)
    return body


def _position(body: list[Row], comment: Comment) -> tuple[int, bool]:
    last, at, exact = comment.end_line or 0, 0, False
    ending = "".join(comment.quoted[-1:]).strip()[:80]  # a removed line may be an earlier round's
    for after, row in enumerate(body if last else (), start=1):
        for cell in filter(None, row.cells):
            line = cell.line
            if comment.side == "old" and line.kind != "+" and line.old <= last:
                at, exact = after, line.kind == "-" and (line.old, line.text.strip()[:80]) == (last, ending)
            elif comment.side == "new" and line.kind != "-" and line.new <= last:
                at, exact = after, line.new == last
    return at, exact


def _title(comment: Comment, *, with_path: bool) -> str:
    place = str(comment.place if with_path else comment.place._replace(path="")).removeprefix(":")
    where = (
        listed([place])
        if with_path
        else f"{'removed ' * (comment.side == 'old')}line{'s' * ('-' in place)} {place}" * bool(place)
    )
    return " · ".join(filter(None, [f"#{comment.id}", where, comment.standing]))


def _mention(comment: Comment, label: str) -> Row:
    text = f"{_title(comment, with_path=True)}: {' '.join(printable(comment.text).split())}"
    return Row("prose", label=label, text=text, comment=comment, style="clipped")


def _comment(comment: Comment, index: int, width: int, *, quoting: bool, label: str = "") -> list[Row]:
    room = min(100, width - LABEL_WIDTH - 4)
    quoted = [f"> {line.strip()}"[:room] for line in comment.quoted[:3]] * quoting
    reply = wrapped(f"↳ {comment.reply}", room) if comment.reply else []
    parts = {
        "bold": wrapped(_title(comment, with_path=index < 0), room),
        "dim": [piece for line in quoted for piece in wrapped(line, room)[:1]],
        "": wrapped(comment.text, room),
        "italic": reply[:_REPLY_ROWS] + ["…"] * (len(reply) > _REPLY_ROWS),
    }
    rows = [
        Row("comment", index, text=line, style=style, comment=comment)
        for style, lines in parts.items()
        for line in lines
    ]
    return [rows[0]._replace(label=label), *rows[1:]]
