"""How `list` and `show` present a hosted feature.

Up to review its state is what the host last reported. From the approval on, it comes from the local record.
"""

import shlex
import time

from woodlot.model.features.display_state import (
    DisplayState,
    Observed,
    Obstacle,
    State,
    available_verbs,
    display_state,
    with_obstacle,
    with_trouble,
)
from woodlot.model.features.names import command
from woodlot.model.features.record import Feature, Need
from woodlot.model.features.view import FeatureDetail, FeatureView
from woodlot.model.results import Json
from woodlot.model.sessions.activity import Activity
from woodlot.model.text import age, printable
from woodlot.model.transitions import reviews
from woodlot.operations.core.failing_jobs import host_trouble
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.hosts.reports import reported_view
from woodlot.store.hosts import HostStatus, HostStatusFile, read_hosts
from woodlot.system import locks

_FIELDS_FROM_HOST = ("worktreePath", "ports", "agent", "holder", "tmuxSession", "tmuxSessionId", "conflicts")
_VERBS_THAT_NEED_NO_HOST = ("review", "merge", "pr", "revise", "abandon")


def _host_status(fleet: Fleet, feature: Feature) -> HostStatus:
    return HostStatusFile(fleet.home, feature.host or "").read()


def last_view(fleet: Fleet, feature: Feature) -> FeatureDetail | None:
    """Return the feature as its host last reported it, without calling the host."""
    return reported_view(_host_status(fleet, feature).features.get(feature.id))


def localize_message(fleet: Fleet, feature: Feature, text: str) -> str:
    """Rewrite a message from a host so that its names and commands work on this machine."""
    if "woodlot doctor" in text:  # `doctor` repairs only the machine that it runs on
        host = read_hosts(fleet.home).hosts.get(feature.host or "")
        if host:
            # Plain `ssh HOST woodlot` would not find it on the login shell's PATH.
            text = text.replace("woodlot doctor", f"ssh {host.destination}, and there: {host.woodlot} doctor")

    # The host is given the feature's id, and may need a longer name for it than this machine does.
    names_on_host = [feature.id]
    host_view = last_view(fleet, feature)
    if host_view and ":" in host_view.address:
        names_on_host.append(host_view.address)
    for name in names_on_host:
        text = text.replace(shlex.quote(name), shlex.quote(feature.name))
        text = text.replace(name, feature.name)
    return text


def hosted_view(fleet: Fleet, feature: Feature, stored: Json, obstacle: Obstacle | None) -> FeatureView:
    """Build a hosted feature's row from its local record, which `stored` has as JSON, and the host's last report."""
    status = _host_status(fleet, feature)
    report = status.features.get(feature.id)
    host_view = reported_view(report) or FeatureDetail(name="", address="", state="", stored={})
    row = report.row if report and report.row else {}

    is_missing = report is not None and not row
    state, offered_verbs = _state_and_verbs(fleet, feature, host_view, is_missing=is_missing)
    state, offered_verbs = with_obstacle(state, offered_verbs, obstacle)

    last_state = None
    if status.problem and not feature.finished and not fleet.is_locked_by_another(feature):
        last_state = state.label
        state = _unreachable_state(status, last_state)
        offered_verbs = [verb for verb in offered_verbs if verb in _VERBS_THAT_NEED_NO_HOST]

    if feature.watched:
        trouble = host_trouble(fleet, feature.host or "")
        if trouble:
            state = with_trouble(state, trouble)

    return FeatureView(
        name=feature.key,
        address=feature.name,
        state=printable(state.label),
        needs_person=state.needs_person,
        reason=state.reason,
        next=state.next_command,
        verbs=tuple(offered_verbs),
        activity=Activity.UNKNOWN if last_state else host_view.activity,
        question=host_view.question if "answer" in offered_verbs else None,
        dirty=host_view.dirty,
        ahead=host_view.ahead,
        behind=host_view.behind,
        review_tree=feature.review.tree if feature.review and feature.open else host_view.review_tree,
        findings=feature.findings,
        hook_heard_at=host_view.hook_heard_at,
        hook_silent=host_view.hook_silent,
        last_screen=host_view.last_screen,
        log=host_view.log,
        last_state=last_state,
        stored=stored | {key: row[key] for key in _FIELDS_FROM_HOST if key in row},
        feature=reviews.for_display(feature),
    )


def _unreachable_state(status: HostStatus, last_state: str) -> DisplayState:
    last_known = last_state
    if status.heard_at:
        last_known += f", {age(time.time() - status.heard_at)} ago"
    return DisplayState(State.UNREACHABLE, reason=f"last known: {last_known}; {status.problem}")


def _state_and_verbs(
    fleet: Fleet, feature: Feature, host_view: FeatureDetail, *, is_missing: bool
) -> tuple[DisplayState, list[str]]:
    """Return a hosted feature's display state, and the commands to offer for it.

    `is_missing` says that the host has reported having no such feature.
    """
    lock_holder = locks.holder(fleet.home.feature_lock(feature.key))
    observed = Observed(busy=lock_holder.purpose if lock_holder else "")
    local_state = display_state(feature, Activity.UNKNOWN, observed)

    if feature.removing and not lock_holder:
        return _waiting_for_host("being removed", f"{feature.host} has not confirmed that yet")

    is_decided_here = feature.approval or not feature.open or feature.blocked_by(Need.PR)
    has_open_question = host_view.question and feature.open
    if lock_holder or (is_decided_here and not has_open_question):
        agent_verbs = [verb for verb in host_view.verbs if feature.open and verb in ("answer", "attach")]
        return local_state, [*agent_verbs, *available_verbs(feature, local_state)]

    if feature.phase is None:
        # A local feature is told to run a bare `spawn NAME`, but that would not be the same command.
        reason = f"its start on {feature.host} was cut short; the same `spawn` finishes it"
        return _broken(feature, State.HALF_CREATED, reason)
    if is_missing:
        return _broken(feature, State.MISSING, f"{feature.host} has no record of it")
    if feature.pending_decision:
        return _waiting_for_host("sent back", f"{feature.host} has not been told yet")
    if not host_view.state:
        return local_state, available_verbs(feature, local_state)

    host_state = DisplayState(
        State.IN_PROGRESS,  # never shown: the host's own label is, which may be one that is unknown here
        localize_message(fleet, feature, host_view.next),
        host_view.needs_person,
        localize_message(fleet, feature, host_view.reason),
        detail=host_view.state,
    )
    host_verbs = list(host_view.verbs)
    if feature.attempt_of:
        host_verbs += ["compare", "pick"]
    return host_state, host_verbs


def _waiting_for_host(label: str, reason: str) -> tuple[DisplayState, list[str]]:
    """Return the state and verbs of a feature whose host has yet to act on a decision."""
    return DisplayState(State.BUSY, reason=reason, detail=label), ["abandon"]


def _broken(feature: Feature, state: State, reason: str) -> tuple[DisplayState, list[str]]:
    """Return the state and verbs of a feature that its host does not have whole."""
    return DisplayState(state, command("abandon", feature.name), True, reason), ["abandon"]
