"""`diff`: a feature's change."""

from woodlot.model.feature import Feature
from woodlot.operations.fleet import Fleet, repository_of
from woodlot.operations.workspace import Workspace
from woodlot.system import diffs


def diff(fleet: Fleet, feature: Feature, *, skip_large: bool = False) -> tuple[str, str]:
    """The two trees that a feature's change lies between, uncommitted and new files included."""
    space = Workspace(fleet, feature)
    landed = feature.review if feature.merged_at else None
    if landed and not space.exists:
        return landed.base, landed.tree
    base = landed.base if landed else space.fork_point(*space.parents())
    return base, space.snapshot(skip_large=skip_large).tree


def patch(feature: Feature, old: str, new: str) -> str:
    return diffs.patch(repository_of(feature).git, old, new)


def changed_files(feature: Feature, old: str, new: str) -> list[diffs.FileChange]:
    return diffs.file_changes(repository_of(feature).git, old, new)
