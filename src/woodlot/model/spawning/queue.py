"""Work that waits to become a feature, and the decision to start it."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from woodlot.model.errors import BadInput
from woodlot.model.features.history import Actor
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Agent, Feature, Need, Record, Status
from woodlot.model.results import Result
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.text import counted, listed

MOST_ITEMS = 1000  # in one list
_RETRY = 60  # seconds after a start that failed
_MOST_REVIVALS = 5
_KILLED_BY_SHUTDOWN = (None, 129, 143)  # exit codes


class Dependency(Record, frozen=True):
    id: str  # names are used again
    name: str


class QueuedTask(Record, frozen=True, kw_only=True, omit_defaults=True):
    id: str  # its feature will have the same
    name: str
    repo: str
    git_dir: str
    task: str
    agent: Agent
    actor: Actor  # who queued it
    queued_at: str
    environment: str  # the name of the file that has theirs
    mode: Mode = Mode.SLFG
    base: str = ""
    branch: str = ""
    folder: str = ""
    no_cache: bool = False
    attempt_of: str = ""
    issue: str = ""
    host: str = ""  # a name, or `auto`
    after: tuple[Dependency, ...] = ()  # which must have landed
    parent: Dependency | None = None  # which must have been submitted
    problem: str = ""  # why its last start failed
    tried_at: float = 0
    notified: str = ""  # what the person has been told that it is blocked by
    abandoned_at: str = ""

    def with_more_task(self, text: str) -> "QueuedTask":
        return replace(self, task=f"{self.task}\n\n{text}".lstrip("\n"))

    def failed(self, problem: str, now: float) -> "QueuedTask":
        return replace(self, problem=problem, tried_at=now)

    def announced(self, reason: str) -> "QueuedTask":
        return replace(self, notified=reason)

    def abandoned(self, now: str) -> "QueuedTask":
        return replace(self, abandoned_at=now, environment="")

    def restored(self, environment: str) -> "QueuedTask":
        return replace(self, abandoned_at="", environment=environment, problem="", notified="")


class Queued(Result, frozen=True):
    """What a command did to an item. Its JSON is `Changed`."""

    item: QueuedTask
    summary: str
    then: str = ""


class Capacity(NamedTuple):
    """Of a host."""

    most: int | None
    cores: int  # which stands for its size where there is no `most`
    reachable: bool


class Cap(NamedTuple):
    scope: str  # the git directory whose agents it counts; empty for the whole fleet's
    most: int


class Situation(NamedTuple):
    items: list[QueuedTask]  # in the order of the queue
    features: Mapping[str, Feature]  # by id: the registry's, and older ones that an item names
    caps: Mapping[str, list[Cap]]  # by git directory: all that its agents must stay within
    now: float
    booted_at: str
    hosts: Mapping[str, Capacity]
    unreadable: Collection[str] = ()  # the ids of features whose records cannot be read


class Hold(NamedTuple):
    reason: str
    waits_for: tuple[str, ...] = ()  # names
    needs_person: bool = False
    no_host: bool = False  # there is nowhere to start it, so `advance` cannot


class Plan(NamedTuple):
    start: list[QueuedTask]
    go_on: list[Feature]  # whose agent has feedback to work on, or was cut off
    held: dict[str, Hold]  # by the id of an item or a feature
    announce: list[QueuedTask]

    @property
    def has_work(self) -> bool:
        return bool(self.start or self.go_on or self.announce)


def plan(now: Situation) -> Plan:
    """Work that has begun comes first, then the queue in its order. One that must wait holds up none behind it."""
    found, places = Plan([], [], {}, []), _Places(now)
    items = {item.id: item for item in now.items}
    for feature in now.features.values():
        if was_cut_off(feature, now.booted_at):
            found.go_on.append(feature)  # it has kept its place
        elif feature.awaits_place and feature.agent and feature.open:
            if hold := places.take(feature.git_dir, feature.agent.kind):
                found.held[feature.id] = hold
            else:
                found.go_on.append(feature)
    for item in now.items:
        if item.abandoned_at:
            continue
        hold = _after_failure(item, now.now)
        if item.id not in now.features:  # or else its start was cut short, and it has its place
            hold = _after_unreadable(item, now.unreadable) or _waiting(item, now.features, items) or hold
            hold = hold or (
                places.take_on_host(item.host) if item.host else places.take(item.git_dir, item.agent.kind)
            )
        if hold is None:
            found.start.append(item)
            continue
        found.held[item.id] = hold
        if hold.needs_person and hold.reason != item.notified:
            found.announce.append(item)
    return found


def was_cut_off(feature: Feature, booted_at: str) -> bool:
    """By a reboot, or a kill of its runner. Nobody watches work from the queue, so that goes on by itself."""
    agent = feature.agent
    if feature.host or not (
        feature.from_queue and agent and crashed_at_work(feature) and agent.revivals < _MOST_REVIVALS
    ):
        return False
    by_shutdown = feature.waiting_since < booted_at and agent.exit_code in _KILLED_BY_SHUTDOWN
    return agent.vanished or by_shutdown


def crashed_at_work(feature: Feature) -> bool:
    """Not while it waited for a person: it might begin its task again, in files that they are reading."""
    waiting = feature.phase is Phase.REVIEW or feature.blocked_by(Need.PAUSE, Need.CHECKS)
    return feature.status is Status.CRASHED and not (waiting or feature.awaits_place)


def takes_a_place(feature: Feature, booted_at: str) -> bool:
    """On this machine."""
    agent = feature.agent
    if (
        agent is None
        or feature.host
        or not feature.open
        or feature.phase is Phase.REVIEW
        or feature.awaits_place
    ):
        return False
    about_to_run = feature.holder is None and feature.phase in (None, Phase.CREATED)
    # One whose set-up failed keeps it, or a broken base would run through the whole queue.
    held_up = feature.blocked_by(Need.STEP) or was_cut_off(feature, booted_at)
    return not feature.blocked_by(Need.PAUSE) and (agent.runner is not None or about_to_run or held_up)


def limited_clients(features: Iterable[Feature], now: float) -> set[str]:
    """An agent at work tries again, and shows whether the limit has lifted. For one in review, the time decides."""
    limited = (feature for feature in features if feature.limited_until and feature.open)
    agents = (
        feature.agent
        for feature in limited
        if feature.phase is not Phase.REVIEW or now < feature.limited_until
    )
    return {agent.kind for agent in agents if agent and agent.runner}


class _Places:
    def __init__(self, now: Situation) -> None:
        self._caps, self._limited = now.caps, limited_clients(now.features.values(), now.now)
        working = [feature for feature in now.features.values() if takes_a_place(feature, now.booted_at)]
        self._taken = Counter(scope for feature in working for scope in ("", feature.git_dir))
        self._rooms = now.hosts
        self._on_host = working_on_hosts(now.features.values())

    def take(self, git_dir: str, client: str) -> Hold | None:
        """Returns why not."""
        if client in self._limited:
            return Hold(f"waits for the usage limit of {client} to lift")
        for cap in self._caps.get(git_dir, ()):
            if self._taken[cap.scope] >= cap.most:
                return Hold(f"waits for a place: max_agents allows {counted(cap.most, 'agent')} at once")
        self._taken.update(("", git_dir))
        return None

    def take_on_host(self, wanted: str) -> Hold | None:
        name = most_room(self._rooms, self._on_host) if wanted == AUTO else wanted
        if name is None:
            return Hold("waits for a host that can be reached", no_host=True)
        if (room := self._rooms.get(name)) and room.most and self._on_host[name] >= room.most:
            where = (
                "a host" if wanted == AUTO else f"{name}, which allows {counted(room.most, 'agent')} at once"
            )
            return Hold(f"waits for a place on {where}")
        self._on_host[name] += 1
        return None


def watched_hosts(
    features: Iterable[Feature], items: Iterable[QueuedTask], hosts: Collection[str]
) -> set[str]:
    """Those that have a feature under way, or that a queued one may go to."""
    wanted = {twin.host for twin in features if twin.watched} | {item.host for item in items}
    return {name for name in hosts if name in wanted or AUTO in wanted}


def _after_unreadable(item: QueuedTask, unreadable: Collection[str]) -> Hold | None:
    """Such a feature has neither landed nor been abandoned, as far as anyone can tell."""
    names = [wanted.name for wanted in (*item.after, item.parent) if wanted and wanted.id in unreadable]
    if not names:
        return None
    return Hold(f"waits for {listed(names)}, whose record is damaged", tuple(names))


def _waiting(
    item: QueuedTask, features: Mapping[str, Feature], items: Mapping[str, QueuedTask]
) -> Hold | None:
    pending, lost = [], []
    for wanted in (*item.after, *filter(None, [item.parent])):
        feature, queued = features.get(wanted.id), items.get(wanted.id)
        submitted = (
            wanted is item.parent and feature and feature.open and feature.review and feature.review.tree
        )
        if (feature and feature.merged_at) or submitted:
            continue
        pending.append(wanted.name)
        if not (feature.open if feature else queued and not queued.abandoned_at):
            lost.append(wanted.name)
    if lost:
        present = {found.name for found in items.values() if not found.abandoned_at}
        present |= {found.name for found in features.values() if not found.finished}
        namesake = "; the one that has that name now is another" * (not present.isdisjoint(lost))
        return Hold(
            f"it comes after {listed(lost)}, which was abandoned{namesake}", tuple(pending), needs_person=True
        )
    goal = "be submitted" if item.parent and pending == [item.parent.name] else "land"
    return Hold(f"waits for {listed(pending)} to {goal}", tuple(pending)) if pending else None


def _after_failure(item: QueuedTask, now: float) -> Hold | None:
    """It is tried again now and then, since a fetch or a person may have put the cause right."""
    recent = item.problem and 0 <= now - item.tried_at < _RETRY
    return Hold(f"it could not start: {item.problem}", needs_person=True) if recent else None


# FOLDED IN: How much room each host has.

AUTO = "auto"  # in place of a host's name: the one with most room


def working_on_hosts(features: Iterable[Feature]) -> Counter[str]:
    return Counter(twin.host for twin in features if twin.host and twin.at_work and twin.open)


def most_room(rooms: Mapping[str, Capacity], working: Counter[str]) -> str | None:
    """One that is full comes last."""
    free = {name: (room.most or room.cores) - working[name] for name, room in rooms.items() if room.reachable}
    return max(free, key=lambda name: (free[name] > 0 or not rooms[name].most, free[name]), default=None)


# FOLDED IN: What `--attempts` asks for.

_MOST = 20


def agents_for(attempts: str, usual: str) -> list[str]:
    """`attempts` is a number, or agents between commas."""
    agents = (
        [usual] * min(int(attempts[:9]), _MOST + 1)
        if attempts.isdecimal()
        else attempts.replace(",", " ").split()
    )
    if not 2 <= len(agents) <= _MOST:
        raise BadInput(
            f"there can be from 2 to {_MOST} attempts", hint="give a number, or agents such as claude,codex"
        )
    return agents
