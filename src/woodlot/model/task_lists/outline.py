"""The structure of a Markdown file: its lines, its sections and its list items."""

import re
import textwrap
from typing import NamedTuple

from markdown_it import MarkdownIt
from mdit_py_plugins.front_matter import front_matter_plugin

from woodlot.model.errors import BadInput
from woodlot.model.spawning.queue import MOST_ITEMS

# Parsing costs kilobytes of memory for each line and each item, so these are counted first.
_MOST_LINES = 50_000
_MOST_LIST_ITEMS = 10_000  # ticked and nested ones too

MARKER = re.compile(r"\s*(?:[-+*]|\d+[.)])\s*")
_OPENING_MARKERS = re.compile(r"(?m)^(?>(?:[ \t>]*+(?:[-+*]|\d+[.)])(?!\S))+)")


class Block(NamedTuple):
    """A list item with all that is below it, or a heading with its whole section. Lines are counted from 0."""

    start: int
    end: int
    heading: str = ""  # a section's title
    level: int = 0  # a section's, from 1 for `#`


class Outline(NamedTuple):
    lines: list[str]
    sections: list[Block]  # in the order of their headings
    items: list[Block]  # in order, without those in code, a comment or a quotation
    decoration: set[int]  # the lines of the front matter and of horizontal rules
    comments: set[int]  # the lines of HTML comments


def read_outline(markdown: str, source: str) -> Outline:
    """Parse a Markdown file. `source` names it in errors."""
    markdown = markdown.replace("\N{NO-BREAK SPACE}", " ")
    _refuse_if_huge(markdown, source)
    lines = textwrap.dedent(markdown).split("\n")
    outline = Outline(lines, [], [], set(), set())

    tokens = MarkdownIt().use(front_matter_plugin).disable("inline").parse("\n".join(lines))
    quote_depth = 0
    for index, token in enumerate(tokens):
        if token.tag == "blockquote":
            quote_depth += token.nesting
        if token.map is None or quote_depth:
            continue
        start, end = token.map
        if token.type == "list_item_open":
            outline.items.append(Block(start, _end_of_indented(lines, start, end)))
        elif token.type == "heading_open" and token.level == 0:
            outline.sections.append(Block(start, len(lines), tokens[index + 1].content, int(token.tag[1])))
        elif token.type in ("front_matter", "hr"):
            outline.decoration.update(range(start, end))
        elif token.type == "html_block" and token.content.lstrip().startswith("<!--"):
            outline.comments.update(range(start, end))
    _end_sections(outline.sections)
    return outline


def _end_sections(sections: list[Block]) -> None:
    """End each section at the next heading of its level or above."""
    open_indexes: list[int] = []
    for index, section in enumerate(sections):
        while open_indexes and sections[open_indexes[-1]].level >= section.level:
            ended = open_indexes.pop()
            sections[ended] = sections[ended]._replace(end=section.start)
        open_indexes.append(index)


def _refuse_if_huge(markdown: str, source: str) -> None:
    """Raise BadInput if the list has too many lines or items to parse."""
    hint = f"split it into lists of up to {MOST_ITEMS:,} tasks"
    if markdown.count("\n") > _MOST_LINES:
        raise BadInput(f"{source} has more than {_MOST_LINES:,} lines", hint=hint)
    # One line can open several items, as in "- - a".
    items = sum(len(markers.replace(">", " ").split()) for markers in _OPENING_MARKERS.findall(markdown))
    if items > _MOST_LIST_ITEMS:
        raise BadInput(f"{source} has more than {_MOST_LIST_ITEMS:,} list items", hint=hint)


def _indent(line: str) -> int:
    """Return the width of the line's indentation."""
    expanded = line.expandtabs(4)
    return len(expanded) - len(expanded.lstrip())


def _end_of_indented(lines: list[str], start: int, end: int) -> int:
    """Return the end of an item, extended over the following lines that are indented further than it.

    Markdown wants an item's text indented as far as its first word, but people indent it by any amount.
    """
    item_indent = _indent(lines[start])
    while end < len(lines):
        line = lines[end]
        if line.strip() and _indent(line) <= item_indent:
            break
        if MARKER.match(line) and _indent(line) == item_indent + 1:
            break  # the next item, set in by a stray space or a shorter number
        end += 1
    return end
