"""`diff`: a feature's change."""

from typing import NamedTuple

from woodlot.model.feature import Feature
from woodlot.operations.core.fleet import Fleet, repository_of
from woodlot.operations.core.workspace import Workspace
from woodlot.system import diffs


class Change(NamedTuple):
    base: str
    tree: str
    too_large: list[str]  # changed files that looking does not store, so that the tree lacks them
    since_frozen: list[str]  # in review, where the worktree is no longer the tree


def diff(fleet: Fleet, feature: Feature) -> Change:
    """In review, the frozen tree. Otherwise the files as they are, uncommitted and new ones included."""
    space = Workspace(fleet, feature)
    frozen = feature.review if feature.review and feature.review.tree else None
    if frozen and feature.open:
        return Change(frozen.base, frozen.tree, [], space.changed_since(frozen.tree) if space.exists else [])
    landed = frozen if feature.merged_at else None
    if landed and not space.exists:
        return Change(landed.base, landed.tree, [], [])
    base, taken = landed.base if landed else space.fork_point(*space.parents()), space.snapshot()
    return Change(base, taken.tree, taken.large, [])


def patch(feature: Feature, old: str, new: str) -> str:
    return diffs.patch(repository_of(feature).git, old, new)


def changed_files(feature: Feature, old: str, new: str) -> list[diffs.FileChange]:
    return diffs.file_changes(repository_of(feature).git, old, new)
