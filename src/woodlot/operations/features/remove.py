"""`clean` and `abandon`. Both move the worktree to the trash, so both can be undone."""

import shlex
from itertools import product

from woodlot.model.errors import Conflict, WoodlotError, WrongState
from woodlot.model.features.groups import early_landing_note
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.model.supervisor.decisions import Action
from woodlot.model.text import listed
from woodlot.model.transitions import phases
from woodlot.operations.core.caller import agent_running, live_holder
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import features_in
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.clean_up import run_clean_up, run_pre_cleaned_hook
from woodlot.operations.features.gc import start_sweep_if_due
from woodlot.operations.features.lost_members import go_on_without_lost_members
from woodlot.operations.features.new_record import remove_outer_folder
from woodlot.operations.features.to_trash import move_to_trash
from woodlot.operations.landing.merged_elsewhere import notice_merge
from woodlot.operations.sessions.stop import end_agent
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.base_checkout import remove_base_checkout
from woodlot.operations.worktree.landed import unlanded, was_dropped
from woodlot.operations.worktree.orphan_processes import feature_processes
from woodlot.store import ownership
from woodlot.store.trash import Trash
from woodlot.system import clock, locks, processes
from woodlot.system.repository import Repository
from woodlot.system.worktrees import command_to_return_to_branch


@operation("clean")
def clean(fleet: Fleet, feature: Feature, *, anyway: bool = False) -> Done:
    """Remove a feature that has landed, or that changed nothing. `anyway` ignores what would stop a merged one."""
    if feature.finished:
        return Done(feature, f"{feature.name} was removed already")
    feature = _clean(fleet, feature, anyway)
    if not feature.finished:
        return _awaiting_host_result(feature)
    if feature.cleaned_at:
        return Done(feature, f"Cleaned {feature.name}")
    return Done(feature, f"Removed {feature.name}, as abandoned")


@operation("clean")
def clean_after(fleet: Fleet, merged: Done) -> Done:
    """Clean the feature that a merge has just landed, and return one result for both. This is `merge --clean`."""
    try:
        cleaned = clean(fleet, merged.feature)
    except WoodlotError as error:
        error.message = f"{merged.feature.name} is merged, but not cleaned: {error.message}"
        raise
    return Done(cleaned.feature, f"{merged.summary}, and removed its worktree", warnings=merged.warnings)


def clean_without_asking(fleet: Fleet, feature: Feature) -> None:
    """Remove a merged feature that woodlot made for its own use."""
    _clean(fleet, feature, anyway=True)


def _awaiting_host_result(feature: Feature) -> Done:
    """Return the result of a removal that the feature's host has not confirmed yet."""
    hint = f"if it is gone for good, `woodlot host remove {feature.host}`"
    return Done(
        feature, f"{feature.name} will be gone from here once {feature.host} confirms its removal", hint
    )


def _clean(fleet: Fleet, feature: Feature, anyway: bool, did: str = "clean") -> Feature:
    """Remove a merged feature, or abandon an open one that has no work. `did` is the verb for the history."""
    if feature.finished:
        return feature
    if feature.open:
        feature = notice_merge(fleet, feature)
    if feature.host:
        return _clean_on_host(fleet, feature, anyway, did)
    if feature.open:
        for member in Workspace(fleet, feature).members:
            _require_no_work(member)
        if agent_running(feature):
            fleet.report.step(f"Stopping the agent of {feature.name}, which has changed nothing")
        return _abandon(fleet, feature, did)
    with fleet.working_on(feature, Purpose.REMOVING) as feature:
        workspace = Workspace(fleet, feature)
        if feature.finished:
            return feature
        if not feature.removing:
            for member in workspace.members:
                with member.labelling_errors():
                    _check_before_cleaning(member, anyway)
        _remove(workspace)
        workspace.update_all(lambda feature: phases.clean(feature, clock.now()), did=did)
        for member in workspace.members:
            scripts.run_post_hook(member, Phase.CLEANED)
        _delete_leftovers(workspace)
        return workspace.feature


def _delete_leftovers(workspace: Workspace) -> None:
    """Delete what a removed feature has outside the trash: its base checkout, and its saved variables."""
    remove_base_checkout(workspace)
    for member in workspace.members:
        member.files.forget_environment()


def _clean_on_host(fleet: Fleet, feature: Feature, anyway: bool, did: str) -> Feature:
    """Clean or abandon a hosted feature, according to the verb `did`."""
    from woodlot.operations.features import on_host  # keeps the hosts subsystem out of local commands

    if did == "abandon" or feature.removing:
        return on_host.abandon_on_host(fleet, feature, did)
    if not feature.open:
        _check_before_cleaning(Workspace(fleet, feature), anyway)
    return on_host.clean_on_host(fleet, feature, anyway=anyway)


def _require_no_work(workspace: Workspace) -> None:
    """Refuse a feature that has work which has not landed."""
    feature = workspace.feature
    has_folder = feature.worktree.is_dir() and not ownership.is_replaced(feature)
    if feature.phase and has_folder and workspace.repository.git_dir.is_dir():
        workspace.require_worktree()  # without its link to git, nobody can tell whether it has work
    work = [feature.path_prefix + path for path in unlanded(workspace)]
    if work:
        next_command = _command_to_continue(workspace)
        raise WrongState(
            f"{feature.name} has work that has not landed: {listed(work)}",
            hint=f"go on with `{next_command}`, or give it up with `{command('abandon', feature.name)}`",
        )


def _command_to_continue(workspace: Workspace) -> str:
    """Return the command that takes a feature's unlanded work a step further."""
    feature = workspace.feature
    if not workspace.exists:
        return command("restore", feature.name)
    if workspace.git.current_branch() != feature.branch:
        return command_to_return_to_branch(workspace.git, feature.branch)
    return command("review" if feature.review else "ready", feature.name)


def _check_before_cleaning(workspace: Workspace, anyway: bool) -> None:
    """Check that the target still has a merged feature, run its `pre` hook, and warn of work since the merge.

    With `anyway`, a failure is only a warning.
    """
    name = workspace.feature.name
    fleet = workspace.fleet
    try:
        if was_dropped(workspace):
            raise WrongState(
                f"{name} was merged, but {workspace.feature.target} no longer has it",
                hint=f"`{command('revise', name)}` opens it again",
            )
        if not workspace.feature.host:
            run_pre_cleaned_hook(workspace)
        work = [workspace.feature.path_prefix + path for path in unlanded(workspace)]
        if work:
            fleet.warn(
                f"{listed(work)} changed after the merge; `{command('restore', name)}` brings that back"
            )
    except WoodlotError as error:
        if not anyway:
            error.hint += f"\n`{command('clean', name, '--anyway')}` removes it all the same"
            raise
        fleet.warn(error.report())


@operation("clean")
def merged_features(fleet: Fleet, repository: Repository | None = None) -> list[Feature]:
    """Return the features that woodlot merged, and those whose whole change reached the target otherwise."""
    merged = []
    for feature in features_in(fleet, repository):
        # Its change so far may happen to be on the target, but it has not said that it is done.
        if feature.phase is Phase.IMPLEMENTING and (agent_running(feature) or live_holder(feature)):
            continue
        try:
            if not notice_merge(fleet, feature).open:
                merged.append(feature)
        except WoodlotError as error:
            fleet.warn(f"{feature.name} was passed over: {error.message}")
    return merged


@operation("abandon")
def abandon(fleet: Fleet, feature: Feature) -> Done:
    """Move a feature to the trash, whatever state it is in. For a merged feature, this is `clean --anyway`."""
    feature = _abandon(fleet, feature, "abandon")
    if not feature.finished:
        return _awaiting_host_result(feature)

    if feature.cleaned_at:
        summary = f"Cleaned {feature.name}, which was merged"
    else:
        summary = f"Abandoned {feature.name}"
    hint = ""
    if Trash(fleet.home).receipt(feature.id) is not None:
        hint = f"`{command('restore', feature.name)}` undoes this"
    return Done(feature, summary, hint)


def _abandon(fleet: Fleet, feature: Feature, did: str) -> Feature:
    """Stop a feature's agent and jobs, and remove it. `did` is the verb for the history."""
    if feature.group:
        feature = go_on_without_lost_members(fleet, feature)
    if feature.open and feature.landing:
        _finish_interrupted_merge(fleet, feature)
    feature = fleet.current(feature)
    if feature.host:
        _end_jobs(fleet, feature)
        return _clean_on_host(fleet, feature, anyway=True, did=did)
    if not feature.open:
        return _clean(fleet, feature, anyway=True, did=did)

    end_agent(fleet, feature)
    _end_jobs(fleet, feature)
    with fleet.working_on(feature, Purpose.REMOVING) as feature:
        workspace = Workspace(fleet, feature)
        if feature.finished:
            return feature
        phases.abandon(feature)  # raises if the feature was merged meanwhile
        for member in workspace.members if feature.group else ():
            if not member.repository.git_dir.is_dir():
                fleet.warn(
                    f"{member.feature.repo} is gone, so `restore` can bring back only the other repositories"
                )
        _remove(workspace)
        landed_early = early_landing_note([member.feature for member in workspace.members])
        if landed_early:
            fleet.warn(f"{feature.name} is abandoned, but {landed_early}, and stays")
        _delete_leftovers(workspace)
        return workspace.update_all(phases.abandon, did=did)


def _finish_interrupted_merge(fleet: Fleet, feature: Feature) -> None:
    """Settle a merge that was killed, so that the record says whether the feature has landed."""
    if feature.group:
        _settle_interrupted_group_merge(fleet, feature)
        return
    repository = fleet.repository(feature)
    if not repository.git_dir.is_dir():
        return
    with fleet.working_on(feature, Purpose.MERGING), fleet.lock_repository(repository, "landing", "merging"):
        # Imported here because it is needed only after a kill.
        from woodlot.operations.landing.move_target import finish_interrupted_merges

        finish_interrupted_merges(fleet, repository)


def _settle_interrupted_group_merge(fleet: Fleet, feature: Feature) -> None:
    """Record how far a killed merge got. If that was part of the way, stop, so that a person decides about the rest."""
    from woodlot.operations.landing import group_merge  # it is needed only after a kill

    with fleet.working_on(feature, Purpose.MERGING) as feature:
        workspace = Workspace(fleet, feature)
        with group_merge.landing_locks(workspace):
            group_merge.settle_interrupted(workspace)

    note = early_landing_note([member.feature for member in workspace.members])
    if note:
        raise Conflict(
            f"the merge of {feature.name} was interrupted, and {note}",
            hint=f"`{command('merge', feature.name)}` lands the rest, and this command again gives the rest up",
        )


def _end_jobs(fleet: Fleet, feature: Feature) -> None:
    """End the supervisor's jobs for a feature. A running check would otherwise hold its lock for minutes."""
    jobs = []
    for member, action in product(fleet.members(feature), Action):
        holder = locks.holder(fleet.home.job_lock(action, member.id))
        # A job gives its action as its purpose. Any other holder is a person's command or screen.
        if holder and holder.purpose == action:
            jobs.append(holder.process)
    processes.end(jobs)


def _remove(workspace: Workspace) -> None:
    """Stop what runs for a feature, run its clean-up script, and move its worktree to the trash."""
    fleet = workspace.fleet
    feature = workspace.feature
    end_agent(fleet, feature)
    if not feature.removing:
        for member in workspace.members:
            run_clean_up(member)

    workspace.update_all(phases.begin_removal)
    try:
        for member in workspace.members:
            _end_processes(member)
        for member in workspace.members:
            move_to_trash(member)
    except (WoodlotError, OSError):
        if all(member.exists for member in workspace.members):
            workspace.update_all(phases.cancel_removal)
        raise
    remove_outer_folder([member.feature for member in workspace.members])
    start_sweep_if_due(fleet, measure=False)


def _end_processes(workspace: Workspace) -> None:
    """End the processes that woodlot started for the feature, and warn of any others in its worktree."""
    processes.end(feature_processes(workspace.feature))
    if ownership.is_replaced(workspace.feature):
        return

    in_worktree = dict(processes.working_in(workspace.feature.worktree))
    callers = set(processes.ancestors()) if in_worktree else set()
    if in_worktree.keys() & callers:
        workspace.fleet.warn(
            f"your shell is in the removed worktree; leave it with `cd {shlex.quote(workspace.feature.repo)}`"
        )

    others = {process: name for process, name in in_worktree.items() if process not in callers}
    # A git that the dashboard or `list` is running there ends in a moment.
    processes.await_end([process for process, name in others.items() if name == "git"], 1)
    running = [f"{name} (pid {process.pid})" for process, name in others.items() if processes.alive(process)]
    if running:
        workspace.fleet.warn(
            f"still running in the removed worktree, and not started by woodlot: {listed(running)}"
        )
