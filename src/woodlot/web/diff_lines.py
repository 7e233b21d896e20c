"""Prepares a file's diff for the page: its lines, how they pair up side by side, and their colours."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from pathlib import PurePosixPath

from msgspec.structs import replace
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, _TokenType

from woodlot.model.review.patch import FileDiff, Line
from woodlot.model.review.word_diff import changed_spans, paired_blocks
from woodlot.model.text import printable_code

Pair = tuple[int | None, int | None]  # the indexes of the old and the new line that share a row
Piece = tuple[str, str]  # text, and its CSS classes

_CSS_CLASSES = {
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
_MAX_COLOURED_LENGTH = 2000  # characters of a line; some lexers take quadratic time


def lay_out_lines(file: FileDiff) -> tuple[list[Line], list[Pair]]:
    """Return the lines to show for a file, and their pairs for the side-by-side layout.

    A line of the kind "@" stands for the lines that are left out above a hunk, and has their number as `old`.
    """
    # A carriage return is worth showing only where some lines lack it.
    is_crlf = all(line.text.endswith("\r") for hunk in file.hunks for line in hunk.lines if line.kind != "\\")
    lines: list[Line] = []
    pairs: list[Pair] = []
    next_line_number = 1
    for hunk in file.hunks:
        skipped_count = hunk.new.start - next_line_number
        if skipped_count > 0:
            pairs.append((len(lines), len(lines)))
            lines.append(Line("@", printable_code(hunk.heading), skipped_count, hunk.new.start))
        next_line_number = hunk.new.stop

        pairs += _pair_indexes(hunk.lines, first_index=len(lines))
        lines += [_for_display(line, is_crlf) for line in hunk.lines]
    return lines, pairs


def _pair_indexes(hunk_lines: Sequence[Line], *, first_index: int) -> list[Pair]:
    """Return the rows of a hunk's side-by-side layout, with its lines numbered from `first_index`."""
    # By identity, because two lines may be equal.
    index_of = {id(line): index for index, line in enumerate(hunk_lines, start=first_index)}
    pairs: list[Pair] = []
    for block in paired_blocks([line for line in hunk_lines if line.kind != "\\"]):
        pairs += [(index_of.get(id(old)), index_of.get(id(new))) for old, new in block]
    for line in hunk_lines:
        if line.kind == "\\":  # git's remark that there is no final newline gets a row to itself
            pairs.append((index_of[id(line)], index_of[id(line)]))
    return pairs


def _for_display(line: Line, is_crlf: bool) -> Line:
    """Return the line with its invisible characters escaped and, in a CRLF file, without its carriage return."""
    if not is_crlf and line.text.isascii() and line.text.isprintable():
        return line
    text = line.text.removesuffix("\r") if is_crlf else line.text
    return replace(line, text=printable_code(text))


def colour_lines(file: FileDiff, start: int, stop: int) -> list[list[Piece]]:
    """Return the coloured pieces of each line of `lay_out_lines` from `start` up to `stop`.

    A line's pieces join up to exactly its text.
    """
    lines, pairs = lay_out_lines(file)
    indexes = range(start, min(stop, len(lines)))
    classes = {index: [""] * len(lines[index].text) for index in indexes}  # one for each character

    lexer = _lexer(PurePosixPath(file.change.path).name)
    if lexer:
        for run in _runs_of_source(indexes, lines):
            run_classes = _syntax_classes(lexer, [lines[index].text for index in run])
            classes.update(zip(run, run_classes, strict=True))

    _mark_changed_words(lines, pairs, classes)
    return [list(_group_into_pieces(lines[index].text, classes[index])) for index in indexes]


def _mark_changed_words(lines: list[Line], pairs: list[Pair], classes: dict[int, list[str]]) -> None:
    """Add the class "word" to each character in `classes` that differs from the line it is paired with."""
    for old, new in pairs:
        if old is None or new is None or old == new:
            continue
        if old not in classes and new not in classes:
            continue

        old_spans, new_spans = changed_spans(lines[old].text, lines[new].text)
        for index, spans in ((old, old_spans), (new, new_spans)):
            if index in classes:
                for column in chain.from_iterable(spans):
                    classes[index][column] += " word"


def _runs_of_source(indexes: range, lines: list[Line]) -> Iterator[list[int]]:
    """Yield the indexes of lines that can be lexed together: of each hunk, the old side and then the new."""
    for _, group in groupby(indexes, lambda index: lines[index].kind == "@"):
        short_lines = [index for index in group if len(lines[index].text) <= _MAX_COLOURED_LENGTH]
        yield [index for index in short_lines if lines[index].kind in ("-", " ")]
        yield [index for index in short_lines if lines[index].kind in ("+", " ")]


@lru_cache(maxsize=256)
def _lexer(file_name: str) -> Lexer | None:
    lexer_class = find_lexer_class_for_filename(file_name)
    return lexer_class() if lexer_class else None


def _syntax_classes(lexer: Lexer, texts: list[str]) -> list[list[str]]:
    """Lex consecutive lines of source, and return for each line the CSS class of each character."""
    source = "\n".join([*texts, ""])
    source_classes = [""] * len(source)
    for offset, token, text in lexer.get_tokens_unprocessed(source):
        css_class = _css_class(token)
        if css_class and source.startswith(
            text, offset
        ):  # a lexer that calls another may give a wrong offset
            source_classes[offset : offset + len(text)] = [css_class] * len(text)

    line_classes = []
    line_start = 0
    for text in texts:
        line_classes.append(source_classes[line_start : line_start + len(text)])
        line_start += len(text) + 1
    return line_classes


def _css_class(token: _TokenType) -> str:
    """Return the class of a token's type, or else of its nearest ancestor that has one, or else none."""
    for token_type in reversed(token.split()):
        if token_type in _CSS_CLASSES:
            return _CSS_CLASSES[token_type]
    return ""


def _group_into_pieces(text: str, classes: list[str]) -> Iterator[Piece]:
    """Split a line wherever its characters' classes change."""
    start = 0
    for css_classes, run in groupby(classes):
        stop = start + len(list(run))
        yield text[start:stop], css_classes.strip()
        start = stop
