"""The queue of tasks that wait to become features, and the decision to start them.

This includes how many agents this machine and each host have capacity for, and what `--attempts` asks for.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Set
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from woodlot.model.errors import BadInput
from woodlot.model.features.history import Actor
from woodlot.model.features.lifecycle import Phase
from woodlot.model.features.record import Agent, Feature, Need, Record, Status
from woodlot.model.results import Result
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.sessions.stalls import AT_START_UP
from woodlot.model.text import counted, listed

MOST_ITEMS = 1000  # tasks in one list
DEFAULT_LIMIT = 8  # of working agents, for the tasks of a list or a label if max_agents is not set
_RETRY_SECONDS = 60  # after a start that failed
_MOST_AUTOMATIC_RESUMES = 5
_KILLED_BY_SHUTDOWN = (None, 129, 143)  # exit codes

_MOST_ATTEMPTS = 20
AUTO = "auto"  # in place of a host's name: the host with the most free slots


class Dependency(Record, frozen=True, omit_defaults=True):
    """A feature or queued task that another task waits for, or a group of attempts of which any will do."""

    id: str  # identifies it, since a name may be reused
    name: str
    other_attempts: tuple[str, ...] = ()  # for a group, the ids of its other members

    @property
    def ids(self) -> tuple[str, ...]:
        return self.id, *self.other_attempts


class QueuedTask(Record, frozen=True, kw_only=True, omit_defaults=True):
    """A task in the queue, with all that is needed to start its feature later."""

    id: str  # its feature will have the same id
    name: str
    repo: str
    git_dir: str
    task: str
    agent: Agent
    actor: Actor  # who queued it
    queued_at: str
    environment: str  # the name of the file that holds the environment of whoever queued it
    mode: Mode = Mode.SLFG
    base: str = ""
    branch: str = ""
    folder: str = ""
    no_cache: bool = False
    attempt_of: str = ""
    issue: str = ""
    host: str = ""  # a host's name, or `auto`; empty for this machine
    also: tuple[str, ...] = ()  # the main checkouts of its other repositories
    after: tuple[Dependency, ...] = ()  # the features that must have landed first
    parent: Dependency | None = None  # the feature that it is stacked on, which must have been submitted
    has_default_limit: bool = False  # DEFAULT_LIMIT applies to it wherever max_agents is not set
    problem: str = ""  # why its last start failed
    tried_at: float = 0  # when its last start failed, in seconds since 1970
    notified: str = ""  # the reason for its wait that the person was last notified of
    abandoned_at: str = ""

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        """All that it waits for: the features that it comes after, and its parent."""
        return (*self.after, self.parent) if self.parent else self.after

    def is_in(self, root: Path, git_dir: Path) -> bool:
        """Whether its feature will have a worktree of the repository with that checkout and git directory."""
        return self.git_dir == str(git_dir) or str(root) in self.also

    def with_default_limit(self) -> "QueuedTask":
        return replace(self, has_default_limit=True)

    def with_more_task(self, text: str) -> "QueuedTask":
        """Return the queued task with this text appended to its task."""
        return replace(self, task=f"{self.task}\n\n{text}".lstrip("\n"))

    def failed(self, error: str, now: float) -> "QueuedTask":
        """Return the queued task, marked as having failed to start."""
        return replace(self, problem=error, tried_at=now)

    def announced(self, reason: str) -> "QueuedTask":
        """Return the queued task, marked as having had its reason for waiting sent to the person."""
        return replace(self, notified=reason)

    def abandoned(self, now: str) -> "QueuedTask":
        """Return the queued task, marked as abandoned and without its saved environment."""
        return replace(self, abandoned_at=now, environment="")

    def restored(self, environment: str) -> "QueuedTask":
        """Return an abandoned task as queued again, with a new saved environment."""
        return replace(self, abandoned_at="", environment=environment, problem="", notified="")


class Queued(Result, frozen=True):
    """The result of a command that changed a queued task. It is printed as `Changed`."""

    item: QueuedTask
    summary: str
    then: str = ""  # the suggested next step for the person


class Capacity(NamedTuple):
    """How many agents a host can run."""

    most: int | None  # its max_agents, if it has one
    cores: int  # used as its size if it has no `most`
    reachable: bool


class Cap(NamedTuple):
    """A limit on how many agents may work at once on this machine."""

    scope: str  # the git directory whose agents it counts; empty for the whole fleet's
    most: int


class Situation(NamedTuple):
    """Everything that `plan` decides from."""

    items: list[QueuedTask]  # in the order of the queue
    features: Mapping[str, Feature]  # by id: those in the registry, and archived ones that a task names
    caps: Mapping[str, list[Cap]]  # by git directory: the limits that its agents must stay within
    now: float
    booted_at: str
    hosts: Mapping[str, Capacity]
    unreadable: Set[str] = frozenset()  # the ids of features whose records cannot be read


class Hold(NamedTuple):
    """The reason that a task or a feature cannot start yet."""

    reason: str
    waits_for: tuple[str, ...] = ()  # the names of the features that must come first
    needs_person: bool = False
    no_host: bool = False  # there is nowhere to start it, so `advance` cannot


class Plan(NamedTuple):
    """What to do about the queue now."""

    start: list[QueuedTask]
    go_on: list[Feature]  # the features to resume, whose agents have feedback to work on or were killed
    held: dict[str, Hold]  # why the rest must wait, by the id of the task or feature
    announce: list[QueuedTask]  # the tasks that the person should be notified about

    @property
    def has_work(self) -> bool:
        return bool(self.start or self.go_on or self.announce)


def plan(situation: Situation) -> Plan:
    """Decide which agents to resume and which queued tasks to start, and why each of the others must wait.

    Work that has begun comes first, then the queue in its order. A task that must wait holds up none behind it.
    """
    result = Plan(start=[], go_on=[], held={}, announce=[])
    slots = _Slots(situation)

    for feature in situation.features.values():
        if was_cut_off(feature, situation.booted_at):
            # Nobody watches work from the queue, so it continues by itself. It has kept its slot.
            result.go_on.append(feature)
        elif feature.awaits_slot and feature.agent and feature.open:
            hold = slots.take(feature.git_dir, feature.agent.kind)
            if hold is None:
                result.go_on.append(feature)
            else:
                result.held[feature.id] = hold

    items_by_id = {item.id: item for item in situation.items}
    for item in situation.items:
        if item.abandoned_at:
            continue
        hold = _take_slot_or_hold(item, situation, items_by_id, slots)
        if hold is None:
            result.start.append(item)
            continue
        result.held[item.id] = hold
        if hold.needs_person and hold.reason != item.notified:
            result.announce.append(item)
    return result


def _take_slot_or_hold(
    item: QueuedTask, situation: Situation, items_by_id: Mapping[str, QueuedTask], slots: "_Slots"
) -> Hold | None:
    """Take a slot for a task that can start and return None, or else return why the task must wait."""
    if item.id in situation.features:  # its start was cut short, so it has its slot already
        return _hold_after_failure(item, situation.now)

    hold = (
        _hold_for_damaged_records(item, situation.unreadable)
        or _hold_for_dependencies(item, situation.features, items_by_id)
        or _hold_after_failure(item, situation.now)
    )
    if hold is not None:
        return hold
    if item.host:
        return slots.take_on_host(item.host, has_default_limit=item.has_default_limit)
    return slots.take(item.git_dir, item.agent.kind, has_default_limit=item.has_default_limit)


def has_free_slot(situation: Situation, feature: Feature) -> bool:
    """Whether max_agents lets the feature's agent go back to work now."""
    return _Slots(situation).full_cap(feature.git_dir) is None


def was_cut_off(feature: Feature, booted_at: str) -> bool:
    """Whether a reboot or a kill of its runner ended an agent from the queue, which may still be resumed."""
    agent = feature.agent
    if agent is None or feature.host or not feature.from_queue:
        return False
    if not crashed_at_work(feature) or agent.automatic_resumes >= _MOST_AUTOMATIC_RESUMES:
        return False
    ended_by_shutdown = feature.waiting_since < booted_at and agent.exit_code in _KILLED_BY_SHUTDOWN
    return agent.vanished or ended_by_shutdown


def crashed_at_work(feature: Feature) -> bool:
    """Whether the agent crashed while it was working, and not while the feature waited for a person or a slot."""
    # An agent that is resumed during a wait might begin its task again, in files that a person is reading.
    waiting = feature.phase is Phase.REVIEW or feature.blocked_by(Need.PAUSE, Need.CHECKS)
    return feature.status is Status.CRASHED and not (waiting or feature.awaits_slot)


def has_given_up_slot(feature: Feature) -> bool:
    """Whether the feature's agent is waiting for a person in the middle of its work, and so lets another work."""
    if feature.block is None or not feature.blocked_by(Need.PAUSE, Need.CHECKS, Need.INPUT):
        return False
    # Every agent that took its place would stop at the same start-up dialog or usage limit.
    return feature.block.reason != AT_START_UP and not feature.limited_until


def takes_a_slot(feature: Feature, booted_at: str) -> bool:
    """Whether the feature's agent counts against max_agents on this machine."""
    agent = feature.agent
    if agent is None or feature.host or not feature.open:
        return False
    if feature.phase is Phase.REVIEW or feature.awaits_slot or has_given_up_slot(feature):
        return False

    about_to_run = feature.holder is None and feature.phase in (None, Phase.CREATED)
    # A feature whose set-up failed keeps its slot, or a broken base would run through the whole queue.
    held_up = feature.blocked_by(Need.STEP) or was_cut_off(feature, booted_at)
    return agent.runner is not None or about_to_run or held_up


def limited_clients(features: Iterable[Feature], now: float) -> set[str]:
    """Return the clients that have a running agent at a usage limit."""
    clients = set()
    for feature in features:
        if not (feature.limited_until and feature.open):
            continue
        # An agent at work tries again, which shows whether the limit has lifted. In review, the time decides.
        if feature.phase is Phase.REVIEW and now >= feature.limited_until:
            continue
        if feature.agent and feature.agent.runner:
            clients.add(feature.agent.kind)
    return clients


class _Slots:
    """The count of working agents, here and on each host, while a plan is being made."""

    def __init__(self, situation: Situation) -> None:
        features = situation.features.values()
        self._caps = situation.caps
        self._hosts = situation.hosts
        self._limited_clients = limited_clients(features, situation.now)
        self._taken_on_host = working_on_hosts(features)
        self._taken: Counter[str] = Counter()  # by `Cap.scope`
        for feature in features:
            if takes_a_slot(feature, situation.booted_at):
                self._count_agent(feature.git_dir)

    def _count_agent(self, git_dir: str) -> None:
        self._taken[""] += 1
        self._taken[git_dir] += 1

    def full_cap(self, git_dir: str) -> Cap | None:
        """Return a `max_agents` that leaves no slot for an agent of this repository, or None."""
        return next((cap for cap in self._caps.get(git_dir, ()) if self._taken[cap.scope] >= cap.most), None)

    def take(self, git_dir: str, client: str, *, has_default_limit: bool = False) -> Hold | None:
        """Take a slot on this machine and return None, or else return why there is none."""
        if client in self._limited_clients:
            return Hold(f"waits for the usage limit of {client} to lift")
        cap = self.full_cap(git_dir)
        if cap:
            return Hold(f"waits for a place: max_agents allows {counted(cap.most, 'agent')} at once")
        if has_default_limit and not self._caps.get(git_dir) and self._taken[git_dir] >= DEFAULT_LIMIT:
            return Hold(f"waits for a place: without max_agents, {DEFAULT_LIMIT} agents work at once")
        self._count_agent(git_dir)
        return None

    def take_on_host(self, wanted: str, *, has_default_limit: bool) -> Hold | None:
        """Take a slot on a host, which may be AUTO, and return None, or else return why there is none."""
        name = host_with_most_slots(self._hosts, self._taken_on_host) if wanted == AUTO else wanted
        if name is None:
            return Hold("waits for a host that can be reached", no_host=True)

        capacity = self._hosts.get(name)
        most = capacity.most if capacity else None
        if most is None and has_default_limit:
            most = DEFAULT_LIMIT
        if most and self._taken_on_host[name] >= most:
            if wanted == AUTO:
                return Hold("waits for a place on a host")
            return Hold(f"waits for a place on {name}, which allows {counted(most, 'agent')} at once")
        self._taken_on_host[name] += 1
        return None


def watched_hosts(
    features: Iterable[Feature], items: Iterable[QueuedTask], hosts: Collection[str]
) -> set[str]:
    """Return the hosts that have a feature under way, or that a queued task may go to."""
    wanted = {feature.host for feature in features if feature.watched} | {item.host for item in items}
    return {name for name in hosts if name in wanted or AUTO in wanted}


def awaited_ids(items: Iterable[QueuedTask]) -> set[str]:
    """Return the ids of all the features and tasks that these tasks wait for."""
    return {work_id for item in items for dependency in item.dependencies for work_id in dependency.ids}


def _hold_for_damaged_records(item: QueuedTask, unreadable: Set[str]) -> Hold | None:
    """Return a hold if the task waits for a feature whose record is damaged.

    As far as anyone can tell, such a feature has neither landed nor been abandoned.
    """
    names = [dependency.name for dependency in item.dependencies if not unreadable.isdisjoint(dependency.ids)]
    if not names:
        return None
    return Hold(f"waits for {listed(names)}, whose record is damaged", tuple(names))


def _hold_for_dependencies(
    item: QueuedTask, features: Mapping[str, Feature], items: Mapping[str, QueuedTask]
) -> Hold | None:
    """Return a hold if the task waits for a feature to land, or for its parent to be submitted."""
    pending = []
    abandoned = []
    for dependency in item.dependencies:
        started = [features[work_id] for work_id in dependency.ids if work_id in features]
        queued = [
            items[work_id] for work_id in dependency.ids if work_id in items and work_id not in features
        ]
        is_submitted = any(feature.open and feature.review and feature.review.tree for feature in started)
        if any(feature.merged_at for feature in started) or (dependency is item.parent and is_submitted):
            continue

        pending.append(dependency.name)
        may_still_land = any(feature.open for feature in started) or any(
            not task.abandoned_at for task in queued
        )
        if not may_still_land:
            abandoned.append(dependency.name)

    if abandoned:
        reason = f"it comes after {listed(abandoned)}, which was abandoned"
        names_in_use = {other.name for other in items.values() if not other.abandoned_at}
        names_in_use |= {other.name for other in features.values() if not other.finished}
        if names_in_use.intersection(abandoned):
            reason += "; the one that has that name now is another"
        return Hold(reason, tuple(pending), needs_person=True)

    if not pending:
        return None
    goal = "be submitted" if item.parent and pending == [item.parent.name] else "land"
    return Hold(f"waits for {listed(pending)} to {goal}", tuple(pending))


def _hold_after_failure(item: QueuedTask, now: float) -> Hold | None:
    """Return a hold if the task failed to start a short time ago."""
    # The hold runs out, since a fetch or a person may have put the cause right by then.
    if item.problem and 0 <= now - item.tried_at < _RETRY_SECONDS:
        return Hold(f"it could not start: {item.problem}", needs_person=True)
    return None


def working_on_hosts(features: Iterable[Feature]) -> Counter[str]:
    """Count the working agents on each host."""
    return Counter(feature.host for feature in features if feature.host and feature.at_work and feature.open)


def host_with_most_slots(hosts: Mapping[str, Capacity], working: Counter[str]) -> str | None:
    """Return the reachable host with the most free slots, or None if no host is reachable.

    A host that has reached its max_agents comes after all others.
    """

    def rank(name: str) -> tuple[bool, int]:
        capacity = hosts[name]
        free_slots = (capacity.most or capacity.cores) - working[name]
        can_take_more = free_slots > 0 or not capacity.most
        return can_take_more, free_slots

    reachable = [name for name, capacity in hosts.items() if capacity.reachable]
    return max(reachable, key=rank, default=None)


def agents_for(attempts: str, usual: str) -> list[str]:
    """Return the agent for each attempt. `attempts` is a number of `usual` agents, or agents between commas."""
    if attempts.isdecimal():
        # A huge number is cut down before the list is made, and is refused below.
        count = min(int(attempts[:9]), _MOST_ATTEMPTS + 1)
        agents = [usual] * count
    else:
        agents = attempts.replace(",", " ").split()
    if not 2 <= len(agents) <= _MOST_ATTEMPTS:
        raise BadInput(
            f"there can be from 2 to {_MOST_ATTEMPTS} attempts",
            hint="give a number, or agents such as claude,codex",
        )
    return agents
