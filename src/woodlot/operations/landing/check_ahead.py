"""The check ahead: checking the commit that a request would land as, while it waits for a person.

A pass is saved, so that the merge need not run the check again. A failure usually goes straight back to the agent.
"""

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
    checks_for_commit,
    diagnose,
    explain_failure,
    record_result,
)
from woodlot.operations.landing.merge_commit import combine
from woodlot.operations.landing.reject import reject
from woodlot.operations.review.submitted import commit_request, review_of
from woodlot.operations.worktree.check_slots import take_slot_for_check_ahead
from woodlot.operations.worktree.submodules import share_submodule_commits
from woodlot.system import clock, locks
from woodlot.system.programs import Killed

_LONGEST_WAIT = 30  # seconds that one job waits for a slot, before it makes way for other features' jobs


def check_ahead(workspace: Workspace) -> None:
    """Run the check ahead, and put its result on the request. If it ends without one, the supervisor runs it again."""
    with ExitStack() as slot:
        if not _wait_for_slot(workspace, slot):
            return
        workspace.holds_slot = True
        review = review_of(workspace.feature)
        try:
            candidate = _build_candidate(workspace, review)
            if not checks_for_commit(workspace, candidate.commit):
                raise CheckError("there is no validation command")
            diagnosis = diagnose(workspace, candidate)
        except Killed:
            raise
        except WoodlotError as error:
            _record_not_run(workspace, review, error)
            return
    workspace.holds_slot = False

    change_is_to_blame = diagnosis.result.failure and not diagnosis.target_result
    if change_is_to_blame and _try_sending_back(workspace, candidate, diagnosis):
        return
    record_result(workspace, candidate, diagnosis)


def _wait_for_slot(workspace: Workspace, slot: ExitStack) -> bool:
    """Take a check slot, once no command is changing the request or the target. Return whether to run the check."""
    lock_files = (
        workspace.repository.lock_path("landing"),
        workspace.fleet.home.feature_lock(workspace.feature.key),
    )
    deadline = time.monotonic() + _LONGEST_WAIT
    while time.monotonic() < deadline:
        is_busy = any(locks.holder(file) for file in lock_files)
        if not is_busy and take_slot_for_check_ahead(workspace, slot):
            return workspace.reload().awaits_check_ahead
        time.sleep(0.2)
    return False


def _build_candidate(workspace: Workspace, review: Review) -> Candidate:
    """Build the commits that `approve` and then `merge` or `pr` would, but unsigned, as a key may need a person."""
    feature = workspace.feature
    share_submodule_commits(workspace)
    if feature.approval:
        commit = feature.approval.commit
    else:
        commit = commit_request(workspace.gate_git.unsigned(), review)

    if landing_verb(feature) == "pr":
        return Candidate(commit, feature.target, review.base, "the commit to be pushed")

    tip = workspace.repository.git.tip(feature.target)
    if tip is None:
        raise CheckError(f"the target branch {feature.target} does not exist")
    merged = combine(workspace, commit, feature.target, tip, signed=False)
    return Candidate(merged, feature.target, tip, "the merged result")


def _record_not_run(workspace: Workspace, review: Review, error: WoodlotError) -> None:
    """Put on the request that its check ahead could not run, and why."""
    target = workspace.feature.target
    result = MergeCheck(
        passed=None,
        summary="not run",
        target=target,
        onto=workspace.repository.git.tip(target) or "",
        at=clock.now(),
        reason=printable(error.message),
    )
    workspace.update(lambda feature: reviews.record_merge_check(feature, review, result, None))


def _try_sending_back(workspace: Workspace, candidate: Candidate, diagnosis: Diagnosis) -> bool:
    """Give the failure to the agent, unless a person has decided something. Return whether it was sent back."""
    assert diagnosis.result.failure is not None
    if not _is_for_agent_to_fix(workspace.feature):
        return False

    reason = explain_failure(workspace, candidate, diagnosis)
    failure = CheckError(reason, output=diagnosis.result.failure.output)
    checked_review = workspace.feature.review
    with workspace.fleet.working_on(workspace.feature, Purpose.REOPENING) as feature:
        # The request may have been replaced or answered while the check ran.
        if (
            feature.review != checked_review
            or not feature.awaits_check_ahead
            or not _is_for_agent_to_fix(feature)
        ):
            return False
        workspace.update(reviews.count_failed_check_ahead)
        will_merge = landing_verb(feature) == "merge"
        reject(workspace, failure, candidate.target, candidate.tip, is_local_target=will_merge)
    return True


def _is_for_agent_to_fix(feature: Feature) -> bool:
    """Whether the feature has an agent, is neither approved nor waived, and has not failed ahead too often."""
    if feature.agent is None or feature.approval or review_of(feature).waived:
        return False
    return feature.failed_ahead < reviews.MAX_FAILED_CHECKS
