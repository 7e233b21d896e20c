"""`list` and `show`. Only asking a host takes a lock or changes a file, so the rest also works in a sandbox."""

import time
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import asdict

from woodlot.model.errors import NotFound
from woodlot.model.features.display_state import (
    DisplayState,
    Observed,
    State,
    display_state,
    verbs,
    with_obstacle,
    with_trouble,
)
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Feature, Status
from woodlot.model.features.view import Changed, FeatureDetail, FeatureView
from woodlot.model.results import Done
from woodlot.model.sessions.activity import STARTUP_SECONDS, ActivityState
from woodlot.model.transitions import reviews
from woodlot.operations.core.caller import agent_running, live_holder
from woodlot.operations.core.failing_jobs import queue_trouble
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import feature_here, key_of, queued_item, unfinished_in
from woodlot.operations.core.operation import query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.queries.ahead_behind import GitState, git_states
from woodlot.operations.sessions.agent_state import current_activity
from woodlot.store.registry import Contents
from woodlot.system import clock, locks
from woodlot.system.repository import Repository

if TYPE_CHECKING:
    from woodlot.model.spawning.queue import Queued, QueuedTask


@query
def overview(
    fleet: Fleet,
    *,
    everything: bool = False,
    repository: Repository | None = None,
    known: Mapping[str, GitState] | None = None,
) -> list[FeatureView]:
    """Features that need a person come first, the most urgent on top. With `known`, neither git nor a host is asked."""
    if known is None and any(twin.host for twin in unfinished_in(fleet, repository)):
        from woodlot.operations.hosts.reports import LIST_PATIENCE, ask_hosts  # most fleets do without

        ask_hosts(fleet, unfinished_in(fleet, repository), "quick", LIST_PATIENCE)
    # The queue first, or an item that starts meanwhile would be in neither.
    items = fleet.queued_items(abandoned_too=everything)
    contents = fleet.registry.read()
    started = {feature.id for feature in contents.features.values()}
    items = [
        item
        for item in items
        if item.id not in started and (repository is None or item.git_dir == str(repository.git_dir))
    ]
    keys = [
        key
        for key, (_, repo) in contents.known().items()
        if everything or not contents.is_finished(key)
        if repository is None or Path(repo).resolve() == repository.root
    ]
    if known is None:
        known = git_states(fleet, [contents.features[key] for key in keys if key in contents.features])
    views = [_view(fleet, contents, key, known.get(key, GitState())) for key in keys]
    views += _queued(fleet, items)
    return sorted(views, key=lambda view: (_urgency(view), view.shared("waitingSince") * view.needs_person))


def _queued(fleet: Fleet, items: "list[QueuedTask]") -> list[FeatureView]:
    if not items:
        return []
    from woodlot.operations.queries.queued import queued_views  # a fleet without a queue does without

    return queued_views(fleet, items)


def _urgency(view: FeatureView) -> int:
    """An agent that is held up, then a request to read, then one that only has to land."""
    if not view.needs_person:
        return 3
    if view.question or not (view.feature and (view.feature.review or view.review_tree)):
        return 0
    return 2 if view.feature.approval else 1


@query
def describe(fleet: Fleet, name: str | None) -> FeatureDetail:
    if item := queued_item(fleet, name):
        return describe_work(fleet, item)
    key = key_of(fleet, contents := fleet.registry.read(), name)
    if (feature := contents.features.get(key)) and feature.host:
        from woodlot.operations.hosts.reports import CONNECTING, ask_hosts

        ask_hosts(fleet, [feature], "detail", CONNECTING)
    return _detail(fleet, fleet.registry.read(), key)


def views_by_id(fleet: Fleet, ids: Container[str], depth: str) -> dict[str, FeatureView]:
    """`depth` is as in `model/hosts/messages.py`."""
    contents = fleet.registry.read()
    features = [feature for feature in contents.features.values() if feature.id in ids]
    if depth == "detail":
        return {feature.id: _detail(fleet, contents, feature.key) for feature in features}
    known = git_states(fleet, features) if depth == "git" else {}
    return {
        found.id: _view(fleet, contents, found.key, known.get(found.key, GitState())) for found in features
    }


def describe_work(fleet: Fleet, work: "Feature | QueuedTask") -> FeatureDetail:
    if isinstance(work, Feature):
        return _detail(fleet, fleet.registry.read(), work.key)
    return FeatureDetail(**asdict(_queued(fleet, [work])[0]))


def glance(fleet: Fleet, work_id: str) -> FeatureView | None:
    """Without asking git."""
    item = next((item for item in fleet.queued_items(abandoned_too=True) if item.id == work_id), None)
    contents = fleet.registry.read()
    key = next((feature.key for feature in contents.features.values() if feature.id == work_id), None)
    if key:
        return _view(fleet, contents, key, GitState())
    return _queued(fleet, [item])[0] if item else None


@query
def outcomes(fleet: Fleet, results: "Sequence[Done | Queued]") -> list[Changed]:
    queued = iter(_queued(fleet, [done.item for done in results if not isinstance(done, Done)]))
    details = (
        describe_work(fleet, done.feature) if isinstance(done, Done) else next(queued) for done in results
    )
    return [
        Changed(**asdict(detail), summary=done.summary).warned_of(done.warnings)
        for detail, done in zip(details, results, strict=True)
    ]


def standing_of(fleet: Fleet, feature: Feature) -> DisplayState:
    """Without asking git."""
    workspace = Workspace(fleet, feature)
    return display_state(feature, current_activity(fleet, feature).activity, _seen(workspace, GitState()))


def _detail(fleet: Fleet, contents: Contents, key: str) -> FeatureDetail:
    from woodlot.operations.queries.details import with_particulars  # `list` does without

    if (feature := contents.features.get(key)) is None:
        return FeatureDetail(**asdict(_view(fleet, contents, key, GitState())))
    return with_particulars(fleet, feature, _view(fleet, contents, key, git_states(fleet, [feature])[key]))


def _view(fleet: Fleet, contents: Contents, key: str, from_git: GitState) -> FeatureView:
    stored, feature = contents.records[key], contents.features.get(key)
    if key in contents.unreadable:
        return FeatureView(
            name=key,
            address=contents.addresses[key],
            state=State.DAMAGED.value,
            needs_person=True,
            reason=f"its record cannot be read: {contents.unreadable[key].why}",
            next="woodlot doctor --fix",
            stored=stored,
        )
    if feature is None:
        state = f"{stored.get('status', 'unknown')} (another tool's)"
        return FeatureView(name=key, address=contents.addresses[key], state=state, stored=stored)
    if feature.host:
        from woodlot.operations.hosts.views import hosted_view

        return hosted_view(fleet, feature, stored, from_git.obstacle)
    workspace = Workspace(fleet, feature)
    pulse, last_screen = current_activity(fleet, feature), workspace.files.last_screen
    question, silent = workspace.files.question(pulse), _hook_is_silent(feature, pulse)
    now = display_state(feature, pulse.activity, _seen(workspace, from_git)._replace(question=question))
    trouble = queue_trouble(fleet) if feature.awaits_place and feature.open else ""
    if trouble:
        now = with_trouble(now, trouble)
    now, offered = with_obstacle(now, verbs(feature, now), from_git.obstacle)
    shown = reviews.as_shown(feature)
    revised = {} if shown is feature else {"review": stored["review"] | msgspec.to_builtins(shown.review)}
    unheard = (
        f"the hook of {feature.name} is silent: its agent is at a start-up dialog, or is running unguarded"
    )
    return FeatureView(
        name=key,
        address=feature.name,
        state=now.label,
        needs_person=now.needs_person,
        reason=(pulse.reason if question else "") or now.reason or pulse.reason,
        next=now.next_command,
        verbs=("answer",) * bool(question) + tuple(offered),
        activity=pulse.activity,
        question=question,
        dirty=from_git.dirty,
        ahead=from_git.ahead,
        behind=from_git.behind,
        review_tree=(feature.review.tree or None)
        if feature.review and feature.phase is Phase.REVIEW
        else None,
        hook_heard_at=clock.iso(pulse.heard_at) if pulse.heard_at else None,
        hook_silent=silent,
        last_screen=str(last_screen) if feature.status is Status.CRASHED and last_screen.exists() else None,
        log=str(workspace.files.log),
        stored=stored | revised,
        feature=shown,
        warnings=tuple(filter(None, [unheard if silent else "", feature.sandbox_warning])),
    )


def _seen(workspace: Workspace, from_git: GitState) -> Observed:
    fleet, feature = workspace.fleet, workspace.feature
    busy = locks.holder(fleet.home.feature_lock(feature.key))
    # The queue lets go of a feature's lock between making it and launching its agent.
    unlaunched = feature.from_queue and feature.holder is None and feature.phase in (None, Phase.CREATED)
    starting = unlaunched and locks.holder(fleet.home.lock("starting"))
    return Observed(
        busy=busy.purpose if busy else Purpose.STARTING if starting else "",
        missing=not workspace.exists,
        damage=from_git.damage,
        drifted=from_git.drifted and feature.approval is not None,
        unlanded=from_git.unlanded,
        gone=not (fleet.caller.sandboxed or agent_running(feature)),
    )


def _hook_is_silent(feature: Feature, pulse: ActivityState) -> bool:
    """The agent has been running for a while, and its hook has not been heard from since it started."""
    hookless = feature.agent is not None and not feature.agent.hooked
    if feature.holder is None or hookless or pulse.heard_at is not None or not live_holder(feature):
        return False
    return time.time() - (pulse.launched_at or clock.epoch(feature.holder.since)) > STARTUP_SECONDS


@query
def longest_waiting(fleet: Fleet) -> Feature:
    """Inside a worktree, its own feature."""
    running = (view.feature for view in overview(fleet, known={}) if "attach" in view.verbs)
    if feature := feature_here(fleet) or next(running, None):
        return feature
    raise NotFound("no agent is running", hint="woodlot list")


@query
def next_review(fleet: Fleet, besides: Container[str] = ()) -> Feature | None:
    """The one that has waited longest to be read. `besides` are ids."""
    features = (view.feature for view in overview(fleet, known={}) if "review" in view.verbs)
    waiting = (
        one
        for one in features
        if one and (one.review or one.host) and not one.approval and one.id not in besides
    )
    return next(waiting, None)
