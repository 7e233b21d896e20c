"""`spawn`: a feature with an agent, which starts now or waits in the queue."""

import time

from woodlot.clients.catalog import client_for
from woodlot.model.errors import BadInput
from woodlot.model.features import names
from woodlot.model.features.lifecycle import Purpose
from woodlot.model.features.record import Agent
from woodlot.model.results import Done
from woodlot.model.sessions.pipeline import Mode
from woodlot.model.settings.config import Config
from woodlot.model.spawning.queue import Queued, limited_clients
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation, query
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.features.create import create
from woodlot.operations.features.new_record import Order, TakenNames
from woodlot.operations.repository.also import host_in_group_error, with_settings
from woodlot.operations.sessions.confine import require_consent_if_unconfined
from woodlot.operations.sessions.launch import launch, require_programs, spawned
from woodlot.operations.sessions.login import warn_if_login_is_locked
from woodlot.operations.sessions.trust_dialogs import warn_of_trust_dialog
from woodlot.operations.sessions.versions import warn_if_old
from woodlot.store.settings import read_settings
from woodlot.system import locks
from woodlot.system.repository import Repository


@operation("spawn")
def spawn(fleet: Fleet, order: Order, repository: Repository) -> Done | Queued:
    """Create a feature and launch its agent, or queue it. Without a name, one is made from the task.

    This returns once the worktree exists or the task is queued, without waiting for set-up.
    """
    config = read_settings(fleet.home, repository, order.base or "HEAD").config
    check_spawn(fleet, order, config)
    if order.host:
        from woodlot.operations.spawning import on_host  # keeps the hosts subsystem out of a local spawn

        interrupted = on_host.find_interrupted_spawn(fleet, order, repository)
        if interrupted:
            return spawned(fleet, on_host.finish_interrupted_spawn(fleet, interrupted))

    if order.name:
        return _spawn_named(fleet, order, repository, config)
    if not order.task.strip():
        raise BadInput("a feature needs a name or a task", hint='woodlot spawn "THE TASK"')
    with locks.lock(fleet.home.lock("naming"), "making a name"):
        name = TakenNames(fleet, with_settings(fleet, repository, config, order.also)).make_free_name(
            names.name_from_task(order.task)
        )
        return _spawn_named(fleet, order._replace(name=name), repository, config)


@query
def default_agent(fleet: Fleet, repository: Repository, base: str = "") -> Agent:
    """Return the agent that the settings choose for a task that names none."""
    config = read_settings(fleet.home, repository, base or "HEAD").config
    return Agent(config.agent, unattended=config.unattended)


def check_spawn(fleet: Fleet, order: Order, config: Config) -> None:
    """Refuse an order that the caller may not give, or whose agent cannot run.

    This runs before an order is queued too, so that the queue is no way round a refusal.
    """
    assert order.agent is not None
    if order.mode is Mode.PHASED and not order.task.strip():
        raise BadInput("a phased run needs a task", hint="give it as TEXT, or with --prompt-file")
    if order.agent.unattended and not config.unattended:
        fleet.permit("--unattended")
    if order.agent.confine == "never":
        fleet.permit("--no-confine")
    client = client_for(order.agent.kind, config)
    client.check_args(order.agent.args, from_agent=fleet.caller.is_agent)
    if order.host and (config.also if order.also is None else order.also):
        raise host_in_group_error(by_setting=order.also is None)
    if order.host:
        # Imported here to keep the hosts subsystem out of a local spawn.
        from woodlot.operations.spawning.on_host import check_spawn_on_host

        check_spawn_on_host(fleet, order, config)
    else:
        require_programs(fleet, order.agent, client, config)
        require_consent_if_unconfined(fleet, order.agent, config)


def _spawn_named(fleet: Fleet, order: Order, repository: Repository, config: Config) -> Done | Queued:
    """Start or queue an order that has a name, here or on its host."""
    assert order.agent is not None
    if order.after and order.agent.foreground:
        raise BadInput("an agent in the foreground cannot wait in the queue", hint="drop --foreground")
    if order.host:
        return _spawn_on_host(fleet, order, repository, config)
    if _may_have_to_wait(fleet, order, config) and not order.agent.foreground:
        outcome = _spawn_through_queue(fleet, order, repository, config)
    else:
        feature = create(fleet, repository, order)
        with fleet.working_on(feature, Purpose.STARTING) as feature:
            workspace = Workspace(fleet, feature)
            launch(workspace, order.agent)
        warn_of_trust_dialog(fleet, order.agent, repository, config, spans_several=bool(feature.group))
        outcome = spawned(fleet, workspace.feature)
    client = client_for(order.agent.kind, config)
    warn_if_old(fleet, client)
    warn_if_login_is_locked(fleet, client)
    return outcome


def _spawn_on_host(fleet: Fleet, order: Order, repository: Repository, config: Config) -> Done | Queued:
    """Start an order on its host, through the queue if it may have to wait for a slot or for another feature."""
    # Imported here to keep the hosts subsystem out of a local spawn.
    from woodlot.operations.spawning.on_host import refresh_host_capacity, spawn_on_host

    slots_matter = refresh_host_capacity(fleet, order.host)
    if slots_matter or order.after:
        return _spawn_through_queue(fleet, order, repository, config)
    return spawned(fleet, spawn_on_host(fleet, order, repository))


def _spawn_through_queue(fleet: Fleet, order: Order, repository: Repository, config: Config) -> Done | Queued:
    """Queue an order, and start it at once if it is due."""
    # Imported here to keep the queue's code out of a plain spawn.
    from woodlot.operations.spawning.enqueue import enqueue_and_start

    [outcome] = enqueue_and_start(fleet, [order], repository, config)
    return outcome


def _may_have_to_wait(fleet: Fleet, order: Order, config: Config) -> bool:
    """Whether a dependency, a limit on agents, an unsubmitted base or a usage limit may hold the order back."""
    assert order.agent is not None
    features = fleet.registry.read().unfinished()
    unsubmitted = {feature.bare_name for feature in features if feature.open and not feature.review}
    queued = {item.name for item in fleet.queued_items()}
    waits_for_base = order.base in unsubmitted | queued
    if order.after or config.max_agents or waits_for_base:
        return True
    return order.agent.kind in limited_clients(features, time.time())
