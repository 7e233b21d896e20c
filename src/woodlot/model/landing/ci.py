"""What a commit's checks add up to."""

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
    name: str
    conclusion: str  # in GitHub's words; empty while it runs
    run: int = 0  # a re-run has a higher number
    source: str = ""  # what tells it from another check of the same name
    has_log: bool = False
    summary: str = ""
    url: str = ""
    commit: str = ""  # for a forge that needs it to find the log

    @property
    def result(self) -> Result:
        return _RESULTS.get(self.conclusion, Result.PENDING)


def latest(checks: Iterable[Check]) -> list[Check]:
    return list(
        {(check.source, check.name): check for check in sorted(checks, key=lambda check: check.run)}.values()
    )


def workflow_check(name: str, conclusion: str, *, run: int, source: str, url: str) -> Check:
    """A run of a whole workflow, as a check. It has no log of its own."""
    summary = (
        "No job of this workflow shows the failure. Check that the workflow's file is valid, or see its run:"
    )
    return Check(name, conclusion, run, source, summary=summary, url=url)


def adds_to_its_jobs(workflow: Check, jobs: Iterable[Check]) -> bool:
    """Whether a workflow is unfinished, or did not pass although none of its jobs says so.

    One that is queued or invalid has no jobs, and one job can hide another of the same name.
    """
    if workflow.result is Result.PASSED:
        return False
    if workflow.result is Result.PENDING:
        return True
    return not any(job.result in (Result.FAILED, Result.STOPPED) for job in latest(jobs))


def ci_status(checks: Iterable[Check], *, just_pushed: bool) -> CiStatus:
    results = {check.result for check in latest(checks)}
    if not results:  # they take a moment to appear; after that, there is nothing to go by
        return CiStatus.PENDING if just_pushed else CiStatus.UNKNOWN
    if Result.FAILED in results:
        return CiStatus.FAILING
    if Result.PENDING in results:
        return CiStatus.PENDING
    return CiStatus.FAILING if Result.STOPPED in results else CiStatus.PASSING


def failed_step_tail(log: str) -> str:
    """The end of the step that failed. What follows it in an Actions log is only clean-up."""
    lines = [re.sub(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?", "", line) for line in log.split("\n")]
    end = max((row for row, line in enumerate(lines) if line.startswith("##[error]")), default=len(lines) - 1)
    start = max(
        (row for row, line in enumerate(lines[: end + 1]) if line.startswith("##[group]Run ")), default=0
    )
    return "\n".join(plain(line)[:300] for line in lines[start : end + 1][-_LOG_LINES:]).strip()
