"""The operations that show a request, and the gathering of all that they show."""

from functools import partial

from woodlot.model.checks.status import check_status, has_passed
from woodlot.model.errors import CheckError, MergeConflict
from woodlot.model.features import groups
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Revert, Review
from woodlot.model.review.request_id import joint_request_id, request_id
from woodlot.model.text import listed
from woodlot.model.transitions import reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.evidence.request import request_evidence_for_review
from woodlot.operations.review import rounds
from woodlot.operations.review.ahead import refresh_check_ahead
from woodlot.operations.review.conflicts import request_conflicts
from woodlot.operations.review.discussion import Discussion, build_discussion
from woodlot.operations.review.folding import folded_files
from woodlot.operations.review.gate import NothingChanged
from woodlot.operations.review.joint_request import as_one_request
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.notes import (
    parent_notes,
    pushed_commit_notes,
    red_flag_notes,
)
from woodlot.operations.review.ready import submit
from woodlot.operations.review.request_result import ReviewRequest
from woodlot.operations.review.shown import with_fetched_request
from woodlot.operations.review.submitted import (
    incoming_commits,
    review_being_checked,
    review_of,
    reviews_of,
)
from woodlot.operations.review.submodule_notes import submodule_change_notes
from woodlot.system import diffs, locks
from woodlot.system.git import Git


@operation("review")
def open_review(fleet: Fleet, feature: Feature) -> ReviewRequest:
    """Return the request for a person to review, and mark it as seen. An outdated one is first submitted again."""
    being_checked = request_being_checked(fleet, feature)
    if being_checked:
        return being_checked

    with fleet.working_on(feature, Purpose.CHECKING) as feature:
        workspace = Workspace(fleet, feature)
        location = location_of(workspace)
        location.refresh_request(renew=True)
        review_of(workspace.feature)
        if location.needs_resubmitting():
            fleet.report.step(
                f"{feature.name}, or the command that checks it, has changed since it was checked"
            )
            _resubmit(workspace)

        workspace.update_members(
            (member, partial(reviews.record_opened, tree=review_of(member.feature).tree))
            for member in workspace.members
        )
        refresh_check_ahead(workspace)
        request_evidence_for_review(workspace)
        return current_request(workspace)


@operation("review")
def request_being_checked(fleet: Fleet, feature: Feature) -> ReviewRequest | None:
    """Return the request whose check is still running, if there is one."""
    review = review_being_checked(fleet, feature)
    if review is None:
        return None
    return _build_request(Workspace(fleet, fleet.current(feature)), [review], running=True)


@query
def present_request(fleet: Fleet, feature: Feature) -> str | None:
    """Return the id of the request that is being checked or is in review, if there is one."""
    feature = fleet.current(feature)
    review = review_being_checked(fleet, feature)
    if review:
        return request_id(review)
    submitted = [member.review for member in fleet.members(feature) if member.review and member.open]
    return joint_request_id(submitted) if submitted else None


@query
def is_outdated(fleet: Fleet, feature: Feature) -> bool:
    """Whether the worktree has changed since the request, so that opening the review would submit it again."""
    if feature.review is None or not feature.open or locks.holder(fleet.home.feature_lock(feature.key)):
        return False  # a command that is at work on it may be halfway through
    return location_of(Workspace(fleet, feature)).needs_resubmitting()


@query
def is_being_checked(fleet: Fleet, feature: Feature) -> bool:
    return review_being_checked(fleet, feature) is not None


@query
def frozen_request(fleet: Fleet, feature: Feature) -> ReviewRequest:
    """Return the request as it was last submitted, without checking it again or marking it as seen."""
    return current_request(Workspace(fleet, with_fetched_request(fleet, feature)))


@query
def require_review(fleet: Fleet, feature: Feature) -> None:
    """Refuse unless the feature is in review, with its worktree on its own branch."""
    review_of(with_fetched_request(fleet, feature))
    if feature.open:
        location_of(Workspace(fleet, feature)).require_own_branch()


def _resubmit(workspace: Workspace) -> None:
    """Submit a changed worktree again. If it fails, add a reviewer's ways forward to the error's hint."""
    try:
        with workspace.fleet.acting_as_woodlot():
            submit(workspace)
    except CheckError as error:
        name = workspace.feature.name
        advice = f"fix it and review again, or send it back with `{command('revise', name, '-m FEEDBACK')}`"
        if not isinstance(error, MergeConflict | NothingChanged):
            advice += f", or pass it with `{command('ready', name, '--anyway')}`"
        error.hint = f"{error.hint}\n{advice}".strip()
        raise


def current_request(workspace: Workspace) -> ReviewRequest:
    """Return the request that is in the workspace's record. Refuse if the feature is not in review."""
    requests = [reviews.without_stale_result(review) for review in reviews_of(workspace)]
    return _build_request(workspace, requests, running=False)


def _build_request(workspace: Workspace, requests: list[Review], *, running: bool) -> ReviewRequest:
    """Gather all that is shown of a feature's requests. `running` says that the check has not ended."""
    joined = groups.joined_review(requests)
    discussion = build_discussion(workspace, joined.base, joined.tree)
    parts = [
        _build_part(member, review, discussion, running=running)
        for member, review in zip(workspace.members, requests, strict=True)
    ]
    if not workspace.feature.group:
        return parts[0]
    return as_one_request([member.feature for member in workspace.members], parts, joint_request_id(requests))


def _build_part(
    workspace: Workspace, review: Review, discussion: Discussion, *, running: bool
) -> ReviewRequest:
    """Gather what is shown of one repository's request."""
    feature = workspace.feature
    git = workspace.repository.git
    commits = diffs.commits_between(git, [review.base], review.parents)
    history_only = diffs.paths_touched(git, commits) - set(git.changed_paths(review.base, review.tree))
    files = diffs.file_changes(git, review.base, review.tree)
    conflicts = request_conflicts(workspace, review)

    since_tree = None
    since_last_review = []
    if review.since:
        since_tree = rounds.tree_to_compare_with(git, feature, review.since, review.base, review.tree)
        since_last_review = diffs.file_changes(git, since_tree, review.tree)

    approved = feature.approval is not None and not running
    unchanged = not (approved or review.report) and rounds.is_unchanged(feature, review, since_last_review)
    will_merge = landing_verb(feature) == "merge"

    notes = [rounds.UNCHANGED] if unchanged and not feature.group else []
    notes += conflicts.notes(feature.target)
    notes += parent_notes(workspace, review)
    notes += location_of(workspace).review_notes()
    notes += feature.notes
    if review.report and not feature.host and workspace.exists:
        changed = workspace.changed_since(review.tree)
        if changed:
            notes.append(f"These files have changed since the report, and will not land: {listed(changed)}")
    if feature.reverted:
        notes.insert(0, _reverted_note(git, review, feature.reverted))
    if feature.outside_note:
        notes.append(feature.outside_note)
    notes += review.notes
    notes += pushed_commit_notes(workspace, review, history_only)
    notes += submodule_change_notes(workspace, review, files)
    notes += red_flag_notes(git, review, files, commits, history_only)

    return ReviewRequest(
        name=feature.key,
        address=feature.name,
        request=request_id(review),
        task=workspace.files.task() or feature.description,
        repo=feature.repo,
        target=feature.target,
        branch=feature.branch,
        base_branch=feature.base_branch,
        base_commit=review.base,
        tree=review.tree,
        report=review.report,
        message=review.message,
        message_lands=rounds.message_lands(workspace, review, commits),
        replaced_messages=rounds.replaced_messages(workspace, review, commits),
        checks_passed=has_passed(check_status(feature, feature.review), review)
        if feature.review and not running
        else None,
        checks_summary=review.summary,
        checks_command=review.checks.validation if review.checks else "",
        checks_running=running,
        checks_at=review.checked_at or None,
        checks_where=review.checked_in or None,
        checks_output=review.output,
        objection=review.objection,
        baseline_failure=feature.baseline_failure,
        files=files,
        folded=folded_files(workspace, review.base, review.tree, files),
        conflicts=conflicts,
        commits=commits,
        incoming=incoming_commits(workspace, review, feature.target) if will_merge else [],
        history_only=sorted(history_only),
        notes=notes,
        last_reviewed_tree=review.since or None,
        since_tree=since_tree,
        since_last_review=since_last_review,
        last_review_answered=review.since != "" and review.since == feature.seen_tree,
        unchanged=unchanged,
        approved=approved,
        land=landing_verb(feature),
        repositories=[],
        discussion=discussion,
    )


def _reverted_note(git: Git, review: Review, revert: Revert) -> str:
    """Return the note for a feature that was reverted, which says so if its files are just as they were then."""
    if git.resolve(f"{revert.tree}^{{tree}}"):
        changed_since = set(git.changed_paths(revert.tree, review.tree))
        if changed_since.isdisjoint(git.changed_paths(review.base, review.tree)):
            return f"These are the same files that landed before, and were reverted: {revert.reason}"
    return f"It landed before, and was reverted: {revert.reason}"
