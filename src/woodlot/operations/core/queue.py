"""Gathering the state of the queue, the features and the hosts, to plan which queued work may start."""

import time
from contextlib import suppress
from pathlib import Path

from woodlot.model.errors import Unreachable, WoodlotError
from woodlot.model.features.record import Feature, Status
from woodlot.model.spawning.queue import (
    AUTO,
    Cap,
    Capacity,
    Plan,
    QueuedTask,
    Situation,
    awaited_ids,
    has_free_slot,
    host_with_most_slots,
    plan,
    working_on_hosts,
)
from woodlot.operations.core.fleet import Fleet
from woodlot.store.settings import read_settings, users_config
from woodlot.system import clock
from woodlot.system.repository import Repository


def current_plan(fleet: Fleet, also: list[QueuedTask] | None = None) -> Plan:
    """Return which queued work may start now, and why the rest waits. `also` adds tasks not yet queued."""
    return plan(_situation(fleet, also or []))


def may_work_now(fleet: Fleet, feature: Feature) -> bool:
    """Whether max_agents has a free slot for a feature's agent, which has given its own up."""
    return has_free_slot(_situation(fleet, [], feature), feature)


def _situation(fleet: Fleet, not_queued: list[QueuedTask], asking: Feature | None = None) -> Situation:
    """Gather what the queue's decisions need. `asking` is a feature that is about to want a slot."""
    # In this order: an item leaves the queue only after its feature has been recorded.
    items = [*fleet.backlog.read().items, *not_queued]
    features = known_features(fleet, items)
    waiting = [feature for feature in features.values() if feature.awaits_slot]
    if asking:
        waiting.append(asking)
    repositories = {(item.repo, item.git_dir) for item in items}
    repositories |= {(feature.repo, feature.git_dir) for feature in waiting}
    caps = {}
    for root, git_dir in repositories:
        caps[git_dir] = agent_limits(fleet, Repository(Path(root), Path(git_dir), fleet.env))

    crashed = any(feature.status is Status.CRASHED for feature in features.values())
    hosts = host_capacities(fleet) if any(item.host for item in items) else {}
    booted_at = clock.booted_at() if crashed else ""
    unreadable = fleet.registry.read().unreadable_ids()
    return Situation(items, features, caps, time.time(), booted_at, hosts, unreadable)


def host_capacities(fleet: Fleet) -> dict[str, Capacity]:
    """Return each host's limits and whether it can be reached, by name."""
    from woodlot.store.hosts import HostStatusFile, read_hosts  # slow, and most queues use no host

    capacities = {}
    for name, host in read_hosts(fleet.home).hosts.items():
        is_reachable = not HostStatusFile(fleet.home, name).read().problem
        capacities[name] = Capacity(host.max_agents, host.cores, is_reachable)
    return capacities


def known_features(fleet: Fleet, items: list[QueuedTask]) -> dict[str, Feature]:
    """Return, by id, the registry's features and any archived ones that the queued items depend on."""
    features = {feature.id: feature for feature in fleet.registry.read().features.values()}
    missing = awaited_ids(items) - features.keys() - {item.id for item in items}
    return fleet.registry.archived(missing) | features


def agent_limits(fleet: Fleet, repository: Repository) -> list[Cap]:
    """Return the `max_agents` limits that apply: the user's for the whole fleet, and the repository's own."""
    caps = []
    with suppress(WoodlotError):  # bad settings stop the start itself, and say why
        fleet_limit = users_config(fleet.home).max_agents
        if fleet_limit:
            caps.append(Cap("", fleet_limit))
        repository_limit = read_settings(fleet.home, repository).config.max_agents
        if repository_limit:
            caps.append(Cap(str(repository.git_dir), repository_limit))
    return caps


def item_repository(fleet: Fleet, item: QueuedTask) -> Repository:
    return Repository(Path(item.repo), Path(item.git_dir), fleet.env)


def resolve_host(fleet: Fleet, wanted: str) -> str:
    """Return the host that `wanted` names or, for "auto", the reachable host with the most free slots."""
    if wanted != AUTO:
        return wanted
    capacities = host_capacities(fleet)
    name = host_with_most_slots(capacities, working_on_hosts(fleet.registry.read().unfinished()))
    if name:
        return name
    raise Unreachable("no host can be reached", hint="woodlot host list")
