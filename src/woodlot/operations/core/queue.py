"""Where the queue stands."""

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
    most_room,
    plan,
    working_on_hosts,
)
from woodlot.operations.core.fleet import Fleet
from woodlot.store.settings import read_settings, users_config
from woodlot.system import clock
from woodlot.system.repository import Repository


def present_plan(fleet: Fleet, also: list[QueuedTask] | None = None) -> Plan:
    """`also` are items that are not queued yet."""
    # In this order: an item leaves the queue only after its feature has been recorded.
    items = [*fleet.backlog.read().items, *(also or ())]
    features = known_features(fleet, items)
    waiting = [*items, *(feature for feature in features.values() if feature.awaits_place)]
    places = {(found.repo, found.git_dir) for found in waiting}
    caps = {
        git_dir: caps_for(fleet, Repository(Path(repo), Path(git_dir), fleet.env)) for repo, git_dir in places
    }
    crashed = any(feature.status is Status.CRASHED for feature in features.values())
    hosts = rooms(fleet) if any(item.host for item in items) else {}
    booted_at = clock.booted_at() if crashed else ""
    unreadable = fleet.registry.read().unreadable_ids()
    return plan(Situation(items, features, caps, time.time(), booted_at, hosts, unreadable))


def rooms(fleet: Fleet) -> dict[str, Capacity]:
    from woodlot.store.hosts import HostStatusFile, read_hosts  # most queues do without

    return {
        name: Capacity(host.max_agents, host.cores, not HostStatusFile(fleet.home, name).read().problem)
        for name, host in read_hosts(fleet.home).hosts.items()
    }


def known_features(fleet: Fleet, items: list[QueuedTask]) -> dict[str, Feature]:
    """By id: those of the registry, and those that the items name and that have since been archived."""
    features = {feature.id: feature for feature in fleet.registry.read().features.values()}
    named = {wanted.id for item in items for wanted in (*item.after, item.parent) if wanted}
    return fleet.registry.archived(named - features.keys() - {item.id for item in items}) | features


def caps_for(fleet: Fleet, repository: Repository) -> list[Cap]:
    """The user's limit counts the whole fleet's agents, and a repository's counts its own. Both apply."""
    caps = []
    with suppress(WoodlotError):  # bad settings stop the start itself, and say why
        if most := users_config(fleet.home).max_agents:
            caps.append(Cap("", most))
        if most := read_settings(fleet.home, repository).config.max_agents:
            caps.append(Cap(str(repository.git_dir), most))
    return caps


def item_repository(fleet: Fleet, item: QueuedTask) -> Repository:
    return Repository(Path(item.repo), Path(item.git_dir), fleet.env)


def roomiest(fleet: Fleet, wanted: str) -> str:
    """The host that `wanted` means now."""
    if wanted != AUTO:
        return wanted
    if name := most_room(rooms(fleet), working_on_hosts(fleet.registry.read().unfinished())):
        return name
    raise Unreachable("no host can be reached", hint="woodlot host list")
