"""Judging a run of the change's tests on the base's source."""

import re

from woodlot.model.evidence.change import Change
from woodlot.model.evidence.missing_tests import match_tests
from woodlot.model.evidence.result import Finding, Kind, Part, unmeasured
from woodlot.model.evidence.runs import Run, Test
from woodlot.model.evidence.test_places import count_tests, definition_of
from woodlot.model.text import listed

_KIND = Kind.TESTS_PASS_WITHOUT_CHANGE
# These show that a name is missing, and not that the test would notice a wrong result.
_MISSING_NAME = re.compile(
    r"ImportError|ModuleNotFoundError|AttributeError: module |Cannot find module|is not a (function|constructor)"
)


def judge_new_tests(change: Change, before: Run, after: Run, mixed: Run) -> Part:
    """Return how many tests need the change, or a finding if none does."""
    if mixed.passed is None:
        return unmeasured(f"that could not run: {mixed.problem}", _KIND)

    _, added = match_tests(change, before, after)
    failing, unable = _tests_that_need_the_change(after, mixed, added)
    counts = {"fail_without_change": len(failing), "need_change_to_load": len(unable)}
    if failing or unable:
        sentences = []
        if failing:
            sentences.append(f"{_count_with_verb(failing, added, 'fail')} without the change.")
        if unable:
            start = _count_with_verb(unable, added, "use")
            sentences.append(f"{start} what the change adds, and cannot run without it.")
        return Part(summary=sentences, counts=counts)

    if mixed.passed:
        return Part([_finding(change, added)], counts=counts if after.tests else {})
    if not after.passed:
        return unmeasured("the check fails with the change too", _KIND)
    if mixed.tests and not mixed.failures:
        return Part(summary=["Without the change no test fails, but another step of the check does."])
    return Part(summary=["The check fails without the change."])


def _tests_that_need_the_change(after: Run, mixed: Run, added: list[Test]) -> tuple[list[Test], list[Test]]:
    """Return the tests that pass with the change and fail without it, and those that cannot run without it."""
    results = {test.id: test for test in mixed.tests}
    results |= {test.id: test for test in mixed.failures}  # two tests may share a title
    unloadable_files = {test.file for test in mixed.with_outcome("unloadable")}
    # cargo builds every test before it runs any.
    is_unbuilt = any(test.language == "rust" for test in mixed.with_outcome("unloadable"))
    added_ids = {test.id for test in added}

    failing = []
    unable = []
    for test in after.with_outcome("passed"):
        result = results.get(test.id)
        if result is None or not result.ran:
            cannot_load = test.file in unloadable_files or (is_unbuilt and test.language == "rust")
            skips_itself_or_is_in_new_module = test.id in added_ids and mixed.passed
            if cannot_load or skips_itself_or_is_in_new_module:
                unable.append(test)
        elif result.outcome == "failed" and _MISSING_NAME.search(result.message):
            unable.append(test)
        elif result.outcome == "failed":
            failing.append(test)
    return failing, unable


def _count_with_verb(tests: list[Test], added: list[Test], verb: str) -> str:
    """Return words such as "6 new tests fail". Tests that only share a broken file with new ones are left out."""
    added_ids = {test.id for test in added}
    new_count = sum(test.id in added_ids for test in tests)
    count = new_count or len(tests)
    subject = count_tests(count, "new") if new_count else count_tests(count)
    return f"{subject} {verb}s" if count == 1 else f"{subject} {verb}"


def _finding(change: Change, added: list[Test]) -> Finding:
    """Return the finding that no test needs the change, at the first new test or else the first edit of one."""
    edited_files = change.edited_test_files
    if added:
        subject = "The new test passes" if len(added) == 1 else f"All {count_tests(len(added), 'new')} pass"
        text = f"{subject} without the change, so no test shows that it does anything."
        text += f"\n{listed([test.label for test in added], 5)}"
    else:
        text = (
            "The change edits tests, and none of them fails without it. For a refactoring, that is expected."
        )
        text += f"\n{listed(edited_files, 5)}"

    definition = definition_of(added[0], change.new) if added else None
    if definition:
        return Finding(_KIND, text, definition.path, definition.line)
    return Finding(_KIND, text, edited_files[0], change.first_changed_line(edited_files[0]))
