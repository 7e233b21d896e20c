"""A pytest plugin that reports each test's result.

It stands in for `--junitxml`, of which a run can have only one, and which names neither a test's file nor its case.
"""

from __future__ import annotations

import json
import os
from typing import Any

import pytest
import woodlot_probe

_ONLY = woodlot_probe.read_lines("only")
_BY_RANK = ["passed", "skipped", "failed"]  # the last of these that any phase of a test has is its outcome


def pytest_configure(config: Any) -> None:
    if "PYTEST_CURRENT_TEST" in os.environ:
        return  # one of the project's tests is running a pytest of its own
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    config.pluginmanager.register(_Reporter(config))


class _Reporter:
    """Writes the results of one run of pytest."""

    def __init__(self, config: Any) -> None:
        self._root = str(config.rootdir)
        self._is_worker = hasattr(config, "workerinput")  # xdist sends a worker's results to its controller
        self._outcomes: dict[str, tuple[str, str]] = {}

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if _ONLY is not None:
            items[:] = [item for item in items if item.name.partition("[")[0] in _ONLY]

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        """Let the check go on to its next suite, if the tests to run again are all in that one."""
        if _ONLY is not None and not session.testscollected:
            session.exitstatus = 0

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._write(report.nodeid, "unloadable", _message(report))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        woodlot_probe.keep_tracing()

    def pytest_runtest_logreport(self, report: Any) -> None:
        earlier, _ = self._outcomes.setdefault(report.nodeid, ("passed", ""))
        if report.outcome in _BY_RANK and _BY_RANK.index(report.outcome) > _BY_RANK.index(earlier):
            self._outcomes[report.nodeid] = (report.outcome, _message(report) if report.failed else "")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if nodeid in self._outcomes:
            self._write(nodeid, *self._outcomes.pop(nodeid))

    def _write(self, nodeid: str, outcome: str, message: str) -> None:
        if self._is_worker:
            return
        function, bracket, parameters = nodeid.partition("[")
        file, *names = function.split("::")
        row = {
            "file": os.path.realpath(os.path.join(self._root, file)),
            "suites": names[:-1],
            "name": names[-1] if names else file,
            "case": bracket + parameters,
            "outcome": outcome,
            "message": message,
        }
        woodlot_probe.append("python-tests", json.dumps(row))


def _message(report: Any) -> str:
    """Return the assertion or the exception that a report failed with."""
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return str(crash.message).partition("\n +  where")[0]
    lines = str(report.longrepr).splitlines()
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    return "\n".join(errors or lines[-1:])
