"""Deciding which of a Markdown list's other lines each task's agent is given, and which are left out."""

import re
from bisect import bisect_left

from woodlot.model.task_lists.items import Item, has_checkbox
from woodlot.model.task_lists.outline import MARKER, Block, Outline

_LONGEST_PASSAGE = 4000  # characters. What follows is left out, and the agent can read it in the file
_INTRODUCTION = re.compile(r"(?i)\W*(background|context|goals?|overview|summary)\W*")

Passage = list[int]  # the numbers of lines that have no task between them


class Context:
    """The lines of a file that are no task's, grouped by the section or the parent item that has them."""

    def __init__(self, outline: Outline, items: list[Item]) -> None:
        self._outline = outline
        self._task_starts = [item.start for item in items]
        self._in_task = {
            number for item in items for block in item.blocks for number in range(block.start, block.end)
        }

        # Those blocks are in order of their start, so an inner one comes after those that hold it.
        whole_file = Block(-1, len(outline.lines))
        parents = [block for block in outline.items if self._has_task(block.start + 1, block.end)]
        sections = [section for section in outline.sections if not self._is_introduction(section)]
        blocks = [whole_file, *sorted([*sections, *parents])]
        self._around: list[tuple[Block, ...]] = [()] * len(outline.lines)  # for each line, outermost first
        for block in blocks:
            for number in range(max(block.start, 0), block.end):
                self._around[number] += (block,)

        self._passages: dict[Block, list[Passage]] = {}
        for number in filter(self._is_remark, range(len(outline.lines))):
            self._add_to_passage(number)
        self._used = set(self._in_task)

    def _has_task(self, start: int, end: int) -> bool:
        """Whether a task begins in this range of lines."""
        return bisect_left(self._task_starts, start) < bisect_left(self._task_starts, end)

    def _is_introduction(self, section: Block) -> bool:
        """Whether a section only introduces the tasks of the others, and so belongs to the section that holds it."""
        return bool(_INTRODUCTION.fullmatch(section.heading)) and not self._has_task(
            section.start, section.end
        )

    def _is_remark(self, number: int) -> bool:
        """Whether a line may be context. One that looks like a task of its own may not."""
        outline = self._outline
        line = outline.lines[number]
        if not line.strip() or number in self._in_task:
            return False
        if number in outline.decoration or number in outline.comments or has_checkbox(line.lstrip("> ")):
            return False

        owner = self._around[number][-1]
        if number == owner.start:
            return False
        is_beside_tasks = bool(MARKER.fullmatch(line[:2])) and self._has_task(owner.start, number)
        return not is_beside_tasks

    def _add_to_passage(self, number: int) -> None:
        passages = self._passages.setdefault(self._around[number][-1], [])
        if not passages or self._has_task(passages[-1][-1], number):
            passages.append([])
        passages[-1].append(number)

    def sections_of(self, item: Item) -> list[Block]:
        """Return the sections that a task is in, outermost first."""
        return [block for block in self._around[item.start] if block.level]

    def take_for(self, item: Item) -> str:
        """Return the headings, parent items and remarks that a task sits under, which then count as used."""
        numbers = []
        blocks = [block for block in self._around[item.start] if block.start != item.start]
        for block in blocks:
            if block.start >= 0:
                numbers.append(block.start)
            for passage in self._passages_for(item, block, is_innermost=block == blocks[-1]):
                numbers += self._within_limit(passage)

        self._used.update(numbers)
        return "\n".join(self._outline.lines[number].rstrip() for number in sorted(set(numbers)))

    def _passages_for(self, item: Item, block: Block, *, is_innermost: bool) -> list[Passage]:
        """Return a block's last passage before the task and, for the innermost, any that follows all its tasks."""
        passages = self._passages.get(block, [])
        chosen = [passage for passage in passages if passage[0] < item.start][-1:]
        if is_innermost and passages and not self._has_task(passages[-1][0], block.end):
            chosen.append(passages[-1])
        return chosen

    def _within_limit(self, passage: Passage) -> Passage:
        length = 0
        for index, number in enumerate(passage):
            length += len(self._outline.lines[number])
            if length > _LONGEST_PASSAGE:
                return passage[:index]
        return passage

    def other_lines(self) -> list[str]:
        """Return the lines that are part of no task."""
        return [line for number, line in enumerate(self._outline.lines) if number not in self._in_task]

    def unused_ranges(self) -> list[range]:
        """Return the ranges of lines that no task has taken, apart from blank lines and decoration."""
        ranges: list[range] = []
        is_in_range = False
        for number, line in enumerate(self._outline.lines):
            if number in self._used:
                is_in_range = False
            elif line.strip() and number not in self._outline.decoration:
                start = ranges.pop().start if is_in_range else number
                ranges.append(range(start, number + 1))
                is_in_range = True
        return ranges
