"""Landing an approved feature on its target branch."""

from contextlib import suppress

from woodlot.model.feature import Feature, Landing
from woodlot.model.lifecycle import Phase
from woodlot.model.names import command
from woodlot.model.problem import Busy, NotFound, Objection, WrongState
from woodlot.model.purpose import Purpose
from woodlot.model.results import Done
from woodlot.model.text import listed, require_utf8
from woodlot.operations.checks.trial import remove_dead_trials
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.clearance import Candidate, clear, turn_back
from woodlot.operations.landing.merge_commit import combine
from woodlot.operations.landing.move_target import TargetMoved, finish_interrupted, publish
from woodlot.operations.review.approve import approved_commit
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.landed import has_left_target, unlanded
from woodlot.operations.worktree.submodules import share_submodule_commits
from woodlot.system import locks

_ATTEMPTS = 5  # at a target that something other than woodlot keeps moving


@operation("merge")
def merge(fleet: Fleet, feature: Feature, into: str = "", *, anyway: bool = False) -> Done:
    """`anyway` lands it even if the merged result does not pass."""
    require_utf8(into, "the branch")
    # The kill may have come in its post hook, when the record already says merged.
    cut_short = locks.killed_while(fleet.home.feature_lock(feature.key)) == Purpose.MERGING
    with fleet.working_on(feature, Purpose.MERGING) as feature:
        space = Workspace(fleet, feature)
        if feature.merged_at and (feature.finished or not cut_short):
            _require_still_merged(space, into)
            return Done(feature, f"{feature.name} is in {feature.target} already")
        _refuse_wrongly_bare(space)
        # What needs no turn in the queue is done before it, so that it holds nobody up.
        approved = None if feature.landing or feature.merged_at else approved_commit(space)
        with fleet.lock_repository(space.repository, "landing", f"merging {feature.name}"):
            finish_interrupted(fleet, space.repository)
            remove_dead_trials(fleet, space.repository)  # a killed merge may have left one
            if not space.reload().merged_at:
                _land(space, approved or approved_commit(space), into or space.feature.target, anyway)
        scripts.after(space, Phase.MERGED, MERGE_TARGET=space.feature.target)
    return Done(space.feature, f"Merged {feature.name} into {space.feature.target}")


def _require_still_merged(space: Workspace, into: str) -> None:
    feature = space.feature
    verb = "restore" if feature.finished else "revise"
    again = f"`{command(verb, feature.name)}` opens it again, for `ready`, your review and another merge"
    if into not in ("", feature.target):
        raise WrongState(
            f"{feature.name} was merged into {feature.target}, not {into}",
            hint=f"use git to take it to {into}",
        )
    if has_left_target(space):
        raise WrongState(f"{feature.name} was merged, but {feature.target} no longer has it", hint=again)
    if not feature.finished and (work := unlanded(space)):
        raise WrongState(
            f"{feature.name} was merged, but has work since that has not landed: {listed(work)}", hint=again
        )


def _refuse_wrongly_bare(space: Workspace) -> None:
    if space.repository.wrongly_bare():
        raise WrongState(
            f"core.bare is true in {space.repository.root}, which has a checkout that a merge would leave behind",
            hint="woodlot doctor --fix",
        )


def _land(space: Workspace, approved: str, target: str, anyway: bool) -> None:
    _target_tip(space, target)
    scripts.before(space, Phase.MERGED, MERGE_TARGET=target)
    share_submodule_commits(space)
    for _ in range(_ATTEMPTS):
        tip = _target_tip(space, target)
        landing = _checked_landing(space, approved, target, tip, anyway)
        approved_commit(space)  # in the queue or during validation, the worktree may have changed
        with suppress(TargetMoved):
            return publish(space, landing)
    raise Busy(f"{target} keeps moving", hint=command("merge", space.feature.name))


def _checked_landing(space: Workspace, approved: str, target: str, tip: str, anyway: bool) -> Landing:
    try:
        result = combine(space, approved, target, tip)
        if result == tip:
            return Landing(target, tip, result, f"not run: {target} had the change already")
        return Landing(
            target, tip, result, *clear(space, Candidate(result, target, tip, "merge"), anyway=anyway)
        )
    except Objection as failure:
        raise turn_back(space, failure, target, tip) from None


def _target_tip(space: Workspace, target: str) -> str:
    feature = space.feature
    elsewhere = command("merge", feature.name, "--into BRANCH")
    for other in space.fleet.registry.read().unfinished():
        if (other.git_dir, other.branch) == (feature.git_dir, target):
            hint = f"merge {other.name} first, or use `{elsewhere}`" if other.id != feature.id else elsewhere
            raise WrongState(f"{target} is the branch of the feature {other.name}", hint=hint)
    if tip := space.repository.git.tip(target):
        return tip
    raise NotFound(f"the target branch {target} does not exist", hint=elsewhere)
