"""Starting the queued tasks that are due.

A task stays in the queue until its agent is launched, so that a repeat finishes a start that was interrupted.
"""

import os
import shlex
import time
from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from woodlot.model.errors import WoodlotError, WrongState, as_error
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.sessions import prompts
from woodlot.model.spawning.queue import QueuedTask, awaited_ids, was_cut_off
from woodlot.model.text import listed, printable
from woodlot.model.transitions import runs
from woodlot.model.transitions.phases import reopening_command
from woodlot.operations.core.context import Context, Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.queue import current_plan, item_repository, known_features, resolve_host
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.create import base_for, create
from woodlot.operations.features.new_record import Order
from woodlot.operations.repository.base_branch import Base, resolve_base
from woodlot.operations.repository.fetch import fetch_or_use_last
from woodlot.operations.repository.stacks import base_on
from woodlot.operations.sessions.launch import launch
from woodlot.operations.sessions.notifications import announce_queued
from woodlot.operations.sessions.resume import await_start, resume_unasked
from woodlot.operations.sessions.send import wake_agent
from woodlot.operations.sessions.slots import give_slot
from woodlot.operations.worktree.landed import is_part_of
from woodlot.store import bug_log
from woodlot.store.settings import read_settings
from woodlot.system import clock, environment, locks, remotes, tmux
from woodlot.system.environment import Environment
from woodlot.system.programs import Killed
from woodlot.system.repository import Repository


@operation(JOB)
def work_the_queue(fleet: Fleet) -> None:
    """Start or continue everything that is due, one agent at a time. The supervisor runs this as a job."""
    while True:
        with lock_queue(fleet):
            plan = current_plan(fleet)
            for item in plan.announce:
                _announce(fleet, item, plan.held[item.id].reason)
            if plan.go_on:
                started: Feature | None = _continue_agent(fleet, plan.go_on[0])
            elif plan.start:
                started = _start_or_record_failure(fleet, plan.start[0])
            else:
                return
        if started:
            await_start(fleet, started)  # agents that start together race to refresh one login


def start_due(fleet: Fleet, only: Collection[str]) -> None:
    """Start each task that is due and whose id is in `only`."""
    with lock_queue(fleet):
        while True:
            due = [item for item in current_plan(fleet).start if item.id in only]
            if not due:
                return
            start(fleet, due[0])


def lock_queue(fleet: Fleet) -> AbstractContextManager[object]:
    """Take the lock on starting and changing queued tasks.

    Whoever counts the free slots holds it until the next slot is taken.
    """
    return locks.lock(fleet.home.lock("starting"), "starting what is queued")


def start(fleet: Fleet, item: QueuedTask, *, anyway: bool = False) -> Feature:
    """Create a queued task's feature, launch its agent, and take the task out of the queue. Needs `lock_queue`.

    This acts for whoever queued the task, in their environment. `anyway` starts it without what it waits for.
    """
    env = _saved_environment(fleet, item)
    context = Context(Origin.WOODLOT, fleet.context.via, fleet.home, env, Path(item.repo, item.folder))
    task_fleet = Fleet(context, fleet.report)
    feature = known_features(task_fleet, []).get(item.id)  # an interrupted start may have recorded it

    with task_fleet.acting_for(item.actor):
        if item.host:
            feature = _start_on_host(task_fleet, item, feature, anyway)
        else:
            if feature is None or (feature.phase is None and feature.open):
                repository = item_repository(task_fleet, item)
                feature = create(task_fleet, repository, _order_for(task_fleet, item, anyway))
            feature = launch_once(task_fleet, feature)

    fleet.keep_warnings(task_fleet.take_warnings())
    with fleet.backlog.changing() as backlog:
        backlog.remove(item.id)
    return feature


def launch_once(fleet: Fleet, feature: Feature) -> Feature:
    """Launch an open feature's agent, unless it has been launched already. Return the feature."""
    if not (feature.open and feature.agent and feature.holder is None):
        return feature
    with fleet.working_on(feature, Purpose.STARTING) as current:
        workspace = Workspace(fleet, current)
        launch(workspace, feature.agent)
    return workspace.feature


def _start_on_host(fleet: Fleet, item: QueuedTask, recorded: Feature | None, anyway: bool) -> Feature:
    """Start a task on its host. `recorded` is its feature, if an interrupted start got as far as storing that."""
    # Imported here to keep the hosts subsystem out of a local queue.
    from woodlot.operations.spawning.on_host import finish_interrupted_spawn, spawn_on_host

    if recorded is None:
        host = resolve_host(fleet, item.host)
        order = _order_for(fleet, item, anyway)._replace(host=host)
        return spawn_on_host(fleet, order, item_repository(fleet, item))
    if recorded.unconfirmed and recorded.open:
        return finish_interrupted_spawn(fleet, recorded, by_a_repeat=False)
    return recorded


def _saved_environment(fleet: Fleet, item: QueuedTask) -> Environment:
    """Return the environment that a task was queued with, corrected for paths and sockets that are gone."""
    saved = environment.with_stale_paths_replaced(fleet.backlog.environment(item), fleet.env)
    if not os.path.exists(tmux.current_socket(saved)):  # as after a reboot
        saved.pop("TMUX", None)
    return saved


def _order_for(fleet: Fleet, item: QueuedTask, anyway: bool) -> Order:
    """Return the order that creates a queued task's feature, with its base resolved now."""
    repository = item_repository(fleet, item)
    others = [fleet.repository_at(Path(root)) for root in item.also]
    landed = _landed_dependencies(fleet, item, repository)
    return Order(
        item.name,
        prompts.after_reports(item.task, [feature.name for feature in landed if feature.report]),
        branch=item.branch,
        agent=item.agent,
        mode=item.mode,
        no_cache=item.no_cache,
        attempt_of=item.attempt_of,
        issue=item.issue,
        queued_as=item.id,
        awaited=tuple(sorted(awaited_ids([item]))),
        start=_base_for_task(fleet, item, repository, item.base, anyway),
        also=item.also,
        other_starts=tuple(_base_for_task(fleet, item, other, "", anyway) for other in others),
    )


def _base_for_task(fleet: Fleet, item: QueuedTask, repository: Repository, wanted: str, anyway: bool) -> Base:
    """Return where a queued task starts in a repository: its parent's tree, or a commit that has what it waited for.

    `wanted` is the base that was asked for, if any. One that lacks a landed dependency is refused, unless `anyway`.
    """
    config = read_settings(fleet.home, repository, wanted or "HEAD").config
    known = known_features(fleet, [item])
    parent = known.get(item.parent.id) if item.parent else None
    if parent and parent.open and (parent.review or not anyway):
        return base_on(fleet, parent)
    if item.parent and not (parent and parent.merged_at):
        fleet.warn(f"{item.parent.name} has no submitted tree, so {item.name} is not built on it")

    if not wanted and parent and config.land != "pr":
        wanted = parent.target
    base = base_for(fleet, repository, wanted, config)

    landed = _landed_dependencies(fleet, item, repository)
    missing = _missing_from(fleet, base, landed)
    some_landed_on_remote = not all(feature.landing for feature in missing)
    if some_landed_on_remote:
        remote = remotes.base_remote(repository.git)
        if fetch_or_use_last(fleet, repository, remote, base.target):
            upstream = resolve_base(repository, f"{remote}/{base.target}", config)
            if not _missing_from(fleet, upstream, landed):
                base = upstream
                missing = []

    if missing and not anyway:
        raise WrongState(
            f"{base.name} lacks {listed(feature.name for feature in missing)}, which landed",
            hint=_hint_for_missing(missing[0], base),
        )
    return _align_with_other_attempts(fleet, item, repository, base)


def _landed_dependencies(fleet: Fleet, item: QueuedTask, repository: Repository) -> list[Feature]:
    """Return the records of what a task waited for, and has landed in this repository."""
    known = known_features(fleet, [item])
    awaited = [known[work_id] for work_id in sorted(awaited_ids([item])) if work_id in known]
    landed = [member for feature in awaited if feature.merged_at for member in fleet.members(feature)]
    return [member for member in landed if member.git_dir == str(repository.git_dir)]


def _missing_from(fleet: Fleet, base: Base, landed: list[Feature]) -> list[Feature]:
    """Return the landed features whose change the base's commit does not have."""
    with_change = [feature for feature in landed if not feature.landed_nothing]
    return [feature for feature in with_change if not is_part_of(Workspace(fleet, feature), base.commit)]


def _hint_for_missing(missing: Feature, base: Base) -> str:
    """Say what to do about a base that lacks a landed dependency.

    The hint is worded for the caller of `spawn`, whose task does not stay queued when it is refused.
    """
    landed_on = missing.landing.target if missing.landing else missing.target
    otherwise = f"to start without it, leave {missing.name} out of the command"
    if landed_on != base.target:
        return f"it landed on {landed_on}, so add --base {shlex.quote(landed_on)}; or, {otherwise}"
    reopen = reopening_command(missing)
    return f"to land it again, run `{reopen}` and repeat this command; or, {otherwise}"


def _align_with_other_attempts(fleet: Fleet, item: QueuedTask, repository: Repository, base: Base) -> Base:
    """Return `base` at the commit that the task's other attempts started from, if any has started.

    Attempts start from one commit, so that they share a baseline and can be compared.
    """
    if not item.attempt_of:
        return base
    for feature in fleet.registry.read().unfinished():
        is_same_task = feature.attempt_of == item.attempt_of and feature.git_dir == str(repository.git_dir)
        if is_same_task and feature.target == base.target:
            return base._replace(commit=feature.base_commit)
    return base


def _start_or_record_failure(fleet: Fleet, item: QueuedTask) -> Feature | None:
    """Start a task and return its feature. If that fails, record why in the queue, and return None."""
    try:
        return start(fleet, item)
    except Killed:
        raise
    except (WoodlotError, OSError) as error:
        reason = as_error(error).message
    except Exception as error:  # a bug that one item meets must not hold up those behind it
        bug = bug_log.log_bug(fleet.home, error)
        reason = f"{bug.message}; see {fleet.home.bugs}"
    with fleet.backlog.changing() as backlog:
        backlog.put(item.failed(printable(reason), time.time()))
    return None


def _continue_agent(fleet: Fleet, feature: Feature) -> Feature | None:
    """Resume an agent that a reboot or a kill ended, or wake one that was waiting for a slot.

    Return the feature only if its agent was resumed after such an end, as the caller must then wait for its start.
    """
    cut_off = was_cut_off(feature, clock.booted_at())
    try:
        # The record changes first, so that a failure is not retried for ever.
        if cut_off:
            feature = fleet.update(feature, runs.count_automatic_resume)
        else:
            feature = give_slot(fleet, feature)

        env = environment.with_stale_paths_replaced(fleet.files(feature).environment(), fleet.env)
        env = environment.with_current_terminal(env, fleet.env)
        feature_fleet = Fleet(fleet.context._replace(env=env), fleet.report)
        with feature_fleet.working_on(feature, Purpose.STARTING) as feature:
            workspace = Workspace(feature_fleet, feature)
            if cut_off:
                resume_unasked(workspace)
            else:
                wake_agent(workspace)
    except WoodlotError as error:
        fleet.warn(f"{feature.name}: {error.message}")
        return None
    return workspace.feature if cut_off else None


def _announce(fleet: Fleet, item: QueuedTask, reason: str) -> None:
    """Notify the user that a queued task needs them, and record that so that it is said only once."""
    with fleet.backlog.changing() as backlog:
        backlog.put(item.announced(reason))
    with suppress(WoodlotError):
        task_fleet = Fleet(fleet.context._replace(env=_saved_environment(fleet, item)), fleet.report)
        announce_queued(task_fleet, item, reason)
