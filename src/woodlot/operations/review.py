"""The review request: what a person sees before they approve."""

from msgspec.structs import replace

from woodlot.model.feature import Feature, Record, Review
from woodlot.model.lifecycle import Phase
from woodlot.model.names import command
from woodlot.model.patch import weighty
from woodlot.model.problem import Problem
from woodlot.model.standing import landing_verb
from woodlot.model.text import listed
from woodlot.operations.fleet import Fleet, repository_of
from woodlot.operations.ready import submit
from woodlot.operations.run_scripts import CheckFailed
from woodlot.operations.workspace import Workspace
from woodlot.system import diffs
from woodlot.system.diffs import Commit, FileChange
from woodlot.system.git import Git


class ReviewRequest(Record, frozen=True):
    name: str
    branch: str
    base_branch: str
    base_commit: str
    tree: str
    message: str
    checks_passed: bool | None
    checks_summary: str
    files: list[FileChange]
    commits: list[Commit]  # that the branch has already
    history_only: list[str]  # files that those commits touch and the final change does not
    notes: list[str]
    last_reviewed_tree: str | None
    since_last_review: list[FileChange]
    last_review_answered: bool  # if not, the person may never have read the rest
    approved: bool
    land: str  # "merge" or "pr"


def open_review(fleet: Fleet, feature: Feature) -> ReviewRequest:
    """If anything has changed since the tree was frozen, it is checked and frozen again first."""
    fleet.caller.permit("review", feature)
    with fleet.working_on(feature, "checking") as feature:
        space = Workspace(fleet, feature)
        review = review_of(feature)
        if space.snapshot().tree != review.tree or not branch_as_reviewed(space):
            fleet.report.step(f"{feature.name} has changed since it was checked")
            review = _check_again(space)
        space.update(lambda feature: replace(feature, opened_tree=review.tree))
        return current_request(space.feature)


def review_of(feature: Feature) -> Review:
    if feature.review and feature.phase is Phase.REVIEW and feature.open:
        return feature.review
    if not feature.open:
        state = "abandoned" if feature.finished and not feature.merged_at else "merged"
        raise Problem(f"{feature.name} is {state} already", hint="woodlot list")
    raise Problem(
        f"{feature.name} is not ready for review",
        hint=f"wait for its agent, or submit it yourself with `{command('ready', feature.name)}`",
    )


def branch_as_reviewed(space: Workspace) -> bool:
    """The branch is where it was at review or, since the approval, holds exactly the reviewed tree."""
    review, git = review_of(space.feature), space.git
    if git.current_branch() != space.feature.branch:
        return False
    if space.feature.approval:
        return git.tree_of("HEAD") == review.tree
    return space.parents() == review.parents or is_reviewed_commit(space, git.head())


def is_reviewed_commit(space: Workspace, commit: str) -> bool:
    review, git = review_of(space.feature), space.repository.git
    return git.tree_of(commit) == review.tree and tuple(git.parents(commit)) == review.parents


def _check_again(space: Workspace) -> Review:
    try:
        return submit(space)
    except CheckFailed as failure:
        name = space.feature.name
        failure.hint += (
            f"\nfix it and review again, send it back with `{command('revise', name, '-m FEEDBACK')}`,"
            f" or pass it with `{command('ready', name, '--anyway')}`"
        )
        raise


def current_request(feature: Feature) -> ReviewRequest:
    review, git = review_of(feature), repository_of(feature).git
    commits = diffs.commits_between(git, review.base, review.parents[0])
    changed = git.changed_paths(review.base, review.tree)
    history_only = diffs.paths_touched(git, commits) - set(changed)
    pointed_out = [f"Changes {kind}: {listed(paths)}" for kind, paths in weighty(changed).items()]
    files = diffs.file_changes(git, review.base, review.tree)
    if binary := [file.path for file in files if "binary" in file.remarks and file.status != "deleted"]:
        pointed_out.append(f"Binary, so the diff does not show them: {listed(binary)}")
    if drafts := _earlier_versions(git, commits, review.tree) - history_only:
        pointed_out.append(f"The commits on the branch hold earlier versions of: {listed(sorted(drafts))}")
    return ReviewRequest(
        name=feature.name,
        branch=feature.branch,
        base_branch=feature.base_branch,
        base_commit=review.base,
        tree=review.tree,
        message=review.message,
        checks_passed=review.passed,
        checks_summary=review.summary,
        files=files,
        commits=commits,
        history_only=sorted(history_only),
        notes=[*feature.notes, *review.notes, *pointed_out],
        last_reviewed_tree=review.since or None,
        since_last_review=diffs.file_changes(git, review.since, review.tree) if review.since else [],
        last_review_answered=review.since == feature.seen_tree != "",
        approved=feature.approval is not None,
        land=landing_verb(feature),
    )


def _earlier_versions(git: Git, commits: list[Commit], tree: str) -> set[str]:
    """Unless it is squashed, that history lands too, and the diff shows only where it ends."""
    if len(commits) > 20:
        return diffs.paths_touched(git, commits)
    return {
        path
        for commit in commits
        for path in diffs.paths_touched(git, [commit]) & set(git.changed_paths(commit.id, tree))
    }
