"""Asking for a change to be measured, and reading what has been measured so far."""

from woodlot.model.evidence.result import KINDS_THAT_NEED_RUNS, Evidence, combine, turned_off, unmeasured
from woodlot.model.features.names import command
from woodlot.model.features.record import Measurement
from woodlot.model.transitions import measurements
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace


def request_evidence(
    workspace: Workspace, base: str, tree: str, *, deep: bool = False, again: bool = False
) -> None:
    """Have a change measured, unless it has been or is being. With `again`, what could not be measured is retried."""
    if not workspace.config.evidence:
        return
    known = workspace.reload().measurement
    if known and known.is_of(base, tree):
        deep = deep or known.deep
        saved = _saved_evidence(workspace, base, tree)
        is_final = saved is not None and saved.state == "done" and not (again and saved.not_measured)
        if deep == known.deep and (known.findings is None or is_final):
            if known.findings is None:
                wake_supervisor(workspace.fleet)
            return

    workspace.repository.git.set_ref(workspace.feature.ref("measured"), tree)  # so that git keeps it
    workspace.update(lambda feature: measurements.request(feature, Measurement(base, tree, deep)))
    if _has_check(workspace, tree):
        wake_supervisor(workspace.fleet)
    else:
        from woodlot.operations.evidence.measure import measure  # slow to import

        measure(workspace)  # with nothing to run, this takes less time than starting a job


def _has_check(workspace: Workspace, tree: str) -> bool:
    review = workspace.feature.review
    if review is None or review.tree != tree or not review.had_no_command:
        return True
    return workspace.feature.awaits_check_ahead or workspace.checks_once_landed(tree) is not None


def request_evidence_for_review(workspace: Workspace) -> None:
    """Have the feature's request measured. On a host, that is left to the controller."""
    feature = workspace.feature
    if feature.review and feature.open and not feature.controller:
        request_evidence(workspace, feature.review.base, feature.review.tree)


def evidence_so_far(workspace: Workspace, base: str, tree: str) -> Evidence:
    """Return what is known about a change, without waiting."""
    feature = workspace.feature
    if not workspace.config.evidence:
        return turned_off(base, tree)

    wanted = feature.measurement
    saved = _saved_evidence(workspace, base, tree)
    if feature.awaits_evidence and wanted and wanted.is_of(base, tree):
        if saved and saved.state == "measuring":
            return saved
        return combine(base, tree, [], deep=wanted.deep, step="waiting for other checks")
    if saved and saved.state == "done":
        return saved
    if feature.checking and feature.checking.tree == tree:
        return combine(base, tree, [], step="waiting for the check")
    reason = f"nobody has run `{command('evidence', feature.name)}`"
    return combine(base, tree, [unmeasured(reason, *KINDS_THAT_NEED_RUNS)])


def _saved_evidence(workspace: Workspace, base: str, tree: str) -> Evidence | None:
    saved = workspace.files.evidence.read()
    return saved if saved and (saved.base, saved.tree) == (base, tree) else None
