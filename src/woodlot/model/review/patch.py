"""A patch as files, hunks and numbered lines."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from msgspec import Struct

CONTEXT = 3  # lines around a change, as git shows them

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@ ?(.*)")


class FileChange(Struct, frozen=True, rename="camel", omit_defaults=True):
    """How one file differs."""

    path: str  # its path now
    status: str  # added, deleted, modified, renamed or retyped
    added: int  # lines
    deleted: int  # lines
    remarks: tuple[str, ...]  # such as binary, executable, or where it was renamed from
    old_path: str = ""  # present if it was renamed

    @property
    def paths(self) -> list[str]:
        return [self.path, self.old_path] if self.old_path else [self.path]


class Line(NamedTuple):
    """On the side that lacks it, its number is that of the next line there."""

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
        return (line for hunk in self.hunks for line in hunk.lines if line.kind == kind)


def parse_patch(patch: str, changes: Sequence[FileChange]) -> list[FileDiff]:
    """One for each of `changes`, whether or not the patch has it, and for no other file."""
    files = [FileDiff(change, []) for change in changes]
    by_header = {f"a/{file.change.paths[-1]} b/{file.change.path}": file for file in files}
    hunks: list[Hunk] = []
    lines: list[Line] | None = None
    old = new = 0
    for text in patch.split("\n")[:-1]:
        kind = text[:1] or " "
        if kind == "d" and text.startswith("diff --git "):
            file = by_header.get(_unquoted(text.removeprefix("diff --git ")))
            hunks, lines = file.hunks if file else [], None
        elif kind == "@" and (found := _HUNK.match(text)):
            hunks.append(hunk := Hunk(_span(found[1], found[2]), _span(found[3], found[4]), found[5], []))
            old, new, lines = hunk.old.start, hunk.new.start, hunk.lines
        elif lines is not None:
            lines.append(Line(kind, text[1:], old, new))
            old, new = old + (kind in " -"), new + (kind in " +")
    return files


def _span(start: str, count: str | None) -> range:
    """git numbers an empty side by the line before it."""
    first = int(start) + (count == "0")
    return range(first, first + int(count or 1))


def _unquoted(header: str) -> str:
    """git quotes each name that has an unusual character, such as a quote, and escapes that as C does."""
    return re.sub(
        r'"((?:[^"\\]|\\.)*)"',
        lambda name: os.fsdecode(codecs.escape_decode(os.fsencode(name[1]))[0]),
        header,
    )


def runs(hunk: Hunk) -> Iterator[Hunk]:
    """Each run of changed lines in it, without its context."""
    for changed, group in groupby(
        (line for line in hunk.lines if line.kind != "\\"), lambda line: line.kind != " "
    ):
        if changed and (lines := list(group)):
            removed = sum(line.kind == "-" for line in lines)
            old, new = lines[0].old, lines[0].new
            yield Hunk(range(old, old + removed), range(new, new + len(lines) - removed), hunk.heading, lines)


def undone(hunk: Hunk, old: str, new: str) -> str:
    """The text `new`, with this hunk's lines as `old` has them."""
    before, after = split_lines(old), split_lines(new)
    after[hunk.new.start - 1 : hunk.new.stop - 1] = before[hunk.old.start - 1 : hunk.old.stop - 1]
    return "".join(after)


def split_lines(text: str) -> list[str]:
    """As git counts them, each with its end. `splitlines` would also break at a form feed."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def followed(hunks: Sequence[Hunk], lines: range, texts: Sequence[str]) -> tuple[range, bool]:
    """Where these lines are after hunks that have no context, and whether they changed."""
    if not any(hunk.old.start < lines.stop and lines.start < hunk.old.stop for hunk in hunks):
        first = _moved(hunks, lines.start, last=False)
        return range(first, first + len(lines)), False
    if len(found := _added_whole(hunks, texts)) == 1:  # they were cut, and pasted elsewhere
        return range(found[0], found[0] + len(lines)), False
    first = _moved(hunks, lines.start, last=False)
    return range(first, max(first, _moved(hunks, lines[-1], last=True)) + 1), True


def added_lines(files: Sequence[FileDiff], path: str) -> dict[int, str]:
    return {line.new: line.text for file in files if file.change.path == path for line in file.lines("+")}


def _moved(hunks: Sequence[Hunk], line: int, *, last: bool) -> int:
    shift = 0
    for hunk in hunks:
        if line < hunk.old.start:
            break
        if line in hunk.old and len(hunk.old) != len(hunk.new):
            return hunk.new.stop - 1 if last else hunk.new.start
        shift = hunk.new.stop - hunk.old.stop
    return line + shift


def _added_whole(hunks: Sequence[Hunk], texts: Sequence[str]) -> list[int]:
    if sum(len(text.strip()) for text in texts) < 10:
        return []  # a closing brace could be any
    runs = ([line for line in hunk.lines if line.kind == "+"] for hunk in hunks)
    return [
        line.new
        for run in runs
        for at, line in enumerate(run)
        if all(
            at + step < len(run) and run[at + step].text.rstrip("\r") == text
            for step, text in enumerate(texts)
        )
    ]


def with_folders(paths: set[str]) -> set[str]:
    """One change's file may be another's folder."""
    return paths | {str(folder) for path in paths for folder in PurePath(path).parents}
