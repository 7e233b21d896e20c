"""Landing an approved feature on its target branch."""

from contextlib import suppress

from woodlot.model import prompts
from woodlot.model.feature import Feature, Landing
from woodlot.model.lifecycle import Phase
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.operations import run_scripts
from woodlot.operations.approve import approved_commit
from woodlot.operations.combine import combine
from woodlot.operations.fleet import Fleet
from woodlot.operations.publish import TargetMoved, finish_interrupted, publish
from woodlot.operations.review import review_of
from woodlot.operations.revise import send_back
from woodlot.operations.run_scripts import CheckFailed
from woodlot.operations.submodules import share_submodule_commits
from woodlot.operations.trial import remove_trial, validate_aside
from woodlot.operations.workspace import Workspace
from woodlot.system import locks

_ATTEMPTS = 5  # at a target that something other than woodlot keeps moving


def merge(fleet: Fleet, feature: Feature, into: str = "", *, anyway: bool = False) -> Feature:
    """`anyway` lands it even if the merged result fails validation."""
    fleet.caller.permit("merge", feature)
    # The kill may have come in its post hook, when the record already says merged.
    cut_short = locks.killed_while(fleet.home.feature_lock(feature.name)) == "merging"
    with fleet.working_on(feature, "merging") as feature:
        if feature.merged_at and (feature.finished or not cut_short):
            return feature
        space = Workspace(fleet, feature)
        # What needs no turn in the queue is done before it, so that it holds nobody up.
        approved = None if feature.landing or feature.merged_at else approved_commit(space)
        with fleet.lock_repository(space.repository, "landing", f"merging {feature.name}"):
            finish_interrupted(fleet, space.repository)
            remove_trial(space)  # a killed merge may have left one
            space.feature = fleet.current(feature)
            if not space.feature.merged_at:
                _land(space, approved or approved_commit(space), into or space.feature.target, anyway)
        run_scripts.after(space, Phase.MERGED, MERGE_TARGET=space.feature.target)
        return space.feature


def _land(space: Workspace, approved: str, target: str, anyway: bool) -> None:
    _target_tip(space, target)
    run_scripts.before(space, Phase.MERGED, MERGE_TARGET=target)
    share_submodule_commits(space)
    for _ in range(_ATTEMPTS):
        tip = _target_tip(space, target)
        result = _checked_result(space, approved, target, tip, anyway)
        # In the queue or during validation, the worktree may have changed or the commit been reworded.
        built_from, approved = approved, approved_commit(space)
        if approved == built_from:
            with suppress(TargetMoved):
                return publish(space, Landing(target, tip, result))
    raise Problem(f"{target} keeps moving", hint=command("merge", space.feature.name))


def _checked_result(space: Workspace, approved: str, target: str, tip: str, anyway: bool) -> str:
    try:
        result = combine(space, approved, target, tip)
        _validate(space, result, target, anyway)
    except CheckFailed as failure:
        name = space.feature.name
        advice = f"Run `woodlot update` to bring {target} in, then put right what it shows."
        send_back(space, prompts.sent_back(f"{failure.report()}\n\n{advice}"))
        raise Problem(
            f"{name} did not land, and is back in implementing: {failure.message}",
            output=failure.output,
            hint="its agent has been told" if space.feature.agent else command("update", name),
        ) from None
    return result


def _validate(space: Workspace, result: str, target: str, anyway: bool) -> None:
    review = review_of(space.feature)
    if space.repository.git.tree_of(result) == review.tree and not review.carried_over:
        return
    try:
        validate_aside(space, result, target)
    except CheckFailed as failure:
        if anyway:
            space.fleet.report.warn(failure.message)
        elif review.passed is False:  # the person approved a failing change, so this is theirs to decide too
            raise Problem(
                failure.message, output=failure.output, hint=command("merge", space.feature.name, "--anyway")
            ) from None
        else:
            raise


def _target_tip(space: Workspace, target: str) -> str:
    feature = space.feature
    elsewhere = command("merge", feature.name, "--into BRANCH")
    for other in space.fleet.registry.read().unfinished():
        if (other.git_dir, other.branch) == (feature.git_dir, target):
            hint = f"merge {other.name} first, or use `{elsewhere}`" if other.id != feature.id else elsewhere
            raise Problem(f"{target} is the branch of the feature {other.name}", hint=hint)
    if tip := space.repository.git.tip(target):
        return tip
    raise Problem(f"the target branch {target} does not exist", hint=elsewhere)
