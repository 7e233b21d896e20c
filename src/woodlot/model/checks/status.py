"""Combining all the runs of a request's check into the one status that every front end shows."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal

from woodlot.model.features.record import NO_COMMAND, FailedRun, Feature, MergeCheck, Record, Review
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


_RUNNING_LINE = CheckLine("What would land is being checked in a fresh checkout", "warning")
_WORST_FIRST = [
    CheckState.FAILED,
    CheckState.FLAKY,
    CheckState.COULD_NOT_RUN,
    CheckState.NOT_CHECKED,
    CheckState.RUNNING,
    CheckState.PASSED_AT_READY,
    CheckState.PASSED,
]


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


def joint_status(statuses: Sequence[tuple[Feature, CheckStatus]]) -> CheckStatus:
    """Return the status of a feature's checks, given that of each repository. It is that of the worst.

    A repository that has nothing to run does not count, as long as another has.
    """
    if len(statuses) == 1:
        return statuses[0][1]

    is_running = any(status.merge_check_running for _, status in statuses)
    counting = [
        (member, status) for member, status in statuses if not _has_nothing_to_run(member)
    ] or statuses
    _, worst = min(counting, key=lambda pair: _WORST_FIRST.index(pair[1].state))
    state = worst.state
    if is_running and state.tone != "bad":
        state = CheckState.RUNNING

    lines = []
    for member, status in counting:
        own_lines = _status_lines(member.review, status.merge_check, running=False) if member.review else []
        lines += [CheckLine(f"{member.member.name}: {line.text}", line.tone) for line in own_lines]
    if is_running:
        lines.append(_RUNNING_LINE)
    flaky = next((status.flaky for _, status in counting if status.flaky), None)
    return CheckStatus(state, worst.merge_check, is_running, flaky, lines)


def _has_nothing_to_run(member: Feature) -> bool:
    review = member.review
    if review is None or review.objection or not review.had_no_command:
        return False
    return member.merge_check is None or member.merge_check.summary == NO_COMMAND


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
        lines.append(_RUNNING_LINE)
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
