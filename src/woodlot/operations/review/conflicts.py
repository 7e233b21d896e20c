"""What a request would conflict with: its target, and the other requests for that target."""

from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Record, Review
from woodlot.model.review.patch import with_folders
from woodlot.model.text import listed
from woodlot.operations.core.lookup import unfinished_in
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.stacks import open_parent
from woodlot.system.git import Git


class Clashes(Record, frozen=True):
    """The paths where a request would conflict."""

    with_target: list[str]  # with the branch that it lands on
    with_features: dict[str, list[str]]  # with each other feature in review, if that landed first

    def notes(self, target: str) -> list[str]:
        others = {f"{name}, which is in review too,": paths for name, paths in self.with_features.items()}
        found = {target: self.with_target} | others
        return [f"Conflicts with {what} in {listed(paths)}" for what, paths in found.items() if paths]


def conflicts_with_target(workspace: Workspace, review: Review) -> set[str]:
    return _conflicts(workspace, review, _onto(workspace, review))


def _git(workspace: Workspace) -> Git:
    return workspace.landing_git if workspace.exists else workspace.repository.git


def _onto(workspace: Workspace, review: Review) -> str:
    """A target that is behind the base lacks commits that land with the feature."""
    git = workspace.repository.git
    tip = git.tip(workspace.feature.target) or review.base
    behind = tip == review.base or git.is_ancestor(tip, review.base)
    return review.base if behind or open_parent(workspace.fleet, workspace.feature) else tip


def _conflicts(workspace: Workspace, review: Review, tree: str) -> set[str]:
    if tree == review.base:
        return set()
    return set(_git(workspace).merge_trees(tree, review.tree, base=review.base).conflicts)


def clashes_of(workspace: Workspace, review: Review) -> Clashes:
    feature, git, onto = workspace.feature, _git(workspace), _onto(workspace, review)
    with_target = _conflicts(workspace, review, onto)
    paths, with_features = set(git.changed_paths(review.base, review.tree)), {}
    for other in unfinished_in(workspace.fleet, workspace.repository):
        theirs = other.review if other.phase is Phase.REVIEW and other.open else None
        if (
            not (theirs and theirs.tree)
            or other.id == feature.id
            or other.target != feature.target
            or other.is_rival_of(feature)
        ):
            continue
        their_paths = set(git.changed_paths(theirs.base, theirs.tree))
        if with_folders(paths) & their_paths or paths & with_folders(their_paths):
            landed = git.merge_trees(onto, theirs.tree, base=theirs.base)
            if found := _conflicts(workspace, review, landed.tree) - with_target:
                with_features[other.name] = sorted(found)
    return Clashes(sorted(with_target), with_features)
