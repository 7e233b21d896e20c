"""A file's diff as lines of text, and as pieces of colour."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token

from woodlot.model.review.patch import FileDiff, Line
from woodlot.model.review.word_diff import blocks, changed_spans
from woodlot.model.text import revealed

Pair = tuple[int | None, int | None]  # the lines that stand side by side
Piece = tuple[str, str]  # text, and its classes

_CLASSES = {
    Token.Comment: "comment",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.String: "string",
    Token.Number: "number",
    Token.Name.Function: "name",
    Token.Name.Class: "name",
    Token.Name.Tag: "keyword",
    Token.Name.Decorator: "name",
    Token.Name.Attribute: "number",
    Token.Name.Builtin: "number",
    Token.Generic.Heading: "name",
    Token.Generic.Subheading: "name",
}
_LONGEST_COLOURED = 2000  # characters of a line; some lexers take quadratic time


def laid_out(file: FileDiff) -> tuple[list[Line], list[Pair]]:
    """A line of the kind "@" stands for those that are left out above a hunk, and has their number as `old`."""
    # A carriage return is worth showing only where some lines lack it.
    crlf = all(line.text.endswith("\r") for hunk in file.hunks for line in hunk.lines if line.kind != "\\")
    lines: list[Line] = []
    pairs: list[Pair] = []
    passed = 1
    for hunk in file.hunks:
        if hunk.new.start > passed:
            pairs.append((len(lines), len(lines)))
            lines.append(Line("@", revealed(hunk.heading), hunk.new.start - passed, hunk.new.start))
        passed, place = hunk.new.stop, {id(line): len(lines) + at for at, line in enumerate(hunk.lines)}
        for block in blocks([line for line in hunk.lines if line.kind != "\\"]):
            pairs += [(place.get(id(old)), place.get(id(new))) for old, new in block]
        pairs += [(place[id(line)],) * 2 for line in hunk.lines if line.kind == "\\"]
        lines += [_shown(line, crlf) for line in hunk.lines]
    return lines, pairs


def _shown(line: Line, crlf: bool) -> Line:
    text = line.text.removesuffix("\r") if crlf else line.text
    return (
        line
        if text is line.text and text.isascii() and text.isprintable()
        else line._replace(text=revealed(text))
    )


def marked(file: FileDiff, start: int, stop: int) -> list[list[Piece]]:
    """For each of those lines of `laid_out`. Its pieces join up to exactly its text."""
    lines, pairs = laid_out(file)
    wanted = range(start, min(stop, len(lines)))
    classes = {at: [""] * len(lines[at].text) for at in wanted}
    if lexer := _lexer(PurePosixPath(file.change.path).name):
        for _, run in groupby(wanted, lambda at: lines[at].kind == "@"):
            for side in _sides(list(run), lines):
                _colour(lexer, [lines[at].text for at in side], [classes[at] for at in side])
    for old, new in pairs:
        if old is not None and new is not None and old != new and (old in wanted or new in wanted):
            for at, spans in zip((old, new), changed_spans(lines[old].text, lines[new].text), strict=True):
                for place in (place for span in spans for place in span if at in wanted):
                    classes[at][place] += " word"
    return [list(_pieces(lines[at].text, classes[at])) for at in wanted]


def _sides(run: list[int], lines: list[Line]) -> Iterator[list[int]]:
    for kinds in ("- ", "+ "):
        yield [at for at in run if lines[at].kind in kinds and len(lines[at].text) <= _LONGEST_COLOURED]


@lru_cache(maxsize=256)
def _lexer(file_name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(file_name)
    return found() if found else None


def _colour(lexer: Lexer, texts: list[str], classes: list[list[str]]) -> None:
    whole = "\n".join([*texts, ""])
    flat = [""] * len(whole)
    for at, token, text in lexer.get_tokens_unprocessed(whole):
        kind = next((_CLASSES[found] for found in reversed(token.split()) if found in _CLASSES), "")
        if kind and whole.startswith(text, at):  # a lexer that calls another may lose count
            flat[at : at + len(text)] = [kind] * len(text)
    at = 0
    for text, own in zip(texts, classes, strict=True):
        own[:], at = flat[at : at + len(text)], at + len(text) + 1


def _pieces(text: str, classes: list[str]) -> Iterator[Piece]:
    at = 0
    for kind, run in groupby(classes):
        yield text[at : (at := at + sum(1 for _ in run))], kind.strip()
