"""Finding the tests that ran at the base and do not run now. One that was moved or renamed is not missing."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from functools import partial
from operator import attrgetter

from woodlot.model.evidence.change import Change
from woodlot.model.evidence.files import Files
from woodlot.model.evidence.result import Finding, Kind, Part, unmeasured
from woodlot.model.evidence.runs import Run, Test
from woodlot.model.evidence.test_places import count_tests, definition_of, file_of, group_by_file
from woodlot.model.text import listed

NO_RESULTS = "no test runner that woodlot knows has reported, and nor has a file of `test_reports`"

# How alike two tests must be to count as one under a new name, from 0 to 1.
_SAME_BODY = 0.9
_SIMILAR_BODY = 0.6
_SIMILAR_NAME = 0.7
_MOST_COMPARISONS = 20_000
_SHORTEST_TELLING_CASE = 8  # characters

Key = Callable[[Test], Hashable]  # None matches nothing


def compare_tests(change: Change, before: Run, after: Run) -> Part:
    """Return the counts of tests before and after the change, and findings for those that no longer run."""
    if not before.tests and not after.tests:
        return unmeasured(NO_RESULTS, Kind.TESTS_NO_LONGER_RUN)

    passed = len(after.with_outcome("passed"))
    counts = {
        "passed": passed,
        "failed": len(after.failures),
        "skipped": len(after.with_outcome("skipped")),
    }
    summary = f"{passed:,} passed"
    if after.failures:
        summary += f" and {len(after.failures):,} failed while measuring"
    if before.passed is None:
        gap = unmeasured(f"the base's check could not run: {before.problem}", Kind.TESTS_NO_LONGER_RUN)
        return gap._replace(summary=[f"{summary}."], counts=counts)

    if not (before.passed or before.tests) and change.has_old_tests:
        gap = unmeasured("the base's check fails before it reports a test", Kind.TESTS_NO_LONGER_RUN)
        return gap._replace(summary=[f"{summary}."], counts=counts)

    missing, added = match_tests(change, before, after)
    counts["passed_before"] = len(before.with_outcome("passed"))
    counts["new_tests"] = len(added)
    result = Part(summary=[f"{summary} ({counts['passed_before']:,} before)."], counts=counts)

    if not after.passed:  # it may have stopped early, and what it did not reach is not missing
        skipped_ids = {test.id for test in after.with_outcome("skipped")}
        if any(test.id not in skipped_ids for test in missing):
            gap = unmeasured("the check failed while it was measured", Kind.TESTS_NO_LONGER_RUN)
            return result._replace(not_measured=gap.not_measured)
    return result._replace(findings=_findings(change, missing, after))


def match_tests(change: Change, before: Run, after: Run) -> tuple[list[Test], list[Test]]:
    """Return the tests that ran only before the change, and those that run only after it."""
    vanished = [test for test in before.tests if test.ran]
    appeared = [test for test in after.tests if test.ran]
    vanished, appeared = _without_pairs(vanished, appeared, attrgetter("id"), attrgetter("id"))

    skipped_ids = {test.id for test in after.with_outcome("skipped")}
    skipped = [test for test in vanished if test.id in skipped_ids]
    vanished = [test for test in vanished if test.id not in skipped_ids]

    for key_before, key_after in _ways_to_match(change):
        vanished, appeared = _without_pairs(vanished, appeared, key_before, key_after)
    vanished, appeared = _without_renamed(change, vanished, appeared)
    return [*skipped, *vanished], appeared


def _ways_to_match(change: Change) -> list[tuple[Key, Key]]:
    """Return pairs of keys, for a test before the change and for one after it. The surest way comes first."""

    def name_and_body(files: Files, test: Test) -> Hashable:
        definition = definition_of(test, files)
        # An inherited test has no definition in its file, and nor has one whose title a table makes.
        body = tuple(_words(definition.body)) if definition else None
        return test.name, body

    def function(test: Test) -> Hashable:
        return test.function

    def suite(test: Test) -> Hashable:
        return test.function[:-1]

    def case_in_file(test: Test) -> Hashable:
        # Numbers and the like are the cases of many tests.
        return (test.file, test.case) if len(test.case) > _SHORTEST_TELLING_CASE else None

    def table(files: Files, test: Test) -> Hashable:
        is_generated = test.language == "javascript" and definition_of(test, files) is None
        return suite(test) if is_generated and test.suites else None

    return [
        (function, function),  # its cases have other names
        (partial(name_and_body, change.old), partial(name_and_body, change.new)),  # it has moved
        (case_in_file, case_in_file),  # the case has moved to another function
        (partial(table, change.old), partial(table, change.new)),  # the titles of a table's rows differ
        (function, suite),  # it has gained subtests
    ]


def _without_pairs(
    vanished: Sequence[Test], appeared: Sequence[Test], key_before: Key, key_after: Key
) -> tuple[list[Test], list[Test]]:
    """Pair each test with one of the other list that has the same key, and return those that are left over."""
    if not (vanished and appeared):
        return list(vanished), list(appeared)
    vanished_keys = [key_before(test) for test in vanished]
    appeared_keys = [key_after(test) for test in appeared]

    def unpaired(tests: Sequence[Test], keys: list[Hashable], partners: Counter[Hashable]) -> list[Test]:
        left_over = []
        for test, test_key in zip(tests, keys, strict=True):
            if test_key is not None and partners[test_key]:
                partners[test_key] -= 1
            else:
                left_over.append(test)
        return left_over

    return (
        unpaired(vanished, vanished_keys, Counter(appeared_keys)),
        unpaired(appeared, appeared_keys, Counter(vanished_keys)),
    )


def _without_renamed(
    change: Change, vanished: list[Test], appeared: list[Test]
) -> tuple[list[Test], list[Test]]:
    """Pair the tests whose definitions are gone with new ones that read much the same, and return the rest."""
    new_names = {test.name for test in appeared}
    old_bodies = {}
    for test in {test.function: test for test in vanished}.values():
        definition = definition_of(test, change.old)
        if definition and (test.name in new_names or not definition_of(test, change.new)):
            old_bodies[test.function] = _words(definition.body)
    new_bodies = {}
    for test in {test.function: test for test in appeared}.values():
        definition = definition_of(test, change.new)
        if definition:
            new_bodies[test.function] = _words(definition.body)
    if not new_bodies:
        return vanished, appeared

    renamed: dict[Hashable, Hashable] = {}
    for old in list(old_bodies)[: _MOST_COMPARISONS // len(new_bodies)]:
        scores = {new: _likeness(old[-1], old_bodies[old], new[-1], body) for new, body in new_bodies.items()}
        likeliest = max(scores, key=lambda new: (scores[new], new not in renamed.values()))
        if scores[likeliest]:
            renamed[old] = likeliest
    return _without_pairs(
        vanished, appeared, lambda test: renamed.get(test.function), lambda test: test.function
    )


def _words(code: str) -> list[str]:
    return re.findall(r"\w+|[^\w\s'\"`(),;.]", code)


def _likeness(old_name: str, old_body: list[str], new_name: str, new_body: list[str]) -> float:
    """Return how alike two tests are, or 0 if they are too different to be one."""
    bodies = SequenceMatcher(None, old_body, new_body, autojunk=False)
    if not old_body or bodies.quick_ratio() < _SIMILAR_BODY:
        return 0
    of_bodies = bodies.ratio()
    of_names = SequenceMatcher(None, old_name.removeprefix("test"), new_name.removeprefix("test")).ratio()
    is_same = of_bodies >= _SAME_BODY or (of_bodies >= _SIMILAR_BODY and of_names >= _SIMILAR_NAME)
    return of_bodies + of_names if is_same else 0


def _findings(change: Change, missing: list[Test], after: Run) -> list[Finding]:
    """Return a finding for each file with missing tests."""
    skipped_ids = {test.id for test in after.with_outcome("skipped")}
    running_functions = {test.function for test in after.tests if test.ran}

    def how(test: Test) -> str:
        if test.id in skipped_ids:
            return "Skipped"
        if test.function in running_functions:
            return "Cases removed or deselected"
        if definition_of(test, change.new):
            return "Still written, but not run"
        return "Removed" if definition_of(test, change.old) else "Inherited or generated, and not run"

    findings = []
    for path, tests in group_by_file(missing, lambda test: file_of(test, change.old)).items():
        labels_by_means: dict[str, list[str]] = {}
        for test in tests:
            labels_by_means.setdefault(how(test), []).append(test.label)

        is_file = path in change.old
        where = f" in {path}" if is_file else ""
        verb = "does" if len(tests) == 1 else "do"
        lines = [f"{count_tests(len(tests))}{where} ran at the base, and {verb} not run now."]
        lines += [f"{means}: {listed(dict.fromkeys(labels), 5)}" for means, labels in labels_by_means.items()]
        if not path:
            lines.append(f"In: {listed(dict.fromkeys(test.file for test in tests), 5)}")

        definition = definition_of(tests[0], change.new)
        line = definition.line if definition and definition.path == path else change.first_changed_line(path)
        text = "\n".join(lines)
        findings.append(
            Finding(Kind.TESTS_NO_LONGER_RUN, text, path if is_file else None, line if is_file else None)
        )
    return findings
