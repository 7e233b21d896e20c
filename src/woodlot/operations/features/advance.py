"""`advance`: get a feature past whatever it is stuck at."""

from woodlot.model.feature import Feature, Need
from woodlot.model.lifecycle import PREPARING, Phase
from woodlot.model.pipeline import Mode
from woodlot.model.purpose import Purpose
from woodlot.model.results import Done
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.preparation.steps import prepare
from woodlot.operations.review.ready import submit
from woodlot.operations.sessions.launch import relaunch
from woodlot.operations.sessions.stages import begin_next_stage


@operation("advance")
def advance(fleet: Fleet, feature: Feature, *, anyway: bool = False, take_env: bool = False) -> Done:
    if take_env:
        Workspace(fleet, feature).take_environment()
    preparing = feature.phase in PREPARING and feature.open
    if preparing or feature.blocked_by(Need.PAUSE, Need.CHECKS):
        fleet.record(feature, "advance", anyway=anyway)
    feature = _finish_set_up(fleet, feature, anyway) if preparing else _go_on(fleet, feature, anyway)
    staged = feature.mode is Mode.PHASED and feature.phase is Phase.IMPLEMENTING
    return Done(feature, f"{feature.name} is in {feature.stage if staged else feature.phase}")


def _finish_set_up(fleet: Fleet, feature: Feature, anyway: bool) -> Feature:
    with fleet.working_on(prepare(fleet, feature, anyway=anyway), Purpose.STARTING) as feature:
        space = Workspace(fleet, feature)
        if feature.agent and not agent_running(feature):
            relaunch(space)
        return space.feature


def _go_on(fleet: Fleet, feature: Feature, anyway: bool) -> Feature:
    with fleet.working_on(feature, Purpose.CHECKING) as feature:
        space = Workspace(fleet, feature)
        if feature.blocked_by(Need.PAUSE):
            begin_next_stage(space)
        elif feature.blocked_by(Need.CHECKS):
            submit(space, anyway=anyway)
        else:
            fleet.report.step(f"{feature.name} has no failed step to retry, and is not paused")
        return space.feature
