"""The checks that nobody waits for: a baseline in the background, and the check ahead of a merge."""

from contextlib import suppress

from woodlot.model.errors import WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.text import printable
from woodlot.model.transitions import phases
from woodlot.model.transitions.phases import BackgroundCheck
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.landing.check_ahead import check_ahead
from woodlot.operations.setup.baseline import run_baseline_in_background
from woodlot.system.programs import Killed


@operation(JOB)
def run_background_checks(fleet: Fleet, feature: Feature) -> None:
    """Run the feature's next pending background check: the baseline first, then the check ahead."""
    workspace = Workspace(fleet, feature)
    if BackgroundCheck.BASELINE in feature.background_checks:
        _run_deferred_baseline(workspace)
    elif feature.awaits_check_ahead:
        with suppress(KeyboardInterrupt):  # it was stopped to make way, which is no failure of this job
            check_ahead(workspace)
    else:  # its request is gone
        workspace.update(_drop_check_ahead_without_request)


def _drop_check_ahead_without_request(feature: Feature) -> Feature:
    if feature.review:
        return feature
    return phases.clear_background_check(feature, BackgroundCheck.AHEAD)


def _run_deferred_baseline(workspace: Workspace) -> None:
    """Run the baseline and mark it as done. If it cannot run, record why."""
    try:
        run_baseline_in_background(workspace)
    except Killed:
        raise
    except WoodlotError as error:
        why = printable(f"not run: {error.message}")
        workspace.update(lambda current: phases.record_baseline(current, phases.Baseline(None, why)))
    workspace.update(lambda current: phases.clear_background_check(current, BackgroundCheck.BASELINE))
