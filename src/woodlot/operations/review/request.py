"""The review request: what a person sees before they approve."""

from msgspec import field

from woodlot.model.checks.status import has_passed
from woodlot.model.errors import CheckError, MergeConflict
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Review
from woodlot.model.results import Result
from woodlot.model.review.patch import FileChange
from woodlot.model.review.request_id import request_id
from woodlot.model.transitions import reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review import rounds
from woodlot.operations.review.ahead import refresh_check_ahead
from woodlot.operations.review.conflicts import Clashes, clashes_of
from woodlot.operations.review.discussion import Discussion, discussion
from woodlot.operations.review.folding import folded_files
from woodlot.operations.review.frozen import (
    incoming,
    review_of,
    running_check,
)
from woodlot.operations.review.gate import NothingChanged
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.review.notes import (
    about_its_parent,
    about_pushed_commits,
    pointed_out,
)
from woodlot.operations.review.ready import submit
from woodlot.operations.review.rounds import on_present_base
from woodlot.operations.review.shown import with_its_request
from woodlot.operations.review.submodule_notes import about_submodules
from woodlot.system import diffs
from woodlot.system.diffs import Commit


class ReviewRequest(Result, frozen=True):
    """All that a person is shown, and approves."""

    name: str  # the feature's key in the registry
    address: str  # the shortest name that means it from any folder
    request: str  # its id, which covers the base, the tree, the commits and the message
    task: str  # what its agent was asked to do
    repo: str  # the main checkout of its repository
    target: str  # the branch that it lands on
    branch: str  # the feature's branch
    base_branch: str  # what the feature was started from
    base_commit: str  # the commit that the change is measured from
    tree: str  # the frozen tree
    message: str  # the commit message
    message_lands: bool  # false if the branch's commits hold the whole change, under other messages
    replaced_messages: list[str]  # those of earlier requests that no commit will carry
    checks_passed: bool | None  # false if a run has failed or is flaky; null if none could judge it
    checks_summary: str  # what the check said at `ready`
    checks_command: str  # the validation command that judged it
    checks_running: bool  # the check has not ended, so the request may yet change; approval waits for it
    checks_at: str | None  # when the result was got
    checks_where: str | None  # where it was got
    checks_output: str  # the end of what it printed, if it failed
    objection: str  # what has failed since a person changed it; until that is settled it cannot be approved
    baseline_failure: str  # the same of the baseline, if that failed before the work began
    files: list[FileChange]  # the change
    folded: dict[str, str]  # its lock files and generated files, each with which it is
    conflicts: Clashes  # what it would conflict with
    commits: list[Commit]  # those that the branch has already
    incoming: list[Commit]  # those of the target's upstream that lie under the change, and land with it
    history_only: list[str]  # the files that the branch's commits touch and the final change does not
    notes: list[str]  # what deserves a second look
    last_reviewed_tree: str | None  # the tree that a person saw last, if it was another
    since_tree: str | None  # that tree with the base's later commits in it
    since_last_review: list[FileChange]  # the change from there, with nothing that came from the base
    last_review_answered: bool  # they approved it or sent it back; if not, they may never have read it
    unchanged: bool  # it is the change that they last approved or sent back, submitted again
    approved: bool  # a person has approved this request
    land: str  # how it will land: merge or pr
    discussion: Discussion = field(name="*discussion")


@operation("review")
def open_review(fleet: Fleet, feature: Feature) -> ReviewRequest:
    """If anything has changed since the tree was frozen, it is checked and frozen again first."""
    if being_checked := request_being_checked(fleet, feature):
        return being_checked
    with fleet.working_on(feature, Purpose.CHECKING) as feature:
        workspace = Workspace(fleet, feature)
        location = location_of(workspace)
        location.refresh_request(renew=True)
        review = review_of(workspace.feature)
        if location.needs_resubmitting():
            fleet.report.step(f"{feature.name} has changed since it was checked")
            review = _check_again(workspace)
        workspace.update(lambda feature: reviews.opened(feature, review.tree))
        refresh_check_ahead(workspace)
        return current_request(workspace)


@operation("review")
def request_being_checked(fleet: Fleet, feature: Feature) -> ReviewRequest | None:
    review = running_check(fleet, feature)
    return _request(Workspace(fleet, fleet.current(feature)), review, running=True) if review else None


@query
def present_request(fleet: Fleet, feature: Feature) -> str | None:
    """The id of the one that is being checked or is in review."""
    feature = fleet.current(feature)
    review = running_check(fleet, feature) or (feature.review if feature.open else None)
    return request_id(review) if review else None


@query
def is_being_checked(fleet: Fleet, feature: Feature) -> bool:
    return running_check(fleet, feature) is not None


@query
def frozen_request(fleet: Fleet, feature: Feature) -> ReviewRequest:
    """As it was last checked. Nobody is taken to have seen it."""
    return current_request(Workspace(fleet, with_its_request(fleet, feature)))


@query
def require_review(fleet: Fleet, feature: Feature) -> None:
    review_of(with_its_request(fleet, feature))
    if feature.open:
        location_of(Workspace(fleet, feature)).require_own_branch()


def _check_again(workspace: Workspace) -> Review:
    try:
        with workspace.fleet.by_itself():
            return submit(workspace)
    except CheckError as failure:
        name = workspace.feature.name
        ways = f"fix it and review again, or send it back with `{command('revise', name, '-m FEEDBACK')}`"
        if not isinstance(failure, MergeConflict | NothingChanged):
            ways += f", or pass it with `{command('ready', name, '--anyway')}`"
        failure.hint = f"{failure.hint}\n{ways}".strip()
        raise


def current_request(workspace: Workspace) -> ReviewRequest:
    return _request(workspace, reviews.as_it_stands(review_of(workspace.feature)), running=False)


def _request(workspace: Workspace, review: Review, *, running: bool) -> ReviewRequest:
    feature, git = workspace.feature, workspace.repository.git
    commits = diffs.commits_between(git, [review.base], review.parents)
    history_only = diffs.paths_touched(git, commits) - set(git.changed_paths(review.base, review.tree))
    files = diffs.file_changes(git, review.base, review.tree)
    clashes = clashes_of(workspace, review)
    seen = review.since
    since = seen and on_present_base(git, seen, reviews.base_of(feature, seen), review.base, review.tree)
    since_files = diffs.file_changes(git, since, review.tree) if since else []
    approved = feature.approval is not None and not running
    unchanged = not approved and rounds.is_unchanged(feature, review, since_files)
    talk = discussion(workspace, review.base, review.tree)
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
        message=review.message,
        message_lands=rounds.message_lands(workspace, review, commits),
        replaced_messages=rounds.replaced_messages(workspace, review, commits),
        checks_passed=has_passed(talk.check_status, review) if talk.check_status else None,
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
        conflicts=clashes,
        commits=commits,
        incoming=incoming(workspace, review, feature.target) if landing_verb(feature) == "merge" else [],
        history_only=sorted(history_only),
        notes=[
            *([rounds.UNCHANGED] if unchanged else []),
            *clashes.notes(feature.target),
            *about_its_parent(workspace, review),
            *location_of(workspace).review_notes(),
            *feature.notes,
            *filter(None, [feature.outside_note]),
            *review.notes,
            *about_pushed_commits(workspace, review, history_only),
            *about_submodules(workspace, review, files),
            *pointed_out(git, review, files, commits, history_only),
        ],
        last_reviewed_tree=review.since or None,
        since_tree=since or None,
        since_last_review=since_files,
        last_review_answered=review.since == feature.seen_tree != "",
        unchanged=unchanged,
        approved=approved,
        land=landing_verb(feature),
        discussion=talk,
    )
