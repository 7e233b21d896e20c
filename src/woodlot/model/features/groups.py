"""A feature across several repositories: a group of ordinary records, one for each.

The first member is the lead. It has the agent, the task and the name, and people see only it. The functions here lay a
group out, and sum its members up for display. Each also takes a feature in one repository, as a group of one.

Where a front end names a commit or a tree, a group has one id for each member, joined by commas.
"""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from woodlot.model.errors import BadInput
from woodlot.model.features.record import Feature, Member, MergeCheck, Need, Review
from woodlot.model.landing.ci import CiStatus
from woodlot.model.landing.pull_requests import is_pushed
from woodlot.model.text import listed

T = TypeVar("T")

MOST_MEMBERS = 10
_CI_WORST_FIRST = [CiStatus.FAILING, CiStatus.UNKNOWN, CiStatus.PENDING, CiStatus.PASSING]


def lay_out(ids: Sequence[str], checkouts: Sequence[Path]) -> tuple[Member, ...]:
    """Return the members for these main checkouts, whose worktrees will lie relative to each other as they do."""
    common_folder = os.path.commonpath(checkouts)
    folder_names = [checkout.name for checkout in checkouts]

    members = []
    for member_id, checkout in zip(ids, checkouts, strict=True):
        path = str(checkout.relative_to(common_folder))
        name = checkout.name if folder_names.count(checkout.name) == 1 else path
        members.append(Member(member_id, name, path))
    _require_distinct_variables(members)
    return tuple(members)


def variable_prefix(name: str) -> str:
    """Return the start of the variables that describe the member with this name, such as `WOODLOT_API_`."""
    return f"WOODLOT_{re.sub('[^A-Z0-9]', '_', name.upper())}_"


def _require_distinct_variables(members: list[Member]) -> None:
    by_prefix: dict[str, Member] = {}
    for member in members:
        prefix = variable_prefix(member.name)
        if prefix in by_prefix:
            raise BadInput(
                f"{by_prefix[prefix].path} and {member.path} would share the variable {prefix}PATH",
                hint="rename one of those folders",
            )
        by_prefix[prefix] = member


def joined(ids: Iterable[str]) -> str:
    """Return the members' commits or trees as one value."""
    return ",".join(ids)


def split(ids: str, count: int) -> list[str]:
    """Return each member's id from a value of `joined`. An empty value is empty for every member."""
    parts = ids.split(",") if ids else [""] * count
    if len(parts) != count:
        raise BadInput(f"{ids} does not have one id for each repository", hint="open the review again")
    return parts


def joined_review(reviews: Sequence[Review]) -> Review:
    """Return the first request that has a change, with the bases and the trees of all."""
    first = next((review for review in reviews if not review.is_empty), reviews[0])
    return replace(
        first,
        base=joined(review.base for review in reviews),
        tree=joined(review.tree for review in reviews),
    )


def summed_up(members: Sequence[Feature]) -> Feature:
    """Return the lead's record with whatever holds up any member. It is for display, and is never stored."""
    lead, *others = members
    if not others:
        return lead

    review = lead.review
    if review:
        flaky = _first(member.review.flaky for member in members if member.review)
        review = replace(review, flaky=flaky)
    summary = replace(
        lead,
        review=review,
        merge_check=_worst_merge_check(members),
        removing=any(member.removing for member in members),
        updating=_first(member.updating for member in members),
        landing=_first(member.landing for member in members),
        conflicts=tuple(member.path_prefix + path for member in members for path in member.conflicts),
        conflicting_branch=_first(member.conflicting_branch for member in members) or "",
        flags=tuple(member.labelled(flag) for member in members for flag in member.flags),
        unsaved=_first(member.unsaved for member in members) or "",
        failing_job=_first(member.labelled(member.failing_job) for member in members) or "",
    )
    return _with_most_pressing_pull_request(summary, members)


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value), None)


def _worst_merge_check(members: Sequence[Feature]) -> MergeCheck | None:
    """Return the first check in a fresh checkout that did not pass, or else any."""
    for member in members:
        check = member.merge_check
        if check and not check.passed and check.reason:
            return replace(check, reason=member.labelled(check.reason))
    return _first(member.merge_check for member in members)


def _with_most_pressing_pull_request(summary: Feature, members: Sequence[Feature]) -> Feature:
    """Give the summary the pull request that needs a person, or else the one that is furthest from passing."""
    for member in members:
        if member.pr and member.block and member.block.need is Need.PR:
            block = replace(member.block, reason=member.labelled(member.block.reason))
            return replace(summary, pr=member.pr, block=block)

    to_land = [member for member in members if member.review and not member.review.is_empty]
    if not to_land or not all(map(is_pushed, to_land)):
        return replace(summary, pr=None)
    worst = min(to_land, key=_ci_rank)
    return replace(summary, pr=worst.pr, approval=worst.approval)


def _ci_rank(member: Feature) -> tuple[bool, int]:
    assert member.pr is not None
    return member.pr.in_merge_queue, _CI_WORST_FIRST.index(CiStatus(member.pr.ci_status))


def early_landing_note(members: Sequence[Feature]) -> str:
    """Say which repositories of an open feature have landed ahead of the others, or return ""."""
    landed = [member for member in members if member.early_landing and member.open]
    if not landed:
        return ""
    note = f"its change to {listed(member.member.name for member in landed)} has landed already"
    flags = [member.labelled(flag) for member in landed for flag in member.flags]
    return f"{note} ({'; '.join(flags)})" if flags else note


def lost_record_note(members: Sequence[Feature]) -> str:
    """Say which of a group's records are not among `members`, or return ""."""
    present = {member.id for member in members}
    names = [member.name for member in members[0].group if member.id not in present]
    return f"its record in {listed(names)} is damaged or lost" if names else ""


def total_findings(members: Sequence[Feature]) -> int | None:
    """Return how many findings a feature's request has, or None until every change in it has been measured."""
    counts = [member.findings for member in members if not (member.review and member.review.is_empty)]
    known = [count for count in counts if count is not None]
    return sum(known) if known and len(known) == len(counts) else None
