"""Asking for a change to be measured, and reading what has been measured so far."""

from woodlot.model.evidence.joint import joint_evidence
from woodlot.model.evidence.result import (
    KINDS_THAT_NEED_RUNS,
    Evidence,
    Part,
    combine,
    turned_off,
    unmeasured,
)
from woodlot.model.features import groups
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Measurement
from woodlot.model.supervisor.decisions import Action
from woodlot.model.transitions import blocks, measurements
from woodlot.operations.core.trees import Trees
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace


def request_evidence(
    workspace: Workspace, base: str, tree: str, *, deep: bool = False, retry: bool = False
) -> None:
    """Have a change measured, unless it has been or is being. With `retry`, a result that has gaps is not kept.

    `base` and `tree` are as `Trees` takes them. Each repository that has a change is measured by its own check.
    """
    group_base, group_tree = (base, tree) if workspace.feature.group else ("", "")
    parts = _measured_parts(workspace, base, tree)
    measured = {member for member, _, _ in parts}
    for member in workspace.members:
        if member not in measured and member.feature.measurement:
            member.update(measurements.forget)
    for member, own_base, own_tree in parts:
        asked = Measurement(own_base, own_tree, deep, group_base=group_base, group_tree=group_tree)
        _request_measurement(member, asked, retry=retry)


def _measured_parts(workspace: Workspace, base: str, tree: str) -> list[tuple[Workspace, str, str]]:
    """Return the member, the base and the tree of each repository that has a change or, if none has, of the lead."""
    parts = list(Trees(workspace).each_pair(base, tree))
    if not (workspace.feature.group and tree):
        return parts[:1]
    changed = [
        (member, own_base, own_tree)
        for member, own_base, own_tree in parts
        if member.repository.git.tree_of(own_base) != own_tree
    ]
    return changed or parts[:1]


def _request_measurement(workspace: Workspace, asked: Measurement, *, retry: bool) -> None:
    """Have one repository's change measured."""
    if not workspace.config.evidence:
        return
    wanted = _measurement_needed(workspace, asked, retry=retry)
    if wanted:
        workspace.repository.git.set_ref(
            workspace.feature.ref("measured"), asked.tree
        )  # so that git keeps it
        workspace.update(lambda feature: measurements.request(_without_earlier_failure(feature), wanted))

    if wanted and _has_no_check(workspace, asked.tree):
        from woodlot.operations.evidence.measure import measure_without_a_check  # slow to import

        measure_without_a_check(workspace)  # this takes less time than starting a job
    elif workspace.feature.awaits_evidence:
        wake_supervisor(workspace.fleet)


def _measurement_needed(workspace: Workspace, asked: Measurement, *, retry: bool) -> Measurement | None:
    """Return the measurement to put in the feature's record, or None if the one that is there will do."""
    known = workspace.reload().measurement
    if known is None or not known.is_of(asked.base, asked.tree):
        return asked
    if (known.group_base, known.group_tree) != (asked.group_base, asked.group_tree):
        return asked
    if asked.deep and not known.deep:
        return asked
    if known.findings is None:
        return None  # it is under way

    saved = _saved_evidence(workspace, asked.base, asked.tree)
    if saved is None or saved.state != "done":
        return known.again(retry=False)
    if retry and saved.not_measured:
        return known.again(retry=True)
    return None


def _without_earlier_failure(feature: Feature) -> Feature:
    """Forget that the job for an earlier measurement kept dying."""
    return blocks.clear_failing_job(feature) if feature.failing_action == Action.MEASURE else feature


def _has_no_check(workspace: Workspace, tree: str) -> bool:
    """Whether the repository has no validation command, and this tree brings none."""
    return not workspace.validation_command and workspace.checks_once_landed(tree) is None


def request_evidence_for_review(workspace: Workspace) -> None:
    """Have the feature's request measured. On a host, that is left to the controller."""
    feature = workspace.feature
    if feature.review and feature.open and not (feature.controller or feature.report):
        review = groups.joined_review(
            [member.feature.review for member in workspace.members if member.feature.review]
        )
        request_evidence(workspace, review.base, review.tree)


def evidence_so_far(workspace: Workspace, base: str, tree: str) -> Evidence:
    """Return what is known about a feature's change, without waiting. `base` and `tree` are as `Trees` takes them."""
    if not workspace.feature.group:
        return evidence_in_repository(workspace, base, tree)
    parts = [
        (member.feature, evidence_in_repository(member, own_base, own_tree))
        for member, own_base, own_tree in _measured_parts(workspace, base, tree)
    ]
    return joint_evidence(base, tree, parts)


def evidence_in_repository(workspace: Workspace, base: str, tree: str) -> Evidence:
    """Return what is known about one repository's change."""
    feature = workspace.feature
    if not workspace.config.evidence or feature.report:
        return turned_off(base, tree)

    saved = _saved_evidence(workspace, base, tree)
    wanted = feature.measurement
    if feature.awaits_evidence and wanted and wanted.is_of(base, tree):
        if saved and saved.state == "measuring":
            return saved
        return combine(base, tree, [], deep=wanted.deep, step="waiting for other checks")
    if saved and saved.state == "done":
        return saved
    if feature.checking and feature.checking.tree == tree:
        return combine(base, tree, [], step="waiting for the check")

    if feature.open:
        reason = f"it waits for `{command('evidence', feature.name)}`"
    else:
        reason = f"{feature.name} was closed before its measuring ended"
    found_so_far = Part(saved.findings if saved else [])
    return combine(base, tree, [found_so_far, unmeasured(reason, *KINDS_THAT_NEED_RUNS)])


def _saved_evidence(workspace: Workspace, base: str, tree: str) -> Evidence | None:
    saved = workspace.files.evidence.read()
    return saved if saved and (saved.base, saved.tree) == (base, tree) else None
