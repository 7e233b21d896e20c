"""`advance` gets a feature past whatever it is stuck at, and `transition` moves it on by exactly one phase."""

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
from woodlot.operations.landing.update import bring_base_in
from woodlot.operations.review.ready import ready, submit
from woodlot.operations.sessions.launch import relaunch
from woodlot.operations.sessions.send import take_slot, wake_agent
from woodlot.operations.sessions.stages import begin_next_stage
from woodlot.operations.setup.steps import initialize, prepare, take_step, waive_step


@operation("advance")
@relayed
def advance(fleet: Fleet, feature: Feature, *, anyway: bool = False, take_env: bool = False) -> Done:
    """Retry the step that stopped a feature, or end its pause.

    `anyway` goes past a failure instead of retrying. `take_env` first gives the feature the caller's environment.
    """
    if take_env:
        Workspace(fleet, feature).take_environment()
    is_preparing = feature.phase in PREPARING and feature.open
    if is_preparing or feature.blocked_by(Need.PAUSE, Need.CHECKS):
        fleet.record(feature, "advance", anyway=anyway)

    if is_preparing:
        if feature.block and not anyway:
            fleet.distrust_earlier_results()  # whoever retries a step wants to see it run
        baseline_key = feature.baseline_key  # read first, as a fix may give the next run another key
        feature = _finish_set_up(fleet, feature, anyway)
        _advance_others_with_baseline(fleet, feature, baseline_key, anyway)
    else:
        feature = _unblock(fleet, feature, anyway)

    if feature.mode is Mode.PHASED and feature.phase is Phase.IMPLEMENTING:
        return Done(feature, f"{feature.name} is in {feature.stage}")
    return _now_in_phase(feature)


def _now_in_phase(feature: Feature) -> Done:
    if feature.phase is Phase.REVIEW:
        return Done(feature, f"{feature.name} is ready for review")
    return Done(feature, f"{feature.name} is in {feature.phase}")


def _finish_set_up(fleet: Fleet, feature: Feature, anyway: bool) -> Feature:
    """Run the remaining steps of set-up, then start or wake the feature's agent."""
    was_blocked = feature.blocked_by(Need.STEP)
    if was_blocked and not anyway:
        _move_to_latest_base(fleet, feature)
    feature = prepare(fleet, feature, anyway=anyway)
    with fleet.working_on(feature, Purpose.STARTING) as feature:
        workspace = Workspace(fleet, feature)
        agent_started_early = feature.agent and workspace.files.activity.exists()
        if agent_started_early and (was_blocked or not agent_running(feature)):
            # The failed set-up stopped the agent, so it has to be told to continue.
            workspace.update(queue_message(workspace.files, prompts.SET_UP_DONE))

        if feature.agent and not agent_running(feature):
            relaunch(workspace)
        elif feature.outbox:
            wake_agent(workspace)
        return workspace.feature


def _move_to_latest_base(fleet: Fleet, feature: Feature) -> None:
    """Move a feature that has no work yet to its target's new commits, which may have fixed the step that failed."""
    with fleet.working_on(feature, Purpose.UPDATING) as feature:
        workspace = Workspace(fleet, feature)
        if feature.phase not in PREPARING or not all(map(_is_untouched_on_target, workspace.members)):
            return
        if all(
            member.git.tip(member.feature.target) == member.feature.base_commit
            for member in workspace.members
        ):
            return

        fleet.report.step(bring_base_in(workspace, tell_agent=False))
        for member in workspace.set_up_order:
            if member.feature.phase is not Phase.CREATED:  # otherwise its set-up is still to come
                initialize(member)


def _is_untouched_on_target(workspace: Workspace) -> bool:
    """Whether a worktree is just a commit of its target, with no work in it."""
    feature = workspace.feature
    if feature.base_branch != feature.target or feature.parent:
        return False
    tip = workspace.git.tip(feature.target)
    if tip is None or not workspace.git.is_ancestor(feature.base_commit, tip):
        return False
    return workspace.git.head() == feature.base_commit and not workspace.changed_since("HEAD")


def _advance_others_with_baseline(fleet: Fleet, advanced: Feature, baseline_key: str, anyway: bool) -> None:
    """Advance the repository's other features that the same failed baseline check stopped."""
    if not baseline_key:
        return
    for other in fleet.registry.read().unfinished():
        is_stopped = (
            other.phase is Phase.INITIALIZED and other.blocked_by(Need.STEP) and other.baseline_failure
        )
        has_same_baseline = other.git_dir == advanced.git_dir and other.baseline_key == baseline_key
        if not (is_stopped and has_same_baseline):
            continue
        try:
            fleet.record(other, "advance", anyway=anyway)
            _finish_set_up(fleet, other, anyway)
            fleet.report.step(f"{other.name} had the same baseline, and goes on too")
        except WoodlotError as error:
            fleet.warn(f"{other.name}: {error.message}")


def _unblock(fleet: Fleet, feature: Feature, anyway: bool) -> Feature:
    """Continue a feature that is past set-up and is paused, has failed its checks, or waits for a slot."""
    with fleet.working_on(feature, Purpose.CHECKING) as feature:
        workspace = Workspace(fleet, feature)
        if feature.blocked_by(Need.PAUSE):
            begin_next_stage(workspace)
        elif feature.blocked_by(Need.CHECKS):
            submit(workspace, anyway=anyway)
        elif feature.awaits_slot:
            take_slot(workspace)
        else:
            fleet.report.step(f"{feature.name} has no failed step to retry, and is not paused")
        return workspace.feature


@operation("transition")
def transition(
    fleet: Fleet, feature: Feature, phase: Phase, message: str = "", *, anyway: bool = False
) -> Done:
    """Move a feature to `phase`, which must be its next one, by running the step or command that leads there."""
    refuse_half_created(feature)
    check_step(feature.phase, phase, feature.name)
    if feature.phase in PREPARING:
        with fleet.working_on(feature, Purpose.SETTING_UP) as feature:
            check_step(feature.phase, phase, feature.name)
            workspace = Workspace(fleet, feature)
            if feature.block:
                fleet.distrust_earlier_results()  # whoever retries a step wants to see it run
            if anyway and feature.block:
                waive_step(workspace)
            if workspace.feature.phase is not phase:
                take_step(workspace)
            fleet.record(feature, "transition", anyway=anyway)
    elif phase is Phase.REVIEW:
        fleet.report.step(ready(fleet, feature, message, anyway=anyway).summary)
    elif phase is Phase.MERGED:
        merge(fleet, feature)
    else:
        clean(fleet, feature)
    feature = fleet.current(feature)
    return _now_in_phase(feature)
