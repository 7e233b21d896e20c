"""Moving a feature on by exactly one phase."""

from woodlot.model.feature import Feature
from woodlot.model.lifecycle import PREPARING, Phase, check_step
from woodlot.model.purpose import Purpose
from woodlot.model.results import Done
from woodlot.model.transitions.phases import refuse_half_created
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.remove import clean
from woodlot.operations.landing.merge import merge
from woodlot.operations.preparation.steps import take_step, waive_step
from woodlot.operations.review.ready import ready


@operation("transition")
def transition(
    fleet: Fleet, feature: Feature, phase: Phase, message: str = "", *, anyway: bool = False
) -> Done:
    refuse_half_created(feature)
    check_step(feature.phase, phase, feature.name)
    if feature.phase in PREPARING:
        with fleet.working_on(feature, Purpose.SETTING_UP) as feature:
            check_step(feature.phase, phase, feature.name)
            space = Workspace(fleet, feature)
            if feature.block:  # a retry is a wish to see it run
                fleet.distrust_earlier_results()
            (waive_step if anyway and feature.block else take_step)(space)
            fleet.record(feature, "transition", anyway=anyway)
    elif phase is Phase.REVIEW:
        fleet.report.step(ready(fleet, feature, message, anyway=anyway).summary)
    elif phase is Phase.MERGED:
        merge(fleet, feature)
    else:
        clean(fleet, feature)
    feature = fleet.current(feature)
    return Done(feature, f"{feature.name} is in {feature.phase}")
