"""What a look at a pull request means for its feature."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need, PullRequest
from woodlot.model.landing.ci import MAX_ROUNDS, Check, CiStatus, Result, ci_status, latest
from woodlot.model.text import counted, listed, printable, shortened
from woodlot.model.transitions import blocks

START, END = "<!-- woodlot -->", "<!-- /woodlot -->"  # around the part of a description that woodlot keeps up
_MAX_SECTION = 20_000  # GitHub takes 65,536 characters in all


class PullRequestStatus(NamedTuple):
    state: str  # OPEN, CLOSED or MERGED
    head: str
    checks: list[Check]
    base: str  # the branch that it goes into
    activity: str = ""  # changes when there may be new review comments
    conflicting: bool | None = False  # None while the forge works it out
    hidden: str = ""  # why some of its checks cannot be read


def pr_of(feature: Feature) -> PullRequest:
    assert feature.pr is not None
    return feature.pr


def is_pushed(feature: Feature) -> bool:
    """Whether what is under review is what the pull request holds."""
    return (
        feature.tracked
        and feature.approval is not None
        and feature.approval.tree == pr_of(feature).pushed_tree
    )


def is_left_behind(feature: Feature) -> bool:
    """Its parent has been merged since it was last pushed."""
    pr = pr_of(feature)
    return pr.base not in ("", feature.target) and not pr.stuck


def has_pushed_approval(feature: Feature) -> bool:
    """The approval that was pushed still stands, even if an update has carried it to another commit."""
    return feature.approval is not None and feature.approval.at == pr_of(feature).approved_at


def has_landed(feature: Feature, seen: PullRequestStatus) -> bool:
    return seen.state == "MERGED" and seen.base == feature.target


def sighted(feature: Feature, seen: PullRequestStatus, now: str, *, just_pushed: bool) -> Feature:
    """Record the checks of an unmerged pull request, and block the feature if only a person can help."""
    pr = pr_of(feature)
    if seen.state == "OPEN" and seen.head != pr.pushed and seen.head in pr.earlier:
        return feature  # the forge has not caught up with the push
    status = ci_status(seen.checks, just_pushed=just_pushed)
    pr = replace(pr, conflicting=pr.conflicting if seen.conflicting is None else seen.conflicting)
    undecided = seen.conflicting is None and seen.state == "OPEN" and pr.ci_status != CiStatus.PASSING
    if undecided and status is CiStatus.PASSING:
        status = CiStatus.PENDING
    if (seen.hidden or pr.conflicting) and status is not CiStatus.FAILING:
        status = CiStatus.UNKNOWN  # workflows do not start during a conflict, so the rest prove nothing
    verdict = f"{status} {seen.head}" if status in (CiStatus.PASSING, CiStatus.FAILING) else pr.verdict
    feature = replace(
        feature,
        pr=replace(
            pr,
            ci_status=status,
            last_checked=now,
            verdict=verdict,
            problem=printable(seen.hidden),
            closed=seen.state == "CLOSED",
        ),
    )
    if reason := _needs_person(feature, seen, status):
        return (
            feature
            if feature.block and not feature.blocked_by(Need.PR)
            else blocks.block(feature, Need.PR, reason, now)
        )
    return blocks.unblock(feature, Need.PR)


def unreported_failures(feature: Feature, seen: PullRequestStatus) -> list[Check]:
    """The failures that should go to the agent now."""
    pr = pr_of(feature)
    superseded = feature.phase is Phase.REVIEW and not is_pushed(feature)  # a newer change awaits the person
    if seen.state != "OPEN" or seen.head != pr.pushed or superseded or _out_of_rounds(pr):
        return []
    return [
        check
        for check in latest(seen.checks)
        if check.result is Result.FAILED and _key(pr, check) not in pr.reported
    ]


def reported(feature: Feature, failures: list[Check]) -> Feature:
    pr = pr_of(feature)
    rounds = tuple(dict.fromkeys([*pr.rounds, pr.pushed]))
    return replace(
        feature,
        pr=replace(pr, rounds=rounds, reported=(*pr.reported, *(_key(pr, check) for check in failures))),
    )


def _key(pr: PullRequest, check: Check) -> str:
    return f"{pr.pushed[:12]} {check.name}"


def _out_of_rounds(pr: PullRequest) -> bool:
    return len(pr.rounds) >= MAX_ROUNDS and pr.pushed not in pr.rounds


def _needs_person(feature: Feature, seen: PullRequestStatus, status: CiStatus) -> str:
    pr = pr_of(feature)
    if seen.state == "CLOSED":
        return f"pull request #{pr.number} was closed without being merged"
    if seen.state == "MERGED":
        elsewhere = f"pull request #{pr.number} was merged into {printable(seen.base)}, not {feature.target}"
        return (
            "" if has_landed(feature, seen) else f"{elsewhere}; `{command('pr', feature.name)}` opens another"
        )
    if pr.stuck and has_pushed_approval(feature):
        again = command("pr", feature.name)
        return f"pull request #{pr.number} could not follow its parent ({pr.stuck}); `{again}` tries again"
    if not is_pushed(feature):
        return ""
    if seen.base not in (feature.target, pr.base):
        return f"pull request #{pr.number} now goes into {printable(seen.base)}, not {feature.target}"
    if pr.conflicting and not is_left_behind(feature):
        return f"pull request #{pr.number} conflicts with {feature.target}; run `{command('update', feature.name)}`"
    if status is CiStatus.FAILING and (reason := _beyond_the_agent(feature, seen)):
        return reason
    if not pr.unanswered:
        return ""
    new = counted(len(pr.unanswered), "new review comment")
    return f"{new} on pull request #{pr.number}; see `{command('review', feature.name)}`"


def _beyond_the_agent(feature: Feature, seen: PullRequestStatus) -> str:
    pr = pr_of(feature)
    failed = [check.name for check in latest(seen.checks) if check.result is Result.FAILED]
    if seen.head != pr.pushed:
        return (
            f"CI fails on a commit that someone else pushed; `{command('update', feature.name)}` brings it in"
        )
    if not failed:
        stopped = [check.name for check in latest(seen.checks) if check.result is Result.STOPPED]
        return f"cancelled or waiting for approval on the forge: {listed(stopped)}"
    return (
        f"CI still fails after {MAX_ROUNDS} rounds of fixes: {listed(failed)}" if _out_of_rounds(pr) else ""
    )


def description(message: str, task: str, plan: str, checks: str, closes: str) -> str:
    sections = {
        "": f"{closes}\n\n" + message.partition("\n")[2].strip(),
        "Task": task,
        "Plan": plan,
        "Checks": checks,
    }
    parts = [
        (f"## {title}\n\n" if title else "") + shortened(text.strip(), _MAX_SECTION)
        for title, text in sections.items()
        if text.strip()
    ]
    return "\n\n".join([START, *(part.replace(END, "") for part in parts), END])


def in_template(ours: str, template: str) -> str:
    """Under the template's heading for a summary, if it has one, and otherwise before it."""
    heading = re.search(
        r"^#+ .*(summary|description|what|change).*\n", template, re.IGNORECASE | re.MULTILINE
    )
    cut = heading.end() if heading else 0
    return f"{template[:cut]}\n{ours}\n\n{template[cut:]}".strip()


def refreshed(body: str, ours: str) -> str:
    """Whatever people have written around woodlot's part stays."""
    before, start, rest = body.partition(START)
    _, end, after = rest.partition(END)
    return before + ours + after if start and end else body
