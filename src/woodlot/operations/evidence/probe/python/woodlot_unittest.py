"""Has unittest report each test's result. It has no report of its own that a program could read."""

from __future__ import annotations

import json
import os
import sys
import traceback
import unittest
from typing import Any

import woodlot_probe

_ONLY = woodlot_probe.read_lines("only")
# The methods of a TestResult, and what a call of each means.
_OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
_reported: set[str] = set()


def _report(test: Any, outcome: str, error: Any) -> None:
    """Write a test's result, unless one of its subtests has failed already."""
    if test.id() in _reported or "_SubTest" in type(test).__name__:
        return
    _reported.add(test.id())

    message = ""
    if isinstance(error, tuple):
        message = "".join(traceback.format_exception_only(error[0], error[1]))
    name = getattr(test, "_testMethodName", str(test))
    module = sys.modules.get(type(test).__module__)
    file = os.path.abspath(getattr(module, "__file__", None) or ".")
    suites = [type(test).__name__]

    if type(test).__module__ == "unittest.loader":  # it stands for a module that could not be imported
        if outcome == "skipped":
            return
        file, suites, outcome = _file_of_module(name), [], "unloadable"
        message = message.strip().rpartition("\n")[2]
    elif type(test).__module__ == "unittest.suite":  # it stands for a setUpClass or a setUpModule
        file, suites = os.getcwd(), []
    elif type(test).__module__ == "doctest":
        file, suites, name = test._dt_test.filename or os.getcwd(), [], test.id()

    row = {"file": file, "suites": suites, "name": name, "outcome": outcome, "message": message}
    woodlot_probe.append("python-tests", json.dumps(row))


def _file_of_module(name: str) -> str:
    """Return the file that a module would be loaded from."""
    relative = name.replace(".", "/") + ".py"
    existing = [folder for folder in sys.path if os.path.exists(os.path.join(folder, relative))]
    return os.path.abspath(os.path.join(*existing[:1], relative))


def _report_calls_of(method_name: str, outcome: str) -> None:
    original = getattr(unittest.TestResult, method_name)

    def reporting(result: unittest.TestResult, test: Any, *details: Any) -> None:
        original(result, test, *details)
        error = details[-1] if details else None
        is_passed_subtest = method_name == "addSubTest" and error is None
        if not is_passed_subtest and "PYTEST_CURRENT_TEST" not in os.environ:
            _report(test, outcome, error)

    setattr(unittest.TestResult, method_name, reporting)


def _leave_out_other_tests(names: list[str]) -> None:
    """Have every suite take only the tests with these names."""
    add_test = unittest.BaseTestSuite.addTest

    def add_if_wanted(suite: unittest.BaseTestSuite, test: Any) -> None:
        if not isinstance(test, unittest.TestCase) or test._testMethodName in names:
            add_test(suite, test)

    unittest.BaseTestSuite.addTest = add_if_wanted  # type: ignore[method-assign, assignment]


for _method_name, _outcome in _OUTCOMES.items():
    _report_calls_of(_method_name, _outcome)
if _ONLY is not None:
    _leave_out_other_tests(_ONLY)
