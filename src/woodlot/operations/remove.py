"""`clean` and `abandon`. Both move the worktree to the trash, so both can be undone."""

import shlex

from msgspec.structs import replace

from woodlot.model import transitions
from woodlot.model.feature import Feature
from woodlot.model.lifecycle import Phase
from woodlot.model.names import command
from woodlot.model.problem import Problem
from woodlot.model.supervision import Action
from woodlot.model.text import listed
from woodlot.operations import run_scripts
from woodlot.operations.caller import agent_running
from woodlot.operations.discard import discard
from woodlot.operations.fleet import Fleet
from woodlot.operations.gc import sweep_if_due
from woodlot.operations.landed import notice_merge, unlanded
from woodlot.operations.stop import end_agent
from woodlot.operations.workspace import Workspace
from woodlot.system import clock, environment, locks, processes


def clean(fleet: Fleet, feature: Feature) -> Feature:
    """Remove a feature that has landed, or one that changed nothing."""
    fleet.caller.permit("clean", feature)
    if feature.finished:
        return feature
    if feature.open:
        feature = notice_merge(fleet, feature)
    if feature.open:
        if work := unlanded(Workspace(fleet, feature)):
            go_on = command("review" if feature.review else "ready", feature.name)
            raise Problem(
                f"{feature.name} has work that has not landed: {listed(work)}",
                hint=f"go on with `{go_on}`, or give it up with `{command('abandon', feature.name)}`",
            )
        if agent_running(feature):
            fleet.report.step(f"Stopping the agent of {feature.name}, which has changed nothing")
        return abandon(fleet, feature)
    with fleet.working_on(feature, "removing") as feature:
        space = Workspace(fleet, feature)
        if feature.finished:
            return feature
        if not feature.removing:
            run_scripts.before(space, Phase.CLEANED)
            if work := unlanded(space):
                fleet.report.warn(
                    f"{listed(work)} changed after the merge; `{command('restore', feature.name)}` brings that back"
                )
        _remove(space)
        space.update(lambda feature: transitions.clean(feature, clock.now()))
        run_scripts.after(space, Phase.CLEANED)
        return space.feature


def merged_features(fleet: Fleet) -> list[str]:
    """Those that woodlot merged, and those whose whole change is on the target by other means."""
    fleet.caller.permit("clean")
    names = []
    for feature in fleet.registry.read().unfinished():
        try:
            if not notice_merge(fleet, feature).open:
                names.append(feature.name)
        except Problem as problem:
            fleet.report.warn(f"{feature.name} was passed over: {problem.message}")
    return names


def abandon(fleet: Fleet, feature: Feature) -> Feature:
    fleet.caller.permit("abandon", feature)
    if feature.finished and not feature.merged_at:
        return feature
    transitions.abandon(feature)  # refuses a merged one, before anything is stopped
    end_agent(fleet, feature)
    _end_jobs(fleet, feature)
    with fleet.working_on(feature, "removing") as feature:
        space = Workspace(fleet, feature)
        if feature.finished:
            return feature
        transitions.abandon(feature)
        _remove(space)
        return space.update(transitions.abandon)


def _end_jobs(fleet: Fleet, feature: Feature) -> None:
    """A check that the supervisor is running would keep the feature's lock for minutes."""
    jobs = (locks.holder(fleet.home.job_lock(action, feature.id)) for action in Action)
    processes.end(job.process for job in jobs if job)


def _remove(space: Workspace) -> None:
    fleet, feature = space.fleet, space.feature
    end_agent(fleet, feature)
    if space.exists and not feature.removing:
        try:
            run_scripts.run_if_present(space, "clean-up", space.config.cleanup_script)
        except Problem as problem:
            fleet.report.warn(problem.report())
    space.update(lambda feature: replace(feature, removing=True))
    try:
        _vacate(space)
        discard(space)
    except (Problem, OSError):
        if space.exists:
            space.update(lambda feature: replace(feature, removing=False))
        raise
    space.files.forget_environment()
    sweep_if_due(fleet.home, measure=False)


def _vacate(space: Workspace) -> None:
    """End what woodlot started in the worktree, and name whatever else is running there."""
    inside = dict(processes.working_in(space.feature.worktree))
    if not inside:
        return
    ours = inside.keys() & processes.tagged(environment.OWNER, space.feature.id)
    callers = set(processes.ancestors())
    processes.end(ours - callers)
    if inside.keys() & callers:
        space.fleet.report.warn(
            f"your shell is in the removed worktree; leave it with `cd {shlex.quote(space.feature.repo)}`"
        )
    if others := [
        f"{name} (pid {process.pid})" for process, name in inside.items() if process not in ours | callers
    ]:
        space.fleet.report.warn(
            f"still running in the removed worktree, and not started by woodlot: {listed(others)}"
        )
