"""The check ahead: checking the commit that a request would land as, while it waits for a person.

A pass is saved, so that the merge need not run the check again. A failure usually goes straight back to the agent.
"""

import time
from collections.abc import Mapping
from contextlib import ExitStack

from woodlot.model.errors import CheckError, WoodlotError
from woodlot.model.features.display_state import landing_verb
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.record import NO_COMMAND, Feature, MergeCheck, Review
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
    with_each_other_as_peers,
)
from woodlot.operations.landing.merge_commit import combine
from woodlot.operations.landing.reject import reject
from woodlot.operations.review.submitted import commit_request, review_of
from woodlot.operations.worktree.check_slots import take_slot_for_check_ahead
from woodlot.operations.worktree.submodule_commits import share_submodule_commits
from woodlot.system import clock, locks
from woodlot.system.programs import Killed

_LONGEST_WAIT = 30  # seconds that one job waits for a slot, before it makes way for other features' jobs


def check_ahead(workspace: Workspace) -> None:
    """Run the check ahead, and put its result on the request. If it ends without one, the supervisor runs it again."""
    with ExitStack() as slot:
        if not _wait_for_slot(workspace, slot):
            return
        workspace.holds_slot = True
        checked = {member: review_of(member.feature) for member in workspace.members}
        try:
            candidates = _build_candidates(checked)
            diagnoses = _diagnose_all(candidates)
        except Killed:
            raise
        except WoodlotError as error:
            _record_not_run(workspace, checked[workspace], error.message)
            return
    workspace.holds_slot = False

    for member, diagnosis in diagnoses.items():
        change_is_to_blame = diagnosis.result.failure and not diagnosis.target_result
        if change_is_to_blame and _try_sending_back(member, candidates[member], diagnosis, checked):
            return
    for member in workspace.set_up_order:  # the lead's result is last, as it ends the check ahead
        if member in diagnoses:
            record_result(member, candidates[member], diagnoses[member], checked[member])
        else:
            _record_not_run(member, checked[member], "", summary=NO_COMMAND)


def _diagnose_all(candidates: Mapping[Workspace, Candidate]) -> dict[Workspace, Diagnosis]:
    """Check the candidate of each repository that has a validation command. Raise if none has."""
    diagnoses = {
        member: diagnose(member, candidate)
        for member, candidate in candidates.items()
        if checks_for_commit(member, candidate.commit)
    }
    if not diagnoses:
        raise CheckError("there is no validation command")
    return diagnoses


def _wait_for_slot(workspace: Workspace, slot: ExitStack) -> bool:
    """Take a check slot, once no command is changing the request or the target. Return whether to run the check."""
    lock_files = [member.repository.lock_path("landing") for member in workspace.members]
    lock_files.append(workspace.fleet.home.feature_lock(workspace.feature.key))
    deadline = time.monotonic() + _LONGEST_WAIT
    while time.monotonic() < deadline:
        is_busy = any(locks.holder(file) for file in lock_files)
        if not is_busy and take_slot_for_check_ahead(workspace, slot):
            return workspace.reload().awaits_check_ahead
        time.sleep(0.2)
    return False


def _build_candidates(requests: Mapping[Workspace, Review]) -> dict[Workspace, Candidate]:
    candidates = {}
    for member, review in requests.items():
        with member.labelling_errors():
            candidates[member] = _build_candidate(member, review)
    return with_each_other_as_peers(candidates)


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


def _record_not_run(workspace: Workspace, review: Review, reason: str, *, summary: str = "not run") -> None:
    """Put on the request that its check ahead could not run, and why."""
    target = workspace.feature.target
    result = MergeCheck(
        passed=None,
        summary=summary,
        target=target,
        onto=workspace.repository.git.tip(target) or "",
        at=clock.now(),
        reason=printable(reason),
    )
    workspace.update(lambda feature: reviews.record_merge_check(feature, review, result, None))


def _try_sending_back(
    workspace: Workspace, candidate: Candidate, diagnosis: Diagnosis, checked: Mapping[Workspace, Review]
) -> bool:
    """Give the failure to the agent, unless a person has decided something. Return whether it was sent back."""
    assert diagnosis.result.failure is not None
    lead = workspace.lead
    if not _is_for_agent_to_fix(lead.feature):
        return False

    reason = workspace.feature.labelled(explain_failure(workspace, candidate, diagnosis))
    failure = CheckError(reason, output=diagnosis.result.failure.output)
    with lead.fleet.working_on(lead.feature, Purpose.REOPENING):
        # The request may have been replaced or answered while the check ran.
        feature = lead.reload()
        is_replaced = any(member.feature.review != review for member, review in checked.items())
        if is_replaced or not feature.awaits_check_ahead or not _is_for_agent_to_fix(feature):
            return False
        lead.update(reviews.count_failed_check_ahead)
        will_merge = landing_verb(feature) == "merge"
        reject(workspace, failure, candidate.target, candidate.tip, is_local_target=will_merge)
    return True


def _is_for_agent_to_fix(feature: Feature) -> bool:
    """Whether the feature has an agent, is neither approved nor waived, and has not failed ahead too often."""
    if feature.agent is None or feature.approval or feature.review is None or feature.review.waived:
        return False
    return feature.failed_ahead < reviews.MAX_FAILED_CHECKS
