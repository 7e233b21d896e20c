"""A change's files, sorted by their roles: source, tests, the check's own files, and the rest."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch

from woodlot.model.evidence.check_reach import Reach
from woodlot.model.evidence.check_settings import MANIFESTS, changed_settings
from woodlot.model.evidence.doctests import doctests_in
from woodlot.model.evidence.files import Files
from woodlot.model.evidence.manifests import lists_packages
from woodlot.model.evidence.source_text import code_of, is_code, language_of, split_rust
from woodlot.model.review.patch import FileDiff

_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|testdata|__(tests|snapshots|fixtures|mocks)__)/"
    r"|^((packages|apps)/[^/]+/)?(specs?|e2e|fixtures)/"  # further down, these are often source
)
_TEST_NAME = re.compile(r"^(test[_-].*|tests?\.\w+)$|[._-](tests?|spec|test-d)\.\w+$|[a-z]Tests?\.\w+$")
_PYTHON_TEST = re.compile(r"(?m)^\s*(async )?def test|\b(pytest|unittest|doctest)\b\.")
_NOT_SOURCE = re.compile(
    r"^(docs?|examples?|benchmarks?|changelog(\.d)?|changes)/|(^|/)\.[^/]+(/|$)"
    r"|\.(md|mdx|rst|adoc|png|jpe?g|gif|svg|ico|pdf)$"
    r"|(^|/)(LICEN[CS]E|README|CHANGE(S|LOG)|AUTHORS|NOTICE|CODEOWNERS|Makefile|MANIFEST\.in)[^/]*$"
)


class Change:
    """The difference between a base and a tree, as the measurements see it."""

    def __init__(
        self, old: Files, new: Files, diffs: Sequence[FileDiff], commands: str, test_patterns: Sequence[str]
    ) -> None:
        """`diffs` has no context lines. `commands` are the check's, and `test_patterns` the setting `test_files`."""
        self.old = old
        self.new = new
        self.diffs = {diff.change.path: diff for diff in diffs}
        self._test_patterns = test_patterns
        # What the check reaches before the change, and after it.
        self.reaches = [Reach(commands, files, self._is_named_as_a_test) for files in (old, new)]

        self.check_files: dict[
            str, list[str]
        ] = {}  # the check's own files, and the settings that changed in each
        self.test_files: list[str] = []  # the tests, and the helpers and data that are kept with them
        self.source_files: list[str] = []  # those in which more than comments changed
        for path in sorted({path for diff in diffs for path in diff.change.paths}):
            self._classify(path)

    def _classify(self, path: str) -> None:
        """Add a changed file to the lists that it belongs in. A Rust file can be both source and tests."""
        old_text = self.old.text(path)
        new_text = self.new.text(path)
        is_test = self.is_test(path)
        if not is_test or path.endswith("conftest.py"):
            settings = changed_settings(self.reaches, path, old_text, new_text)
            if settings:
                self.check_files[path] = settings
        if is_test:
            self.test_files.append(path)
            return
        is_manifest = lists_packages(path) or os.path.basename(path) in MANIFESTS
        if path in self.check_files or is_manifest or _NOT_SOURCE.search(path):
            return

        if language_of(path) == "rust":
            old_text, old_tests = split_rust(old_text)
            new_text, new_tests = split_rust(new_text)
            if old_tests != new_tests:
                self.test_files.append(path)
        is_added_or_deleted = (path in self.old) != (path in self.new)
        # Empty on both sides is what a file looks like that is too large to read.
        if is_added_or_deleted or not new_text or code_of(path, old_text) != code_of(path, new_text):
            self.source_files.append(path)

    def is_test(self, path: str) -> bool:
        """Whether a file is a test, or a helper or data of the tests."""
        return self._is_named_as_a_test(path) and not self.is_check_script(path)

    def is_check_script(self, path: str) -> bool:
        return any(path in reach.scripts for reach in self.reaches)

    def _is_named_as_a_test(self, path: str) -> bool:
        if self._test_patterns:
            return any(_matches(path, pattern) for pattern in self._test_patterns)
        name = os.path.basename(path)
        if path.startswith("."):
            return False
        if _TEST_FOLDER.search(path) or name == "conftest.py":
            return True
        if not _TEST_NAME.search(name):
            return False
        # Outside a folder of tests, a module such as test_mode.py may be source.
        return not name.endswith(".py") or any(
            _PYTHON_TEST.search(files.text(path)) for files in (self.old, self.new)
        )

    @property
    def has_old_tests(self) -> bool:
        return any(map(self.is_test, self.old.paths))

    @property
    def needs_runs(self) -> bool:
        """Whether running the tests could tell anything about the change."""
        return bool(self.source_files or self.test_files or self.check_files)

    @property
    def edited_test_files(self) -> list[str]:
        """The test files that gain more than comments. One that only loses tests is not among them."""
        edited = []
        for path in self.test_files:
            diff = self.diffs.get(path)
            if diff is None or path not in self.new:
                continue
            gains_code = any(is_code(path, line.text) for line in diff.lines("+"))
            old_code = code_of(path, self.old.text(diff.change.paths[-1]))
            if "binary" in diff.change.remarks or (
                gains_code and old_code != code_of(path, self.new.text(path))
            ):
                edited.append(path)
        return edited

    @property
    def files_with_edited_doctests(self) -> list[str]:
        """The Python source files whose doctests differ."""
        python_files = [path for path in self.source_files if language_of(path) == "python"]
        return [
            path
            for path in python_files
            if doctests_in(self.old.text(path)) != doctests_in(self.new.text(path))
        ]

    def first_changed_line(self, path: str, mentioning: Sequence[str] = ()) -> int | None:
        """Return the number of a file's first changed line or, if there is one, of the first with one of the words."""
        diff = self.diffs.get(path)
        if diff is None or path not in self.new or not diff.hunks:
            return None
        added = list(diff.lines("+"))
        preferred = [line for line in added if any(word in line.text for word in mentioning)]
        if added:
            return (preferred or added)[0].new
        return max(1, diff.hunks[0].new.start - 1)


def _matches(path: str, pattern: str) -> bool:
    """Whether a pattern names this file, a folder above it, or its name in any folder."""
    forms = (pattern, pattern.replace("**/", ""), f"{pattern.rstrip('/')}/*")
    return any(fnmatch(path, form) for form in forms) or fnmatch(os.path.basename(path), pattern)
