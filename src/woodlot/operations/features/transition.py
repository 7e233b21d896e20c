"""Moving a feature on by exactly one phase."""

from woodlot.model.feature import Feature
from woodlot.model.lifecycle import PREPARING, Phase, check_step
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.remove import clean
from woodlot.operations.landing.merge import merge
from woodlot.operations.preparation.steps import take_step, waive_step
from woodlot.operations.review.ready import ready


def transition(
    fleet: Fleet, feature: Feature, phase: Phase, message: str = "", *, anyway: bool = False
) -> Feature:
    fleet.caller.permit("transition", feature, anyway=anyway)
    check_step(feature.phase, phase)
    if feature.phase in PREPARING:
        with fleet.working_on(feature, "setting up") as feature:
            check_step(feature.phase, phase)
            space = Workspace(fleet, feature)
            (waive_step if anyway and feature.block else take_step)(space)
    elif phase is Phase.REVIEW:
        fleet.report.step(ready(fleet, feature, message, anyway=anyway))
    elif phase is Phase.MERGED:
        merge(fleet, feature)
    else:
        clean(fleet, feature)
    return fleet.current(feature)
