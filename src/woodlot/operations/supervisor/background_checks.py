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
from woodlot.operations.setup.baseline import baseline_on_the_side
from woodlot.system.programs import Killed


@operation(JOB)
def run_side_checks(fleet: Fleet, feature: Feature) -> None:
    workspace = Workspace(fleet, feature)
    if BackgroundCheck.BASELINE in feature.side_checks:
        _baseline(workspace)
    elif feature.awaits_check_ahead:
        with suppress(KeyboardInterrupt):  # it was stopped to make way, which is no failure of this job
            check_ahead(workspace)
    else:  # its request is gone
        workspace.update(
            lambda now: now if now.review else phases.side_check_done(now, BackgroundCheck.AHEAD)
        )


def _baseline(workspace: Workspace) -> None:
    try:
        baseline_on_the_side(workspace)
    except Killed:
        raise
    except WoodlotError as problem:
        why = printable(f"not run: {problem.message}")
        workspace.update(lambda now: phases.record_baseline(now, phases.Baseline(None, why)))
    workspace.update(lambda now: phases.side_check_done(now, BackgroundCheck.BASELINE))
