"""What git says of each worktree: whether it is dirty, how far it is ahead and behind, and what stops its next step.

This takes one git process for each worktree, and a few for each repository.
"""

import os
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from woodlot.model.errors import WoodlotError
from woodlot.model.features.display_state import Obstacle
from woodlot.model.features.record import Feature
from woodlot.model.text import listed
from woodlot.operations.core.fleet import Fleet, repository_gone
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.queries.merge_obstacles import ObstacleFinder
from woodlot.operations.worktree.landed import unlanded, was_dropped, was_reverted
from woodlot.system.git import linked_git_dir
from woodlot.system.git_damage import find_damage
from woodlot.system.index_copy import with_refreshed_index
from woodlot.system.repository import Repository
from woodlot.system.worktrees import command_to_return_to_branch


class GitState(NamedTuple):
    """What git says of one feature. The defaults mean that git was not asked, or could not tell."""

    dirty: bool | None = None
    ahead: int | None = None
    behind: int | None = None
    drifted: bool = False  # the feature has changed since its approval
    unlanded: str = ""  # why the target lacks some of a merged feature
    reverted: bool = False  # it was merged, and a later commit has taken its change out
    damage: str = ""  # what is wrong with its repository or its git files
    obstacle: Obstacle | None = None  # what stops its next step
    members: "tuple[GitState, ...]" = ()  # across repositories, the state of each


def git_states(fleet: Fleet, features: list[Feature]) -> dict[str, GitState]:
    """Return the git state of each feature, by key. The worktrees are read in parallel."""
    reader = _GitStateReader(fleet)
    if len(features) <= 1:
        return {feature.key: reader.read(feature) for feature in features}

    # Imported here for speed: a command about one feature needs no threads.
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:
        states = pool.map(reader.read, features)
        return {feature.key: state for feature, state in zip(features, states, strict=True)}


class _GitStateReader:
    """Reads features' git states, and caches the answers that several features share."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._branch_tip = cache(_branch_tip)
        self._count_commits = cache(_count_commits)
        self._obstacles = ObstacleFinder()

    def read(self, feature: Feature) -> GitState:
        """Return a feature's git state, which sums up that of all its repositories."""
        if not feature.group:
            return self._read_one(feature)
        records = self._fleet.registry.read().members(feature)
        return _summed_up(records, [self._read_one(record) for record in records])

    def _read_one(self, feature: Feature) -> GitState:
        """Return the git state of one worktree. If git fails, the state names the damage instead."""
        if feature.host:  # its host reports everything else
            return GitState(obstacle=self._merge_obstacle(feature) if feature.approval else None)
        workspace = Workspace(self._fleet, feature)
        if feature.finished:
            return GitState(reverted=self._was_reverted(workspace))
        try:
            return self._read_worktree(workspace)
        except (WoodlotError, OSError):  # a worktree or a repository that has gone must not hide the others
            return GitState(damage=_describe_damage(workspace))

    def _read_worktree(self, workspace: Workspace) -> GitState:
        """Run `git status` in a local worktree, then check what matters in the feature's phase."""
        feature = workspace.feature
        repository = workspace.repository
        git = workspace.git
        admin_dir = linked_git_dir(feature.worktree)
        if admin_dir:
            git = with_refreshed_index(git, admin_dir / "index", workspace.files.path)

        status = git.status("--porcelain=v2", "--branch", "--no-ahead-behind")
        head = status[0].split()[-1]
        dirty = any(_is_work(workspace, row) for row in status if not row.startswith("#"))
        target_tip = self._branch_tip(repository, feature.target) or feature.base_commit
        ahead = self._count_commits(repository, head, target_tip, feature.base_commit)
        behind = self._count_commits(repository, target_tip, head)
        state = GitState(dirty, ahead, behind)

        if feature.open and f"# branch.head {feature.branch}" not in status:
            reason = f"its worktree is not on its branch {feature.branch}"
            off_branch = Obstacle(reason, command_to_return_to_branch(workspace.git, feature.branch))
            return state._replace(obstacle=off_branch)

        is_as_approved = not dirty and feature.approval is not None and head == feature.approval.commit
        if feature.approval and feature.open:
            if not is_as_approved and _is_request_outdated(workspace):
                return state._replace(drifted=True)
            return state._replace(obstacle=self._merge_obstacle(feature))

        if feature.merged_at:
            target_has_head = is_as_approved and not ahead and head != feature.base_commit
            in_target = feature.landing is None or feature.landing.after == target_tip or target_has_head
            reason = _describe_unlanded(workspace, changed=not is_as_approved, target_moved=not in_target)
            return state._replace(unlanded=reason, reverted=self._was_reverted(workspace))
        return state

    def _was_reverted(self, workspace: Workspace) -> bool:
        feature = workspace.feature
        with suppress(WoodlotError, OSError):  # as below
            if feature.merged_at and feature.landed_commit != workspace.repository.git.tip(feature.target):
                return was_reverted(workspace)
        return False

    def _merge_obstacle(self, feature: Feature) -> Obstacle | None:
        """Return why `merge` would refuse the feature, or None if it would not or if git cannot tell."""
        with suppress(WoodlotError, OSError):  # in a read-only sandbox, git cannot try a merge
            target_tip = self._branch_tip(self._fleet.repository(feature), feature.target)
            return self._obstacles.obstacle(Workspace(self._fleet, feature), target_tip)
        return None


def _summed_up(records: list[Feature], states: list[GitState]) -> GitState:
    """Return one state for a group, with the first thing that is wrong with any member."""
    pairs = list(zip(records, states, strict=True))
    is_known = all(state.ahead is not None for state in states)
    obstacles = [
        state.obstacle._replace(reason=record.labelled(state.obstacle.reason))
        for record, state in pairs
        if state.obstacle
    ]
    reverted = [record for record, state in pairs if state.reverted]
    is_all_reverted = bool(reverted) and len(reverted) == sum(not record.landed_nothing for record in records)
    reasons = [record.labelled(state.unlanded) for record, state in pairs if state.unlanded]
    if not is_all_reverted:
        reasons += [
            record.labelled(f"a later commit on {record.target} has reverted it") for record in reverted
        ]
    return GitState(
        dirty=any(state.dirty for state in states) if is_known else None,
        ahead=sum(state.ahead or 0 for state in states) if is_known else None,
        behind=sum(state.behind or 0 for state in states) if is_known else None,
        drifted=any(state.drifted for state in states),
        unlanded=reasons[0] if reasons else "",
        reverted=is_all_reverted,
        damage=next((record.labelled(state.damage) for record, state in pairs if state.damage), ""),
        obstacle=obstacles[0] if obstacles else None,
        members=tuple(states),
    )


def _is_request_outdated(workspace: Workspace) -> bool:
    # Imported here for speed: an approved worktree has seldom been touched.
    from woodlot.operations.review.location.interface import location_of

    return location_of(workspace).is_request_outdated()


def _describe_unlanded(workspace: Workspace, *, changed: bool, target_moved: bool) -> str:
    """Say why the target lacks some of a merged feature, or return "". The flags say which slow checks are needed."""
    if target_moved and was_dropped(workspace):
        return f"{workspace.feature.target} no longer has it"
    if not changed:
        return ""
    work = unlanded(workspace)
    return f"it has work since the merge: {listed(work)}" if work else ""


def _describe_damage(workspace: Workspace) -> str:
    """Say what is wrong with a feature's repository or git files, or return "" if nothing is found."""
    feature = workspace.feature
    if not feature.finished and not workspace.repository.git_dir.is_dir():
        return repository_gone(workspace.repository).message
    with suppress(WoodlotError, OSError):
        if workspace.exists and feature.phase:
            fault = find_damage(workspace.repository, feature.worktree, feature.branch)
            if fault:
                return fault.value
    return ""


def _branch_tip(repository: Repository, branch: str) -> str | None:
    return repository.git.tip(branch)


def _count_commits(repository: Repository, commit: str, *without: str) -> int:
    """Count the commits that `commit` reaches and none of `without` does."""
    if commit in without:
        return 0
    return int(repository.git.text("rev-list", "--count", commit, "--not", *without))


def _is_work(workspace: Workspace, row: str) -> bool:
    """Whether a row of `git status` is more than an untracked file that a script wrote and nobody has edited."""
    return not (row.startswith("? ") and workspace.generated_files.unchanged(row.removeprefix("? ")))
