"""Working out which tasks of a Markdown list wait for which: by what they state, their phases and their numbers."""

import re
from collections.abc import Iterator
from itertools import groupby

from woodlot.model.task_lists.context import Context
from woodlot.model.task_lists.items import ID, Item

_PHASE = re.compile(r"(?i)\W*(phase|stage|step|milestone|wave)\s+(\d+|[A-Z])\b")
_PARALLEL = re.compile(r"[\[(]P[\])]")  # spec-kit's mark for a task that needs no other of its phase

_RANGE = rf"({ID})\b(?:\s?(?:-|\N{{EN DASH}}|to|through)\s?({ID})\b)?"
_IDS = rf"(?>(?:{_RANGE}(?>(?:[\s,+&*`]|\band\b)*))+)"
_GAP = r"[\s:*_`]++"
_DEPENDS = re.compile(
    rf"\b(?i:depends(?: on)?|dependent on|dependenc(?:y|ies)|blocked by){_GAP}(?i:tasks? )?(?P<ids>{_IDS})"
)
# These words also occur in ordinary prose, so they count only before a lettered id or the word "task".
_FOLLOWS = re.compile(rf"\b(?i:after|needs|requires){_GAP}(?:(?i:tasks? )|(?=[A-Z]))(?P<ids>{_IDS})")
# A sentence outside the tasks, such as "T012 depends on T007" or "T008 blocks T009".
_STATEMENT = re.compile(
    rf"(?<![\w.-])(?=[A-Z])(?P<first>{_IDS})(?:\([^()]*\)\s*)?"
    rf"(?:(?P<after>depends? on|requires?|after)|blocks?|before){_GAP}(?P<second>{_IDS})"
)
_LONGEST_SENTENCE = 1000  # characters


class Order:
    """The order among a list's tasks, each of which is known by its index."""

    def __init__(self, items: list[Item], context: Context) -> None:
        self._items = items
        self._index_of: dict[str, int] = {}  # by id or name
        for index, item in enumerate(items):
            for key in filter(None, item.ids):
                self._index_of.setdefault(key, index)
        self._index_of |= {item.name: index for index, item in enumerate(items) if item.name}
        self.notes: list[str] = []

        self._waits_for = [self._stated_by(index) for index in range(len(items))]
        self._has_stated = [bool(stated) for stated in self._waits_for]
        self._looks_ahead = any(
            max(stated, default=0) > index for index, stated in enumerate(self._waits_for)
        )
        for line in context.other_lines():
            self._add_statements(line[:_LONGEST_SENTENCE])
        self._add_implied(context)

    def places_before(self, index: int) -> tuple[str, ...]:
        """Return the places of the tasks that one task waits for."""
        return tuple(self._items[other].place for other in sorted(self._waits_for[index]))

    def has(self, name: str) -> bool:
        """Whether a task of the list has this name or id."""
        return name in self._index_of

    def _stated_by(self, index: int) -> set[int]:
        """Return the tasks that a task's own text says it waits for."""
        item = self._items[index]
        stated = {self._index_of[name] for name in item.after if self.has(name)}
        if item.mark:
            return stated

        in_prose: set[int] = set()
        for match in _DEPENDS.finditer(item.text):
            in_prose.update(self._indexes(match["ids"]))
            self._note_unknown(item, match["ids"])
        for match in _FOLLOWS.finditer(item.text):
            in_prose.update(other for other in self._indexes(match["ids"]) if other < index)
        return stated | (in_prose - {index})  # its parts may depend on each other

    def _indexes(self, ids: str) -> Iterator[int]:
        """Yield the tasks that a text such as "T1, T4-T6" names."""
        for first, last in re.findall(_RANGE, ids):
            if self.has(first):
                start = self._index_of[first]
                yield from range(start, max(start, self._index_of.get(last, start)) + 1)

    def _note_unknown(self, item: Item, ids: str) -> None:
        """Note an id that has the letters of the item's own, and that no task has."""
        letters = re.sub(r"\d.*", "", item.ids[0])
        for first, _ in re.findall(_RANGE, ids):
            if letters and first.startswith(letters) and not self.has(first):
                self.notes.append(
                    f"{item.place} depends on {first}, which the list lacks, so it does not wait for it"
                )

    def _add_statements(self, line: str) -> None:
        for match in _STATEMENT.finditer(line):
            earlier, later = match["first"], match["second"]
            if match["after"]:
                earlier, later = later, earlier
            for index in self._indexes(later):
                self._waits_for[index].update(other for other in self._indexes(earlier) if other < index)

    def _add_implied(self, context: Context) -> None:
        """Have each phase wait for the one before it, and each task that is not parallel for those before it."""

        def phase_of(index: int) -> int | None:
            sections = context.sections_of(self._items[index])
            return next(
                (section.start for section in reversed(sections) if _PHASE.match(section.heading)), None
            )

        to_do = [index for index, item in enumerate(self._items) if not item.mark]
        is_sequential = self._is_sequential()
        last_phase: list[int] = []
        for phase, indexes in groupby(to_do, key=phase_of):
            members = list(indexes)
            for position, index in enumerate(members):
                if phase is not None:
                    self._wait_if_possible(index, last_phase)
                if is_sequential and not (self._has_stated[index] or self._is_parallel(index)):
                    self._wait_if_possible(index, self._since_last_sequential(members[:position]))
            if phase is not None:
                last_phase = members

    def _is_sequential(self) -> bool:
        """Whether the list is one whose tasks follow each other: numbered as Kiro's, or with spec-kit's [P] marks."""
        is_numbered = all(item.ids[0][:1].isdecimal() for item in self._items)
        return is_numbered or any(map(self._is_parallel, range(len(self._items))))

    def _is_parallel(self, index: int) -> bool:
        return bool(_PARALLEL.search(self._items[index].text.partition("\n")[0]))

    def _since_last_sequential(self, earlier: list[int]) -> list[int]:
        """Return the last of these tasks, back to one that itself waits for all before it."""
        for position in reversed(range(len(earlier))):
            index = earlier[position]
            if not (self._has_stated[index] or self._is_parallel(index)):
                return earlier[position:]
        return earlier

    def _wait_if_possible(self, index: int, others: list[int]) -> None:
        """Have a task wait for others, except those that wait for it. What is stated outranks what is implied."""
        waiting = self._all_waiting_for(index) if self._looks_ahead else set()
        self._waits_for[index].update(other for other in others if other not in waiting)

    def _all_waiting_for(self, index: int) -> set[int]:
        """Return the tasks that wait for this one, directly or through others."""
        found = {index}
        while True:
            more = {other for other, awaited in enumerate(self._waits_for) if not found.isdisjoint(awaited)}
            if more <= found:
                return found
            found |= more
