"""Putting work in the queue. Everything that can be refused is refused before anything is stored."""

from collections.abc import Mapping
from pathlib import Path

from woodlot.model.errors import Conflict, WoodlotError, WrongState
from woodlot.model.features import names
from woodlot.model.features.record import Feature
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.settings.config import Config
from woodlot.model.spawning.queue import DEFAULT_LIMIT, Dependency, Hold, Queued, QueuedTask
from woodlot.model.text import require_utf8
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import attempts_at, find_work, unfinished_in
from woodlot.operations.core.queue import current_plan
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.features.new_record import Order, TakenNames, branch_for, path_in_checkout
from woodlot.operations.repository.agent_hooks import install_hooks
from woodlot.operations.repository.also import require_trust_in_all, with_settings
from woodlot.operations.repository.base_branch import resolve_base
from woodlot.operations.repository.stacks import is_git_ref, stack_in_group_error, stack_on_host_error
from woodlot.operations.sessions.launch import spawned
from woodlot.operations.sessions.trust_dialogs import warn_of_trust_dialog
from woodlot.operations.spawning.start import start_due
from woodlot.store.settings import read_settings
from woodlot.system import clock
from woodlot.system.repository import Repository


class TaskDrafter:
    """Checks orders that have the base and the repositories of `template`, and turns them into tasks for the queue."""

    def __init__(self, fleet: Fleet, repository: Repository, config: Config, template: Order) -> None:
        base = template.base
        self.fleet = fleet
        self.repository = repository
        self.config = config
        repositories = with_settings(fleet, repository, config, template.also)
        self.taken = TakenNames(fleet, repositories)
        self._also = tuple(str(other.root) for other, _ in repositories[1:])

        parent = self._parent_named(base)
        if parent and (self._also or (parent.group if isinstance(parent, Feature) else parent.also)):
            raise stack_in_group_error(base)
        self._parent = Dependency(parent.id, base) if parent else None
        self._parent_host = parent.host if parent else None

        # The base is kept by name, so that the task starts from what that branch has by then, whatever the main
        # checkout has been switched to.
        self._base = ""
        follows_remote = not base and config.land == "pr"
        if not (self._parent or follows_remote):
            self._base = resolve_base(repository, base, config).name

    def _parent_named(self, base: str) -> Feature | QueuedTask | None:
        """Return the feature or queued task that `--base` names, or None. A git ref of that name takes precedence."""
        queued = [
            item
            for item in self.fleet.queued_items()
            if item.is_in(self.repository.root, self.repository.git_dir)
        ]
        features = unfinished_in(self.fleet, self.repository)
        by_name = {feature.bare_name: feature for feature in features} | {item.name: item for item in queued}
        if base not in by_name or is_git_ref(self.repository, base):
            return None
        return by_name[base]

    def dependency(self, name: str) -> Dependency:
        """Return a dependency on the feature, queued task or group called `name`. Refuse one that was abandoned.

        To wait for one attempt is to wait for its group, since the person may yet pick another.
        """
        group = attempts_at(self.fleet, name)
        if group:
            return _dependency_on_group(group)
        work = find_work(self.fleet, name)
        if work.attempt_of:
            group = attempts_at(self.fleet, f"{work.repo}:{work.attempt_of}")
        if work.id in [attempt.id for attempt in group]:
            return _dependency_on_group(group)

        if isinstance(work, Feature):
            is_abandoned = work.finished and not work.merged_at
        else:
            is_abandoned = bool(work.abandoned_at)
        if is_abandoned:
            raise WrongState(
                f"{name} was abandoned, so it will never land", hint=names.command("restore", name)
            )
        return Dependency(work.id, work.name)

    def draft(self, order: Order, after: tuple[Dependency, ...], item_id: str = "") -> QueuedTask:
        """Check an order, reserve its name, and return it as a task that waits for `after`. Nothing is stored."""
        assert order.agent is not None
        names.check_name(order.name)
        # Asking git about each of a thousand branches is slow, so a simple name is taken to be valid.
        has_simple_name = order.name.replace("-", "").isalnum()
        if order.branch or not has_simple_name:
            branch_for(self.repository, self.config, order.name, order.branch)
        prompts.check_text(order.task, "the task")
        for text in (order.task, str(self.repository.git_dir), self._base, order.branch, *order.agent.args):
            require_utf8(text, "what is queued")
        if self._parent and (order.host or self._parent_host):
            raise stack_on_host_error(self._parent.name)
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
            folder=path_in_checkout(self.fleet.context.cwd),
            no_cache=order.no_cache,
            attempt_of=order.attempt_of,
            issue=order.issue,
            host=order.host,
            also=self._also,
            after=after,
            parent=self._parent,
        )


def _dependency_on_group(group: list[Feature | QueuedTask]) -> Dependency:
    first, *others = group
    return Dependency(first.id, first.attempt_of, tuple(other.id for other in others))


def with_default_limit(fleet: Fleet, items: list[QueuedTask], config: Config) -> list[QueuedTask]:
    """Return the tasks of a list or a label under the default limit, and say so if that may hold some back."""
    if len(items) > DEFAULT_LIMIT and not config.max_agents:
        fleet.warn(f"at most {DEFAULT_LIMIT} agents will work at once; set max_agents for another number")
    return [item.with_default_limit() for item in items]


def draft_all(fleet: Fleet, orders: list[Order], repository: Repository, config: Config) -> list[QueuedTask]:
    """Check orders that share a base, and return them as tasks for the queue. Nothing is stored."""
    drafter = TaskDrafter(fleet, repository, config, orders[0])
    items = []
    for order in orders:
        after = tuple(drafter.dependency(name) for name in dict.fromkeys(order.after))
        items.append(drafter.draft(order, after))
    return items


def enqueue(
    fleet: Fleet, repository: Repository, items: list[QueuedTask], listed: Mapping[str, Dependency]
) -> list[QueuedTask]:
    """Add tasks to the queue with the caller's environment, all or none, and return them as stored.

    `listed` remembers which entry of a task list each one came from.
    """
    settings = read_settings(fleet.home, repository)
    others = [fleet.repository_at(Path(root)) for root in items[0].also] if items else []
    require_trust_in_all(
        fleet, [(repository, settings), *((other, read_settings(fleet.home, other)) for other in others)]
    )
    install_hooks(fleet, repository, settings.config)
    for agent in dict.fromkeys(item.agent for item in items if not item.host):
        warn_of_trust_dialog(fleet, agent, repository, settings.config, spans_several=bool(others))

    with fleet.backlog.changing() as backlog:
        environment = fleet.backlog.save_environment(fleet.env)
        items = [item.restored(environment) for item in items]
        waiting = {(item.git_dir, item.name) for item in backlog.items if not item.abandoned_at}
        for item in items:
            if (item.git_dir, item.name) in waiting:
                raise Conflict(f"{item.name} was queued just now by another command", hint="woodlot list")
        backlog.items += items
        backlog.listed |= listed
    return items


def enqueue_and_start(
    fleet: Fleet, orders: list[Order], repository: Repository, config: Config
) -> list[Done | Queued]:
    """Queue the orders, start those that are due at once, and return a result for each."""
    items = enqueue(fleet, repository, draft_all(fleet, orders, repository, config), {})
    ids = {item.id for item in items}
    try:
        start_due(fleet, only=ids)
    except WoodlotError as error:
        if len(items) == 1 or not any(feature.id in ids for feature in fleet.registry.read().unfinished()):
            # Nothing has started and the caller gets the error, so none of them may start later.
            with fleet.backlog.changing() as backlog:
                backlog.items = [item for item in backlog.items if item not in items]
            raise
        # A repeat of the command would be refused, so the queue has to finish it.
        fleet.warn(f"{error.message}; those that have not started stay in the queue")
    finally:
        wake_supervisor(fleet)
    return spawn_results(fleet, items)


def spawn_results(fleet: Fleet, items: list[QueuedTask], *, dry_run: bool = False) -> list[Done | Queued]:
    """Return a result for each task that was queued: its feature if it has started, or else why it waits."""
    plan = current_plan(fleet, items if dry_run else [])
    started = {feature.id: feature for feature in fleet.registry.read().unfinished()}

    results: list[Done | Queued] = []
    for item in items:
        if item.id in started:
            results.append(spawned(fleet, started[item.id]))
        else:
            results.append(_queued_result(fleet, item, plan.held.get(item.id), dry_run))
    return results


def _queued_result(fleet: Fleet, item: QueuedTask, hold: Hold | None, dry_run: bool) -> Queued:
    """Return the result for a task that has not started. `hold` says why it waits, or is None if it is due."""
    if hold is None:
        verb = "Would start" if dry_run else "Starting"
        return Queued(item, f"{verb} {item.name}")
    if dry_run:
        return Queued(item, f"Would queue {item.name}: {hold.reason}")
    return Queued(item, f"Queued {item.name}: {hold.reason}", _hint_for_held(fleet, item, hold))


def _hint_for_held(fleet: Fleet, item: QueuedTask, hold: Hold) -> str:
    """Say what the caller can do about a task that has to wait, or return ""."""
    if hold.no_host:
        return "woodlot host list"
    if fleet.caller.is_agent:
        return ""
    return f"`{names.command('advance', item.name)}` starts it now"
