"""Putting work in the queue. All that can be refused is refused before anything is made."""

from collections.abc import Mapping

from woodlot.model.errors import Conflict, WoodlotError, WrongState
from woodlot.model.features import names
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.settings.config import Config
from woodlot.model.spawning.queue import Dependency, Hold, Queued, QueuedTask
from woodlot.model.text import require_utf8
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find_work, unfinished_in
from woodlot.operations.core.queue import present_plan
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.features.new_record import Order, TakenNames, branch_for, part_of_project
from woodlot.operations.repository.agent_hooks import install
from woodlot.operations.repository.base_branch import resolve_base
from woodlot.operations.repository.stacks import names_a_ref, no_stacks_on_hosts
from woodlot.operations.repository.trust import require_trust
from woodlot.operations.sessions.launch import spawned
from woodlot.operations.spawning.start import start_due
from woodlot.store.settings import read_settings
from woodlot.system import clock
from woodlot.system.repository import Repository


class Drafter:
    """Turns orders that share a base into items."""

    def __init__(self, fleet: Fleet, repository: Repository, config: Config, base: str) -> None:
        self.fleet, self.repository, self.config = fleet, repository, config
        self.taken = TakenNames(fleet, repository, config)
        parent = self._work_named(base)
        self._parent = Dependency(parent.id, base) if parent else None
        self._parent_host = parent.host if parent else None
        # By name, so that it starts from what that has by then, whatever the main checkout has been switched to.
        follows_remote = not base and config.land == "pr"
        self._base = "" if self._parent or follows_remote else resolve_base(repository, base, config).name

    def _work_named(self, base: str) -> Feature | QueuedTask | None:
        """A git ref of that name wins."""
        queued = [item for item in self.fleet.queued_items() if item.git_dir == str(self.repository.git_dir)]
        features = unfinished_in(self.fleet, self.repository)
        known = {found.bare_name: found for found in features} | {item.name: item for item in queued}
        return known[base] if base in known and not names_a_ref(self.repository, base) else None

    def dependency(self, name: str) -> Dependency:
        found = find_work(self.fleet, name)
        if (found.finished and not found.merged_at) if isinstance(found, Feature) else found.abandoned_at:
            raise WrongState(
                f"{name} was abandoned, so it will never land", hint=names.command("restore", name)
            )
        return Dependency(found.id, found.name)

    def draft(self, order: Order, after: tuple[Dependency, ...], item_id: str = "") -> QueuedTask:
        assert order.agent is not None
        names.check_name(order.name)
        if order.branch or not order.name.replace("-", "").isalnum():  # asking git a thousand times is slow
            branch_for(self.repository, self.config, order.name, order.branch)
        prompts.check_text(order.task, "the task")
        for text in (order.task, str(self.repository.git_dir), self._base, order.branch, *order.agent.args):
            require_utf8(text, "what is queued")
        if self._parent and (order.host or self._parent_host):
            raise no_stacks_on_hosts(self._parent.name)
        self.taken.take(order.name, own_branch=not order.branch)
        return QueuedTask(
            id=item_id or names.new_id(order.name),
            name=order.name,
            repo=str(self.repository.root),
            git_dir=str(self.repository.git_dir),
            task=order.task,
            agent=order.agent,
            actor=self.fleet.caller.actor,
            queued_at=clock.now(),
            environment="",
            mode=order.mode,
            base=self._base,
            branch=order.branch,
            folder=part_of_project(self.fleet.context.cwd),
            no_cache=order.no_cache,
            attempt_of=order.attempt_of,
            issue=order.issue,
            host=order.host,
            after=after,
            parent=self._parent,
        )


def draft_all(fleet: Fleet, orders: list[Order], repository: Repository, config: Config) -> list[QueuedTask]:
    drafter = Drafter(fleet, repository, config, orders[0].base)
    return [
        drafter.draft(order, tuple(map(drafter.dependency, dict.fromkeys(order.after)))) for order in orders
    ]


def enqueue(
    fleet: Fleet, repository: Repository, items: list[QueuedTask], listed: Mapping[str, Dependency]
) -> list[QueuedTask]:
    """In one write, so that a list is queued whole or not at all."""
    settings = read_settings(fleet.home, repository)
    require_trust(fleet, repository, settings)
    install(fleet, repository, settings.config)
    with fleet.backlog.changing() as backlog:
        environment = fleet.backlog.save_environment(fleet.env)
        items = [item.restored(environment) for item in items]
        waiting = {(item.git_dir, item.name) for item in backlog.items if not item.abandoned_at}
        if twice := [item.name for item in items if (item.git_dir, item.name) in waiting]:
            raise Conflict(f"{twice[0]} was queued just now by another command", hint="woodlot list")
        backlog.items += items
        backlog.listed |= listed
    return items


def enqueue_and_start(
    fleet: Fleet, orders: list[Order], repository: Repository, config: Config
) -> list[Done | Queued]:
    """Those whose turn has come are started before it returns."""
    items = enqueue(fleet, repository, draft_all(fleet, orders, repository, config), {})
    ids = {item.id for item in items}
    try:
        start_due(fleet, only=ids)
    except WoodlotError as problem:
        if len(items) == 1 or not any(feature.id in ids for feature in fleet.registry.read().unfinished()):
            # The caller hears of it, so none is left to start later.
            with fleet.backlog.changing() as backlog:
                backlog.items = [item for item in backlog.items if item not in items]
            raise
        # A repeat of the command would be refused, so the queue has to finish it.
        fleet.warn(f"{problem.message}; those that have not started stay in the queue")
    finally:
        wake_supervisor(fleet)
    return outcomes(fleet, items)


def outcomes(fleet: Fleet, items: list[QueuedTask], *, dry_run: bool = False) -> list[Done | Queued]:
    plan = present_plan(fleet, items if dry_run else [])
    started = {feature.id: feature for feature in fleet.registry.read().unfinished()}

    def waiting(item: QueuedTask) -> Queued:
        if (hold := plan.held.get(item.id)) is None:
            return Queued(item, f"{'Would start' if dry_run else 'Starting'} {item.name}")
        if dry_run:
            return Queued(item, f"Would queue {item.name}: {hold.reason}")
        return Queued(item, f"Queued {item.name}: {hold.reason}", _next_step(fleet, item, hold))

    return [spawned(fleet, started[item.id]) if item.id in started else waiting(item) for item in items]


def _next_step(fleet: Fleet, item: QueuedTask, hold: Hold) -> str:
    if hold.no_host:
        return "woodlot host list"
    return "" if fleet.caller.is_agent else f"`{names.command('advance', item.name)}` starts it now"
