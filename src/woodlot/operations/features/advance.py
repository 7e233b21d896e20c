"""`advance`: get a feature past whatever it is stuck at."""

from woodlot.model.errors import WoodlotError
from woodlot.model.features.lifecycle import PREPARING, Phase, Purpose, check_step
from woodlot.model.features.record import Feature, Need
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.transitions.phases import refuse_half_created
from woodlot.operations.core.caller import agent_running
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.remove import clean
from woodlot.operations.hosts.relayed import relayed
from woodlot.operations.landing.merge import merge
from woodlot.operations.review.ready import ready, submit
from woodlot.operations.sessions.launch import relaunch
from woodlot.operations.sessions.send import rouse, take_place
from woodlot.operations.sessions.stages import begin_next_stage
from woodlot.operations.setup.steps import prepare, take_step, waive_step


@operation("advance")
@relayed
def advance(fleet: Fleet, feature: Feature, *, anyway: bool = False, take_env: bool = False) -> Done:
    if take_env:
        Workspace(fleet, feature).take_environment()
    preparing = feature.phase in PREPARING and feature.open
    if preparing or feature.blocked_by(Need.PAUSE, Need.CHECKS):
        fleet.record(feature, "advance", anyway=anyway)
    if preparing and feature.block and not anyway:  # a retry is a wish to see it run
        fleet.distrust_earlier_results()
    stopped_by = feature.baseline_key  # whatever mended it may give the next run another key
    feature = _finish_set_up(fleet, feature, anyway) if preparing else _go_on(fleet, feature, anyway)
    if preparing:
        _answer_for_the_others(fleet, feature, stopped_by, anyway)
    staged = feature.mode is Mode.PHASED and feature.phase is Phase.IMPLEMENTING
    return Done(feature, f"{feature.name} is in {feature.stage if staged else feature.phase}")


def _finish_set_up(fleet: Fleet, feature: Feature, anyway: bool) -> Feature:
    was_blocked = feature.blocked_by(Need.STEP)
    with fleet.working_on(prepare(fleet, feature, anyway=anyway), Purpose.STARTING) as feature:
        workspace = Workspace(fleet, feature)
        if (
            feature.agent
            and workspace.files.activity.exists()
            and (was_blocked or not agent_running(feature))
        ):
            # It started early, and was stopped short.
            workspace.update(queue_message(workspace.files, prompts.SET_UP_DONE))
        if feature.agent and not agent_running(feature):
            relaunch(workspace)
        elif feature.outbox:
            rouse(workspace)
        return workspace.feature


def _answer_for_the_others(fleet: Fleet, answered: Feature, baseline_key: str, anyway: bool) -> None:
    """Those that were stopped by the same baseline."""
    for other in fleet.registry.read().unfinished() if baseline_key else ():
        stopped = other.phase is Phase.INITIALIZED and other.blocked_by(Need.STEP) and other.baseline_failure
        if stopped and (other.git_dir, other.baseline_key) == (answered.git_dir, baseline_key):
            try:
                fleet.record(other, "advance", anyway=anyway)
                _finish_set_up(fleet, other, anyway)
                fleet.report.step(f"{other.name} had the same baseline, and goes on too")
            except WoodlotError as problem:
                fleet.warn(f"{other.name}: {problem.message}")


def _go_on(fleet: Fleet, feature: Feature, anyway: bool) -> Feature:
    with fleet.working_on(feature, Purpose.CHECKING) as feature:
        workspace = Workspace(fleet, feature)
        if feature.blocked_by(Need.PAUSE):
            begin_next_stage(workspace)
        elif feature.blocked_by(Need.CHECKS):
            submit(workspace, anyway=anyway)
        elif feature.awaits_place:
            take_place(workspace)
        else:
            fleet.report.step(f"{feature.name} has no failed step to retry, and is not paused")
        return workspace.feature


# FOLDED IN: Moving a feature on by exactly one phase.


@operation("transition")
def transition(
    fleet: Fleet, feature: Feature, phase: Phase, message: str = "", *, anyway: bool = False
) -> Done:
    refuse_half_created(feature)
    check_step(feature.phase, phase, feature.name)
    if feature.phase in PREPARING:
        with fleet.working_on(feature, Purpose.SETTING_UP) as feature:
            check_step(feature.phase, phase, feature.name)
            workspace = Workspace(fleet, feature)
            if feature.block:  # a retry is a wish to see it run
                fleet.distrust_earlier_results()
            (waive_step if anyway and feature.block else take_step)(workspace)
            fleet.record(feature, "transition", anyway=anyway)
    elif phase is Phase.REVIEW:
        fleet.report.step(ready(fleet, feature, message, anyway=anyway).summary)
    elif phase is Phase.MERGED:
        merge(fleet, feature)
    else:
        clean(fleet, feature)
    feature = fleet.current(feature)
    return Done(feature, f"{feature.name} is in {feature.phase}")
