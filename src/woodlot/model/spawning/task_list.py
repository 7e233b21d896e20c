"""Reading a Markdown list of tasks."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from markdown_it import MarkdownIt
from mdit_py_plugins.front_matter import front_matter_plugin

from woodlot.model.errors import BadInput, WoodlotError
from woodlot.model.features.names import folded
from woodlot.model.sessions.prompts import MAX_TEXT_BYTES
from woodlot.model.spawning.queue import MOST_ITEMS

# Parsing costs kilobytes of memory for each line and each item, so these are counted first.
_MOST_LINES = 50_000
_MOST_LIST_ITEMS = 10_000  # ticked and nested ones too
_LONGEST_ITEM = 2 * MAX_TEXT_BYTES  # characters, with its indentation; its task is measured exactly later

_MARKER = re.compile(r"\s*(?:[-+*]|\d+[.)])\s*")
_OPENING_MARKERS = re.compile(r"(?m)^(?:[ \t>]*+(?:[-+*]|\d+[.)])(?!\S))++")
_CHECKBOX = re.compile(r"\[\s*+([xX~✓✔-]?)\s*\](?![(\[])\s*")
_NAME = re.compile(r"([*_`]*+)(?P<name>[^\W_][\w./-]*?)(?:\1:|:\1)(?:\s+|$)")
# At the end of a line; or anywhere, if it holds nothing but names.
_AFTER = re.compile(
    r"(?im)(?:(?<!\s)\s*+)?\(\s*after\s*:([^()]*(?=\)\.?[^\S\n]*$)|\s*[\w./-]+(?:,\s*[\w./-]+)*)\)(?:\.$)?"
)
_HOST = re.compile(r"(?i)(?:(?<!\s)\s*+)?\(\s*host\s*:\s*`?([\w.-]+)`?\s*\)")


class Task(NamedTuple):
    line: int
    name: str  # empty unless the item gives one
    text: str
    after: tuple[str, ...]
    done: bool
    host: str = ""


def read_tasks(markdown: str, source: str) -> list[Task]:
    """The outermost items that have a checkbox or, if none has, the top-level ones."""
    markdown = markdown.replace("\N{NO-BREAK SPACE}", " ")
    _refuse_if_huge(markdown, source)
    lines = textwrap.dedent(markdown).split("\n")
    items = list(_items(lines))
    boxed = [(start, end) for start, end in items if _CHECKBOX.match(_unmarked(lines[start]))]
    tasks: list[Task] = []
    taken_until = 0
    for start, end in boxed or items:
        if start >= taken_until:
            end = _end_of_indented(lines, start, end)
            if sum(map(len, lines[start:end])) > _LONGEST_ITEM:
                cause = f"that item is over the limit of {MAX_TEXT_BYTES:,} bytes"
                raise at_line(
                    source, start + 1, cause, "keep its details in a file, and name that file in it"
                )
            task = _task(lines, start, end)
            tasks += [task] * bool(task.text)
            taken_until = start if task.done else end  # what is unchecked below a checked one is still to do
    if not tasks:
        raise BadInput(
            f"{source} has no list of tasks", hint="write each as `- [ ] The task`, or as `- The task`"
        )
    _check(tasks, source)
    return tasks


def _refuse_if_huge(markdown: str, source: str) -> None:
    hint = f"split it into lists of up to {MOST_ITEMS:,} tasks"
    if markdown.count("\n") > _MOST_LINES:
        raise BadInput(f"{source} has more than {_MOST_LINES:,} lines", hint=hint)
    # One line can open several items, as in "- - a".
    items = sum(len(markers.replace(">", " ").split()) for markers in _OPENING_MARKERS.findall(markdown))
    if items > _MOST_LIST_ITEMS:
        raise BadInput(f"{source} has more than {_MOST_LIST_ITEMS:,} list items", hint=hint)


def _items(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The lines of each list item that is not code, a comment or a quotation."""
    parser = MarkdownIt().use(front_matter_plugin).disable("inline")
    quoted = 0
    for token in parser.parse("\n".join(lines)):
        quoted += token.nesting * (token.tag == "blockquote")
        if token.type == "list_item_open" and token.map and not quoted:
            yield token.map[0], token.map[1]


def _unmarked(line: str) -> str:
    return _MARKER.sub("", line, count=1)


def _indent(line: str) -> int:
    return len(wide := line.expandtabs(4)) - len(wide.lstrip())


def _end_of_indented(lines: list[str], start: int, end: int) -> int:
    """Markdown wants an item's text indented as far as its first word. People indent it by any amount."""
    while end < len(lines) and (not lines[end].strip() or _indent(lines[end]) > _indent(lines[start])):
        if _MARKER.match(lines[end]) and _indent(lines[end]) == _indent(lines[start]) + 1:
            break  # the next item, set in by a stray space or a shorter number
        end += 1
    return end


def _task(lines: list[str], start: int, end: int) -> Task:
    first = _unmarked(lines[start])
    box = _CHECKBOX.match(first)
    text = "\n".join(
        [first[box.end() if box else 0 :].rstrip(), textwrap.dedent("\n".join(lines[start + 1 : end]))]
    )
    host, text = "".join(_HOST.findall(text)[-1:]), _HOST.sub("", text)
    after = [name.strip("`*") for found in _AFTER.findall(text) for name in found.replace(",", " ").split()]
    named = _NAME.match(text := _AFTER.sub("", text).strip())
    name, rest = (named["name"], text[named.end() :]) if named else ("", text)
    return Task(
        start + 1, name, rest or name, tuple(dict.fromkeys(after)), done=bool(box and box[1]), host=host
    )


def _check(tasks: list[Task], source: str) -> None:
    if len(waiting := [task for task in tasks if not task.done]) > MOST_ITEMS:
        raise at_line(
            source, waiting[MOST_ITEMS].line, f"it has more than {MOST_ITEMS:,} tasks", "split the list"
        )
    first_with: dict[str, Task] = {}
    for task in filter(lambda task: task.name, tasks):
        if (other := first_with.setdefault(folded(task.name), task)) is not task:
            cause = f"line {other.line} has the name {other.name} too"
            raise at_line(
                source, task.line, cause, "rename one; a word and a colon at an item's start are its name"
            )


def refuse_cycle(after: Mapping[str, Sequence[str]], lines: Mapping[str, int], source: str) -> None:
    try:
        TopologicalSorter(after).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        cause = f"these wait for each other: {' after '.join(cycle)}"
        raise at_line(
            source, min(map(lines.__getitem__, cycle)), cause, "take one of those `after` out"
        ) from None


def at_line(source: str, line: int, cause: str, hint: str) -> WoodlotError:
    return BadInput(f"{source}, line {line}: {cause}", hint=hint)
