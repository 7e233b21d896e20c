"""Measuring features' changes and merging them in pairs, once for each state of their files."""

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
from woodlot.system.index_copy import with_settled_index
from woodlot.system.repository import Repository

_TICK = 0.02  # seconds within which a file can change twice and keep its time


class Change(NamedTuple):
    workspace: Workspace
    measured: Measured
    paths: set[str]

    @property
    def feature(self) -> Feature:
        return self.workspace.feature

    @property
    def with_base(self) -> list[str]:
        return self.measured.with_base


class Forecaster:
    """For one repository."""

    def __init__(self, fleet: Fleet, repository: Repository) -> None:
        self.fleet, self.repository = fleet, repository
        settings = [
            repository.root / ".gitattributes",
            *(repository.git_dir / name for name in ("config", "info/attributes")),
        ]
        # By the day, since git may prune trees that nothing refers to.
        rules = digest([files.modified_at(file) for file in settings], time.time() // 86400)
        self._before = read_forecasts(fleet.home, repository.git_dir, rules)
        self._now = Forecasts(rules)
        self._tip = cache(repository.git.tip)
        self._upstreams = cache(partial(remotes.upstream_tips, repository.git))
        self._commit = cache(lambda fork, tree: repository.git.private_commit(tree, [fork], "forecast"))

    def change_of(self, feature: Feature) -> Change | None:
        workspace = Workspace(self.fleet, feature)
        if feature.host and not feature.review:
            return None  # until it is submitted, its change is only on its host
        try:
            if (tip := self._tip(feature.target)) is None:
                self.fleet.warn(
                    f"the base of {feature.name} is gone; `{command('update', feature.name)}` gives it another"
                )
            if feature.host and feature.review:
                measured = _measure(workspace, feature.review.base, feature.review.tree, "", tip)
            else:
                measured = self._measure_worktree(workspace, tip)
        except WoodlotError as problem:
            self.fleet.warn(f"{feature.name} was passed over: {problem.message}")
            return None
        self._now.changes[feature.id] = measured
        return Change(workspace, measured, set(measured.paths))

    def conflicts_of(self, first: Change, second: Change) -> list[str]:
        key = " ".join(
            part for change in (first, second) for part in (change.measured.fork, change.measured.tree)
        )
        if (found := self._before.pairs.get(key)) is None:
            found = first.workspace.landing_git.merge_trees(
                self._commit_of(first), self._commit_of(second)
            ).conflicts
        self._now.pairs[key] = found
        return found

    def save(self) -> None:
        write_forecasts(self.fleet.home, self.repository.git_dir, self._now)

    def _measure_worktree(self, workspace: Workspace, tip: str | None) -> Measured:
        stamp = self._stamp(workspace, tip)
        known = self._before.changes.get(workspace.feature.id)
        if known and stamp and known.stamp == stamp:
            return known
        tree = workspace.snapshot().tree
        return _measure(workspace, workspace.fork_point(*workspace.parents()), tree, stamp, tip)

    def _commit_of(self, change: Change) -> str:
        try:
            return self._commit(change.measured.fork, change.measured.tree)
        except WoodlotError:  # git has pruned the tree since
            return self._commit(change.measured.fork, change.workspace.snapshot().tree)

    def _stamp(self, workspace: Workspace, tip: str | None) -> str:
        """One `git status`, as `list` takes. Empty if a file is too new to tell from its next version."""
        feature, admin_dir = workspace.feature, self.repository.admin_dir(workspace.feature.worktree)
        git = (
            with_settled_index(workspace.git, admin_dir / "index", workspace.files.path)
            if admin_dir
            else workspace.git
        )
        rows = git.status(
            "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=all", EVERY_SUBMODULE
        )
        fields_before_path = {"?": 1, "1": 8, "u": 10}
        paths = [
            feature.worktree / row.split(" ", fields_before_path[row[0]])[-1] for row in rows if row[0] != "#"
        ]
        paths += [workspace.files.byproducts, *([admin_dir / "MERGE_HEAD"] if admin_dir else ())]
        found = [path.lstat() for path in paths if os.path.lexists(path)]
        if any(stat.S_ISDIR(file.st_mode) or time.time() - file.st_ctime < _TICK for file in found):
            return ""
        upstreams = self._upstreams(feature.target, feature.base_branch)
        return digest(
            rows, [(file.st_size, file.st_ctime_ns) for file in found], feature.base_commit, tip, upstreams
        )


def _measure(workspace: Workspace, fork: str, tree: str, stamp: str, tip: str | None) -> Measured:
    git = workspace.landing_git
    stacked = open_parent(workspace.fleet, workspace.feature)  # whose branch may lack what it has submitted
    with_base = git.merge_trees(tip, tree, base=fork).conflicts if tip and tip != fork and not stacked else []
    return Measured(stamp, fork, tree, git.changed_paths(fork, tree), with_base)
