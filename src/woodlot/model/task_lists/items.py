"""Reading the list items that are tasks: their ticks, ids, names and parts."""

import re
import textwrap
from collections import Counter
from typing import NamedTuple

from woodlot.model.features.names import folded_name
from woodlot.model.sessions.prompts import MAX_TEXT_BYTES
from woodlot.model.task_lists.outline import MARKER, Block, Outline
from woodlot.model.task_lists.task import error_at

_LONGEST_ITEM = 2 * MAX_TEXT_BYTES  # characters, with its indentation; its task is measured exactly later

# Kiro marks an optional task with a star after its box.
CHECKBOX = re.compile(r"\[\s*+(?P<mark>[xX~✓✔/-]?)\s*\](?![(\[])(?P<star>\\?\*(?=\s))?\s*")
_SET_ASIDE_MARKS = ("-", "~", "/")  # tools use them for "in progress" and for "cancelled"
# An atomic group, since a possessive one matches too much before Python 3.11.5.
ID = r"[A-Z]{1,5}-?\d++[a-z]?|(?>\d+(?:\.\d+)*)"  # such as T001, TASK-7 or 2.1
_LEADING_ID = re.compile(rf"[*_`\[]*+(?P<id>{ID})(?P<stop>[.:)]?)[*_`\]]*+[.:]?\s")
_LABEL = re.compile(r"([*_`]*+)(?P<name>[^\W_][\w./-]*?)(?:\1:|:\1)(?:\s+|$)")
_CAPITALISED_WORD = re.compile(r"[A-Z][a-z]+")
_KINDS_OF_WORK = {"bug", "chore", "docs", "feat", "fix", "note", "refactor", "test", "todo"}
# `(after: ...)` counts at the end of a line, or anywhere if it holds nothing but names.
_AFTER = re.compile(
    r"(?im)(?:(?<!\s)\s*+)?\(\s*after\s*:"
    r"([^()]*(?=\)\.?[^\S\n]*$)|\s*[\w./`-]+(?:,\s*[\w./`-]+)*\s*)\)(?:\.$)?"
)
_HOST = re.compile(r"(?i)(?:(?<!\s)\s*+)?\(\s*host\s*:\s*`?([\w.-]+)`?\s*\)")


class Item(NamedTuple):
    """A list item that is a task, with its parts."""

    blocks: tuple[Block, ...]  # its own, and those of the parts that are numbered beside it
    mark: str  # what its checkbox holds
    ids: tuple[str, ...]  # its own, which may be "", and then those of its parts
    text: str
    after: tuple[str, ...]
    host: str
    name: str = ""

    @property
    def start(self) -> int:
        return self.blocks[0].start

    @property
    def place(self) -> str:
        return f"line {self.start + 1}"

    @property
    def is_set_aside(self) -> bool:
        """Whether it is marked as neither done nor to do."""
        return self.mark in _SET_ASIDE_MARKS


def has_checkbox(line: str) -> bool:
    """Whether a line opens a list item that has a checkbox."""
    return bool(MARKER.match(line) and CHECKBOX.match(_unmarked(line)))


def task_items(outline: Outline, source: str) -> list[Item]:
    """Return the outermost items that have a checkbox or, if no item has one, the top-level items."""
    with_checkbox = [block for block in outline.items if has_checkbox(outline.lines[block.start])]
    items: list[Item] = []
    taken_until = 0
    for block in with_checkbox or outline.items:
        if block.start < taken_until:
            continue  # it is a part of the previous task
        item = _read_item(outline.lines, block, source)
        # An unchecked item below a checked one is still to do, so it is a task of its own.
        taken_until = block.start if item.mark else block.end
        if items and _is_part_of(item, items[-1]):
            items[-1] = _with_part(items[-1], item)
        elif item.text:
            items.append(item)
    return items


def _unmarked(line: str) -> str:
    """Return the line without its list marker, such as `-` or `1.`."""
    return MARKER.sub("", line, count=1)


def _read_item(lines: list[str], block: Block, source: str) -> Item:
    """Read one list item: its checkbox, its ids, its text, and any `(after: ...)` and `(host: ...)`."""
    first_line, *other_lines = lines[block.start : block.end]
    if len(first_line) + sum(map(len, other_lines)) > _LONGEST_ITEM:
        cause = f"that item is over the limit of {MAX_TEXT_BYTES:,} bytes"
        hint = "keep its details in a file, and name that file in it"
        raise error_at(source, f"line {block.start + 1}", cause, hint)

    checkbox = CHECKBOX.match(_unmarked(first_line))
    mark = checkbox["mark"] if checkbox else ""
    ids = [_id_of(first_line)]
    if not mark:
        ids += [_id_of(line) for line in other_lines if has_checkbox(line)]
    parts = textwrap.dedent("\n".join(map(_with_star_in_words, other_lines)))
    text = f"{_title(first_line)}\n{parts}"

    hosts = _HOST.findall(text)
    text = _HOST.sub("", text)
    after: list[str] = []
    for names in _AFTER.findall(text):
        after.extend(name.strip("`*") for name in names.replace(",", " ").split())
    text = _AFTER.sub("", text).strip()
    return Item((block,), mark, tuple(ids), text, tuple(dict.fromkeys(after)), hosts[-1] if hosts else "")


def _title(line: str) -> str:
    """Return an item's first line without its marker and its checkbox."""
    line = _unmarked(line).rstrip()
    checkbox = CHECKBOX.match(line)
    if checkbox is None:
        return line
    title = line[checkbox.end() :]
    return f"{title} (optional)" if checkbox["star"] else title


def _with_star_in_words(line: str) -> str:
    """Return a line of a task, with "(optional)" in place of a star after its checkbox."""
    if not has_checkbox(line):
        return line
    return re.sub(r"^([^\]]*\])\\?\*(\s.*?)\s*$", r"\1\2 (optional)", line)


def _id_of(line: str) -> str:
    """Return the id that an item's first line begins with, or ""."""
    match = _LEADING_ID.match(_title(line))
    if match is None or (match["id"].isdecimal() and not match["stop"]):
        return ""  # a bare number is a count, as in "3 more tests"
    return match["id"]


def _is_part_of(item: Item, group: Item) -> bool:
    """Whether an item is numbered as a part of a group that is still to do, as 2.1 is of 2."""
    return not group.mark and bool(group.ids[0]) and item.ids[0].startswith(f"{group.ids[0]}.")


def _with_part(group: Item, part: Item) -> Item:
    """Return the group with a part added, as if that had been indented below it."""
    return group._replace(
        blocks=group.blocks + part.blocks,
        ids=group.ids + part.ids,
        text=f"{group.text}\n- [{part.mark or ' '}] " + part.text.replace("\n", "\n  "),
        after=tuple(dict.fromkeys(group.after + part.after)),
        host=group.host or part.host,
    )


def with_names(items: list[Item], source: str) -> list[Item]:
    """Give each item the name that it begins with, as in `api: Serve the orders`. Refuse a name that two have.

    An ordinary word, as in `Remove: the old flag`, stays in the text, and is a name only if an `after` uses it.
    """
    labels = [_LABEL.match(item.text) for item in items]
    uses = Counter(folded_name(label["name"]) for label in labels if label)
    awaited = {name for item in items for name in item.after}

    named = []
    first_by_name: dict[str, Item] = {}
    for item, label in zip(items, labels, strict=True):
        if label is None:
            named.append(item)
            continue
        name = label["name"]
        folded = folded_name(name)
        is_ordinary = _CAPITALISED_WORD.fullmatch(name) or (folded in _KINDS_OF_WORK and uses[folded] > 1)
        if is_ordinary and name not in awaited:
            named.append(item)
            continue

        first = first_by_name.setdefault(folded, item._replace(name=name))
        if first.start != item.start:
            cause = f"{first.place} has the name {first.name} too"
            hint = "rename one; a word and a colon at an item's start are its name"
            raise error_at(source, item.place, cause, hint)
        text = item.text if is_ordinary else item.text[label.end() :]
        named.append(item._replace(name=name, text=text or name))
    return named
