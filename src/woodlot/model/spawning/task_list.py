"""Reading a Markdown list of tasks."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from markdown_it import MarkdownIt
from mdit_py_plugins.front_matter import front_matter_plugin

from woodlot.model.errors import BadInput, WoodlotError
from woodlot.model.features.names import folded_name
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
# `(after: ...)` counts at the end of a line, or anywhere if it holds nothing but names.
_AFTER = re.compile(
    r"(?im)(?:(?<!\s)\s*+)?\(\s*after\s*:([^()]*(?=\)\.?[^\S\n]*$)|\s*[\w./-]+(?:,\s*[\w./-]+)*)\)(?:\.$)?"
)
_HOST = re.compile(r"(?i)(?:(?<!\s)\s*+)?\(\s*host\s*:\s*`?([\w.-]+)`?\s*\)")


class Task(NamedTuple):
    """One item of a list of tasks."""

    line: int
    name: str  # empty unless the item gives one
    text: str
    after: tuple[str, ...]
    done: bool
    host: str = ""


def read_tasks(markdown: str, source: str) -> list[Task]:
    """Return the tasks of a Markdown list. `source` names the file in errors.

    The tasks are the outermost items that have a checkbox or, if no item has one, the top-level items.
    """
    markdown = markdown.replace("\N{NO-BREAK SPACE}", " ")
    _refuse_if_huge(markdown, source)
    lines = textwrap.dedent(markdown).split("\n")
    items = list(_item_ranges(lines))
    checkbox_items = [(start, end) for start, end in items if _CHECKBOX.match(_unmarked(lines[start]))]

    tasks: list[Task] = []
    taken_until = 0
    for start, end in checkbox_items or items:
        if start < taken_until:
            continue  # this item is part of the previous task
        end = _end_of_indented(lines, start, end)
        if sum(len(line) for line in lines[start:end]) > _LONGEST_ITEM:
            cause = f"that item is over the limit of {MAX_TEXT_BYTES:,} bytes"
            raise error_at_line(
                source, start + 1, cause, "keep its details in a file, and name that file in it"
            )

        task = _parse_task(lines, start, end)
        if task.text:
            tasks.append(task)
        # An unchecked item below a checked one is still to do, so it is a task of its own.
        taken_until = start if task.done else end

    if not tasks:
        raise BadInput(
            f"{source} has no list of tasks", hint="write each as `- [ ] The task`, or as `- The task`"
        )
    _refuse_too_many(tasks, source)
    _refuse_repeated_names(tasks, source)
    return tasks


def _refuse_if_huge(markdown: str, source: str) -> None:
    """Raise BadInput if the list has too many lines or items to parse."""
    hint = f"split it into lists of up to {MOST_ITEMS:,} tasks"
    if markdown.count("\n") > _MOST_LINES:
        raise BadInput(f"{source} has more than {_MOST_LINES:,} lines", hint=hint)
    # One line can open several items, as in "- - a".
    items = sum(len(markers.replace(">", " ").split()) for markers in _OPENING_MARKERS.findall(markdown))
    if items > _MOST_LIST_ITEMS:
        raise BadInput(f"{source} has more than {_MOST_LIST_ITEMS:,} list items", hint=hint)


def _item_ranges(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and end line of each list item that is not in code, a comment or a quotation."""
    parser = MarkdownIt().use(front_matter_plugin).disable("inline")
    quote_depth = 0
    for token in parser.parse("\n".join(lines)):
        if token.tag == "blockquote":
            quote_depth += token.nesting
        if token.type == "list_item_open" and token.map and not quote_depth:
            yield token.map[0], token.map[1]


def _unmarked(line: str) -> str:
    """Return the line without its list marker, such as `-` or `1.`."""
    return _MARKER.sub("", line, count=1)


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
        if _MARKER.match(line) and _indent(line) == item_indent + 1:
            break  # the next item, set in by a stray space or a shorter number
        end += 1
    return end


def _parse_task(lines: list[str], start: int, end: int) -> Task:
    """Parse one list item: its checkbox, its `name:`, its text, and any `(after: ...)` and `(host: ...)`."""
    first_line = _unmarked(lines[start])
    checkbox = _CHECKBOX.match(first_line)
    if checkbox:
        first_line = first_line[checkbox.end() :]
    is_done = bool(checkbox and checkbox[1])
    other_lines = textwrap.dedent("\n".join(lines[start + 1 : end]))
    text = f"{first_line.rstrip()}\n{other_lines}"

    hosts = _HOST.findall(text)
    host = hosts[-1] if hosts else ""
    text = _HOST.sub("", text)

    after: list[str] = []
    for names in _AFTER.findall(text):
        after.extend(name.strip("`*") for name in names.replace(",", " ").split())
    text = _AFTER.sub("", text).strip()

    name = ""
    name_match = _NAME.match(text)
    if name_match:
        name = name_match["name"]
        text = text[name_match.end() :]
    return Task(start + 1, name, text or name, tuple(dict.fromkeys(after)), done=is_done, host=host)


def _refuse_too_many(tasks: list[Task], source: str) -> None:
    to_do = [task for task in tasks if not task.done]
    if len(to_do) > MOST_ITEMS:
        raise error_at_line(
            source, to_do[MOST_ITEMS].line, f"it has more than {MOST_ITEMS:,} tasks", "split the list"
        )


def _refuse_repeated_names(tasks: list[Task], source: str) -> None:
    first_by_name: dict[str, Task] = {}
    for task in tasks:
        if not task.name:
            continue
        first = first_by_name.setdefault(folded_name(task.name), task)
        if first is not task:
            cause = f"line {first.line} has the name {first.name} too"
            raise error_at_line(
                source, task.line, cause, "rename one; a word and a colon at an item's start are its name"
            )


def refuse_cycle(after: Mapping[str, Sequence[str]], lines: Mapping[str, int], source: str) -> None:
    """Raise BadInput if tasks wait for each other. `after` and `lines` give each task's dependencies and line."""
    try:
        TopologicalSorter(after).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        cause = f"these wait for each other: {' after '.join(cycle)}"
        first_line = min(lines[name] for name in cycle)
        raise error_at_line(source, first_line, cause, "take one of those `after` out") from None


def error_at_line(source: str, line: int, cause: str, hint: str) -> WoodlotError:
    """Return the error for a mistake on one line of a list."""
    return BadInput(f"{source}, line {line}: {cause}", hint=hint)
