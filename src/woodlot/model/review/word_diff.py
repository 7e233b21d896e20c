"""Working out which removed line became which added line, and which of its words changed."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, zip_longest

from woodlot.model.review.patch import Line

Pair = tuple[Line | None, Line | None]

_WORD = re.compile(r"\w+|\s+|.")
_LONGEST_LINE = 2000  # characters; matching takes quadratic time
_LARGEST_BLOCK = 400  # removed lines times added ones
_ALIKE = 0.4  # the share that two lines must have in common to count as versions of one line


def paired_blocks(lines: Sequence[Line]) -> Iterator[list[Pair]]:
    """Yield each run of changed or unchanged lines as pairs of old and new. An unchanged line pairs with itself."""
    for is_changed, group in groupby(lines, lambda line: line.kind != " "):
        run = list(group)
        if is_changed:
            removed = [line for line in run if line.kind == "-"]
            added = [line for line in run if line.kind == "+"]
            yield _pair_lines(removed, added)
        else:
            yield [(line, line) for line in run]


def _pair_lines(old: list[Line], new: list[Line]) -> list[Pair]:
    """Pair removed lines with the added lines that resemble them, in order. A line with no partner gets None."""
    if len(old) == len(new) or not 0 < len(old) * len(new) <= _LARGEST_BLOCK:
        return list(zip_longest(old, new))

    new_words = [_words_in(line) for line in new]
    pairs: list[Pair] = []
    old_start = 0  # the first line on each side that is not paired yet
    new_start = 0
    for old_index, old_line in enumerate(old):
        old_words = _words_in(old_line)
        scores = [_similarity(old_words, words) for words in new_words[new_start:]]
        best_score = max(scores, default=0.0)
        if best_score < _ALIKE:
            continue
        new_index = new_start + scores.index(best_score)
        pairs.extend(zip_longest(old[old_start:old_index], new[new_start:new_index]))
        pairs.append((old_line, new[new_index]))
        old_start = old_index + 1
        new_start = new_index + 1

    pairs.extend(zip_longest(old[old_start:], new[new_start:]))
    return pairs


def _words_in(line: Line) -> set[str]:
    return set(line.text.split()) | set(re.findall(r"\w+", line.text[:200]))


def _similarity(first: set[str], second: set[str]) -> float:
    """Return the share of all the words that both sets have, from 0 to 1."""
    return len(first & second) / (len(first | second) or 1)


def changed_spans(old: str, new: str) -> tuple[list[range], list[range]]:
    """Return the ranges of characters that changed in the old line, and those in the new line.

    There are none if the lines have so little in common that highlights would only be noise.
    """
    if max(len(old), len(new)) > _LONGEST_LINE:
        return [], []
    old_words = _WORD.findall(old)
    new_words = _WORD.findall(new)

    # The common ending is taken off first, so that of two closing brackets the inner one counts as new.
    common_ending = ""
    while old_words and new_words and old_words[-1] == new_words[-1]:
        common_ending = old_words.pop() + common_ending
        new_words.pop()

    unchanged_length = len(common_ending.strip())
    old_changes = []
    new_changes = []
    matcher = SequenceMatcher(None, old_words, new_words, autojunk=False)
    for kind, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        if kind == "equal":
            unchanged_length += len("".join(old_words[old_start:old_stop]).strip())
        else:
            old_changes.append((old_start, old_stop))
            new_changes.append((new_start, new_stop))

    if unchanged_length < _ALIKE * min(len(old.strip()), len(new.strip())):
        return [], []
    return _character_ranges(old_words, old_changes), _character_ranges(new_words, new_changes)


def _character_ranges(words: list[str], word_ranges: list[tuple[int, int]]) -> list[range]:
    """Convert ranges of words to ranges of characters, leaving out the empty ones."""
    spans = []
    for start, stop in word_ranges:
        span = range(len("".join(words[:start])), len("".join(words[:stop])))
        if span:
            spans.append(span)
    return spans
