"""Asking for a change to be measured, and reading what has been measured so far."""

from woodlot.model.evidence.result import (
    KINDS_THAT_NEED_RUNS,
    Evidence,
    Part,
    combine,
    turned_off,
    unmeasured,
)
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Measurement
from woodlot.model.supervisor.decisions import Action
from woodlot.model.transitions import blocks, measurements
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace


def request_evidence(
    workspace: Workspace, base: str, tree: str, *, deep: bool = False, retry: bool = False
) -> None:
    """Have a change measured, unless it has been or is being. With `retry`, a result that has gaps is not kept."""
    if not workspace.config.evidence:
        return
    wanted = _measurement_needed(workspace, Measurement(base, tree, deep), retry=retry)
    if wanted:
        workspace.repository.git.set_ref(workspace.feature.ref("measured"), tree)  # so that git keeps it
        workspace.update(lambda feature: measurements.request(_without_earlier_failure(feature), wanted))

    if wanted and _has_no_check(workspace, tree):
        from woodlot.operations.evidence.measure import measure_without_a_check  # slow to import

        measure_without_a_check(workspace)  # this takes less time than starting a job
    elif workspace.feature.awaits_evidence:
        wake_supervisor(workspace.fleet)


def _measurement_needed(workspace: Workspace, asked: Measurement, *, retry: bool) -> Measurement | None:
    """Return the measurement to put in the feature's record, or None if the one that is there will do."""
    known = workspace.reload().measurement
    if known is None or not known.is_of(asked.base, asked.tree):
        return asked
    if asked.deep and not known.deep:
        return asked
    if known.findings is None:
        return None  # it is under way

    saved = _saved_evidence(workspace, asked.base, asked.tree)
    if saved is None or saved.state != "done":
        return Measurement(asked.base, asked.tree, deep=known.deep)
    if retry and saved.not_measured:
        return Measurement(asked.base, asked.tree, deep=known.deep, retry=True)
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
        request_evidence(workspace, feature.review.base, feature.review.tree)


def evidence_so_far(workspace: Workspace, base: str, tree: str) -> Evidence:
    """Return what is known about a change, without waiting."""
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
