"""Finding a test's definition in a tree, and naming tests in a finding."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from woodlot.model.evidence.files import Files
from woodlot.model.evidence.runs import Test

_MOST_FILES = 3  # with more, one finding covers them all
_DEFINITIONS = {"python": r"def {}\(", "go": r"func {}\(", "rust": r"fn {}\("}
_TITLE = "['\"`]{}['\"`]"


class Definition(NamedTuple):
    """Where a test is written."""

    path: str
    line: int
    body: str  # its lines after the first


def definition_of(test: Test, files: Files) -> Definition | None:
    """Return the place of a test's function or title, or None if the tree has none, as for a generated title."""
    if not test.name:
        return None
    template = _DEFINITIONS.get(test.language, _TITLE if test.language == "javascript" else r"\b{}\b")
    pattern = re.compile(template.format(re.escape(test.name)))
    for path in _possible_files(test, files):
        text = files.text(path)
        # Two classes or groups may each have a test of this name.
        suite_start = max(0, text.find(test.suites[-1])) if test.suites else 0
        match = pattern.search(text, suite_start) or pattern.search(text)
        if match:
            lines = text.split("\n")
            index = text.count("\n", 0, match.start())
            return Definition(path, index + 1, _block_after(lines, index))
    return None


def _possible_files(test: Test, files: Files) -> list[str]:
    """Return the files that may define a test, the likeliest first. Go and Rust report only its package."""
    if test.language == "go":
        return [path for path in files.ending_in("_test.go") if (os.path.dirname(path) or ".") == test.file]
    if test.language == "rust":
        endings = (test.file, *(f"/{module}{end}" for module in test.suites for end in (".rs", "/mod.rs")))
        return [path for path in files.ending_in(".rs") if path.endswith(endings)]
    return [test.file]


def _block_after(lines: list[str], index: int) -> str:
    """Return the rest of the line at `index` after its first bracket, and the lines that are indented under it."""

    def indentation(line: str) -> int:
        return len(line) - len(line.lstrip())

    def is_inside(line: str) -> bool:
        return not line.strip() or indentation(line) > indentation(lines[index]) or line.strip() == "):"

    same_line = re.split(r"\):|=>|\{", lines[index], maxsplit=1)[1:]
    return "\n".join([*same_line, *takewhile(is_inside, lines[index + 1 :])])


def group_by_file(tests: Sequence[Test], file_of: Callable[[Test], str]) -> dict[str, list[Test]]:
    """Return the tests by their files, or all under "" if the files are too many for a finding each."""
    groups: dict[str, list[Test]] = {}
    for test in tests:
        groups.setdefault(file_of(test), []).append(test)
    return groups if len(groups) <= _MOST_FILES else {"": list(tests)}


def file_of(test: Test, files: Files) -> str:
    """Return the file that defines a test or, if that is not known, the file or folder that was reported."""
    definition = definition_of(test, files) if test.language in ("go", "rust") else None
    return definition.path if definition else test.file


def count_tests(number: int, adjective: str = "") -> str:
    """Return a count of tests, such as "1 test" or "1,940 old tests"."""
    noun = "test" if number == 1 else "tests"
    return " ".join(filter(None, [f"{number:,}", adjective, noun]))
