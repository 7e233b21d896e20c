"""Following a pull request through GitHub's merge queue.

The queue checks a commit of its own: the pull request on top of its base and of those ahead of it. A failure there
leaves the pull request's own checks green, and shows only as a removal in its timeline.
"""

from typing import NamedTuple

from msgspec.structs import replace

from woodlot.model.features.record import PullRequest
from woodlot.model.landing.ci import Check, Result, latest_runs
from woodlot.model.text import printable

NOTIFICATION = "merge queue"  # the start of the key under which the person is told of a removal

_FAILED_CHECKS = "failed_checks"
_TIMED_OUT = "checks_timed_out"
_REASONS = {
    _FAILED_CHECKS: "its checks failed there",
    _TIMED_OUT: "its checks did not finish in time",
    "merge_conflict": "it conflicts with its base or with a pull request ahead of it",
    "manual": "someone took it out",
}


class Removal(NamedTuple):
    """A pull request's latest removal from the merge queue."""

    id: str
    reason: str  # in GitHub's words
    checks: list[Check]  # those of the queue's own commit

    @property
    def is_for_checks(self) -> bool:
        """Whether the queue's checks failed or timed out."""
        return self.reason in (_FAILED_CHECKS, _TIMED_OUT)

    @property
    def failures(self) -> list[Check]:
        """The failed checks that caused it. After a removal for another reason, a job may fail for that alone."""
        if self.reason != _FAILED_CHECKS:
            return []
        return [check for check in latest_runs(self.checks) if check.result is Result.FAILED]


def is_about(removal: Removal, pr: PullRequest, head: str) -> bool:
    """Whether a removal concerns this head of the pull request, and not an earlier one.

    GitHub does not say which head it removed, so a removal belongs to the head at the poll that first saw it.
    """
    return removal.id != pr.last_removal or head == pr.removed_head


def record(pr: PullRequest, head: str, removal: Removal | None, *, queued: bool) -> PullRequest:
    """Record whether the pull request is in the queue, and the removal that keeps this head out of it, if any."""
    if removal is None:
        return replace(pr, in_merge_queue=queued, removal_reason="")
    reason = (
        _REASONS.get(removal.reason) or printable(removal.reason.replace("_", " ")) or "no reason was given"
    )
    return replace(
        pr, in_merge_queue=queued, removal_reason=reason, last_removal=removal.id, removed_head=head
    )


def removal_note(pr: PullRequest) -> str:
    """Say that the pull request was removed from the queue and why, or return ""."""
    if not pr.removal_reason:
        return ""
    return f"pull request #{pr.number} was removed from the merge queue: {pr.removal_reason}"


def progress(pr: PullRequest) -> str:
    """Say what an open pull request waits for: the merge queue, or else its CI."""
    return "in the merge queue" if pr.in_merge_queue else f"CI {pr.ci_status}"
