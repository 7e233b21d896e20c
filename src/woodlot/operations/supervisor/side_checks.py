"""The checks that nobody waits for: a baseline in the background, and a merged result ahead of its merge."""

import time
from contextlib import ExitStack, suppress

from woodlot.model.feature import Feature
from woodlot.model.lifecycle import Phase
from woodlot.model.problem import Problem
from woodlot.model.text import printable
from woodlot.model.transitions import phases
from woodlot.model.transitions.phases import SideCheck
from woodlot.operations.checks.trial import try_quickly
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.clearance import checks_for
from woodlot.operations.preparation.baseline_runs import baseline_on_the_side
from woodlot.operations.review.frozen import review_of
from woodlot.operations.worktree.check_slots import take_idle_slot
from woodlot.operations.worktree.submodules import share_submodule_commits
from woodlot.store.shelves import WARM, shelf_of
from woodlot.system import locks
from woodlot.system.programs import Killed

_PATIENCE = 30  # seconds that one job waits for a lull, before it makes way for other features' jobs


def run_side_checks(fleet: Fleet, feature: Feature) -> None:
    space = Workspace(fleet, feature)
    if SideCheck.BASELINE in feature.side_checks:
        _baseline(space)
        return
    with (
        locks.lock(fleet.home.repository(space.repository.git_dir) / "ahead.lock", "taking turns"),
        ExitStack() as slot,
    ):
        if _await_lull(space, slot):
            space.ahead = True
            # It is done with before it begins, since whoever needs its place ends it.
            space.update(lambda now: phases.side_check_done(now, SideCheck.AHEAD))
            with suppress(KeyboardInterrupt, Problem):
                _check_ahead(space)


def _baseline(space: Workspace) -> None:
    try:
        baseline_on_the_side(space)
    except Killed:
        raise
    except Problem as problem:
        why = printable(f"not run: {problem.message}")
        space.update(lambda now: phases.record_baseline(now, phases.Baseline(None, why)))
    space.update(lambda now: phases.side_check_done(now, SideCheck.BASELINE))


def _await_lull(space: Workspace, slot: ExitStack) -> bool:
    home, repository = space.fleet.home, space.repository
    others = (
        shelf_of(home, repository.git_dir, WARM).lock,
        repository.turn("landing"),
        home.feature_lock(space.feature.key),
    )
    deadline = time.monotonic() + _PATIENCE
    while space.reload().phase is Phase.REVIEW and (
        any(map(locks.holder, others)) or not take_idle_slot(space, slot)
    ):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.3)
    return True


def _check_ahead(space: Workspace) -> None:
    feature = space.feature
    review, git = review_of(feature), space.landing_git
    tip = git.tip(feature.target)
    if tip and (merged := git.merge_trees(tip, review.tree, base=review.base)).clean:
        share_submodule_commits(space)
        commit = git.private_commit(merged.tree, [tip], f"{feature.name}, merged")
        for checks in checks_for(space):
            try_quickly(
                space, "validation of the merged result, ahead", commit, checks, target=feature.target
            )
