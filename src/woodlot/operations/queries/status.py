"""`list` and `show`: turning records into views.

Nothing here takes a lock or changes a file, except for asking a host. So the rest also works in a sandbox.
"""

import time
from collections.abc import Container, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import asdict

from woodlot.model.errors import BadInput, NotFound, WoodlotError
from woodlot.model.features import groups
from woodlot.model.features.display_state import (
    DisplayState,
    Observed,
    State,
    available_verbs,
    display_state,
    state_label,
    with_note,
    with_obstacle,
    with_trouble,
)
from woodlot.model.features.lifecycle import Phase, Purpose
from woodlot.model.features.record import Feature, Status
from woodlot.model.features.view import Changed, FeatureDetail, FeatureView, RepositoryView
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
from woodlot.store.settings import read_settings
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
    """Return a view of each feature and queued task. Those that need a person come first, the most urgent on top.

    With `everything`, finished ones are included. With `known` git states, by key, neither git nor a host is asked.
    """
    if known is None and any(feature.host for feature in unfinished_in(fleet, repository)):
        # Imported here to keep the hosts subsystem out of local commands.
        from woodlot.operations.hosts.reports import LIST_TIMEOUT, ask_hosts

        ask_hosts(fleet, unfinished_in(fleet, repository), "quick", LIST_TIMEOUT)

    # The queue is read first, or an item that starts meanwhile would be in neither.
    items = fleet.queued_items(abandoned_too=everything)
    contents = fleet.registry.read()
    started = {feature.id for feature in contents.features.values()}
    items = [item for item in items if item.id not in started]
    if repository is not None:
        items = [item for item in items if item.is_in(repository.root, repository.git_dir)]

    lead_keys = contents.lead_keys()
    wanted = set()
    for key, (_, repo) in contents.known().items():
        if not everything and contents.is_finished(key):
            continue
        if repository is None or Path(repo).resolve() == repository.root:
            wanted.add(lead_keys.get(key, key))
    keys = [key for key in contents.records if key in wanted]

    if known is None:
        known = git_states(fleet, [contents.features[key] for key in keys if key in contents.features])
    views = [_view(fleet, contents, key, known.get(key, GitState())) for key in keys]
    views = _with_settings_warnings(fleet, views)
    views += _queued_views(fleet, items)
    return sorted(views, key=_sort_key)


def _with_settings_warnings(fleet: Fleet, views: list[FeatureView]) -> list[FeatureView]:
    """Add a warning to each open feature whose repository's settings are invalid, since it cannot go on."""
    problem_in = cache(partial(_settings_problem, fleet))
    warned = []
    for view in views:
        problem = problem_in(fleet.repository(view.feature)) if view.feature and view.feature.open else ""
        warned.append(view.with_added_warning(problem) if problem else view)
    return warned


def _settings_problem(fleet: Fleet, repository: Repository) -> str:
    """Return why a repository's settings are invalid, or ""."""
    try:
        read_settings(fleet.home, repository)
    except BadInput as error:
        return error.message
    except (WoodlotError, OSError):
        return ""  # its repository is damaged, which its state says
    return ""


def _queued_views(fleet: Fleet, items: "list[QueuedTask]") -> list[FeatureView]:
    if not items:
        return []
    from woodlot.operations.queries.queued import queued_views  # keeps the queue's code out of most commands

    return queued_views(fleet, items)


def _sort_key(view: FeatureView) -> tuple[int, str]:
    """Order views by urgency, and those that need a person by how long they have waited."""
    waiting_since = view.stored_text("waitingSince") if view.needs_person else ""
    return _urgency(view), waiting_since


def _urgency(view: FeatureView) -> int:
    """Rank a view: 0 for an agent that is held up, 1 for a request to read, 2 for one to land, and 3 for the rest."""
    if not view.needs_person:
        return 3
    if view.question or not (view.feature and (view.feature.review or view.review_tree)):
        return 0
    return 2 if view.feature.approval else 1


@query
def describe(fleet: Fleet, name: str | None) -> FeatureDetail:
    """Return the detailed view of the feature or queued task called `name`, after asking its host if it has one."""
    item = queued_item(fleet, name)
    if item:
        return describe_work(fleet, item)

    contents = fleet.registry.read()
    key = key_of(fleet, contents, name)
    feature = contents.features.get(key)
    if feature and feature.host:
        # Imported here to keep the hosts subsystem out of local commands.
        from woodlot.operations.hosts.reports import CONNECT_TIMEOUT, ask_hosts

        ask_hosts(fleet, [feature], "detail", CONNECT_TIMEOUT)
    return _detail(fleet, fleet.registry.read(), key)


def views_by_id(fleet: Fleet, ids: Container[str], depth: str) -> dict[str, FeatureView]:
    """Return the views of these features, by id. `depth` is a `Depth` of `model/hosts/messages.py`."""
    contents = fleet.registry.read()
    features = [feature for feature in contents.features.values() if feature.id in ids]
    if depth == "detail":
        return {feature.id: _detail(fleet, contents, feature.key) for feature in features}
    known = git_states(fleet, features) if depth == "git" else {}
    return {
        feature.id: _view(fleet, contents, feature.key, known.get(feature.key, GitState()))
        for feature in features
    }


def describe_work(fleet: Fleet, work: "Feature | QueuedTask") -> FeatureDetail:
    """Return the detailed view of a feature or queued task, without asking any host for news."""
    if isinstance(work, Feature):
        return _detail(fleet, fleet.registry.read(), work.key)
    return FeatureDetail(**asdict(_queued_views(fleet, [work])[0]))


def quick_view(fleet: Fleet, work_id: str) -> FeatureView | None:
    """Return the view of the feature or queued task with this id, without asking git. None if there is neither."""
    item = next((item for item in fleet.queued_items(abandoned_too=True) if item.id == work_id), None)
    contents = fleet.registry.read()
    key = next((feature.key for feature in contents.features.values() if feature.id == work_id), None)
    if key:
        return _view(fleet, contents, key, GitState())
    if item:
        return _queued_views(fleet, [item])[0]
    return None


@query
def outcomes(fleet: Fleet, results: "Sequence[Done | Queued]") -> list[Changed]:
    """Return each result as JSON shows it: the view of its feature or task, with its summary and warnings."""
    queued_items = [result.item for result in results if not isinstance(result, Done)]
    item_views = iter(_queued_views(fleet, queued_items))

    changed = []
    for result in results:
        view = describe_work(fleet, result.feature) if isinstance(result, Done) else next(item_views)
        changed.append(Changed(**asdict(view), summary=result.summary).with_warnings(result.warnings))
    return changed


def display_state_of(fleet: Fleet, feature: Feature) -> DisplayState:
    """Return the state that `list` would show for a feature, without asking git."""
    members = fleet.registry.read().members(feature)
    lead = members[0]
    activity = current_activity(fleet, lead).activity
    return display_state(
        groups.summed_up(members), activity, _observe(Workspace(fleet, lead), members, GitState())
    )


def _detail(fleet: Fleet, contents: Contents, key: str) -> FeatureDetail:
    """Return the detailed view of the record with this key."""
    from woodlot.operations.queries.details import with_details  # keeps its imports off the path of `list`

    feature = contents.features.get(key)
    if feature is None:
        return FeatureDetail(**asdict(_view(fleet, contents, key, GitState())))
    git_state = git_states(fleet, [feature])[key]
    return with_details(fleet, feature, _view(fleet, contents, key, git_state))


def _view(fleet: Fleet, contents: Contents, key: str, git_state: GitState) -> FeatureView:
    """Return the view of the record with this key."""
    view = _unlabelled_view(fleet, contents, key, git_state)
    return view.with_label(state_label(view.state, view.feature))


def _unlabelled_view(fleet: Fleet, contents: Contents, key: str, git_state: GitState) -> FeatureView:
    """Return the view of the record with this key, which may be damaged, another tool's, hosted or local."""
    stored = contents.records[key]
    feature = contents.features.get(key)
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
        from woodlot.operations.hosts.views import (
            hosted_view,  # keeps the hosts subsystem out of local commands
        )

        return hosted_view(fleet, feature, stored, git_state.obstacle)
    return _local_view(Workspace(fleet, feature), contents, key, git_state)


def _local_view(workspace: Workspace, contents: Contents, key: str, git_state: GitState) -> FeatureView:
    """Return the view of a feature on this machine."""
    fleet = workspace.fleet
    feature = workspace.feature
    activity_state = current_activity(fleet, feature)
    question = None if feature.held_reply else workspace.files.question(activity_state)
    hook_is_silent = _hook_is_silent(feature, activity_state)

    members = contents.members(feature)
    whole = groups.summed_up(members)
    observed = _observe(workspace, members, git_state)._replace(question=question)
    state = display_state(whole, activity_state.activity, observed)
    trouble = queue_trouble(fleet) if feature.awaits_slot and feature.open else ""
    if trouble:
        state = with_trouble(state, trouble)
    state, offered = with_obstacle(state, available_verbs(whole, state), git_state.obstacle)
    state = with_note(state, groups.early_landing_note(members))

    if question:
        reason = activity_state.reason or state.reason
        offered_verbs = ("answer", *offered)
    else:
        reason = state.reason or activity_state.reason
        offered_verbs = tuple(offered)

    shown = reviews.for_display(feature)
    stored = dict(contents.records[key])
    if shown is not feature:
        stored["review"] = stored["review"] | msgspec.to_builtins(shown.review)

    review_tree = None
    if feature.review and feature.phase is Phase.REVIEW:
        review_tree = groups.joined(member.review.tree for member in members if member.review) or None
    last_screen = workspace.files.last_screen
    has_crash_screen = feature.status is Status.CRASHED and last_screen.exists()

    return FeatureView(
        name=key,
        address=feature.name,
        state=state.label,
        needs_person=state.needs_person,
        reason=reason,
        next=state.next_command,
        verbs=offered_verbs,
        activity=activity_state.activity,
        question=question,
        dirty=git_state.dirty,
        ahead=git_state.ahead,
        behind=git_state.behind,
        review_tree=review_tree,
        findings=groups.total_findings(members),
        repositories=_repository_views(members, git_state) if feature.group else (),
        hook_heard_at=clock.iso(activity_state.heard_at) if activity_state.heard_at else None,
        hook_silent=hook_is_silent,
        last_screen=str(last_screen) if has_crash_screen else None,
        log=str(workspace.files.log),
        stored=stored,
        feature=shown,
        warnings=_guard_warnings(feature, hook_is_silent),
    )


def _repository_views(members: list[Feature], git_state: GitState) -> tuple[RepositoryView, ...]:
    states = git_state.members if len(git_state.members) == len(members) else [GitState()] * len(members)
    return tuple(
        RepositoryView(
            name=member.member.name,
            key=member.key,
            repo=member.repo,
            worktree_path=member.worktree_path,
            branch=member.branch,
            target=member.target,
            ports=member.ports,
            dirty=state.dirty,
            ahead=state.ahead,
            behind=state.behind,
            checks=member.review.summary if member.review else "",
            pr=member.pr,
            landed_commit=member.early_landing.commit if member.early_landing else member.landed_commit,
        )
        for member, state in zip(members, states, strict=True)
    )


def _guard_warnings(feature: Feature, hook_is_silent: bool) -> tuple[str, ...]:
    """Return the warnings that the feature's agent may be running without its hook or its sandbox."""
    warnings = []
    if hook_is_silent:
        warnings.append(
            f"the hook of {feature.name} is silent: its agent is at a start-up dialog, or is running unguarded"
        )
    if feature.sandbox_warning:
        warnings.append(feature.sandbox_warning)
    return tuple(warnings)


def _observe(workspace: Workspace, members: list[Feature], git_state: GitState) -> Observed:
    """Gather the facts outside a feature's record that its display state depends on."""
    fleet = workspace.fleet
    feature = workspace.feature
    lock_holder = locks.holder(fleet.home.feature_lock(feature.key))
    # The queue releases a feature's lock between making the feature and launching its agent.
    is_unlaunched = feature.from_queue and feature.holder is None and feature.phase in (None, Phase.CREATED)
    is_starting = is_unlaunched and locks.holder(fleet.home.lock("starting"))

    busy = ""
    if lock_holder:
        busy = lock_holder.purpose
    elif is_starting:
        busy = Purpose.STARTING
    return Observed(
        busy=busy,
        missing=not all(Workspace(fleet, member).exists for member in members),
        damage=groups.lost_record_note(members) or git_state.damage,
        drifted=git_state.drifted and feature.approval is not None,
        unlanded=git_state.unlanded,
        reverted=git_state.reverted,
        gone=not (fleet.caller.sandboxed or agent_running(feature)),
    )


def _hook_is_silent(feature: Feature, activity_state: ActivityState) -> bool:
    """Whether the agent has been running for a while, and its hook has not been called since it started."""
    has_no_hook = feature.agent is not None and not feature.agent.hooked
    if (
        feature.holder is None
        or has_no_hook
        or activity_state.heard_at is not None
        or not live_holder(feature)
    ):
        return False
    started_at = activity_state.launched_at or clock.epoch(feature.holder.since)
    return time.time() - started_at > STARTUP_SECONDS


@query
def longest_waiting(fleet: Fleet) -> Feature:
    """Return the feature to attach to: that of the caller's worktree, or else the most urgent with an agent."""
    attachable = (view.feature for view in overview(fleet, known={}) if "attach" in view.verbs)
    here = feature_here(fleet)
    feature = fleet.lead(here) if here else next(attachable, None)
    if feature is None:
        raise NotFound("no agent is running", hint="woodlot list")
    return feature


@query
def next_review(fleet: Fleet, besides: Container[str] = ()) -> Feature | None:
    """Return the feature that has waited longest for a review, leaving out the ids in `besides`."""
    for view in overview(fleet, known={}):
        feature = view.feature
        if feature is None or "review" not in view.verbs:
            continue
        if (feature.review or feature.host) and not feature.approval and feature.id not in besides:
            return feature
    return None
