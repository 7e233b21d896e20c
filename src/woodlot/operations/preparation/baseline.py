"""The baseline: does the repository pass its own checks before any work is done?"""

from woodlot.model.transitions import phases
from woodlot.model.transitions.phases import Baseline
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.preparation.baseline_results import baseline_checks, record
from woodlot.store.settings import CONFIG_FILE


def baseline(space: Workspace) -> None:
    if not (checks := baseline_checks(space)).validation:
        if not space.validation_command and space.config.validation_command is None:
            space.fleet.report.step(
                f"No tests were detected, so none will run; set validation_command in {CONFIG_FILE}"
            )
        record(space, Baseline(True, "nothing to run"))
    elif space.config.baseline == "background":
        space.update(phases.put_baseline_off)
        wake_supervisor(space.fleet)
    else:
        from woodlot.operations.preparation.baseline_runs import run_baseline  # it loads all of `checks`

        run_baseline(space, checks)
