"""`spawn`: a feature with an agent, now or when its turn comes."""

import time

from woodlot.clients.catalog import client_for
from woodlot.model.errors import BadInput
from woodlot.model.features import names
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.results import Done
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.settings.config import Config
from woodlot.model.spawning.queue import Queued, limited_clients
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.create import create
from woodlot.operations.features.new_record import Order, TakenNames
from woodlot.operations.sessions.confine import require_consent_if_unconfined
from woodlot.operations.sessions.launch import launch, require_programs, spawned
from woodlot.operations.sessions.versions import warn_if_old
from woodlot.store.settings import read_settings
from woodlot.system import locks
from woodlot.system.repository import Repository


@operation("spawn")
def spawn(fleet: Fleet, order: Order, repository: Repository) -> Done | Queued:
    """Returns once the worktree exists, or the work is queued. Without a name, one is made from the task."""
    config = read_settings(fleet.home, repository, order.base or "HEAD").config
    admit(fleet, order, config)
    if order.host:
        from woodlot.operations.spawning import on_host  # a spawn here does without

        if begun := on_host.cut_off_spawn(fleet, order, repository):
            return spawned(fleet, on_host.assign(fleet, begun))
    if order.name:
        return _spawn(fleet, order, repository, config)
    if not order.task.strip():
        raise BadInput("a feature needs a name or a task", hint='woodlot spawn "THE TASK"')
    with locks.lock(fleet.home.lock("naming"), "making a name"):
        name = TakenNames(fleet, repository, config).free_one(names.from_task(order.task))
        return _spawn(fleet, order._replace(name=name), repository, config)


def admit(fleet: Fleet, order: Order, config: Config) -> None:
    """What the caller may not do now, it may not queue either."""
    assert order.agent is not None
    if order.mode is Mode.PHASED and not order.task.strip():
        raise BadInput("a phased run needs a task", hint="give it as TEXT, or with --prompt-file")
    if order.agent.unattended:
        fleet.permit("--unattended")
    if order.agent.confine == "never":
        fleet.permit("--no-confine")
    client = client_for(order.agent.kind, config)
    client.check_args(order.agent.args, from_agent=fleet.caller.is_agent)
    if order.host:
        from woodlot.operations.spawning.on_host import admit_to_host

        admit_to_host(fleet, order, config)
    else:
        require_programs(fleet, order.agent, client, config)
        require_consent_if_unconfined(fleet, order.agent, config)


def _spawn(fleet: Fleet, order: Order, repository: Repository, config: Config) -> Done | Queued:
    assert order.agent is not None
    if order.after and order.agent.foreground:
        raise BadInput("an agent in the foreground cannot wait in the queue", hint="drop --foreground")
    if order.host:
        return _spawn_on_host(fleet, order, repository, config)
    if _may_have_to_wait(fleet, order, config) and not order.agent.foreground:
        outcome = _through_the_queue(fleet, order, repository, config)
    else:
        with fleet.working_on(create(fleet, repository, order), Purpose.STARTING) as feature:
            launch(workspace := Workspace(fleet, feature), order.agent)
        outcome = spawned(fleet, workspace.feature)
    warn_if_old(fleet, client_for(order.agent.kind, config))
    return outcome


def _spawn_on_host(fleet: Fleet, order: Order, repository: Repository, config: Config) -> Done | Queued:
    from woodlot.operations.spawning.on_host import must_count_places, spawn_on_host

    if must_count_places(fleet, order.host) or order.after:
        return _through_the_queue(fleet, order, repository, config)
    return spawned(fleet, spawn_on_host(fleet, order, repository))


def _through_the_queue(fleet: Fleet, order: Order, repository: Repository, config: Config) -> Done | Queued:
    from woodlot.operations.spawning.enqueue import enqueue_and_start  # a plain spawn does without

    [outcome] = enqueue_and_start(fleet, [order], repository, config)
    return outcome


def _may_have_to_wait(fleet: Fleet, order: Order, config: Config) -> bool:
    assert order.agent is not None
    features = fleet.registry.read().unfinished()
    unsubmitted = [found for found in features if found.open and not found.review]
    waits_for_base = order.base in {
        *(found.bare_name for found in unsubmitted),
        *(item.name for item in fleet.queued_items()),
    }
    return bool(
        order.after
        or config.max_agents
        or waits_for_base
        or order.agent.kind in limited_clients(features, time.time())
    )
