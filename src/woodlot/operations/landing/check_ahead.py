"""The check ahead: checking the commit that a request would land as, while it waits for a person."""

import time
from contextlib import ExitStack

from woodlot.model.errors import CheckError, WoodlotError
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.record import Feature, MergeCheck, Review
from woodlot.model.text import printable
from woodlot.model.transitions import reviews
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.merge_check import (
    Candidate,
    Diagnosis,
    checks_on,
    diagnose,
    explanation,
    record,
)
from woodlot.operations.landing.merge_commit import combine
from woodlot.operations.landing.reject import reject
from woodlot.operations.review.frozen import commit_request, review_of
from woodlot.operations.worktree.check_slots import take_slot_for_check_ahead
from woodlot.operations.worktree.submodules import share_submodule_commits
from woodlot.system import clock, locks
from woodlot.system.programs import Killed

_PATIENCE = 30  # seconds that one job waits for its turn, before it makes way for other features' jobs


def check_ahead(workspace: Workspace) -> None:
    """Record the result on the request. If this returns without one, the supervisor starts it again."""
    with ExitStack() as slot:
        if not _await_turn(workspace, slot):
            return
        workspace.ahead = True
        review = review_of(workspace.feature)
        try:
            candidate = _candidate(workspace, review)
            if not checks_on(workspace, candidate.commit):
                raise CheckError("there is no validation command")
            diagnosis = diagnose(workspace, candidate)
        except Killed:
            raise
        except WoodlotError as problem:
            _record_not_run(workspace, review, problem)
            return
    workspace.ahead = False
    if diagnosis.verdict.failure and not diagnosis.of_target and _send_back(workspace, candidate, diagnosis):
        return
    record(workspace, candidate, diagnosis)


def _await_turn(workspace: Workspace, slot: ExitStack) -> bool:
    """Wait for a check slot, and for any command that may change the request or the target."""
    others = (workspace.repository.turn("landing"), workspace.fleet.home.feature_lock(workspace.feature.key))
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        if not any(map(locks.holder, others)) and take_slot_for_check_ahead(workspace, slot):
            return workspace.reload().awaits_check_ahead
        time.sleep(0.2)
    return False


def _candidate(workspace: Workspace, review: Review) -> Candidate:
    """Build the commits that `approve` and then `merge` or `pr` would, but unsigned: a key may need a person."""
    feature = workspace.feature
    share_submodule_commits(workspace)
    commit = (
        feature.approval.commit if feature.approval else commit_request(workspace.gate_git.unsigned(), review)
    )
    if landing_verb(feature) == "pr":
        return Candidate(commit, feature.target, review.base, "the commit to be pushed")
    tip = workspace.repository.git.tip(feature.target)
    if tip is None:
        raise CheckError(f"the target branch {feature.target} does not exist")
    merged = combine(workspace, commit, feature.target, tip, signed=False)
    return Candidate(merged, feature.target, tip, "the merged result")


def _record_not_run(workspace: Workspace, review: Review, problem: WoodlotError) -> None:
    target = workspace.feature.target
    result = MergeCheck(
        passed=None,
        summary="not run",
        target=target,
        onto=workspace.repository.git.tip(target) or "",
        at=clock.now(),
        reason=printable(problem.message),
    )
    workspace.update(lambda feature: reviews.merge_checked(feature, review, result, None))


def _send_back(workspace: Workspace, candidate: Candidate, diagnosis: Diagnosis) -> bool:
    """Give the failure to the agent, if no person has decided anything yet. Returns whether it did."""
    assert diagnosis.verdict.failure is not None
    if not _is_the_agents_to_fix(workspace.feature):
        return False
    failure = CheckError(
        explanation(workspace, candidate, diagnosis), output=diagnosis.verdict.failure.output
    )
    checked = workspace.feature.review
    with workspace.fleet.working_on(workspace.feature, Purpose.REOPENING) as feature:
        if feature.review != checked or not (feature.awaits_check_ahead and _is_the_agents_to_fix(feature)):
            return False
        workspace.update(reviews.failed_ahead)
        reject(workspace, failure, candidate.target, candidate.tip, local=landing_verb(feature) == "merge")
    return True


def _is_the_agents_to_fix(feature: Feature) -> bool:
    if feature.agent is None or feature.approval or review_of(feature).waived:
        return False
    return feature.failed_ahead < reviews.MAX_FAILED_CHECKS
