"""The review request: what a person sees before they approve."""

from woodlot.model.feature import Feature, Review
from woodlot.model.names import command
from woodlot.model.problem import Objection
from woodlot.model.purpose import Purpose
from woodlot.model.request_id import request_id
from woodlot.model.results import Result
from woodlot.model.standing import landing_verb
from woodlot.model.transitions import reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.frozen import incoming, is_outdated, review_of
from woodlot.operations.review.notes import pointed_out
from woodlot.operations.review.ready import submit
from woodlot.system import diffs, locks
from woodlot.system.diffs import Commit, FileChange


class ReviewRequest(Result, frozen=True):
    """All that a person is shown, and approves."""

    name: str  # the feature's key in the registry
    address: str  # the shortest name that means it from any folder
    request: str  # its id, which covers the base, the tree, the commits and the message
    branch: str  # the feature's branch
    base_branch: str  # what the feature was started from
    base_commit: str  # the commit that the change is measured from
    tree: str  # the frozen tree
    message: str  # the commit message
    checks_passed: bool | None  # null if no check has judged this tree
    checks_summary: str  # what the check said
    checks_command: str  # the validation command that judged it
    checks_running: bool  # the check has not ended, so the request may yet change; approval waits for it
    checks_at: str | None  # when the result was got
    checks_where: str | None  # where it was got
    checks_output: str  # the end of what it printed, if it failed
    baseline_failure: str  # the same of the baseline, if that failed before the work began
    files: list[FileChange]  # the change
    commits: list[Commit]  # those that the branch has already
    incoming: list[Commit]  # those of the target's upstream that lie under the change, and land with it
    history_only: list[str]  # the files that the branch's commits touch and the final change does not
    notes: list[str]  # what deserves a second look
    last_reviewed_tree: str | None  # the tree that a person saw last, if it was another
    since_last_review: list[FileChange]  # the change from that tree
    last_review_answered: bool  # they approved it or sent it back; if not, they may never have read it
    approved: bool  # a person has approved this request
    land: str  # how it will land: merge or pr


@operation("review")
def open_review(fleet: Fleet, feature: Feature) -> ReviewRequest:
    """If anything has changed since the tree was frozen, it is checked and frozen again first."""
    busy, feature = locks.holder(fleet.home.feature_lock(feature.key)), fleet.current(feature)
    if busy and busy.purpose in (Purpose.CHECKING, Purpose.QUEUED) and feature.checking and feature.open:
        return _request(Workspace(fleet, feature), feature.checking, running=True)
    with fleet.working_on(feature, Purpose.CHECKING) as feature:
        space = Workspace(fleet, feature)
        review = review_of(feature)
        if is_outdated(space):
            fleet.report.step(f"{feature.name} has changed since it was checked")
            review = _check_again(space)
        space.update(lambda feature: reviews.opened(feature, review.tree))
        return current_request(space)


@query
def frozen_request(fleet: Fleet, feature: Feature) -> ReviewRequest:
    """As it was last checked. Nobody is taken to have seen it."""
    return current_request(Workspace(fleet, feature))


@query
def require_review(_fleet: Fleet, feature: Feature) -> None:
    review_of(feature)


def _check_again(space: Workspace) -> Review:
    try:
        with space.fleet.by_itself():
            return submit(space)
    except Objection as failure:
        name = space.feature.name
        failure.hint += (
            f"\nfix it and review again, send it back with `{command('revise', name, '-m FEEDBACK')}`,"
            f" or pass it with `{command('ready', name, '--anyway')}`"
        )
        raise


def current_request(space: Workspace) -> ReviewRequest:
    return _request(space, reviews.as_it_stands(review_of(space.feature)), running=False)


def _request(space: Workspace, review: Review, *, running: bool) -> ReviewRequest:
    feature, git = space.feature, space.repository.git
    commits = diffs.commits_between(git, [review.base], review.parents)
    history_only = diffs.paths_touched(git, commits) - set(git.changed_paths(review.base, review.tree))
    files = diffs.file_changes(git, review.base, review.tree)
    return ReviewRequest(
        name=feature.key,
        address=feature.name,
        request=request_id(review),
        branch=feature.branch,
        base_branch=feature.base_branch,
        base_commit=review.base,
        tree=review.tree,
        message=review.message,
        checks_passed=review.passed,
        checks_summary=review.summary,
        checks_command=review.checks.validation if review.checks else "",
        checks_running=running,
        checks_at=review.checked_at or None,
        checks_where=review.checked_in or None,
        checks_output=review.output,
        baseline_failure=feature.baseline_failure,
        files=files,
        commits=commits,
        incoming=incoming(space, review, feature.target) if landing_verb(feature) == "merge" else [],
        history_only=sorted(history_only),
        notes=[*feature.notes, *review.notes, *pointed_out(git, review, files, commits, history_only)],
        last_reviewed_tree=review.since or None,
        since_last_review=diffs.file_changes(git, review.since, review.tree) if review.since else [],
        last_review_answered=review.since == feature.seen_tree != "",
        approved=feature.approval is not None and not running,
        land=landing_verb(feature),
    )
