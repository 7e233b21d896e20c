"""Bringing what an earlier release stored up to date. No other code knows of the old forms."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from woodlot.model import shared_names
from woodlot.model.features.record import NO_COMMAND, Checks, Feature
from woodlot.store.home import Home
from woodlot.system import folders, worktrees

UP_TO_DATE = "layout-2"  # an empty file that marks a fleet folder as upgraded


def upgrade_feature(feature: Feature) -> Feature:
    """Fill in what a record of version 0.1 lacks. Every stored record passes through here as it is read."""
    agent = feature.agent
    review = feature.review
    approval = feature.approval
    pr = feature.pr
    if agent and agent.confined and not agent.confine:  # only --confine made an agent confined
        feature = replace(feature, agent=replace(agent, confine="always"))
    if review and review.checks is None and review.summary == NO_COMMAND:
        feature = replace(feature, review=replace(review, checks=Checks("", "")))
    if review and approval and approval.of is None:
        submission = replace(review.submission, parents=(approval.commit,))
        feature = replace(feature, approval=replace(approval, of=submission))
    if pr and feature.tracked and not pr.base:
        is_pushed = approval is not None and approval.tree == pr.pushed_tree
        approved_at = approval.at if approval and is_pushed else ""
        feature = replace(feature, pr=replace(pr, base=feature.target, approved_at=approved_at))
    return feature


def upgrade_folder(home: Home, read_features: Callable[[], Iterable[Feature]]) -> None:
    """Bring the fleet folder's layout and permissions up to date.

    Every step can be repeated, so two commands at once, or one after a kill, do no harm.
    """
    if (home.path / UP_TO_DATE).exists():
        return
    for folder in home.secrets:
        folder.mkdir(exist_ok=True)
    for feature_folder in home.path.glob("features/*/"):
        move_environments(feature_folder)
    for git_dir_file in home.path.glob("repos/*/git-dir"):
        _make_repository_files_private(git_dir_file)
    for feature in read_features():
        if not (feature.host or feature.adopted):
            worktrees.make_private(feature.worktree)
    (home.path / "confines-by-default").unlink(missing_ok=True)
    folders.delete(home.path / "told")
    (home.path / UP_TO_DATE).touch()


def move_environments(feature_folder: Path) -> None:
    """Move a feature's saved environments to the folder that confined processes cannot read.

    Up to version 0.2, they were in the feature's own folder, which other agents can read.
    """
    destination = feature_folder.parents[1] / shared_names.ENVIRONMENTS / feature_folder.name
    for file in feature_folder.glob("*environment.json*"):
        with suppress(OSError):  # another command has moved it, or this one is confined
            destination.mkdir(parents=True, exist_ok=True)
            file.rename(destination / file.name)


def _make_repository_files_private(git_dir_file: Path) -> None:
    """Make woodlot's folder private in the git directory that this file names.

    The trash and the spares are in that folder, or beside the repository's worktrees.
    """
    with suppress(OSError, ValueError):
        folders.make_private(Path(git_dir_file.read_text(), "woodlot"))
