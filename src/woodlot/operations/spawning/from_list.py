"""`spawn --from`: a feature for each task of a list that has none yet."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from woodlot.model.checks.digest import digest
from woodlot.model.errors import NotFound, WoodlotError
from woodlot.model.features import names
from woodlot.model.results import Done
from woodlot.model.spawning.queue import Dependency, Queued, QueuedTask
from woodlot.model.spawning.task_list import Task, read_tasks, refuse_cycle
from woodlot.model.text import counted, first_line, listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import unfinished_in
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.features.new_record import Order
from woodlot.operations.spawning.enqueue import TaskDrafter, enqueue, spawn_results
from woodlot.operations.spawning.spawn import check_spawn
from woodlot.store.settings import read_settings
from woodlot.system import locks
from woodlot.system.repository import Repository


@operation("spawn")
def spawn_list(
    fleet: Fleet, markdown: str, source: Path, like: Order, repository: Repository, *, dry_run: bool = False
) -> list[Done | Queued]:
    """Queue each task of a Markdown list that has no feature yet, for the supervisor to start.

    `like` has the options that the tasks share.
    """
    tasks = read_tasks(markdown, source.name)
    config = read_settings(fleet.home, repository, like.base or "HEAD").config
    with locks.lock(fleet.home.lock("naming"), "reading a list of tasks"):
        task_list = _TaskList(TaskDrafter(fleet, repository, config, like.base), tasks, source)
        items = task_list.draft_new_tasks(like)
        known = [
            task_list.work_of[task].name for task in tasks if task not in task_list.new and not task.done
        ]
        if known:
            fleet.report.step(f"{counted(len(known), 'task')} had been added already: {listed(known)}")
        if items and not dry_run:
            items = enqueue(fleet, repository, items, task_list.new_by_key)
            wake_supervisor(fleet)
    return spawn_results(fleet, items, dry_run=dry_run)


class _TaskList:
    """A list of tasks, matched against those that earlier runs have queued."""

    def __init__(self, drafter: TaskDrafter, tasks: list[Task], source: Path) -> None:
        self.drafter = drafter
        self.source = source
        self.work_of: dict[Task, Dependency] = {}  # the id and name that each task has, or is about to get
        self.new: dict[Task, Dependency] = {}  # the same, for only the tasks that are to be queued now
        self.new_by_key: dict[str, Dependency] = {}  # what to store, so that a later run recognises those
        self._earlier_by_key = drafter.fleet.backlog.read().listed
        self._key_counts = Counter[str]()
        self._queued_ids = {item.id for item in drafter.fleet.queued_items()}

        drafter.taken.avoid([task.name for task in tasks])
        for task in tasks:
            self._match_or_add(task)
        self._by_name = {task.name or work.name: work for task, work in self.work_of.items()}
        self._done_names = self._find_done_names(tasks)

    def _match_or_add(self, task: Task) -> None:
        """Find what an earlier run made of a task or, if it is new and not ticked, give it a name and an id."""
        # A task is recognised in any file by all its words. In this file, its name or its first line is enough, so
        # that it can be edited.
        exact_key = self._key(task.name, task.text.split(), task.after)
        loose_key = self._key(str(self.source), task.name or first_line(task.text).split())

        earlier = self._earlier_by_key.get(exact_key) or self._earlier_by_key.get(loose_key)
        if earlier:
            self.work_of[task] = earlier
            self._warn_if_changed(task, earlier, edited=exact_key not in self._earlier_by_key)
        elif not task.done:
            name = task.name or self.drafter.taken.make_free_name(names.name_from_task(task.text))
            work = Dependency(names.new_id(name), name)
            self.work_of[task] = work
            self.new[task] = work
            self.new_by_key[exact_key] = work
            self.new_by_key[loose_key] = work

    def _key(self, *parts: object) -> str:
        """Return a digest of `parts` by which a task is remembered. Each repeat of the same parts gets another."""
        text = repr(parts)
        self._key_counts[text] += 1
        return digest(str(self.drafter.repository.git_dir), text, self._key_counts[text])

    def _warn_if_changed(self, task: Task, work: Dependency, *, edited: bool) -> None:
        """Warn that ticking or editing a task does not affect what was made of it earlier."""
        fleet = self.drafter.fleet
        where = f"{self.source.name}, line {task.line}"
        if task.done and work.id in self._queued_ids:
            fleet.warn(f"{where} is ticked, but {work.name} is still queued; abandon it if it is done")
        elif edited and not task.done:
            fleet.warn(
                f"{where} has changed since it became {work.name}, which stays as it was. To add it, rename it"
            )

    def _find_done_names(self, tasks: list[Task]) -> set[str]:
        """Return the names of the ticked tasks that nothing has to wait for, as no unfinished work is left of them."""
        features = unfinished_in(self.drafter.fleet, self.drafter.repository)
        unfinished_ids = self._queued_ids | {feature.id for feature in features}
        done_names = set()
        for task in tasks:
            work = self._by_name.get(task.name)
            if task.done and (work is None or work.id not in unfinished_ids):
                done_names.add(task.name)
        return done_names

    def draft_new_tasks(self, like: Order) -> list[QueuedTask]:
        """Check the new tasks, and return them for the queue. `like` has the options that they share."""
        line_numbers = {work.name: task.line for task, work in self.new.items()}
        waits_for = {work.name: task.after for task, work in self.new.items()}
        refuse_cycle(waits_for, line_numbers, self.source.name)

        shared_after = tuple(self.drafter.dependency(name) for name in like.after)
        checked_hosts: set[str] = set()  # "" stands for this machine
        items = []
        for task, work in self.new.items():
            with self._naming_line_in_errors(task):
                after = tuple(self._dependency(name) for name in task.after if name not in self._done_names)
                order = like._replace(name=work.name, task=task.text, host=task.host or like.host)
                if order.host not in checked_hosts:
                    check_spawn(self.drafter.fleet, order, self.drafter.config)
                    checked_hosts.add(order.host)
                items.append(self.drafter.draft(order, shared_after + after, work.id))
        return items

    def _dependency(self, name: str) -> Dependency:
        """Return a dependency on the list's task of that name, or else on the fleet's feature or queued task."""
        try:
            return self._by_name.get(name) or self.drafter.dependency(name)
        except NotFound:
            raise NotFound(
                f"it comes after {name}, which is neither in the list nor a feature",
                hint=f"correct that, or begin the item that you mean with `{name}:`",
            ) from None

    @contextmanager
    def _naming_line_in_errors(self, task: Task) -> Iterator[None]:
        """Put the task's file and line before the message of any error that the block raises."""
        try:
            yield
        except WoodlotError as error:
            error.message = f"{self.source.name}, line {task.line}: {error.message}"
            raise
