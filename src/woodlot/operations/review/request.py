"""The review request: what a person sees before they approve."""

from woodlot.model.feature import Feature, Review
from woodlot.model.lifecycle import Phase
from woodlot.model.names import command
from woodlot.model.problem import Objection, WrongState
from woodlot.model.purpose import Purpose
from woodlot.model.request_id import request_id
from woodlot.model.results import Result
from woodlot.model.standing import landing_verb
from woodlot.model.transitions import reviews
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.notes import pointed_out
from woodlot.operations.review.ready import submit
from woodlot.system import diffs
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


def review_of(feature: Feature) -> Review:
    if feature.review and feature.phase is Phase.REVIEW and feature.open:
        return feature.review
    if not feature.open:
        state = "abandoned" if feature.finished and not feature.merged_at else "merged"
        raise WrongState(f"{feature.name} is {state} already", hint="woodlot list")
    raise WrongState(
        f"{feature.name} is not ready for review",
        hint=f"wait for its agent, or submit it yourself with `{command('ready', feature.name)}`",
    )


def is_outdated(space: Workspace) -> bool:
    """Whether the request is no longer true of the worktree, the branch or, before approval, the checks."""
    review = review_of(space.feature)
    other_checks = (
        review.checks
        and not space.feature.approval
        and space.validation_command not in ("", review.checks.validation)
    )
    return bool(
        not review.tree or space.changed_since(review.tree) or not branch_as_reviewed(space) or other_checks
    )


def branch_as_reviewed(space: Workspace) -> bool:
    """The branch is where it was at review or, since the approval, still has the approved commit and tree."""
    review, git, approval = review_of(space.feature), space.git, space.feature.approval
    if git.current_branch() != space.feature.branch:
        return False
    if approval:
        return git.tree_of("HEAD") == review.tree and git.is_ancestor(approval.commit, "HEAD")
    return space.parents() == review.parents or git.head() == unrecorded_approval(space)


def unrecorded_approval(space: Workspace) -> str | None:
    """The commit that an `approve` of this request made before it was killed."""
    git, review = space.git, review_of(space.feature)
    made = git.resolve(space.feature.ref("approved"))
    same = made and has_reviewed_files(space, made) and git.message_of(made) == review.message.strip()
    return made if same else None


def has_reviewed_files(space: Workspace, commit: str) -> bool:
    review, git = review_of(space.feature), space.repository.git
    return git.tree_of(commit) == review.tree and tuple(git.parents(commit)) == review.parents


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
    feature, git = space.feature, space.repository.git
    review = reviews.as_it_stands(review_of(feature))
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
        files=files,
        commits=commits,
        incoming=incoming(space, feature.target) if landing_verb(feature) == "merge" else [],
        history_only=sorted(history_only),
        notes=[*feature.notes, *review.notes, *pointed_out(git, review, files, commits, history_only)],
        last_reviewed_tree=review.since or None,
        since_last_review=diffs.file_changes(git, review.since, review.tree) if review.since else [],
        last_review_answered=review.since == feature.seen_tree != "",
        approved=feature.approval is not None,
        land=landing_verb(feature),
    )


def incoming(space: Workspace, target: str) -> list[Commit]:
    """A feature made from origin/main needs the commits that a local main is behind by, as themselves."""
    feature, review, git = space.feature, review_of(space.feature), space.repository.git
    from_remote = feature.base_branch.endswith(f"/{target}") and not git.tip(feature.base_branch)
    tip = git.tip(target)
    if (
        target != feature.target
        or tip is None
        or not (from_remote or space.took_from_upstream(review.base, tip))
    ):
        return []
    lacking = diffs.commits_between(git, [tip], [review.base])
    if not lacking or git.commits("--no-merges", review.base, without=[tip, *space.upstream_tips(target)]):
        return []
    # What the target has dropped since the review was not shown as coming with it.
    dropped = review.onto and len(git.commits(review.base, without=[tip, review.onto])) < len(lacking)
    return [] if dropped else lacking
