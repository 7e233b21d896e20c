"""Reducing the CI checks of a commit to one status, and cutting a failed job's log down to the failure."""

import re
from collections.abc import Iterable
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from woodlot.model.text import plain

MAX_ROUNDS = 3  # failing commits that go back to the agent before a person is called
_LOG_LINES = 60


class CiStatus(StrEnum):
    PENDING = "pending"
    PASSING = "passing"
    FAILING = "failing"
    UNKNOWN = "unknown"


class Result(Enum):
    """The outcome of one CI check."""

    PENDING = auto()
    PASSED = auto()
    FAILED = auto()
    STOPPED = auto()  # it did not pass, and no change to the code would help


_RESULTS = {
    **dict.fromkeys(["SUCCESS", "NEUTRAL", "SKIPPED"], Result.PASSED),
    **dict.fromkeys(["FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"], Result.FAILED),
    **dict.fromkeys(["CANCELLED", "ACTION_REQUIRED", "STALE"], Result.STOPPED),
}


class Check(NamedTuple):
    """One run of a CI check on a forge."""

    name: str
    conclusion: str  # in GitHub's words; empty while it runs
    run: int = 0  # a re-run has a higher number
    source: str = ""  # what tells it from another check of the same name
    has_log: bool = False
    summary: str = ""
    url: str = ""
    commit: str = ""  # the commit that it ran on; may be empty if that is the pull request's head

    @property
    def result(self) -> Result:
        return _RESULTS.get(self.conclusion, Result.PENDING)


def latest_runs(checks: Iterable[Check]) -> list[Check]:
    """Return only the latest run of each check."""
    by_identity = {}
    for check in sorted(checks, key=lambda check: check.run):
        by_identity[check.source, check.name] = check
    return list(by_identity.values())


def workflow_check(name: str, conclusion: str, *, run: int, source: str, url: str) -> Check:
    """Return a check that stands for a run of a whole workflow. It has no log of its own."""
    summary = (
        "No job of this workflow shows the failure. Check that the workflow's file is valid, or see its run:"
    )
    return Check(name, conclusion, run, source, summary=summary, url=url)


def adds_to_its_jobs(workflow: Check, jobs: Iterable[Check]) -> bool:
    """Whether a workflow says more than its jobs do: it is unfinished, or did not pass although no job shows that.

    A workflow that is queued or invalid has no jobs, and one job can hide another of the same name.
    """
    if workflow.result is Result.PASSED:
        return False
    if workflow.result is Result.PENDING:
        return True
    return not any(job.result in (Result.FAILED, Result.STOPPED) for job in latest_runs(jobs))


def ci_status(checks: Iterable[Check], *, just_pushed: bool) -> CiStatus:
    """Return the overall status of a commit's checks."""
    results = {check.result for check in latest_runs(checks) if check.conclusion != "SKIPPED"}
    if not results:
        return status_without_checks(just_pushed=just_pushed)
    if Result.FAILED in results:
        return CiStatus.FAILING
    if Result.PENDING in results:
        return CiStatus.PENDING
    return CiStatus.FAILING if Result.STOPPED in results else CiStatus.PASSING


def status_without_checks(*, just_pushed: bool) -> CiStatus:
    """Return the status of a commit on which checks have not run. After a push, they take a moment to appear."""
    return CiStatus.PENDING if just_pushed else CiStatus.UNKNOWN


def failed_step_tail(log: str) -> str:
    """Return the last lines of the step that failed in an Actions log. What follows that step is only clean-up."""
    timestamp = r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?"
    lines = [re.sub(timestamp, "", line) for line in log.split("\n")]

    error_rows = [row for row, line in enumerate(lines) if line.startswith("##[error]")]
    if error_rows:
        lines = lines[: error_rows[-1] + 1]
    step_rows = [row for row, line in enumerate(lines) if line.startswith("##[group]Run ")]
    if step_rows:
        lines = lines[step_rows[-1] :]
    return "\n".join(plain(line)[:300] for line in lines[-_LOG_LINES:]).strip()
