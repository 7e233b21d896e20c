"""Starting what is due. An item stays in the queue until its agent is launched, so a repeat finishes a start."""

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
from woodlot.model.settings.config import Config
from woodlot.model.spawning.queue import QueuedTask, was_cut_off
from woodlot.model.text import listed, printable
from woodlot.model.transitions import runs
from woodlot.model.transitions.phases import reopening_command
from woodlot.operations.core.context import Context, Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.queue import item_repository, known_features, present_plan, roomiest
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.create import base_for, create
from woodlot.operations.features.new_record import Order
from woodlot.operations.repository.base_branch import Base, resolve_base
from woodlot.operations.repository.fetch import fetched
from woodlot.operations.repository.stacks import base_on
from woodlot.operations.sessions.launch import launch
from woodlot.operations.sessions.notifications import announce_queued
from woodlot.operations.sessions.resume import await_start, resume_unasked
from woodlot.operations.sessions.send import rouse
from woodlot.operations.worktree.landed import is_part_of
from woodlot.store import bug_log
from woodlot.store.settings import read_settings
from woodlot.system import clock, environment, locks, remotes, tmux
from woodlot.system.environment import Environment
from woodlot.system.programs import Killed


@operation(JOB)
def work_the_queue(fleet: Fleet) -> None:
    """For the supervisor. One at a time, as agents that start together race to refresh one login."""
    while True:
        with turn_to_start(fleet):
            plan = present_plan(fleet)
            for item in plan.announce:
                _announce(fleet, item, plan.held[item.id].reason)
            if plan.go_on:
                begun: Feature | None = _go_on(fleet, plan.go_on[0])
            elif plan.start:
                begun = _start_or_note(fleet, plan.start[0])
            else:
                return
        if begun:
            await_start(fleet, begun)


def start_due(fleet: Fleet, only: Collection[str]) -> None:
    with turn_to_start(fleet):
        while item := next((item for item in present_plan(fleet).start if item.id in only), None):
            start(fleet, item)


def turn_to_start(fleet: Fleet) -> AbstractContextManager[object]:
    """Whoever counts the places holds this until the next is taken. So does whoever changes an item."""
    return locks.lock(fleet.home.lock("starting"), "starting what is queued")


def start(fleet: Fleet, item: QueuedTask, *, anyway: bool = False) -> Feature:
    """Needs the turn to start. It runs as whoever queued it. `anyway` does without what it comes after."""
    context = Context(
        Origin.WOODLOT, fleet.context.via, fleet.home, _environment(fleet, item), Path(item.repo, item.folder)
    )
    theirs = Fleet(context, fleet.report)
    feature = known_features(theirs, []).get(item.id)
    with theirs.acting_for(item.actor):
        if item.host:
            feature = _start_on_host(theirs, item, feature, anyway)
        else:
            if feature is None or (feature.phase is None and feature.open):
                feature = create(theirs, item_repository(theirs, item), _order(theirs, item, anyway))
            feature = launch_once(theirs, feature)
    fleet.keep_warnings(theirs.take_warnings())
    with fleet.backlog.changing() as backlog:
        backlog.remove(item.id)
    return feature


def launch_once(fleet: Fleet, feature: Feature) -> Feature:
    if not (feature.open and feature.agent and feature.holder is None):
        return feature
    with fleet.working_on(feature, Purpose.STARTING) as now:
        launch(workspace := Workspace(fleet, now), feature.agent)
    return workspace.feature


def _start_on_host(fleet: Fleet, item: QueuedTask, begun: Feature | None, anyway: bool) -> Feature:
    from woodlot.operations.spawning.on_host import assign, spawn_on_host  # most queues do without

    if begun:
        return assign(fleet, begun, by_a_repeat=False) if begun.unconfirmed and begun.open else begun
    host = roomiest(fleet, item.host)
    return spawn_on_host(fleet, _order(fleet, item, anyway)._replace(host=host), item_repository(fleet, item))


def _environment(fleet: Fleet, item: QueuedTask) -> Environment:
    saved = environment.revived(fleet.backlog.environment(item), fleet.env)
    if not os.path.exists(tmux.current_socket(saved)):  # as after a reboot
        saved.pop("TMUX", None)
    return saved


def _order(fleet: Fleet, item: QueuedTask, anyway: bool) -> Order:
    config = read_settings(fleet.home, item_repository(fleet, item), item.base or "HEAD").config
    return Order(
        item.name,
        item.task,
        branch=item.branch,
        agent=item.agent,
        mode=item.mode,
        no_cache=item.no_cache,
        attempt_of=item.attempt_of,
        issue=item.issue,
        queued_as=item.id,
        start=_base(fleet, item, config, anyway),
    )


def _base(fleet: Fleet, item: QueuedTask, config: Config, anyway: bool) -> Base:
    repository, known = item_repository(fleet, item), known_features(fleet, [item])
    parent = known.get(item.parent.id) if item.parent else None
    if parent and parent.open and (parent.review or not anyway):
        return base_on(fleet, parent)
    if item.parent and not (parent and parent.merged_at):
        fleet.warn(f"{item.parent.name} has no submitted tree, so {item.name} is not built on it")
    base = base_for(
        fleet, repository, item.base or (parent.target if parent and config.land != "pr" else ""), config
    )
    before = [known[wanted.id] for wanted in (*item.after, item.parent) if wanted and wanted.id in known]
    landed = [found for found in before if found.merged_at and found.git_dir == item.git_dir]

    def lacking(base: Base) -> list[Feature]:
        return [found for found in landed if not is_part_of(Workspace(fleet, found), base.commit)]

    missing = lacking(base)
    if not all(found.landing for found in missing):  # some landed on the remote
        remote = remotes.base_remote(repository.git)
        if fetched(fleet, repository, remote, base.target):
            upstream = resolve_base(repository, f"{remote}/{base.target}", config)
            base, missing = (base, missing) if lacking(upstream) else (upstream, [])
    if missing and not anyway:
        raise WrongState(
            f"{base.name} lacks {listed(found.name for found in missing)}, which landed",
            hint=_way_to_get(missing[0], base),
        )
    return _as_for_its_rivals(fleet, item, base)


def _way_to_get(missing: Feature, base: Base) -> str:
    """For the caller of `spawn`, whose task is not queued when it is refused."""
    landed_on = missing.landing.target if missing.landing else missing.target
    otherwise = f"to start without it, leave {missing.name} out of the command"
    if landed_on != base.target:
        return f"it landed on {landed_on}, so add --base {shlex.quote(landed_on)}; or, {otherwise}"
    reopen = reopening_command(missing)
    return f"to land it again, run `{reopen}` and repeat this command; or, {otherwise}"


def _as_for_its_rivals(fleet: Fleet, item: QueuedTask, base: Base) -> Base:
    """Attempts start from one commit, so that they share a baseline and can be compared."""
    for found in fleet.registry.read().unfinished() if item.attempt_of else ():
        if (found.attempt_of, found.git_dir, found.target) == (item.attempt_of, item.git_dir, base.target):
            return base._replace(commit=found.base_commit)
    return base


def _start_or_note(fleet: Fleet, item: QueuedTask) -> Feature | None:
    try:
        return start(fleet, item)
    except Killed:
        raise
    except (WoodlotError, OSError) as error:
        reason = as_error(error).message
    except Exception as error:  # a bug that one item meets must not hold up those behind it
        bug = bug_log.logged(fleet.home, error)
        reason = f"{bug.message}; see {fleet.home.bugs}"
    with fleet.backlog.changing() as backlog:
        backlog.put(item.failed(printable(reason), time.time()))
    return None


def _go_on(fleet: Fleet, feature: Feature) -> Feature | None:
    """Its record changes first, so that a failure is not tried for ever."""
    cut_off = was_cut_off(feature, clock.booted_at())
    try:
        feature = fleet.update(
            feature, runs.revived_unasked if cut_off else lambda now: runs.awaiting_place(now, False)
        )
        env = environment.revived(fleet.files(feature).environment(), fleet.env)
        own = Fleet(fleet.context._replace(env=environment.in_terminal(env, fleet.env)), fleet.report)
        with own.working_on(feature, Purpose.STARTING) as feature:
            (resume_unasked if cut_off else rouse)(workspace := Workspace(own, feature))
    except WoodlotError as problem:
        fleet.warn(f"{feature.name}: {problem.message}")
        return None
    return workspace.feature if cut_off else None


def _announce(fleet: Fleet, item: QueuedTask, reason: str) -> None:
    with fleet.backlog.changing() as backlog:
        backlog.put(item.announced(reason))
    with suppress(WoodlotError):
        announce_queued(
            Fleet(fleet.context._replace(env=_environment(fleet, item)), fleet.report), item, reason
        )
