"""Reading a Markdown list of tasks, such as spec-kit's or Kiro's tasks.md."""

import re
from pathlib import PurePath

from woodlot.model.errors import BadInput
from woodlot.model.task_lists.context import Context
from woodlot.model.task_lists.items import Item, has_checkbox, task_items, with_names
from woodlot.model.task_lists.order import Order
from woodlot.model.task_lists.outline import Outline, read_outline
from woodlot.model.task_lists.task import Task, TaskList
from woodlot.model.text import first_line, listed, shortened

_TEXT_SUFFIXES = ("", ".md", ".markdown", ".mdx", ".txt", ".text", ".todo")
_TASK_HEADING = re.compile(r"(?i)\W*(task\b[\s#-]*(id\W*)?|t-?)\d")
_MOST_RANGES_NAMED = 100


def read_markdown(markdown: str, source: str) -> TaskList:
    """Return the tasks of a Markdown list. `source` is the file's name."""
    outline = read_outline(markdown, source)
    items = task_items(outline, source)
    _refuse_if_no_list(outline, items, source)
    items = with_names(items, source)
    context = Context(outline, items)
    order = Order(items, context)

    tasks = []
    for index, item in enumerate(items):
        task = Task(
            item.place,
            item.name,
            item.text,
            done=bool(item.mark),
            after=item.after,
            waits_for=order.places_before(index),
            features=tuple(name for name in item.after if not order.has(name)),
            host=item.host,
            context=context.take_for(item),
        )
        tasks.append(task)

    notes = [*order.notes, *filter(None, map(_note_about, items))]
    unused = [_describe_range(outline, numbers) for numbers in context.unused_ranges()]
    if unused:
        notes.append(f"left out, as no part of any task: {listed(unused, _MOST_RANGES_NAMED)}")
    return TaskList(tasks, notes)


def _refuse_if_no_list(outline: Outline, items: list[Item], source: str) -> None:
    """Raise BadInput unless the file has checkboxes, or is plainly a list and little else."""
    if items and has_checkbox(outline.lines[items[0].start]):
        return

    headings = {section.start for section in outline.sections}
    in_items = {number for item in items for block in item.blocks for number in range(block.start, block.end)}
    written = {number for number, line in enumerate(outline.lines) if line.strip()}
    prose = written - in_items - headings - outline.decoration - outline.comments
    if not items:
        reason = "has no list of tasks"
    elif PurePath(source).suffix.lower() not in _TEXT_SUFFIXES:
        reason = "is neither Markdown nor plain text, and has no checkboxes"
    elif any(_TASK_HEADING.match(section.heading) for section in outline.sections):
        reason = "has its tasks as headings, and its list items are only their details"
    elif len(prose) > len(written & in_items) + 1:
        reason = "is mostly prose or code, and its lists have no checkboxes"
    else:
        return
    hint = "write each task as `- [ ] The task`, or give the whole file to one agent with --prompt-file"
    raise BadInput(f"{source} {reason}", hint=hint)


def _note_about(item: Item) -> str:
    """Return what the person should know of how an item was read, or ""."""
    if item.is_set_aside:
        title = shortened(first_line(item.text), 60)
        return f"{item.place} was left out, as it is marked [{item.mark}]: {title}"
    if not item.mark and re.search(r"(?i)\(\s*after\s*:", item.text):
        return f"{item.place} has an `(after: ...)` that is not a list of names, so it does not wait for that"
    return ""


def _describe_range(outline: Outline, numbers: range) -> str:
    """Return a range of lines with its first words, as in `lines 3-9 (## Notes)`."""
    place = f"line {numbers.stop}" if len(numbers) == 1 else f"lines {numbers.start + 1}-{numbers.stop}"
    return f"{place} ({shortened(outline.lines[numbers.start].strip(), 40)})"
