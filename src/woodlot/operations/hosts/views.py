"""A feature on a host, as `list` and `show` give it: the host's word up to review, and ours from the approval on."""

import shlex
import time

from woodlot.model.features.display_state import (
    DisplayState,
    Observed,
    Obstacle,
    State,
    display_state,
    verbs,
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
from woodlot.operations.hosts.reports import last_seen
from woodlot.store.hosts import HostStatus, HostStatusFile, read_hosts
from woodlot.system import locks

_OF_THE_HOST = ("worktreePath", "ports", "agent", "holder", "tmuxSession", "tmuxSessionId", "conflicts")
_WITHOUT_THE_HOST = ("review", "merge", "pr", "revise", "abandon")


def news_of(fleet: Fleet, twin: Feature) -> HostStatus:
    return HostStatusFile(fleet.home, twin.host or "").read()


def last_view(fleet: Fleet, twin: Feature) -> FeatureDetail | None:
    """As its host last showed it."""
    return last_seen(news_of(fleet, twin).features.get(twin.id))


def in_our_words(fleet: Fleet, twin: Feature, text: str) -> str:
    """The host knows it by its id, and may need a longer name for it. `doctor` repairs only where it is run."""
    if "woodlot doctor" in text and (host := read_hosts(fleet.home).hosts.get(twin.host or "")):
        # Plain `ssh HOST woodlot` would not find it on the login shell's PATH.
        text = text.replace("woodlot doctor", f"ssh {host.destination}, and there: {host.woodlot} doctor")
    theirs = last_view(fleet, twin)
    for name in (twin.id, *([theirs.address] if theirs and ":" in theirs.address else ())):
        text = text.replace(shlex.quote(name), shlex.quote(twin.name)).replace(name, twin.name)
    return text


def hosted_view(fleet: Fleet, twin: Feature, stored: Json, obstacle: Obstacle | None) -> FeatureView:
    news = news_of(fleet, twin)
    sighting = news.features.get(twin.id)
    theirs = last_seen(sighting) or FeatureDetail(name="", address="", state="", stored={})
    row = (sighting and sighting.row) or {}
    now, offered = _standing(fleet, twin, theirs, lost=sighting is not None and not row)
    now, offered = with_obstacle(now, offered, obstacle)
    last_state = None
    if news.problem and not twin.finished and not fleet.is_anothers_turn(twin):
        last_state, offered = now.label, [verb for verb in offered if verb in _WITHOUT_THE_HOST]
        ago = f", {age(time.time() - news.heard_at)} ago" * bool(news.heard_at)
        now = DisplayState(State.UNREACHABLE, reason=f"last known: {last_state}{ago}; {news.problem}")
    trouble = host_trouble(fleet, twin.host or "") if twin.watched else ""
    if trouble:
        now = with_trouble(now, trouble)
    question = theirs.question if "answer" in offered else None
    return FeatureView(
        name=twin.key,
        address=twin.name,
        state=printable(now.label),
        needs_person=now.needs_person,
        reason=now.reason,
        next=now.next_command,
        verbs=tuple(offered),
        activity=Activity.UNKNOWN if last_state else theirs.activity,
        question=question,
        dirty=theirs.dirty,
        ahead=theirs.ahead,
        behind=theirs.behind,
        review_tree=twin.review.tree if twin.review and twin.open else theirs.review_tree,
        hook_heard_at=theirs.hook_heard_at,
        hook_silent=theirs.hook_silent,
        last_screen=theirs.last_screen,
        log=theirs.log,
        last_state=last_state,
        stored=stored | {key: row[key] for key in _OF_THE_HOST if key in row},
        feature=reviews.as_shown(twin),
    )


def _standing(
    fleet: Fleet, twin: Feature, theirs: FeatureDetail, *, lost: bool
) -> tuple[DisplayState, list[str]]:
    busy = locks.holder(fleet.home.feature_lock(twin.key))
    ours = display_state(twin, Activity.UNKNOWN, Observed(busy=busy.purpose if busy else ""))
    decided_here = twin.approval or not twin.open or twin.blocked_by(Need.PR)
    talk = [verb for verb in theirs.verbs if verb in ("answer", "attach")]

    def pending(label: str, reason: str) -> tuple[DisplayState, list[str]]:
        return DisplayState(State.BUSY, reason=reason, detail=label), ["abandon"]

    def stuck(state: State, reason: str) -> tuple[DisplayState, list[str]]:
        return DisplayState(state, command("abandon", twin.name), True, reason), ["abandon"]

    if twin.removing and not busy:
        return pending("being removed", f"{twin.host} has not confirmed that yet")
    if busy or (decided_here and not (theirs.question and twin.open)):
        return ours, [*talk * twin.open, *verbs(twin, ours)]
    if twin.phase is None:  # a bare `spawn NAME`, as for a feature here, would not be the same command
        return stuck(
            State.HALF_CREATED, f"its start on {twin.host} was cut short; the same `spawn` finishes it"
        )
    if lost:
        return stuck(State.MISSING, f"{twin.host} has no record of it")
    if twin.owed:
        return pending("sent back", f"{twin.host} has not been told yet")
    if not theirs.state:
        return ours, verbs(twin, ours)
    said = DisplayState(
        State.IN_PROGRESS,  # never shown: the host's own label is, which may be one that is unknown here
        in_our_words(fleet, twin, theirs.next),
        theirs.needs_person,
        in_our_words(fleet, twin, theirs.reason),
        detail=theirs.state,
    )
    return said, [*theirs.verbs, *("compare", "pick") * bool(twin.attempt_of)]
