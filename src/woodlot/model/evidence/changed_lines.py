"""Finding the changed lines of source that no test ran."""

import re
from collections.abc import Iterator
from itertools import groupby

from woodlot.model.evidence.change import Change
from woodlot.model.evidence.result import Finding, Kind, Part, unmeasured
from woodlot.model.evidence.runs import Lines, Run
from woodlot.model.evidence.source_text import (
    is_code,
    language_of,
    parse_python,
    python_statements,
    starts_function,
)
from woodlot.model.review.generated_files import kind_by_name
from woodlot.model.text import listed

BLOCK_LINES = 3  # fewer in a row are only marked in the margin, unless they are all of a new function

_DATA = re.compile(r"\.(json|jsonc|ya?ml|toml|ini|cfg|txt|csv|xml|html?|css|scss|snap|pyi|d\.[cm]?ts|typed)$")
_TOOLING = re.compile(r"^(scripts|tools)/|(^|/)(setup|noxfile)\.py$|\.config\.\w+$")
_ENTRY_POINT = re.compile(r"(?m)^(package main$|if __name__ == .__main__.|#!)")
_JAVASCRIPT_VALUE = re.compile(
    r"(?m)^\s*(export +)?(default +)?(async +)?(function|class|const|let|var)\b|\bexports\b"
)


def files_to_follow(change: Change) -> list[str]:
    """Return the source files with new lines that tests could be expected to run."""
    return [
        path for path in _programs_with_new_lines(change) if not _TOOLING.search(path) and "\n" not in path
    ]


def _programs_with_new_lines(change: Change) -> list[str]:
    paths = []
    for path in change.source_files:
        diff = change.diffs.get(path)
        if diff and any(diff.lines("+")) and not (_DATA.search(path) or kind_by_name(path)):
            paths.append(path)
    return paths


def judge_lines(change: Change, run: Run, *, tests_need_change: bool = False) -> Part:
    """Return which changed lines ran, and a finding for each file with a block that did not.

    `tests_need_change` says that some test runs and fails without the change.
    """
    paths = files_to_follow(change)
    if not paths:
        return Part()
    if not run.passed:  # it may have stopped before the tests that run them
        return unmeasured("the check failed while it was measured", Kind.LINES_NOT_RUN)

    findings = []
    unknown = []
    not_run: dict[str, list[int]] = {}
    total = 0
    for path in paths:
        ran_by_line = _whether_lines_ran(path, change.new.text(path), run)
        if ran_by_line is None:
            unknown.append(path)
            continue
        added = {line.new for line in change.diffs[path].lines("+")}
        changed = {number: ran for number, ran in sorted(ran_by_line.items()) if number in added}
        total += len(changed)
        if not all(changed.values()):
            not_run[path] = [number for number, ran in changed.items() if not ran]
        blocks = list(_blocks_not_run(change.new.text(path).split("\n"), ran_by_line, added))
        if blocks:
            findings.append(_finding(path, blocks))

    gap = (
        unmeasured(f"no coverage was reported for {listed(unknown, 3)}", Kind.LINES_NOT_RUN)
        if unknown
        else Part()
    )
    if unknown == paths:
        return gap
    ran_count = total - sum(map(len, not_run.values()))
    if total and not ran_count and tests_need_change:
        return unmeasured(
            "the tests use the change in a process that woodlot cannot follow", Kind.LINES_NOT_RUN
        )
    counts = {"changed_lines": total, "changed_lines_run": ran_count}
    is_complete = not unknown and paths == _programs_with_new_lines(change)
    return Part(
        findings, _summary(total, ran_count, is_complete=is_complete), gap.not_measured, counts, not_run
    )


def _summary(total: int, ran_count: int, *, is_complete: bool) -> list[str]:
    if not total:
        return []
    if ran_count == total and is_complete:
        return ["Every changed line ran."]
    lines = "changed lines" if is_complete else "measured lines"
    return [f"{ran_count:,} of {total:,} {lines} ran."]


def _whether_lines_ran(path: str, text: str, run: Run) -> dict[int, bool] | None:
    """Return whether each of a file's lines ran, for those that can. Return None if that is not known."""
    language = language_of(path)
    reported = run.lines.get(path)
    if _ENTRY_POINT.search(text) and not (reported and reported.ran):
        return None  # a test may start it as a program, with an environment or a build of its own
    if language == "python" and (reported or language in run.followed):
        return _python_lines(path, text, reported or Lines())

    lines = text.split("\n")
    if reported is None and language in run.followed:  # no test loaded it
        has_only_types = not _JAVASCRIPT_VALUE.search(text)
        reported = Lines(missed=set() if has_only_types else set(range(1, len(lines) + 1)))
    elif reported is None:
        return None

    result = {}
    for number in reported.ran | reported.missed:
        line = lines[number - 1] if 0 < number <= len(lines) else ""
        if is_code(path, line) and re.search(r"\w", re.sub(r"\belse\b", "", line)):
            result[number] = number in reported.ran
    return result


def _python_lines(path: str, text: str, reported: Lines) -> dict[int, bool] | None:
    """Return whether each line of a Python file ran. A statement runs as a whole, whichever line is reported."""
    module = parse_python(text)
    if module is None:
        return None
    lines = text.split("\n")
    result: dict[int, bool] = {}
    for statement in python_statements(module.body):
        ran = not reported.ran.isdisjoint(statement)
        for number in statement:
            if is_code(path, lines[number - 1]):
                result[number] = ran or result.get(number, False)
    return result


def _blocks_not_run(lines: list[str], ran_by_line: dict[int, bool], added: set[int]) -> Iterator[list[int]]:
    """Yield the runs of changed lines that no test ran, and that are long or are a new function's whole body."""
    previous_line = 0  # the last one before the block that can run
    for ran, group in groupby(sorted(ran_by_line), lambda number: ran_by_line[number]):
        numbers = list(group)
        block = [number for number in numbers if number in added]
        if block and not ran:
            # Reports differ on whether a function's first line runs, and a docstring may follow it.
            first_lines = {block[0], block[0] - 1, previous_line} & added
            is_function = any(starts_function(lines[number - 1]) for number in first_lines)
            if len(block) >= BLOCK_LINES or is_function:
                yield block
        previous_line = numbers[-1]


def _finding(path: str, blocks: list[list[int]]) -> Finding:
    ranges = [f"{block[0]}-{block[-1]}" if len(block) > 1 else str(block[0]) for block in blocks]
    noun = "line" if sum(map(len, blocks)) == 1 else "lines"
    return Finding(
        Kind.LINES_NOT_RUN, f"No test ran {noun} {listed(ranges, 5)} of {path}.", path, blocks[0][0]
    )
