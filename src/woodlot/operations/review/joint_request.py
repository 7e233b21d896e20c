"""Showing the requests of a feature's repositories as one."""

from collections.abc import Callable, Iterable
from itertools import chain

from woodlot.model.features import groups
from woodlot.model.features.record import Feature
from woodlot.model.text import first_line
from woodlot.operations.review import rounds
from woodlot.operations.review.conflicts import RequestConflicts
from woodlot.operations.review.request_result import RepositoryRequest, ReviewRequest

_Parts = list[tuple[Feature, ReviewRequest]]


def as_one_request(members: list[Feature], requests: list[ReviewRequest], request_id: str) -> ReviewRequest:
    """Return one request that shows all that each member's does. Paths get their prefix, and sentences a label."""
    parts = list(zip(members, requests, strict=True))
    lead = requests[0]
    changed = [(member, request) for member, request in parts if _has_change(member)] or parts
    message = changed[0][1].message
    is_unchanged = all(request.unchanged for request in requests)
    has_earlier_review = any(request.since_tree for request in requests)

    def since(tree_of: Callable[[ReviewRequest], str | None]) -> str | None:
        # One whose approval an update has carried over has no earlier tree.
        if not has_earlier_review:
            return None
        return groups.joined(tree_of(request) or request.tree for request in requests)

    return ReviewRequest(
        name=lead.name,
        address=lead.address,
        request=request_id,
        task=lead.task,
        repo=lead.repo,
        target=lead.target,
        branch=lead.branch,
        base_branch=lead.base_branch,
        base_commit=groups.joined(request.base_commit for request in requests),
        tree=groups.joined(request.tree for request in requests),
        report=lead.report,
        message=message,
        message_lands=any(request.message_lands for _, request in changed),
        replaced_messages=list(dict.fromkeys(chain(*(request.replaced_messages for _, request in changed)))),
        checks_passed=_have_all_passed(requests),
        checks_summary=_labelled(parts, lambda request: request.checks_summary, "; "),
        checks_command=_labelled(parts, lambda request: first_line(request.checks_command), "; "),
        checks_running=False,
        checks_at=max((request.checks_at for request in requests if request.checks_at), default=None),
        checks_where=next((request.checks_where for request in requests if request.checks_where), None),
        checks_output=_labelled(parts, lambda request: request.checks_output, "\n\n"),
        objection=_labelled(parts, lambda request: request.objection, "; "),
        baseline_failure=_labelled(parts, lambda request: request.baseline_failure, "\n\n"),
        files=[file.under(member.path_prefix) for member, request in parts for file in request.files],
        folded={
            member.path_prefix + path: kind
            for member, request in parts
            for path, kind in request.folded.items()
        },
        conflicts=_joint_conflicts(parts),
        commits=[commit for _, request in changed for commit in request.commits],
        incoming=[commit for _, request in changed for commit in request.incoming],
        history_only=_prefixed(changed, lambda request: request.history_only),
        notes=_joint_notes(parts, message, is_unchanged=is_unchanged),
        last_reviewed_tree=since(lambda request: request.last_reviewed_tree),
        since_tree=since(lambda request: request.since_tree),
        since_last_review=[
            file.under(member.path_prefix) for member, request in parts for file in request.since_last_review
        ],
        last_review_answered=all(request.last_review_answered for request in requests),
        unchanged=is_unchanged,
        approved=all(request.approved for request in requests),
        land=lead.land,
        repositories=[_repository_request(member, request) for member, request in parts],
        discussion=lead.discussion,
    )


def _has_change(member: Feature) -> bool:
    return member.review is not None and not member.review.is_empty


def _have_all_passed(requests: list[ReviewRequest]) -> bool | None:
    """Whether the feature's checks have passed, or None if a repository that has a check has no result."""
    status = requests[0].discussion.check_status
    if status is None or status.state.tone == "bad":
        return None if status is None else False
    results = [request.checks_passed for request in requests if request.checks_command]
    return True if results and all(results) else None


def _labelled(parts: _Parts, text_of: Callable[[ReviewRequest], str], separator: str) -> str:
    """Join a text of each request that has one, with the name of its repository before it."""
    return separator.join(member.labelled(text_of(request)) for member, request in parts if text_of(request))


def _prefixed(parts: _Parts, paths_of: Callable[[ReviewRequest], Iterable[str]]) -> list[str]:
    return [member.path_prefix + path for member, request in parts for path in paths_of(request)]


def _joint_conflicts(parts: _Parts) -> RequestConflicts:
    with_features: dict[str, list[str]] = {}
    for member, request in parts:
        for name, paths in request.conflicts.with_features.items():
            with_features.setdefault(name, []).extend(member.path_prefix + path for path in paths)
    return RequestConflicts(_prefixed(parts, lambda request: request.conflicts.with_target), with_features)


def _joint_notes(parts: _Parts, message: str, *, is_unchanged: bool) -> list[str]:
    """Return each request's notes, and one for a repository whose hooks gave it another commit message."""
    notes = [rounds.UNCHANGED] if is_unchanged else []
    landed_early = groups.early_landing_note([member for member, _ in parts])
    if landed_early:
        notes.append(f"Only a part of this feature is left to land, as {landed_early}")
    for member, request in parts:
        own_notes = list(request.notes)
        if _has_change(member) and request.message != message:
            own_notes.append(f"Its commit message is this instead:\n{request.message}")
        notes += [f"{member.member.name}: {note}" for note in own_notes]
    return notes


def _repository_request(member: Feature, request: ReviewRequest) -> RepositoryRequest:
    return RepositoryRequest(
        name=member.member.name,
        prefix=member.path_prefix,
        repo=request.repo,
        target=request.target,
        branch=request.branch,
        base_commit=request.base_commit,
        tree=request.tree,
        changed=_has_change(member) and not request.report,
        message=request.message,
        commits=request.commits,
        checks_summary=request.checks_summary,
        checks_command=request.checks_command,
    )
