"""The pass that lets a commit land or be pushed. It comes from a clean checkout of that very commit."""

from typing import NamedTuple

from woodlot.model.feature import NO_COMMAND, Checks, Review
from woodlot.model.landing_hints import landing_command
from woodlot.model.names import command
from woodlot.model.problem import CheckFailed, Objection, RunnerFailed
from woodlot.model.text import listed
from woodlot.operations.checks.trial import failed_alone, try_again, try_alone, try_cleanly, try_quickly
from woodlot.operations.checks.validation import Verdict, runner_failed
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.review.frozen import review_of
from woodlot.operations.worktree.byproducts import ignored_work
from woodlot.store.settings import CONFIG_FILE


class Clearance(NamedTuple):
    summary: str  # it names no command, as it may be published
    waived: bool = False
    flaky: bool = False


class Candidate(NamedTuple):
    commit: str
    target: str
    tip: str  # of the target
    verb: str  # the command that is landing it
    failed_before: bool = False  # in a train, so that it has had its first run
    on_the_same_footing: bool = True  # if not, a feature that landed since may have mended the target


def checks_for(space: Workspace) -> list[Checks]:
    """Those that it was reviewed under, and today's, so that no change of settings lets more through."""
    reviewed = review_of(space.feature).checks
    wanted = {reviewed.validation: reviewed} if reviewed and reviewed.validation else {}
    if (today := space.checks).validation and (today.setup or today.validation not in wanted):
        wanted[today.validation] = today
    return list(wanted.values())


def clear(space: Workspace, candidate: Candidate, *, anyway: bool) -> Clearance:
    """Raises Objection if the feature is at fault, and a plain CheckFailed if that is for a person to decide."""
    review = review_of(space.feature)
    if wanted := checks_for(space):
        cleared = [_clear_by(space, checks, candidate, anyway) for checks in wanted]
        return next((clearance for clearance in cleared if clearance.waived or clearance.flaky), cleared[-1])
    if review.had_no_command or space.config.validation_command == "":
        return Clearance(NO_COMMAND)
    if anyway:
        return Clearance("not checked, by --anyway", waived=True)
    raise CheckFailed(
        f"{space.feature.name} was reviewed under a validation command that can no longer be found",
        hint=f"put {CONFIG_FILE} back, or `{_waiver(space, candidate)}`",
    )


def _waiver(space: Workspace, candidate: Candidate) -> str:
    return landing_command(candidate.verb, space.feature, candidate.target, "--anyway")


def _clear_by(space: Workspace, checks: Checks, candidate: Candidate, anyway: bool) -> Clearance:
    review, name, target = review_of(space.feature), space.feature.name, candidate.target
    judged_at_ready = _judged_at_ready(space, review, checks, candidate.commit)
    # At `ready`, a person may have said so of this very tree.
    waived = anyway or (judged_at_ready and (review.passed is False or (review.waived and not review.passed)))
    try:
        verdict = _verdict(space, checks, candidate, waived=waived)
    except RunnerFailed as broken:
        if not anyway:
            raise
        verdict = runner_failed(broken)
    if (failure := verdict.failure) is None:
        return passed(space, verdict)
    if waived:
        space.fleet.warn(failure.message)
        return Clearance(f"{verdict.summary}, and let through by --anyway", waived=True)

    waive = _waiver(space, candidate)
    if review.passed is False:  # the person approved a failing change, so this is theirs to decide too
        raise CheckFailed(failure.message, output=failure.output, hint=waive)
    lacking = [] if space.feature.host else ignored_work(space)
    lacks = f"; a clean checkout lacks what git ignores in the worktree: {listed(lacking)}" if lacking else ""
    alone = try_alone(space, candidate.tip, checks, target)
    brings_the_check = alone.lacks_script and not verdict.lacks_script
    if alone.passed or brings_the_check:
        raise Objection(failure.message + lacks, output=failure.output)
    if judged_at_ready and review.passed:
        space.fleet.warn(
            f"{target} itself cannot pass in a clean checkout, so {name} goes by its pass in the worktree{lacks}"
        )
        return Clearance(f"{review.summary}, in the worktree only: {target} cannot pass in a clean checkout")
    in_worktree = f"check it in its worktree with `{command('update', name)}` and `{command('ready', name)}`"
    # `update` brings in only the feature's own target, and only a pass on this machine would count.
    would_help = target == space.feature.target and not (space.feature.host or space.config.check_runner)
    raise CheckFailed(
        f"{failure.message}, and {target} alone does not pass in a clean checkout either{lacks}",
        output=failure.output,
        hint=f"{in_worktree if would_help else f'fix {target}'}, or `{waive}`",
    )


def _verdict(space: Workspace, checks: Checks, candidate: Candidate, *, waived: bool) -> Verdict:
    """Nothing is blamed for a failure until it has failed again, in a cold checkout."""
    commit, target = candidate.commit, candidate.target
    what = f"validation of the {'merged result' if candidate.verb == 'merge' else 'approved commit'}"
    if waived:
        return try_cleanly(space, what, commit, checks, target=target)
    if candidate.failed_before:
        return try_again(space, what, commit, checks, target=target, flaky=candidate.on_the_same_footing)
    first = try_quickly(space, what, commit, checks, target=target)
    if first.passed or (first.lacks_script and not first.warm) or failed_alone(space, candidate.tip, checks):
        return first
    space.fleet.report.step("That failed, so it is run once more, in a cold checkout")
    return try_again(space, what, commit, checks, target=target, flaky=first.passed is False)


def passed(space: Workspace, verdict: Verdict) -> Clearance:
    if not verdict.flaky:
        return Clearance(verdict.summary)
    space.fleet.warn(
        f"the check of {space.feature.name} is flaky: it failed, then passed when run cold; see {space.files.log}"
    )
    return Clearance(f"{verdict.summary} (flaky: it failed once)", flaky=True)


def _judged_at_ready(space: Workspace, review: Review, checks: Checks, commit: str) -> bool:
    same_command = review.checks is None or review.checks.validation == checks.validation
    believed = not (review.carried_over or space.feature.host)  # a host's word excuses nothing
    return same_command and believed and space.repository.git.tree_of(commit) == review.tree
