"""`clean` and `abandon`. Both move the worktree to the trash, so both can be undone."""

import shlex

from woodlot.model.errors import WoodlotError, WrongState
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.model.supervisor.decisions import Action
from woodlot.model.text import listed
from woodlot.model.transitions import phases
from woodlot.operations.core.caller import agent_running, live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import unfinished_in
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.clean_up import run_clean_up, run_pre_cleaned
from woodlot.operations.features.gc import start_sweep_if_due
from woodlot.operations.features.to_trash import discard
from woodlot.operations.landing.merged_elsewhere import notice_merge
from woodlot.operations.sessions.stop import end_agent
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.base_checkout import remove_base_checkout
from woodlot.operations.worktree.landed import unlanded, was_dropped
from woodlot.operations.worktree.orphan_processes import started_for
from woodlot.store import ownership
from woodlot.store.trash import Trash
from woodlot.system import clock, locks, processes
from woodlot.system.repository import Repository
from woodlot.system.worktrees import way_back_to_branch


@operation("clean")
def clean(fleet: Fleet, feature: Feature, *, anyway: bool = False) -> Done:
    """Remove a feature that has landed, or one that changed nothing. `anyway` goes past what stops a merged one."""
    if feature.finished:
        return Done(feature, f"{feature.name} was removed already")
    feature = _clean(fleet, feature, anyway)
    if not feature.finished:
        return _left_to_its_host(feature)
    return Done(
        feature, f"Cleaned {feature.name}" if feature.cleaned_at else f"Removed {feature.name}, as abandoned"
    )


def _left_to_its_host(twin: Feature) -> Done:
    for_good = f"if it is gone for good, `woodlot host remove {twin.host}`"
    return Done(twin, f"{twin.name} will be gone from here once {twin.host} confirms its removal", for_good)


def _clean(fleet: Fleet, feature: Feature, anyway: bool, did: str = "clean") -> Feature:
    if feature.finished:
        return feature
    if feature.open:
        feature = notice_merge(fleet, feature)
    if feature.host:
        return _clean_on_host(fleet, feature, anyway, did)
    if feature.open:
        _require_no_work(Workspace(fleet, feature))
        if agent_running(feature):
            fleet.report.step(f"Stopping the agent of {feature.name}, which has changed nothing")
        return _abandon(fleet, feature, did)
    with fleet.working_on(feature, Purpose.REMOVING) as feature:
        workspace = Workspace(fleet, feature)
        if feature.finished:
            return feature
        if not feature.removing:
            _check_merged(workspace, anyway)
        _remove(workspace)
        workspace.update(lambda feature: phases.clean(feature, clock.now()), did=did)
        scripts.after(workspace, Phase.CLEANED)
        remove_base_checkout(workspace)
        workspace.files.forget_environment()
        return workspace.feature


def _clean_on_host(fleet: Fleet, twin: Feature, anyway: bool, did: str) -> Feature:
    from woodlot.operations.features import on_host  # most fleets do without

    if did == "abandon" or twin.removing:
        return on_host.abandon_on_host(fleet, twin, did)
    if not twin.open:
        _check_merged(Workspace(fleet, twin), anyway)
    return on_host.clean_on_host(fleet, twin, anyway=anyway)


def _require_no_work(workspace: Workspace) -> None:
    feature = workspace.feature
    has_folder = feature.worktree.is_dir() and not ownership.is_replaced(feature)
    if feature.phase and has_folder and workspace.repository.git_dir.is_dir():
        workspace.require_worktree()  # without its link to git, there is no telling
    if work := unlanded(workspace):
        go_on = _way_to_go_on(workspace)
        raise WrongState(
            f"{feature.name} has work that has not landed: {listed(work)}",
            hint=f"go on with `{go_on}`, or give it up with `{command('abandon', feature.name)}`",
        )


def _way_to_go_on(workspace: Workspace) -> str:
    feature = workspace.feature
    if not workspace.exists:
        return command("restore", feature.name)
    if workspace.git.current_branch() != feature.branch:
        return way_back_to_branch(workspace.git, feature.branch)
    return command("review" if feature.review else "ready", feature.name)


def _check_merged(workspace: Workspace, anyway: bool) -> None:
    name, warn = workspace.feature.name, workspace.fleet.warn
    try:
        if was_dropped(workspace):
            raise WrongState(
                f"{name} was merged, but {workspace.feature.target} no longer has it",
                hint=f"`{command('revise', name)}` opens it again",
            )
        if not workspace.feature.host:
            run_pre_cleaned(workspace)
        if work := unlanded(workspace):
            warn(f"{listed(work)} changed after the merge; `{command('restore', name)}` brings that back")
    except WoodlotError as problem:
        if anyway:
            return warn(problem.report())
        problem.hint += f"\n`{command('clean', name, '--anyway')}` removes it all the same"
        raise


@operation("clean")
def merged_features(fleet: Fleet, repository: Repository | None = None) -> list[Feature]:
    """Those that woodlot merged, and those whose whole change is on the target by other means."""
    merged = []
    for feature in unfinished_in(fleet, repository):
        # Its change so far may happen to be on the target, but it has not said that it is done.
        if feature.phase is Phase.IMPLEMENTING and (agent_running(feature) or live_holder(feature)):
            continue
        try:
            if not notice_merge(fleet, feature).open:
                merged.append(feature)
        except WoodlotError as problem:
            fleet.warn(f"{feature.name} was passed over: {problem.message}")
    return merged


@operation("abandon")
def abandon(fleet: Fleet, feature: Feature) -> Done:
    """It works in every state. For a feature that is merged, it is `clean --anyway`."""
    feature = _abandon(fleet, feature, "abandon")
    if not feature.finished:
        return _left_to_its_host(feature)
    summary = (
        f"Cleaned {feature.name}, which was merged" if feature.cleaned_at else f"Abandoned {feature.name}"
    )
    restorable = Trash(fleet.home).receipt(feature.id) is not None
    return Done(feature, summary, f"`{command('restore', feature.name)}` undoes this" * restorable)


def _abandon(fleet: Fleet, feature: Feature, did: str) -> Feature:
    if feature.open and feature.landing and (repository := fleet.repository(feature)).git_dir.is_dir():
        with (
            fleet.working_on(feature, Purpose.MERGING),
            fleet.lock_repository(repository, "landing", "merging"),
        ):
            from woodlot.operations.landing.move_target import finish_interrupted  # only after a kill

            finish_interrupted(fleet, repository)
    feature = fleet.current(feature)
    if feature.host:
        _end_jobs(fleet, feature)
        return _clean_on_host(fleet, feature, True, did)
    if not feature.open:
        return _clean(fleet, feature, True, did)
    end_agent(fleet, feature)
    _end_jobs(fleet, feature)
    with fleet.working_on(feature, Purpose.REMOVING) as feature:
        workspace = Workspace(fleet, feature)
        if feature.finished:
            return feature
        phases.abandon(feature)  # refuses one that was merged meanwhile
        _remove(workspace)
        remove_base_checkout(workspace)
        workspace.files.forget_environment()
        return workspace.update(phases.abandon, did=did)


def _end_jobs(fleet: Fleet, feature: Feature) -> None:
    """A check that the supervisor is running would keep the feature's lock for minutes."""
    jobs = []
    for action in Action:
        holder = locks.holder(fleet.home.job_lock(action, feature.id))
        # A job gives its action as its purpose. Any other holder is a person's command or screen.
        if holder and holder.purpose == action:
            jobs.append(holder.process)
    processes.end(jobs)


def _remove(workspace: Workspace) -> None:
    fleet, feature = workspace.fleet, workspace.feature
    end_agent(fleet, feature)
    if not feature.removing:
        run_clean_up(workspace)
    workspace.update(phases.begin_removal)
    try:
        _vacate(workspace)
        discard(workspace)
    except (WoodlotError, OSError):
        if workspace.exists:
            workspace.update(phases.call_off_removal)
        raise
    start_sweep_if_due(fleet, measure=False)


def _vacate(workspace: Workspace) -> None:
    """End what woodlot started for the feature, and name whatever else is running in its worktree."""
    processes.end(started_for(workspace.feature))
    if ownership.is_replaced(workspace.feature):
        return
    inside = dict(processes.working_in(workspace.feature.worktree))
    callers = set(processes.ancestors()) if inside else set()
    if inside.keys() & callers:
        workspace.fleet.warn(
            f"your shell is in the removed worktree; leave it with `cd {shlex.quote(workspace.feature.repo)}`"
        )
    # A git that the dashboard or `list` is running there ends in a moment.
    processes.await_end(
        [process for process, name in inside.items() if name == "git" and process not in callers], 1
    )
    if others := [
        f"{name} (pid {process.pid})"
        for process, name in inside.items()
        if process not in callers and processes.alive(process)
    ]:
        workspace.fleet.warn(
            f"still running in the removed worktree, and not started by woodlot: {listed(others)}"
        )


# FOLDED IN: `merge --clean`.


@operation("clean")
def clean_after(fleet: Fleet, merged: Done) -> Done:
    try:
        cleaned = clean(fleet, merged.feature)
    except WoodlotError as problem:
        problem.message = f"{merged.feature.name} is merged, but not cleaned: {problem.message}"
        raise
    return Done(cleaned.feature, f"{merged.summary}, and removed its worktree", warnings=merged.warnings)
