"""`advance`: get a feature past whatever it is stuck at."""

from woodlot.model.feature import Feature, Need
from woodlot.model.lifecycle import PREPARING
from woodlot.operations.caller import agent_running
from woodlot.operations.fleet import Fleet
from woodlot.operations.launch import launch
from woodlot.operations.prepare import prepare
from woodlot.operations.ready import submit
from woodlot.operations.workspace import Workspace


def advance(fleet: Fleet, feature: Feature, *, anyway: bool = False) -> Feature:
    fleet.caller.permit("advance", feature)
    if feature.phase in PREPARING and feature.open:
        with fleet.working_on(prepare(fleet, feature, anyway=anyway), "starting") as feature:
            space = Workspace(fleet, feature)
            if feature.agent and not agent_running(feature):
                launch(space)
            return space.feature
    with fleet.working_on(feature, "checking") as feature:
        if feature.block is None or feature.block.need is not Need.CHECKS:
            fleet.report.step(f"{feature.name} has no failed step to retry")
            return feature
        space = Workspace(fleet, feature)
        submit(space, anyway=anyway)
        return space.feature
