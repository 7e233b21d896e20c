"""Judging a run of the base's tests on the new source."""

import textwrap
from collections.abc import Sequence

from woodlot.model.evidence.change import Change
from woodlot.model.evidence.result import Finding, Kind, Part, unmeasured
from woodlot.model.evidence.runs import Run, Test
from woodlot.model.evidence.test_places import count_tests, definition_of, file_of, group_by_file
from woodlot.model.text import listed

_MOST_TESTS_SHOWN = 3
_OUTPUT_LINES = 8


def newly_failing(before: Run, first: Run) -> list[Test]:
    """Return the tests that passed at the base and fail on the new source, and the files that no longer load."""
    passed = {test.id for test in before.with_outcome("passed")}
    failed = {test.id for test in before.failures}
    return [
        test
        for test in first.failures
        if test.id not in failed and (test.id in passed or test.outcome == "unloadable" or before.passed)
    ]


def needs_second_run(change: Change, before: Run, first: Run) -> bool:
    """Whether the run failed in a way that would be a finding, and that flakiness could explain."""
    failing = newly_failing(before, first)
    if failing:
        return any(test.outcome == "failed" for test in failing)
    if not before.passed or first.passed is not False:
        return False
    # Old tests do not cover new code, so a coverage threshold may fail although all of them pass.
    only_another_step_fails = first.tests and not _not_reached(before, first)
    return bool(change.check_files) or not only_another_step_fails


def _not_reached(before: Run, first: Run) -> list[Test]:
    """Return the tests that ran at the base, and that this run gave no result for."""
    reported = {test.id for test in first.tests}
    unloadable_files = {test.file for test in first.with_outcome("unloadable")}
    return [
        test
        for test in before.tests
        if test.ran and test.id not in reported and test.file not in unloadable_files
    ]


def judge_old_tests(change: Change, before: Run, first: Run, second: Run | None) -> Part:
    """Judge the old tests' `first` run on the new source. `second` ran those that failed again, if that was needed.

    The result is empty if they pass.
    """
    obstacle = _obstacle(change, before, first, second)
    if obstacle:
        return unmeasured(obstacle, Kind.OLD_TESTS_FAIL)

    result = Part()
    failing = newly_failing(before, first)
    if failing:
        result = _judge_failures(change, failing, second)
    elif second and not second.passed:
        output = "\n".join(second.output.split("\n")[-_OUTPUT_LINES:])
        text = f"The base's check, with its tests and settings, fails on the new code.\n{output}"
        result = Part([Finding(Kind.OLD_TESTS_FAIL, text.strip())])

    not_reached = _not_reached(before, first)
    if not_reached and not first.passed:
        gap = unmeasured(f"the check stopped before {len(not_reached):,} of them", Kind.OLD_TESTS_FAIL)
        return result._replace(not_measured=[*result.not_measured, *gap.not_measured])
    return result


def _obstacle(change: Change, before: Run, first: Run, second: Run | None) -> str:
    """Return why these runs say nothing about the old tests, or ""."""
    if before.passed is None:
        return f"the base's check could not run: {before.problem}"
    for run in (first, second):
        if run and run.passed is None:
            return f"that could not run: {run.problem}"
    reports_tests = before.with_outcome("passed") and first.tests
    if not (before.passed or reports_tests) and change.has_old_tests:
        return "the base does not pass its own check"
    return ""


def _judge_failures(change: Change, failing: Sequence[Test], second: Run | None) -> Part:
    """Return findings for the tests that failed both times. Those that then passed are named as unknown."""
    failed_again = {test.id for test in second.failures} if second else set()
    steady = [test for test in failing if test.outcome == "unloadable" or test.id in failed_again]
    if steady:
        return Part(_findings(change, steady))
    names = listed([test.label for test in failing], 3)
    reason = (
        f"{names} failed among the others and not alone, which may be flakiness or an effect of their order"
    )
    return unmeasured(reason, Kind.OLD_TESTS_FAIL)


def _findings(change: Change, failing: Sequence[Test]) -> list[Finding]:
    """Return a finding for each file with failing tests, which shows the first few assertions."""
    findings = []
    for path, tests in group_by_file(failing, lambda test: file_of(test, change.old)).items():
        is_file = path in change.old
        where = f" in {path}" if is_file else ""
        if all(test.outcome == "unloadable" for test in tests):
            headline = f"The old tests{where} cannot be loaded or built with the new code."
        else:
            verb = "fails" if len(tests) == 1 else "fail"
            headline = f"{count_tests(len(tests), 'old')}{where} {verb} on the new code. Is that meant?"

        lines = [headline]
        for test in tests[:_MOST_TESTS_SHOWN]:
            lines += [test.label if test.label != "." else "", textwrap.indent(test.message, "  ")]
        if len(tests) > _MOST_TESTS_SHOWN:
            lines.append(f"Also {listed([test.label for test in tests[_MOST_TESTS_SHOWN:]], 5)}")

        definition = definition_of(tests[0], change.new)
        line = definition.line if definition and definition.path == path else change.first_changed_line(path)
        text = "\n".join(filter(None, lines))
        findings.append(
            Finding(Kind.OLD_TESTS_FAIL, text, path if is_file else None, line if is_file else None)
        )
    return findings
