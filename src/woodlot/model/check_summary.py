"""A test runner's output as a few words, such as "47 tests passed"."""

import re

from woodlot.model.text import counted

# Each runner's closing line. Several may appear, from a workspace or from commands joined by &&.
_TOTALS = re.compile(
    r"""^(?:
        [=\ ]*\d+\ \w+.*\ in\ [\d.]+s\b.*     # pytest
      | Tests:\ .*\d+\ total                  # jest
      | \ *Tests\ +\d+\ \w+.*\(\d+\)          # vitest
      | test\ result:\ .*                     # cargo
      | \ +\d+\ (?:passing|failing)\b.*       # mocha
    )$""",
    re.MULTILINE | re.VERBOSE,
)


def summarize(output: str, *, passed: bool) -> str:
    good, bad = _tally(output)
    if passed:
        if good:
            return f"{counted(good, 'test')} passed"
        packages = _count(r"^ok +\t", output)  # without -v, go counts no tests
        return f"tests passed in {counted(packages, 'package')}" if packages else "passed"
    if not bad:
        return "failed"
    return f"{counted(bad, 'test')} failed" + (f", {good} passed" if good else "")


def counts_a_failure(output: str) -> bool:
    """A pipe or a later command can hide a runner's exit code, but not its totals."""
    return _tally(output)[1] > 0


def _tally(output: str) -> tuple[int, int]:
    totals = "\n".join(_TOTALS.findall(output))
    good, bad = _sum(r"(\d+) pass(?:ed|ing)", totals), _sum(r"(\d+) (?:fail(?:ed|ing)|errors?)", totals)
    # node --test and tape, then go test, then unittest.
    good += _sum(r"^[#\u2139] pass +(\d+)$", output) + _count(r"^--- PASS: ", output)
    bad += _sum(r"^[#\u2139] fail +(\d+)$", output) + _count(r"^--- FAIL: ", output)
    good += _sum(r"^Ran (\d+) tests? in .*\n\nOK", output) - _sum(r"^OK \(skipped=(\d+)", output)
    bad += _sum(r"(?:\(|, )(?:failures|errors)=(\d+)", "\n".join(re.findall(r"(?m)^FAILED \(.*\)$", output)))
    return good, bad


def _sum(pattern: str, text: str) -> int:
    return sum(map(int, re.findall(pattern, text, re.MULTILINE)))


def _count(pattern: str, text: str) -> int:
    return len(re.findall(pattern, text, re.MULTILINE))
