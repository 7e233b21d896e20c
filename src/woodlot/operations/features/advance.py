"""`advance`: get a feature past whatever it is stuck at."""

from woodlot.model.feature import Feature, Need
from woodlot.model.lifecycle import PREPARING
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.preparation.steps import prepare
from woodlot.operations.review.ready import submit
from woodlot.operations.sessions.launch import relaunch
from woodlot.operations.sessions.stages import begin_next_stage


def advance(fleet: Fleet, feature: Feature, *, anyway: bool = False) -> Feature:
    fleet.caller.permit("advance", feature)
    if feature.phase in PREPARING and feature.open:
        with fleet.working_on(prepare(fleet, feature, anyway=anyway), "starting") as feature:
            space = Workspace(fleet, feature)
            if feature.agent and not agent_running(feature):
                relaunch(space)
            return space.feature
    with fleet.working_on(feature, "checking") as feature:
        space = Workspace(fleet, feature)
        if feature.blocked_by(Need.PAUSE):
            begin_next_stage(space)
        elif feature.blocked_by(Need.CHECKS):
            submit(space, anyway=anyway)
        else:
            fleet.report.step(f"{feature.name} has no failed step to retry, and is not paused")
        return space.feature
