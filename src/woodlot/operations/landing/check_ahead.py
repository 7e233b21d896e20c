"""The check ahead: checking the commit that a request would land as, while it waits for a person."""

import time
from contextlib import ExitStack

from woodlot.model.errors import Objection, Problem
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


def check_ahead(space: Workspace) -> None:
    """Record the result on the request. If this returns without one, the supervisor starts it again."""
    with ExitStack() as slot:
        if not _await_turn(space, slot):
            return
        space.ahead = True
        review = review_of(space.feature)
        try:
            candidate = _candidate(space, review)
            if not checks_on(space, candidate.commit):
                raise Objection("there is no validation command")
            diagnosis = diagnose(space, candidate)
        except Killed:
            raise
        except Problem as problem:
            _record_not_run(space, review, problem)
            return
    space.ahead = False
    if diagnosis.verdict.failure and not diagnosis.of_target and _send_back(space, candidate, diagnosis):
        return
    record(space, candidate, diagnosis)


def _await_turn(space: Workspace, slot: ExitStack) -> bool:
    """Wait for a check slot, and for any command that may change the request or the target."""
    others = (space.repository.turn("landing"), space.fleet.home.feature_lock(space.feature.key))
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        if not any(map(locks.holder, others)) and take_slot_for_check_ahead(space, slot):
            return space.reload().awaits_check_ahead
        time.sleep(0.2)
    return False


def _candidate(space: Workspace, review: Review) -> Candidate:
    """Build the commits that `approve` and then `merge` or `pr` would, but unsigned: a key may need a person."""
    feature = space.feature
    share_submodule_commits(space)
    commit = (
        feature.approval.commit if feature.approval else commit_request(space.gate_git.unsigned(), review)
    )
    if landing_verb(feature) == "pr":
        return Candidate(commit, feature.target, review.base, "the commit to be pushed")
    tip = space.repository.git.tip(feature.target)
    if tip is None:
        raise Objection(f"the target branch {feature.target} does not exist")
    merged = combine(space, commit, feature.target, tip, signed=False)
    return Candidate(merged, feature.target, tip, "the merged result")


def _record_not_run(space: Workspace, review: Review, problem: Problem) -> None:
    target = space.feature.target
    result = MergeCheck(
        passed=None,
        summary="not run",
        target=target,
        onto=space.repository.git.tip(target) or "",
        at=clock.now(),
        reason=printable(problem.message),
    )
    space.update(lambda feature: reviews.merge_checked(feature, review, result, None))


def _send_back(space: Workspace, candidate: Candidate, diagnosis: Diagnosis) -> bool:
    """Give the failure to the agent, if no person has decided anything yet. Returns whether it did."""
    assert diagnosis.verdict.failure is not None
    if not _is_the_agents_to_fix(space.feature):
        return False
    failure = Objection(explanation(space, candidate, diagnosis), output=diagnosis.verdict.failure.output)
    checked = space.feature.review
    with space.fleet.working_on(space.feature, Purpose.REOPENING) as feature:
        if feature.review != checked or not (feature.awaits_check_ahead and _is_the_agents_to_fix(feature)):
            return False
        space.update(reviews.failed_ahead)
        reject(space, failure, candidate.target, candidate.tip, local=landing_verb(feature) == "merge")
    return True


def _is_the_agents_to_fix(feature: Feature) -> bool:
    if feature.agent is None or feature.approval or review_of(feature).waived:
        return False
    return feature.failed_ahead < reviews.MAX_FAILED_CHECKS
