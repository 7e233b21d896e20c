"""Which removed line became which added one, and which of its words changed."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, zip_longest

from woodlot.model.review.patch import Line

Pair = tuple[Line | None, Line | None]

_WORD = re.compile(r"\w+|\s+|.")
_LONGEST_LINE = 2000  # characters; matching takes quadratic time
_LARGEST_BLOCK = 400  # removed lines times added ones
_ALIKE = 0.4


def blocks(lines: Sequence[Line]) -> Iterator[list[Pair]]:
    """Each run of unchanged lines, paired with themselves, and each run of changes, old beside new."""
    for changed, group in groupby(lines, lambda line: line.kind != " "):
        run = list(group)
        if changed:
            yield _aligned(
                [line for line in run if line.kind == "-"], [line for line in run if line.kind == "+"]
            )
        else:
            yield [(line, line) for line in run]


def _aligned(old: list[Line], new: list[Line]) -> list[Pair]:
    if len(old) == len(new) or not 0 < len(old) * len(new) <= _LARGEST_BLOCK:
        return list(zip_longest(old, new))
    words = [set(line.text.split()) | set(re.findall(r"\w+", line.text[:200])) for line in (*old, *new)]
    pairs: list[Pair] = []
    old_from = new_from = 0
    for at, mine in enumerate(words[: len(old)]):
        likeness = [len(mine & theirs) / (len(mine | theirs) or 1) for theirs in words[len(old) + new_from :]]
        if likeness and max(likeness) >= _ALIKE:
            match = new_from + likeness.index(max(likeness))
            pairs += [*zip_longest(old[old_from:at], new[new_from:match]), (old[at], new[match])]
            old_from, new_from = at + 1, match + 1
    return pairs + list(zip_longest(old[old_from:], new[new_from:]))


def changed_spans(old: str, new: str) -> tuple[list[range], list[range]]:
    """In each line. There are none if the lines have so little in common that marks would only be noise."""
    if max(len(old), len(new)) > _LONGEST_LINE:
        return [], []
    before, after = _WORD.findall(old), _WORD.findall(new)
    ending = ""
    while before and after and before[-1] == after[-1]:  # of two closing brackets, the inner one is new
        ending, _ = before.pop() + ending, after.pop()
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    kept = len(ending.strip()) + sum(
        len("".join(before[start:stop]).strip()) for kind, start, stop, _, _ in steps if kind == "equal"
    )
    if kept < _ALIKE * min(len(old.strip()), len(new.strip())):
        return [], []
    changes = [step for step in steps if step[0] != "equal"]
    return _spans(before, [step[1:3] for step in changes]), _spans(after, [step[3:5] for step in changes])


def _spans(words: list[str], parts: list[tuple[int, int]]) -> list[range]:
    spans = (range(len("".join(words[:start])), len("".join(words[:stop]))) for start, stop in parts)
    return list(filter(None, spans))
