"""Deciding what a poll of a pull request means for its feature, and writing the pull request's description."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from woodlot.model.evidence.result import Evidence
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need, PullRequest
from woodlot.model.landing import merge_queue
from woodlot.model.landing.ci import (
    MAX_ROUNDS,
    Check,
    CiStatus,
    Result,
    ci_status,
    latest_runs,
    status_without_checks,
)
from woodlot.model.landing.merge_queue import Removal
from woodlot.model.text import counted, listed, printable, shortened
from woodlot.model.transitions import blocks

# The markers around the part of a description that woodlot maintains.
START = "<!-- woodlot -->"
END = "<!-- /woodlot -->"
_MAX_SECTION = 20_000  # GitHub takes 65,536 characters in all


class PullRequestStatus(NamedTuple):
    """What one poll of the forge says about a pull request."""

    state: str  # OPEN, CLOSED or MERGED
    head: str
    checks: list[Check]
    base: str  # the branch that it goes into
    activity: str = ""  # changes when there may be new review comments
    conflicting: bool | None = False  # None while the forge works it out
    hidden: str = ""  # why some of its checks cannot be read
    missing: tuple[str, ...] = ()  # the required checks that have not reported
    queued: bool = False  # it is in the merge queue
    removal: Removal | None = None  # its latest removal from the merge queue, which may be long past


UNPUSHED_CHANGES = "the worktree has changes that were not in the pull request"
HAS_OLD_PARENT = "it has commits of its parent that have not landed"


def pr_of(feature: Feature) -> PullRequest:
    """Return the pull request of a feature that is known to have one."""
    assert feature.pr is not None
    return feature.pr


def is_pushed(feature: Feature) -> bool:
    """Whether the feature's approved tree is the one that its pull request holds."""
    return (
        feature.tracked
        and feature.approval is not None
        and feature.approval.tree == pr_of(feature).pushed_tree
    )


def awaits_merge(feature: Feature) -> bool:
    """Whether the feature has a pull request, other than one that was closed once it had nothing to land."""
    has_nothing_to_land = feature.review is not None and feature.review.is_empty
    return feature.tracked and not (pr_of(feature).closed and has_nothing_to_land)


def needs_retargeting(feature: Feature) -> bool:
    """Whether the pull request has yet to follow a parent that was merged since its last push."""
    pr = pr_of(feature)
    return pr.base not in ("", feature.target) and not pr.stuck


def has_pushed_approval(feature: Feature) -> bool:
    """Whether the approval that was pushed still stands, even if an update has carried it to another commit."""
    return feature.approval is not None and feature.approval.at == pr_of(feature).approved_at


def has_landed(feature: Feature, polled: PullRequestStatus) -> bool:
    """Whether the pull request was merged into the feature's target."""
    return polled.state == "MERGED" and polled.base == feature.target


def record_poll(feature: Feature, polled: PullRequestStatus, now: str, *, just_pushed: bool) -> Feature:
    """Record the checks of an unmerged pull request, and block the feature if only a person can help."""
    pr = pr_of(feature)
    if polled.state == "OPEN" and polled.head != pr.pushed and polled.head in pr.earlier:
        return feature  # the forge has not caught up with the push

    if polled.conflicting is not None:
        pr = replace(pr, conflicting=polled.conflicting)
    queued = polled.queued and polled.state == "OPEN"
    pr = merge_queue.record(pr, polled.head, _standing_removal(pr, polled), queued=queued)
    status = _effective_ci_status(pr, polled, just_pushed=just_pushed)
    if status in (CiStatus.PASSING, CiStatus.FAILING):
        pr = replace(pr, last_ci_result=f"{status} {polled.head}")
    pr = replace(
        pr,
        ci_status=status,
        last_checked=now,
        problem=printable(polled.hidden or _why_nothing_is_known(polled, status)),
        closed=polled.state == "CLOSED",
    )
    feature = replace(feature, pr=pr)

    reason = _why_person_is_needed(feature, polled, status)
    if not reason:
        return blocks.unblock(feature, Need.PR)
    if feature.block and not feature.blocked_by(Need.PR):
        return feature
    return blocks.block(feature, Need.PR, reason, now)


def _standing_removal(pr: PullRequest, polled: PullRequestStatus) -> Removal | None:
    """Return the removal from the merge queue that the pull request has not moved on from, if there is one."""
    if polled.removal is None or polled.queued or polled.state != "OPEN":
        return None
    return polled.removal if merge_queue.is_about(polled.removal, pr, polled.head) else None


def _failed_checks(pr: PullRequest, polled: PullRequestStatus) -> list[Check]:
    """Return the head's failed checks, and those for which the merge queue removed it."""
    failed = [check for check in latest_runs(polled.checks) if check.result is Result.FAILED]
    removal = _standing_removal(pr, polled)
    return failed + removal.failures if removal else failed


def _why_nothing_is_known(polled: PullRequestStatus, status: CiStatus) -> str:
    """Name the checks whose absence leaves the status unknown, or return ""."""
    if status is not CiStatus.UNKNOWN:
        return ""
    if polled.missing:
        return f"required checks have not reported: {listed(polled.missing)}"
    if polled.checks and all(check.conclusion == "SKIPPED" for check in polled.checks):
        return "every check was skipped"
    return ""


def _effective_ci_status(pr: PullRequest, polled: PullRequestStatus, *, just_pushed: bool) -> CiStatus:
    """Return the status of the polled checks, which cannot pass during a conflict, or with one hidden or missing."""
    removal = _standing_removal(pr, polled)
    if removal and removal.is_for_checks:
        return CiStatus.FAILING

    status = ci_status(polled.checks, just_pushed=just_pushed)
    if status is CiStatus.PASSING and polled.missing:
        status = status_without_checks(just_pushed=just_pushed)
    if (polled.hidden or pr.conflicting) and status is not CiStatus.FAILING:
        return CiStatus.UNKNOWN  # workflows do not start during a conflict, so the rest prove nothing

    may_conflict = polled.conflicting is None and polled.state == "OPEN"
    if may_conflict and status is CiStatus.PASSING and pr.ci_status != CiStatus.PASSING:
        return CiStatus.PENDING
    return status


def unreported_failures(feature: Feature, polled: PullRequestStatus) -> list[Check]:
    """Return the failed checks that should be sent to the agent now."""
    pr = pr_of(feature)
    superseded = feature.phase is Phase.REVIEW and not is_pushed(feature)  # a newer change awaits the person
    if polled.state != "OPEN" or polled.head != pr.pushed or superseded or _out_of_rounds(pr):
        return []
    return [check for check in _failed_checks(pr, polled) if _report_key(pr, check) not in pr.reported]


def record_reported_failures(feature: Feature, failures: list[Check]) -> Feature:
    """Record that these failed checks were sent to the agent, which uses up a round of fixes."""
    pr = pr_of(feature)
    rounds = tuple(dict.fromkeys([*pr.rounds, pr.pushed]))
    keys = tuple(_report_key(pr, check) for check in failures)
    return replace(feature, pr=replace(pr, rounds=rounds, reported=pr.reported + keys))


def _report_key(pr: PullRequest, check: Check) -> str:
    """Return the key under which a failed check is recorded as reported."""
    commit = check.commit or pr.pushed
    return f"{commit[:12]} {check.name}"


def _out_of_rounds(pr: PullRequest) -> bool:
    """Whether the agent has used up its rounds of fixes for CI failures."""
    return len(pr.rounds) >= MAX_ROUNDS and pr.pushed not in pr.rounds


def _why_person_is_needed(feature: Feature, polled: PullRequestStatus, status: CiStatus) -> str:
    """Return why the pull request cannot go on without a person, or "" if it can."""
    pr = pr_of(feature)
    if feature.review and feature.review.is_empty:
        return ""  # nothing waits for it
    if polled.state == "CLOSED":
        return f"pull request #{pr.number} was closed without being merged"
    if polled.state == "MERGED":
        if has_landed(feature, polled):
            return ""
        elsewhere = (
            f"pull request #{pr.number} was merged into {printable(polled.base)}, not {feature.target}"
        )
        return f"{elsewhere}; `{command('pr', feature.name)}` opens another"
    if pr.stuck and has_pushed_approval(feature):
        again = command("pr", feature.name)
        return f"pull request #{pr.number} could not follow its parent ({pr.stuck}); `{again}` tries again"
    if pr.stuck == HAS_OLD_PARENT and polled.base == feature.target:  # the forge has moved it by itself
        return f"do not merge pull request #{pr.number} before its next `{command('pr', feature.name)}`: {pr.stuck}"
    if not is_pushed(feature):
        return ""
    if polled.base not in (feature.target, pr.base):
        return f"pull request #{pr.number} now goes into {printable(polled.base)}, not {feature.target}"
    if pr.conflicting and not needs_retargeting(feature):
        return f"pull request #{pr.number} conflicts with {feature.target}; run `{command('update', feature.name)}`"
    if pr.removal_reason and not unreported_failures(feature, polled):
        return merge_queue.removal_note(pr)
    if status is CiStatus.FAILING:
        reason = _why_agent_cannot_fix(feature, polled)
        if reason:
            return reason
    if not pr.unanswered:
        return ""
    new = counted(len(pr.unanswered), "new review comment")
    return f"{new} on pull request #{pr.number}; see `{command('review', feature.name)}`"


def _why_agent_cannot_fix(feature: Feature, polled: PullRequestStatus) -> str:
    """Return why failing CI cannot be left to the agent, or "" if it can."""
    pr = pr_of(feature)
    failed = [check.name for check in _failed_checks(pr, polled)]
    if polled.head != pr.pushed:
        return (
            f"CI fails on a commit that someone else pushed; `{command('update', feature.name)}` brings it in"
        )
    if not failed:
        stopped = [check.name for check in latest_runs(polled.checks) if check.result is Result.STOPPED]
        return f"cancelled or waiting for approval on the forge: {listed(stopped)}"
    if _out_of_rounds(pr):
        return f"CI still fails after {MAX_ROUNDS} rounds of fixes: {listed(failed)}"
    return ""


def description(
    message: str, *, task: str, plan: str, checks: str, evidence: str, closes: str, others: Sequence[str]
) -> str:
    """Return woodlot's part of a pull request's description, between its markers.

    `others` are the addresses of the same feature's pull requests in other repositories.
    """
    sections = {
        "": f"{closes}\n\n" + message.partition("\n")[2].strip(),
        "Merge together with": "\n".join(f"- {url}" for url in others),
        "Task": task,
        "Plan": plan,
        "Checks": checks,
        "Evidence": evidence,
    }
    parts = []
    for title, text in sections.items():
        if not text.strip():
            continue
        part = shortened(text.strip(), _MAX_SECTION)
        if title:
            part = f"## {title}\n\n{part}"
        parts.append(part.replace(END, ""))
    return "\n\n".join([START, *parts, END])


def evidence_section(evidence: Evidence) -> str:
    """Return evidence as Markdown. It has no output of a test and no reason for a gap, as those may hold a secret."""
    if evidence.state == "off":
        return ""
    lines = [" ".join(evidence.summary), ""]
    # As code, a file's name or a test's can neither mention a person nor close an issue.
    lines += [f"- {finding.kind}: `{finding.headline.replace('`', '')}`" for finding in evidence.findings]
    if evidence.state == "measuring":
        lines.append("- Not all measured yet")
    elif evidence.not_measured:
        lines.append(f"- Not measured: {', '.join(dict.fromkeys(gap.kind for gap in evidence.not_measured))}")
    return "\n".join(lines)


def in_template(own_part: str, template: str) -> str:
    """Insert woodlot's part into a pull request template: under its heading for a summary, or else at the top."""
    heading = re.search(
        r"^#+ .*(summary|description|what|change).*\n", template, re.IGNORECASE | re.MULTILINE
    )
    cut = heading.end() if heading else 0
    return f"{template[:cut]}\n{own_part}\n\n{template[cut:]}".strip()


def refreshed_description(body: str, own_part: str) -> str:
    """Replace woodlot's part of a description, and keep whatever people have written around it."""
    before, start, rest = body.partition(START)
    _, end, after = rest.partition(END)
    if not (start and end):
        return body
    return before + own_part + after
