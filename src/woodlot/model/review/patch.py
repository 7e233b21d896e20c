"""Parsing a patch into files, hunks and numbered lines, and following lines through it."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

CONTEXT = 3  # lines around a change, as git shows them

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@ ?(.*)")


class FileChange(Struct, frozen=True, rename="camel", omit_defaults=True):
    """How one file differs."""

    path: str  # its path now
    status: str  # added, deleted, modified, renamed or retyped
    added: int  # how many lines were added
    deleted: int  # how many lines were deleted
    remarks: tuple[str, ...]  # such as binary, executable, or where it was renamed from
    old_path: str = ""  # its earlier path; present if it was renamed

    @property
    def paths(self) -> list[str]:
        """The file's path, followed by its earlier path if it was renamed."""
        return [self.path, self.old_path] if self.old_path else [self.path]

    def under(self, prefix: str) -> "FileChange":
        """Return the change with `prefix` before its paths."""
        old_path = prefix + self.old_path if self.old_path else ""
        return replace(self, path=prefix + self.path, old_path=old_path)

    def without(self, prefix: str) -> "FileChange":
        """Undo `under`."""
        return replace(self, path=self.path.removeprefix(prefix), old_path=self.old_path.removeprefix(prefix))


class Line(Struct, frozen=True, gc=False):  # a Struct is several times quicker to make than a NamedTuple
    """One line of a hunk, with its number in the old file and in the new one.

    On the side that lacks the line, the number is that of the next line there.
    """

    kind: str  # "+", "-", " ", or "\\" for git's remark on the line before
    text: str
    old: int
    new: int


class Hunk(NamedTuple):
    old: range
    new: range
    heading: str  # the function that it lies in
    lines: list[Line]


class FileDiff(NamedTuple):
    change: FileChange
    hunks: list[Hunk]

    def lines(self, kind: str) -> Iterator[Line]:
        """Yield the file's lines of one kind, such as "+" for the added ones."""
        return (line for hunk in self.hunks for line in hunk.lines if line.kind == kind)


def parse_patch(patch: str, changes: Sequence[FileChange]) -> list[FileDiff]:
    """Return a diff for each of `changes`, whether or not the patch has it. Other files in the patch are ignored."""
    files = [FileDiff(change, []) for change in changes]
    by_header = {f"a/{file.change.paths[-1]} b/{file.change.path}": file for file in files}

    hunks: list[Hunk] = []  # of the current file
    lines: list[Line] | None = None  # of the current hunk; None in a file's header
    old_number = 0
    new_number = 0
    for text in patch.split("\n")[:-1]:
        kind = text[:1] or " "
        if kind == "d" and text.startswith("diff --git "):
            file = by_header.get(_unquoted(text.removeprefix("diff --git ")))
            hunks = file.hunks if file else []
            lines = None
            continue

        header = _HUNK.match(text) if kind == "@" else None
        if header:
            hunk = Hunk(_line_range(header[1], header[2]), _line_range(header[3], header[4]), header[5], [])
            hunks.append(hunk)
            lines = hunk.lines
            old_number = hunk.old.start
            new_number = hunk.new.start
        elif lines is not None:
            lines.append(Line(kind, text[1:], old_number, new_number))
            if kind in " -":
                old_number += 1
            if kind in " +":
                new_number += 1
    return files


def _line_range(start: str, count: str | None) -> range:
    """Return the line numbers that one side of a hunk's header stands for."""
    first = int(start)
    if count == "0":
        first += 1  # git numbers an empty side by the line before it
    return range(first, first + int(count or 1))


def _unquoted(header: str) -> str:
    """Undo the C-style quoting that git gives a file name with an unusual character, such as a quote."""
    return re.sub(
        r'"((?:[^"\\]|\\.)*)"',
        lambda name: os.fsdecode(codecs.escape_decode(os.fsencode(name[1]))[0]),
        header,
    )


def changed_runs(hunk: Hunk) -> Iterator[Hunk]:
    """Yield each run of changed lines in a hunk as a hunk of its own, without context."""
    without_remarks = (line for line in hunk.lines if line.kind != "\\")
    for is_changed, group in groupby(without_remarks, lambda line: line.kind != " "):
        if not is_changed:
            continue
        lines = list(group)
        removed = sum(line.kind == "-" for line in lines)
        added = len(lines) - removed
        first = lines[0]
        yield Hunk(
            range(first.old, first.old + removed), range(first.new, first.new + added), hunk.heading, lines
        )


def revert_hunk(hunk: Hunk, old: str, new: str) -> str:
    """Return the text `new` with this hunk's lines put back as they are in `old`."""
    original = split_lines(old)[hunk.old.start - 1 : hunk.old.stop - 1]
    lines = split_lines(new)
    lines[hunk.new.start - 1 : hunk.new.stop - 1] = original
    return "".join(lines)


def split_lines(text: str) -> list[str]:
    """Split text into lines as git counts them, each with its ending.

    `splitlines` would also split at a form feed.
    """
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def follow_lines(hunks: Sequence[Hunk], lines: range, texts: Sequence[str]) -> tuple[range, bool]:
    """Return where some lines are after the hunks are applied, and whether those lines changed.

    `texts` is the content of the lines. The hunks must have no context.
    """
    first = _new_line_number(hunks, lines.start, last=False)
    is_touched = any(hunk.old.start < lines.stop and lines.start < hunk.old.stop for hunk in hunks)
    if not is_touched:
        return range(first, first + len(lines)), False

    copies = _find_added_copies(hunks, texts)
    if len(copies) == 1:  # the lines were cut, and pasted elsewhere
        return range(copies[0], copies[0] + len(lines)), False

    last = _new_line_number(hunks, lines[-1], last=True)
    return range(first, max(first, last) + 1), True


def added_lines(files: Sequence[FileDiff], path: str) -> dict[int, str]:
    """Return the text of each line that was added to a file, by its new line number."""
    return {line.new: line.text for file in files if file.change.path == path for line in file.lines("+")}


def _new_line_number(hunks: Sequence[Hunk], line: int, *, last: bool) -> int:
    """Return the number that an old line has after the hunks are applied.

    A line in a hunk that changes size maps to that hunk's first new line or, with `last`, to its last.
    """
    shift = 0
    for hunk in hunks:
        if line < hunk.old.start:
            break
        if line in hunk.old and len(hunk.old) != len(hunk.new):
            return hunk.new.stop - 1 if last else hunk.new.start
        shift = hunk.new.stop - hunk.old.stop
    return line + shift


def _find_added_copies(hunks: Sequence[Hunk], texts: Sequence[str]) -> list[int]:
    """Return the new line number of each place where a hunk adds exactly these lines."""
    if sum(len(text.strip()) for text in texts) < 10:
        return []  # a text as short as a closing brace could match anywhere

    wanted = list(texts)
    starts = []
    for hunk in hunks:
        added = [line for line in hunk.lines if line.kind == "+"]
        added_texts = [line.text.rstrip("\r") for line in added]
        for index, line in enumerate(added):
            if added_texts[index] == wanted[0] and added_texts[index : index + len(wanted)] == wanted:
                starts.append(line.new)
    return starts


def with_folders(paths: set[str]) -> set[str]:
    """Return the paths and all the folders above them, since one change's file may be another's folder."""
    return paths | {str(folder) for path in paths for folder in PurePath(path).parents}
