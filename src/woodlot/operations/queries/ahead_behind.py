"""Whether worktrees are dirty, and how far ahead and behind: one git process for each, and a few per repository."""

import os
from concurrent.futures import ThreadPoolExecutor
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
from woodlot.operations.review.location.interface import location_of
from woodlot.operations.worktree.landed import unlanded, was_dropped
from woodlot.system.git_damage import damage
from woodlot.system.index_copy import with_settled_index
from woodlot.system.repository import Repository
from woodlot.system.worktrees import way_back_to_branch


class GitState(NamedTuple):
    dirty: bool | None = None
    ahead: int | None = None
    behind: int | None = None
    drifted: bool = False  # it has changed since its approval
    unlanded: str = ""  # why the target lacks some of a merged feature
    damage: str = ""  # to its repository or its git files
    obstacle: Obstacle | None = None  # to its next step


def git_states(fleet: Fleet, features: list[Feature]) -> dict[str, GitState]:
    """By key."""
    tip = cache(lambda repository, target: repository.git.tip(target))
    count = cache(_count)
    obstacles = ObstacleFinder()

    def obstacle(feature: Feature) -> Obstacle | None:
        with suppress(WoodlotError, OSError):  # in a read-only sandbox, git cannot try a merge
            target_tip = tip(fleet.repository(feature), feature.target)
            return obstacles.obstacle(Workspace(fleet, feature), target_tip)
        return None

    def state(feature: Feature) -> GitState:
        if feature.host:
            return GitState(
                obstacle=obstacle(feature) if feature.approval else None
            )  # its host says the rest
        workspace, repository = Workspace(fleet, feature), fleet.repository(feature)
        try:
            git, admin_dir = workspace.git, repository.admin_dir(feature.worktree)
            git = with_settled_index(git, admin_dir / "index", workspace.files.path) if admin_dir else git
            status = git.status("--porcelain=v2", "--branch", "--no-ahead-behind")
            head, dirty = status[0].split()[-1], not status[-1].startswith("#")
            base = tip(repository, feature.target) or feature.base_commit
            found = GitState(
                dirty, count(repository, head, base, feature.base_commit), count(repository, base, head)
            )
            if feature.open and f"# branch.head {feature.branch}" not in status:
                reason = f"its worktree is not on its branch {feature.branch}"
                off_branch = Obstacle(reason, way_back_to_branch(workspace.git, feature.branch))
                return found._replace(obstacle=off_branch)
            if feature.approval and feature.open:  # does the approval still hold?
                untouched = not dirty and head == feature.approval.commit
                drifted = not untouched and location_of(workspace).is_request_outdated()
                return found._replace(drifted=drifted, obstacle=None if drifted else obstacle(feature))
            if feature.merged_at:
                untouched = not dirty and feature.approval is not None and head == feature.approval.commit
                reached = untouched and not found.ahead and head != feature.base_commit
                in_target = feature.landing is None or feature.landing.after == base or reached
                return found._replace(
                    unlanded=_unlanded(workspace, changed=not untouched, moved=not in_target)
                )
        except (WoodlotError, OSError):  # a worktree or a repository that has gone must not hide the others
            return GitState(damage=_damage(workspace))
        return found

    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:
        return dict(zip((feature.key for feature in features), pool.map(state, features), strict=True))


def _unlanded(workspace: Workspace, *, changed: bool, moved: bool) -> str:
    if moved and was_dropped(workspace):
        return f"{workspace.feature.target} no longer has it"
    work = unlanded(workspace) if changed else []
    return f"it has work since the merge: {listed(work)}" if work else ""


def _damage(workspace: Workspace) -> str:
    feature = workspace.feature
    if not feature.finished and not workspace.repository.git_dir.is_dir():
        return repository_gone(workspace.repository).message
    with suppress(WoodlotError, OSError):
        if (
            workspace.exists
            and feature.phase
            and (harm := damage(workspace.repository, feature.worktree, feature.branch))
        ):
            return harm.value
    return ""


def _count(repository: Repository, commit: str, *without: str) -> int:
    return (
        0 if commit in without else int(repository.git.text("rev-list", "--count", commit, "--not", *without))
    )
