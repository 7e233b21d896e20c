"""The review request as a person sees it before they approve, and the operations that show it."""

from msgspec import field

from woodlot.model.checks.status import has_passed
from woodlot.model.errors import CheckError, MergeConflict
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Revert, Review
from woodlot.model.results import Result
from woodlot.model.review.patch import FileChange
from woodlot.model.review.request_id import request_id
from woodlot.model.text import listed
from woodlot.model.transitions import reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.evidence.request import request_evidence_for_review
from woodlot.operations.review import rounds
from woodlot.operations.review.ahead import refresh_check_ahead
from woodlot.operations.review.conflicts import RequestConflicts, request_conflicts
from woodlot.operations.review.discussion import Discussion, build_discussion
from woodlot.operations.review.folding import folded_files
from woodlot.operations.review.gate import NothingChanged
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.notes import (
    parent_notes,
    pushed_commit_notes,
    red_flag_notes,
)
from woodlot.operations.review.ready import submit
from woodlot.operations.review.shown import with_fetched_request
from woodlot.operations.review.submitted import (
    incoming_commits,
    review_being_checked,
    review_of,
)
from woodlot.operations.review.submodule_notes import submodule_change_notes
from woodlot.system import diffs
from woodlot.system.diffs import Commit
from woodlot.system.git import Git


class ReviewRequest(Result, frozen=True):
    """Everything that a person is shown, and approves."""

    name: str  # the feature's key in the registry
    address: str  # the shortest name that means the feature from any folder
    request: str  # the request's id, which covers the base, the tree, the commits and the message
    task: str  # what the agent was asked to do
    repo: str  # the main checkout of the repository
    target: str  # the branch that the feature lands on
    branch: str  # the feature's branch
    base_branch: str  # the branch that the feature was started from
    base_commit: str  # the commit that the change is measured from
    tree: str  # the git tree that was submitted
    report: str  # the findings that were submitted in place of a change, if any
    message: str  # the commit message
    message_lands: bool  # false if the branch's commits hold the whole change, under other messages
    replaced_messages: list[str]  # the messages of earlier requests that no commit will carry
    checks_passed: bool | None  # false if a run has failed or is flaky; null if no run gave a result
    checks_summary: str  # what the check said at `ready`
    checks_command: str  # the validation command that was run
    checks_running: bool  # the check has not ended, so the request may yet change; approval waits for it
    checks_at: str | None  # when the check ran
    checks_where: str | None  # where the check ran
    checks_output: str  # the end of what the check printed, if it failed
    objection: str  # what has failed since a person changed the request; approval is refused meanwhile
    baseline_failure: str  # the end of what the baseline printed, if it failed before the work began
    files: list[FileChange]  # the changed files
    folded: dict[str, str]  # the lock files and generated files among them, each with its kind
    conflicts: RequestConflicts  # what the change would conflict with
    commits: list[Commit]  # the commits that the branch has already
    incoming: list[Commit]  # the commits of the target's upstream that lie under the change, and land with it
    history_only: list[str]  # the files that the branch's commits touch and the final change does not
    notes: list[str]  # what deserves a second look
    last_reviewed_tree: str | None  # the tree that a person saw last, if it was another one
    since_tree: str | None  # the last reviewed tree, with the base's later commits merged in
    since_last_review: list[FileChange]  # what has changed since then, with nothing that came from the base
    last_review_answered: bool  # the person approved that tree or sent it back, so they have read it
    unchanged: bool  # this is the change that a person last approved or sent back, submitted again
    approved: bool  # a person has approved this request
    land: str  # how the feature will land: merge or pr
    discussion: Discussion = field(name="*discussion")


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
        review = review_of(workspace.feature)
        if location.needs_resubmitting():
            fleet.report.step(f"{feature.name} has changed since it was checked")
            review = _resubmit(workspace)

        workspace.update(lambda feature: reviews.record_opened(feature, review.tree))
        refresh_check_ahead(workspace)
        request_evidence_for_review(workspace)
        return current_request(workspace)


@operation("review")
def request_being_checked(fleet: Fleet, feature: Feature) -> ReviewRequest | None:
    """Return the request whose check is still running, if there is one."""
    review = review_being_checked(fleet, feature)
    if review is None:
        return None
    return _build_request(Workspace(fleet, fleet.current(feature)), review, running=True)


@query
def present_request(fleet: Fleet, feature: Feature) -> str | None:
    """Return the id of the request that is being checked or is in review, if there is one."""
    feature = fleet.current(feature)
    review = review_being_checked(fleet, feature)
    if review is None and feature.open:
        review = feature.review
    return request_id(review) if review else None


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


def _resubmit(workspace: Workspace) -> Review:
    """Submit a changed worktree again. If it fails, add a reviewer's ways forward to the error's hint."""
    try:
        with workspace.fleet.acting_as_woodlot():
            return submit(workspace)
    except CheckError as error:
        name = workspace.feature.name
        advice = f"fix it and review again, or send it back with `{command('revise', name, '-m FEEDBACK')}`"
        if not isinstance(error, MergeConflict | NothingChanged):
            advice += f", or pass it with `{command('ready', name, '--anyway')}`"
        error.hint = f"{error.hint}\n{advice}".strip()
        raise


def current_request(workspace: Workspace) -> ReviewRequest:
    """Return the request that is in the workspace's record. Refuse if the feature is not in review."""
    review = reviews.without_stale_result(review_of(workspace.feature))
    return _build_request(workspace, review, running=False)


def _build_request(workspace: Workspace, review: Review, *, running: bool) -> ReviewRequest:
    """Gather all that is shown of a request. `running` says that its check has not ended."""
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
    discussion = build_discussion(workspace, review.base, review.tree)
    will_merge = landing_verb(feature) == "merge"

    notes = [rounds.UNCHANGED] if unchanged else []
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
        checks_passed=has_passed(discussion.check_status, review) if discussion.check_status else None,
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
        discussion=discussion,
    )


def _reverted_note(git: Git, review: Review, revert: Revert) -> str:
    """Return the note for a feature that was reverted, which says so if its files are just as they were then."""
    if git.resolve(f"{revert.tree}^{{tree}}"):
        changed_since = set(git.changed_paths(revert.tree, review.tree))
        if changed_since.isdisjoint(git.changed_paths(review.base, review.tree)):
            return f"These are the same files that landed before, and were reverted: {revert.reason}"
    return f"It landed before, and was reverted: {revert.reason}"
