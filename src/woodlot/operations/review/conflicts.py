"""What a request would conflict with: its target, and the other requests for that target."""

from itertools import chain

from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Feature, Record, Review
from woodlot.model.landing.conflict_rules import union_advice
from woodlot.model.review.patch import with_folders
from woodlot.model.text import listed
from woodlot.operations.core.lookup import unfinished_in
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.fetch import followed_remote
from woodlot.operations.repository.stacks import open_parent
from woodlot.system.git import Git


class RequestConflicts(Record, frozen=True):
    """The paths where a request would conflict."""

    with_target: list[str]  # the paths that conflict with the branch that it lands on
    with_features: dict[str, list[str]]  # the same for each other feature in review, if that landed first

    def notes(self, target: str) -> list[str]:
        """Return a note for the review about each of these conflicts."""
        notes = []
        if self.with_target:
            notes.append(f"Conflicts with {target} in {listed(self.with_target)}")
        for name, paths in self.with_features.items():
            if paths:
                notes.append(f"Conflicts with {name}, which is in review too, in {listed(paths)}")
        # This request is one more of the features that conflict in each of those files.
        own_paths = chain(self.with_target, *self.with_features.values())
        return notes + union_advice([own_paths, *self.with_features.values()])


def conflicts_with_target(workspace: Workspace, review: Review) -> set[str]:
    """Return the paths where the request would conflict with its target."""
    return _conflicting_paths(workspace, review, _commit_to_land_on(workspace, review))


def conflicts_with_latest(workspace: Workspace, review: Review) -> set[str]:
    """Return the paths where the request conflicts with what `update` would bring in, as far as that is fetched."""
    feature = workspace.feature
    git = workspace.repository.git
    remote = followed_remote(git, feature)
    if not remote or open_parent(workspace.fleet, feature):
        return conflicts_with_target(workspace, review)
    return _conflicting_paths(
        workspace, review, git.resolve(f"refs/remotes/{remote}/{feature.target}") or review.base
    )


def request_conflicts(workspace: Workspace, review: Review) -> RequestConflicts:
    """Find where the request would conflict with its target, and with each other request if that landed first."""
    git = _merging_git(workspace)
    onto = _commit_to_land_on(workspace, review)
    with_target = _conflicting_paths(workspace, review, onto)
    paths = set(git.changed_paths(review.base, review.tree))

    with_features = {}
    for other in unfinished_in(workspace.fleet, workspace.repository):
        other_review = _request_that_may_land_first(other, workspace.feature)
        if other_review is None:
            continue
        other_paths = set(git.changed_paths(other_review.base, other_review.tree))
        overlaps = with_folders(paths) & other_paths or paths & with_folders(other_paths)
        if not overlaps:
            continue

        with_other_landed = git.merge_trees(onto, other_review.tree, base=other_review.base).tree
        conflicts = _conflicting_paths(workspace, review, with_other_landed) - with_target
        if conflicts:
            with_features[other.name] = sorted(conflicts)
    return RequestConflicts(sorted(with_target), with_features)


def _request_that_may_land_first(other: Feature, feature: Feature) -> Review | None:
    """Return the request of `other`, if it is in review for the same target and is no attempt at the same task."""
    if not (other.phase is Phase.REVIEW and other.open and other.review and other.review.tree):
        return None
    if other.id == feature.id or other.target != feature.target or other.is_rival_of(feature):
        return None
    return other.review


def _merging_git(workspace: Workspace) -> Git:
    """Return the git to try merges with: the one that a landing uses, if the worktree is here."""
    return workspace.landing_git if workspace.exists else workspace.repository.git


def _commit_to_land_on(workspace: Workspace, review: Review) -> str:
    """Return the target's tip, or the request's base if the target has yet to gain that."""
    git = workspace.repository.git
    tip = git.tip(workspace.feature.target) or review.base
    # A target that is behind the base lacks commits that land with the feature.
    is_behind = tip == review.base or git.is_ancestor(tip, review.base)
    if is_behind or open_parent(workspace.fleet, workspace.feature):
        return review.base
    return tip


def _conflicting_paths(workspace: Workspace, review: Review, onto: str) -> set[str]:
    """Return the paths that conflict when the request is merged onto a commit or tree."""
    if onto == review.base:
        return set()
    return set(_merging_git(workspace).merge_trees(onto, review.tree, base=review.base).conflicts)
