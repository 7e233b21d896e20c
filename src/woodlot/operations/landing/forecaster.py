"""Measuring features' changes and merging them in pairs, with a cache that lasts until their files change."""

import os
import stat
import time
from functools import cache, partial
from typing import NamedTuple

from woodlot.model.checks.digest import digest
from woodlot.model.errors import WoodlotError
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.repository.stacks import open_parent
from woodlot.store.forecasts import Forecasts, Measured, read_forecasts, write_forecasts
from woodlot.system import files, remotes
from woodlot.system.git import EVERY_SUBMODULE
from woodlot.system.index_copy import with_refreshed_index
from woodlot.system.repository import Repository

_FILE_CLOCK_TICK = 0.02  # seconds within which a file can change twice and keep its time
_SECONDS_PER_DAY = 86400
_FIELDS_BEFORE_PATH = {
    "?": 1,
    "1": 8,
    "u": 10,
}  # in a row of `git status --porcelain=v2`, by its first character


class FeatureChange(NamedTuple):
    """A feature's present change, uncommitted work included."""

    workspace: Workspace
    measured: Measured
    paths: set[str]  # the changed paths

    @property
    def feature(self) -> Feature:
        return self.workspace.feature

    @property
    def with_base(self) -> list[str]:
        """The paths where the change conflicts with its target."""
        return self.measured.with_base


class Forecaster:
    """Measures and merges the changes of one repository's features, reusing the results that the last run saved."""

    def __init__(self, fleet: Fleet, repository: Repository) -> None:
        self._fleet = fleet
        self._repository = repository

        # Saved results are dropped when the rules for merging change, and daily, as git may prune their trees.
        rule_files = [
            repository.root / ".gitattributes",
            repository.git_dir / "config",
            repository.git_dir / "info/attributes",
        ]
        cache_key = digest([files.modified_at(file) for file in rule_files], time.time() // _SECONDS_PER_DAY)
        self._saved = read_forecasts(fleet.home, repository.git_dir, cache_key)
        self._results = Forecasts(cache_key)

        self._tip = cache(repository.git.tip)
        self._upstream_tips = cache(partial(remotes.upstream_tips, repository.git))
        self._commit = cache(lambda base, tree: repository.git.private_commit(tree, [base], "forecast"))

    def change_of(self, feature: Feature) -> FeatureChange | None:
        """Measure a feature's change. Return None if it is only on its host or, with a warning, if that fails."""
        workspace = Workspace(self._fleet, feature)
        if feature.host and not feature.review:
            return None  # nothing is fetched until it is submitted

        try:
            tip = self._tip(feature.target)
            if tip is None:
                update = command("update", feature.name)
                self._fleet.warn(f"the base of {feature.name} is gone; `{update}` gives it another")
            if feature.host and feature.review:
                measured = _measure(workspace, feature.review.base, feature.review.tree, tip, stamp="")
            else:
                measured = self._measure_worktree(workspace, tip)
        except WoodlotError as error:
            self._fleet.warn(f"{feature.name} was passed over: {error.message}")
            return None

        self._results.changes[feature.id] = measured
        return FeatureChange(workspace, measured, set(measured.paths))

    def conflicts_of(self, first: FeatureChange, second: FeatureChange) -> list[str]:
        """Return the paths that conflict when two changes are merged."""
        key = f"{first.measured.fork} {first.measured.tree} {second.measured.fork} {second.measured.tree}"
        conflicts = self._saved.pairs.get(key)
        if conflicts is None:
            git = first.workspace.landing_git
            conflicts = git.merge_trees(self._commit_of(first), self._commit_of(second)).conflicts
        self._results.pairs[key] = conflicts
        return conflicts

    def save(self) -> None:
        """Save this run's results for the next, in place of the earlier ones."""
        write_forecasts(self._fleet.home, self._repository.git_dir, self._results)

    def _measure_worktree(self, workspace: Workspace, tip: str | None) -> Measured:
        """Measure a local worktree's change, unless the saved result still holds."""
        stamp = self._stamp(workspace, tip)
        saved = self._saved.changes.get(workspace.feature.id)
        if saved and stamp and saved.stamp == stamp:
            return saved
        tree = workspace.snapshot().tree
        base = workspace.fork_point(*workspace.parents())
        return _measure(workspace, base, tree, tip, stamp=stamp)

    def _commit_of(self, change: FeatureChange) -> str:
        """Return a private commit of a change on its base, for git to merge."""
        try:
            return self._commit(change.measured.fork, change.measured.tree)
        except WoodlotError:  # git has pruned the tree since it was measured
            return self._commit(change.measured.fork, change.workspace.snapshot().tree)

    def _stamp(self, workspace: Workspace, tip: str | None) -> str:
        """Return a digest that changes with the worktree or its target, at the cost of one `git status`.

        It is empty if it cannot be trusted: a changed path is a folder, or too new to tell from its next version.
        """
        feature = workspace.feature
        admin_dir = self._repository.admin_dir(feature.worktree)
        git = workspace.git
        if admin_dir:
            git = with_refreshed_index(git, admin_dir / "index", workspace.files.path)
        rows = git.status(
            "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=all", EVERY_SUBMODULE
        )

        paths = [feature.worktree / _path_in_status_row(row) for row in rows if not row.startswith("#")]
        paths.append(workspace.files.generated_files)
        if admin_dir:
            paths.append(admin_dir / "MERGE_HEAD")

        stats = [path.lstat() for path in paths if os.path.lexists(path)]
        if any(
            stat.S_ISDIR(file.st_mode) or time.time() - file.st_ctime < _FILE_CLOCK_TICK for file in stats
        ):
            return ""
        sizes_and_times = [(file.st_size, file.st_ctime_ns) for file in stats]
        upstream_tips = self._upstream_tips(feature.target, feature.base_branch)
        return digest(rows, sizes_and_times, feature.base_commit, tip, upstream_tips)


def _path_in_status_row(row: str) -> str:
    return row.split(" ", _FIELDS_BEFORE_PATH[row[0]])[-1]


def _measure(workspace: Workspace, base: str, tree: str, tip: str | None, *, stamp: str) -> Measured:
    """Find the paths that change from `base` to `tree`, and those of them that conflict with the target's `tip`."""
    git = workspace.landing_git
    # A stacked feature is not tried against its target, as its parent's branch may lack what the parent submitted.
    is_stacked = open_parent(workspace.fleet, workspace.feature) is not None
    with_base = []
    if tip and tip != base and not is_stacked:
        with_base = git.merge_trees(tip, tree, base=base).conflicts
    return Measured(stamp, base, tree, git.changed_paths(base, tree), with_base)
