"""Reading which lines ran from coverage reports: lcov, jest's, Go's, and what the probes for Python and V8 write."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

from woodlot.model.evidence.runs import Language, Lines, Test
from woodlot.model.evidence.test_reports import go_modules, go_path, json_lines

# A file, one of its lines, and whether that ran. A row with no line says only that the file was loaded.
Row = tuple[str, int | None, bool]


def read_lines(reports: Mapping[str, str], root: str, files: Collection[str]) -> dict[str, Lines]:
    """Return what a run's reports, which are given by file name, say about the lines of `files`."""
    lines: defaultdict[str, Lines] = defaultdict(Lines)
    file_meant = cache(partial(_file_meant, root=root, files=frozenset(files)))
    for name, text in reports.items():
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # a report is the project's output
            for reported_path, number, ran in _rows(name, text, reports):
                path = file_meant(reported_path)
                if not path:
                    continue
                known = lines[path]
                if number is not None:
                    (known.ran if ran else known.missed).add(number)
    return dict(lines)


def followed_languages(reports: Mapping[str, str], tests: Sequence[Test]) -> set[Language]:
    """Return the languages in which a file that no report names was never loaded."""
    languages: set[Language] = set()
    # coverage.py says nothing of a file that its settings leave out.
    had_coverage_py = any(name.endswith(".coverage-py") for name in reports)
    if any(test.language == "python" for test in tests) and not had_coverage_py:
        languages.add("python")

    from_v8 = [
        row for name, text in reports.items() if name.endswith(".v8-lines") for row in json_lines(text)
    ]
    has_tests = any(test.language == "javascript" for test in tests)
    # Tests of a build run its source files under other names.
    ran_build = any(row.get("ranBuildOutput") for row in from_v8)
    lacks_map = any(file.get("isUnknown") for row in from_v8 for file in row.get("files", []))
    if has_tests and from_v8 and not (ran_build or lacks_map):
        languages.add("javascript")
    return languages


def _rows(name: str, text: str, reports: Mapping[str, str]) -> Iterator[Row]:
    """Yield the rows of one report, by the format that its name shows."""
    stem, _, suffix = name.rpartition(".")
    if suffix == "python-lines":
        for number, path in re.findall(r"(?m)^(\d+) (.+)$", text):
            yield path, int(number) or None, True
    elif suffix == "v8-lines":
        yield from _v8_rows(text)
    elif suffix == "go-cover":
        yield from _go_rows(text, go_modules(reports.get(f"{stem}.go-modules", "")))
    elif name.endswith("/coverage-final.json"):
        yield from _istanbul_rows(text)
    elif suffix == "report":
        yield from _lcov_rows(text)


def _v8_rows(text: str) -> Iterator[Row]:
    for report in json_lines(text):
        for file in report["files"]:
            if not file["isUnknown"]:
                yield file["path"], None, True
            yield from ((file["path"], int(number), True) for number in file["ran"])
            yield from ((file["path"], int(number), False) for number in file["missed"])


def _istanbul_rows(text: str) -> Iterator[Row]:
    """Yield the rows of jest's report, which has where each statement starts and ends."""
    for path, file in json.loads(text).items():
        yield path, None, True
        ran_by_line: dict[int, bool] = {}
        statements = [
            (span["start"]["line"], span["end"]["line"], file["s"][key])
            for key, span in file["statementMap"].items()
        ]
        # Statements nest, and the innermost one decides. But a line on which any statement began has run.
        for first, last, count in sorted(statements, key=lambda statement: statement[0] - statement[1]):
            ran_by_line |= dict.fromkeys(range(first, last + 1), count > 0)
        ran_by_line |= {first: True for first, _, count in statements if count}
        yield from ((path, number, ran) for number, ran in ran_by_line.items())


def _go_rows(text: str, modules: Mapping[str, str]) -> Iterator[Row]:
    """Yield the rows of a Go profile, which has a line of `FILE:LINE.COLUMN,LINE.COLUMN STATEMENTS COUNT` a block."""
    for file, first, last, count in re.findall(r"(?m)^(.+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$", text):
        path = go_path(file, modules)
        for number in range(int(first), int(last) + 1):
            yield path, number, count != "0"


def _lcov_rows(text: str) -> Iterator[Row]:
    path = ""
    for line in text.splitlines():
        if line.startswith("SF:"):
            path = line.removeprefix("SF:")
        elif line.startswith("DA:"):
            number, count, *_ = line.removeprefix("DA:").split(",")
            yield path, int(number), count != "0"


def _file_meant(reported: str, root: str, files: Collection[str]) -> str:
    """Return the one of `files` that a report means, or "". A runner names them from the folder that it ran in."""
    path = os.path.normpath(reported.removeprefix(f"{root}/"))
    if path in files:
        return path
    if reported.startswith("/"):
        return ""
    in_subfolders = [file for file in files if file.endswith(f"/{path}")]
    return in_subfolders[0] if len(in_subfolders) == 1 else ""
