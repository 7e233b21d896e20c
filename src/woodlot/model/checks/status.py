"""Combining all the runs of a request's check into the one status that every front end shows."""

from enum import StrEnum
from typing import Literal

from woodlot.model.features.record import FailedRun, Feature, MergeCheck, Record, Review
from woodlot.model.text import listed

Tone = Literal["good", "bad", "warning"]


class CheckState(StrEnum):
    """The overall state of a request's checks. The values are shown to people."""

    PASSED = "checks passed"
    PASSED_AT_READY = "checks passed at ready"
    RUNNING = "checks running"
    FLAKY = "checks flaky"
    FAILED = "checks failed"
    COULD_NOT_RUN = "checks could not run"
    NOT_CHECKED = "not checked"

    @property
    def tone(self) -> Tone:
        """How to colour this state."""
        if self in (CheckState.PASSED, CheckState.PASSED_AT_READY):
            return "good"
        if self in (CheckState.FAILED, CheckState.FLAKY):
            return "bad"
        return "warning"


class CheckLine(Record, frozen=True):
    """A sentence about a request's checks."""

    text: str  # for people to read
    tone: Tone  # how to colour it


class CheckStatus(Record, frozen=True):
    """Whether a request passes its checks. This can change while the request stays the same."""

    state: CheckState  # the state of all its runs together
    merge_check: MergeCheck | None  # the last check of the commit that would land, in a fresh checkout
    merge_check_running: bool  # such a check is running, or queued
    flaky: FailedRun | None  # a run that failed on files which also passed; only --anyway then lands it
    lines: list[CheckLine]  # the three fields above in words, to show after the result at `ready`


def check_status(feature: Feature, review: Review) -> CheckStatus:
    """Return the status of the checks of `review`: the feature's request, or the one that `ready` is still
    checking.
    """
    if review != feature.review:
        return CheckStatus(
            CheckState.RUNNING, merge_check=None, merge_check_running=False, flaky=None, lines=[]
        )
    running = feature.awaits_check_ahead
    state = _overall_state(review, feature.merge_check, running)
    lines = _status_lines(review, feature.merge_check, running)
    return CheckStatus(state, feature.merge_check, running, review.flaky, lines)


def _overall_state(review: Review, merge_check: MergeCheck | None, running: bool) -> CheckState:
    if review.objection:
        return CheckState.FAILED
    if merge_check and merge_check.passed is False:
        return CheckState.FAILED
    if review.flaky:
        return CheckState.FLAKY
    if review.passed is False:
        return CheckState.FAILED
    if running:
        return CheckState.RUNNING
    if merge_check:
        return CheckState.PASSED if merge_check.passed else CheckState.COULD_NOT_RUN
    if review.passed and not review.carried_over:
        return CheckState.PASSED_AT_READY
    return CheckState.NOT_CHECKED


def _status_lines(review: Review, merge_check: MergeCheck | None, running: bool) -> list[CheckLine]:
    """Describe the check in a fresh checkout, a check that is still running, and any flaky run."""
    lines = []
    if merge_check:
        where = f"In a fresh checkout, on {merge_check.target} at {merge_check.onto[:10]}"
        tone: Tone = "good" if merge_check.passed else "bad"
        lines.append(CheckLine(f"{where}: {merge_check.reason or merge_check.summary}", tone))
    if running:
        lines.append(CheckLine("What would land is being checked in a fresh checkout", "warning"))
    if review.flaky:
        lines.append(
            CheckLine(f"Flaky, so it lands only with --anyway: {flaky_summary(review.flaky)}", "bad")
        )
    return lines


def needs_anyway(feature: Feature) -> str:
    """Return why the feature's request is known not to land without --anyway, or ""."""
    if feature.review and feature.review.flaky:
        return f"its check is flaky: {flaky_summary(feature.review.flaky)}"
    if feature.merge_check and not feature.merge_check.passed:
        return feature.merge_check.reason
    return ""


def has_passed(status: CheckStatus, review: Review) -> bool | None:
    """Whether the request has passed, or None if that is unknown.

    Until there is a run in a fresh checkout, the run at `ready` counts.
    """
    if status.state in (CheckState.FAILED, CheckState.FLAKY):
        return False
    if status.merge_check:
        return status.merge_check.passed
    return None if review.carried_over else review.passed


def flaky_summary(failed: FailedRun) -> str:
    """Describe a run that failed on files which then passed."""
    what = listed(failed.tests) or "the check"
    return f"{what} failed in {failed.where}, and then passed on the same files"
