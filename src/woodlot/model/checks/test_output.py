"""Reading a test runner's output: its totals, such as "47 tests passed", and the names of failed tests."""

import re

from woodlot.model.text import counted

# Each runner's closing line. Several may appear, from a workspace or from commands joined by &&.
# Each pattern is the whole line, so that a linter's "3 errors fixed in 0.2s" is not taken for one.
_TOTALS = re.compile(
    r"""^(?:
        [=\ ]*(?:\d+\ (?:subtests\ )?[\w-]+,?\ )+in\ [\d.]+s(?:\ \([\d:]+\))?[=\ ]*   # pytest
      | Tests:\ +(?:\d+\ \w+,\ )*\d+\ total                                           # jest
      | \ *Tests\ +\d+\ \w+.*\(\d+\)                                                  # vitest
      | test\ result:\ (?:ok|FAILED)\.\ .*                                            # cargo
      | \ +\d+\ (?:passing|failing)(?:\ \(\w+\))?\ *                                  # mocha
    )$""",
    re.MULTILINE | re.VERBOSE,
)

# A file or package that could not be loaded fails the run, though no test in it is counted as failed.
_FAILED_TO_LOAD = re.compile(
    r"""^(?:
        Test\ Suites:\ +[1-9]\d*\ failed,\ .*\d+\ total   # jest
      | \ *Test\ Files\ +[1-9]\d*\ failed\ .*\(\d+\)      # vitest
      | FAIL\t\S+\ \[(?:build|setup)\ failed\]            # go
    )$""",
    re.MULTILINE | re.VERBOSE,
)

# The lines on which runners name a failed test. Each pattern's one group is the name.
_FAILED_TEST_LINES = (
    # pytest. The brackets hold parameters, which may contain the " - " that starts the message.
    r"^(?:FAILED|ERROR|SUBFAILED[(\[].*?[)\]]) ([^\s:]+\.\w+(?:::[^\s\[]+(?:\[.*?\])?)?)(?: - .*)?$",
    # unittest
    r"^={70}\n(?:FAIL|ERROR): (\S+ \(\S+\))",
    # jest
    r"^  \u25cf (?!Console$|Test suite failed to run$)(.+)$",
    r"^ ?FAIL +(\S+).*\n  \u25cf Test suite failed to run$",
    # vitest
    r"^ FAIL  (.+ > .+)$",
    r"^ FAIL  .*\[ (.+) \]$",
    # node --test, as TAP. A suite fails along with its tests, and is left out.
    r"^ *not ok \d+ - (?!.* # (?:TODO|SKIP)\b)(.+)$(?!\n +---\n(?: +\w+: .*\n)*? +failureType: 'subtestsFailed')",
    # node --test, in its closing list
    r"^test at .+\n\u2716 (.+) \([\d.]+ms\)$",
    # cargo test, and with --quiet
    r"^test (.+?)(?: - should panic)? \.\.\. FAILED$",
    r"^(\S.*) --- FAILED$",
    # go test
    r"^ *--- FAIL: (\S+) \(",
)

# After its totals, mocha numbers each failure. The suites and the test take a line each, up to a colon.
_MOCHA_TOTAL = re.compile(r"^  \d+ failing$", re.MULTILINE)
_MOCHA_FAILURE = re.compile(r"^  \d+\) ((?:.+\n {7,})*?.+):$", re.MULTILINE)


def summarize(output: str, *, passed: bool) -> str:
    """Describe a run in a few words, such as "47 tests passed". `passed` is the outcome of the run."""
    passes, failures = _count_results(output)
    if passed:
        if passes:
            return f"{counted(passes, 'test')} passed"
        packages = _count_matches(r"^ok +\t", output)  # without -v, go counts no tests
        if packages:
            return f"tests passed in {counted(packages, 'package')}"
        return "passed"

    if not failures:
        return "failed"
    summary = f"{counted(failures, 'test')} failed"
    if passes:
        summary += f", {passes} passed"
    return summary


def reports_failure(output: str) -> bool:
    """Whether the output reports a failed test, or a test file that could not be loaded.

    A pipe or a later command can hide a runner's exit code, but not its totals.
    """
    _, failures = _count_results(output)
    return failures > 0 or _FAILED_TO_LOAD.search(output) is not None


def failed_tests(output: str) -> list[str]:
    """Return the names of the tests that the output reports as failed, in order and without repeats."""
    matches: list[re.Match[str]] = []
    for pattern in _FAILED_TEST_LINES:
        matches.extend(re.finditer(pattern, output, re.MULTILINE))
    mocha_total = _MOCHA_TOTAL.search(output)
    if mocha_total:
        matches.extend(_MOCHA_FAILURE.finditer(output, mocha_total.end()))
    matches.sort(key=lambda match: match.start())
    names = [re.sub(r"\n +", " ", match[1]) for match in matches]
    return list(dict.fromkeys(names))


def _count_results(output: str) -> tuple[int, int]:
    """Return how many tests passed and how many failed, over all the runners in the output."""
    totals = "\n".join(_TOTALS.findall(output))
    passes = _sum_matches(r"(\d+) pass(?:ed|ing)", totals)
    failures = _sum_matches(r"(\d+) (?:fail(?:ed|ing)|errors?)", totals)

    # node --test and tape
    passes += _sum_matches(r"^[#\u2139] pass +(\d+)$", output)
    failures += _sum_matches(r"^[#\u2139] fail +(\d+)$", output)

    # go test
    passes += _count_matches(r"^--- PASS: ", output)
    failures += _count_matches(r"^--- FAIL: ", output)

    # unittest
    passes += _sum_matches(r"^Ran (\d+) tests? in .*\n\nOK", output)
    passes -= _sum_matches(r"^OK \(skipped=(\d+)", output)
    failed_lines = "\n".join(re.findall(r"(?m)^FAILED \(.*\)$", output))
    failures += _sum_matches(r"(?:\(|, )(?:failures|errors)=(\d+)", failed_lines)
    return passes, failures


def _sum_matches(pattern: str, text: str) -> int:
    """Add up the numbers that the pattern's one group captures in the text."""
    return sum(map(int, re.findall(pattern, text, re.MULTILINE)))


def _count_matches(pattern: str, text: str) -> int:
    return len(re.findall(pattern, text, re.MULTILINE))
