"""`spawn --from`: a feature for each task of a list that has none yet."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from woodlot.model.checks.digest import digest
from woodlot.model.errors import NotFound, WoodlotError
from woodlot.model.features import names
from woodlot.model.results import Done
from woodlot.model.sessions import prompts
from woodlot.model.spawning.queue import Dependency, Queued, QueuedTask
from woodlot.model.task_lists.reading import read_task_list, refuse_cycle
from woodlot.model.task_lists.task import Task
from woodlot.model.text import counted, first_line, listed
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import unfinished_in
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.features.new_record import Order
from woodlot.operations.spawning.enqueue import TaskDrafter, enqueue, spawn_results, with_default_limit
from woodlot.operations.spawning.spawn import check_spawn
from woodlot.store.settings import read_settings
from woodlot.system import locks
from woodlot.system.repository import Repository

_TAGS = re.compile(r"\[(P|US\d+)\]")  # spec-kit's marks, which say nothing in a name


@operation("spawn")
def spawn_list(
    fleet: Fleet, text: str, source: Path, like: Order, repository: Repository, *, dry_run: bool = False
) -> list[Done | Queued]:
    """Queue each task of a list that has no feature yet, for the supervisor to start.

    `like` has the options that the tasks share.
    """
    tasks, notes = read_task_list(text, source.name)
    config = read_settings(fleet.home, repository, like.base or "HEAD").config
    with locks.lock(fleet.home.lock("naming"), "reading a list of tasks"):
        task_list = _TaskList(TaskDrafter(fleet, repository, config, like), tasks, source)
        items = with_default_limit(fleet, task_list.draft_new_tasks(like), config)
        for note in notes:
            fleet.warn(f"{source.name}: {note}")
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
        self._by_name = {work.name: work for work in self.work_of.values()}
        self._awaitable = self._work_to_wait_for()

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
            name = task.name or self.drafter.taken.make_free_name(
                names.name_from_task(_TAGS.sub("", task.text))
            )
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
        where = f"{self.source.name}, {task.place}"
        if task.done and work.id in self._queued_ids:
            fleet.warn(f"{where} is ticked, but {work.name} is still queued; abandon it if it is done")
        elif edited and not task.done:
            fleet.warn(
                f"{where} has changed since it became {work.name}, which stays as it was. To add it, rename it"
            )

    def _work_to_wait_for(self) -> dict[str, Dependency]:
        """Return each task's work by its place, except for ticked tasks of which nothing unfinished is left."""
        features = unfinished_in(self.drafter.fleet, self.drafter.repository)
        unfinished_ids = self._queued_ids | {feature.id for feature in features}
        return {
            task.place: work
            for task, work in self.work_of.items()
            if not task.done or work.id in unfinished_ids
        }

    def draft_new_tasks(self, like: Order) -> list[QueuedTask]:
        """Check the new tasks, and return them for the queue. `like` has the options that they share."""
        shared_after = [self.drafter.dependency(name) for name in like.after]
        checked_hosts: set[str] = set()  # "" stands for this machine
        items = []
        for task, work in self.new.items():
            with self._naming_place_in_errors(task):
                in_list = [self._awaitable[place] for place in task.waits_for if place in self._awaitable]
                after = (*shared_after, *in_list, *map(self._dependency, task.features))
                text = prompts.from_list(task.text, self._location(task), task.context)
                order = like._replace(name=work.name, task=text, host=task.host or like.host)
                if order.host not in checked_hosts:
                    check_spawn(self.drafter.fleet, order, self.drafter.config)
                    checked_hosts.add(order.host)
                items.append(self.drafter.draft(order, after, work.id))

        self._refuse_cycle(items)
        return items

    def _location(self, task: Task) -> str:
        """Return where an agent can find a task, or "" if the list came through a pipe."""
        return f"{self.source}, {task.place}" if self.source.is_file() else ""

    def _refuse_cycle(self, items: list[QueuedTask]) -> None:
        """Refuse tasks that wait for each other. Only now are the names known that woodlot makes from their text."""
        tasks = {work.id: task._replace(name=work.name) for task, work in self.new.items()}
        waiting = []
        for item in items:
            places = tuple(tasks[work.id].place for work in item.after if work.id in tasks)
            waiting.append(tasks[item.id]._replace(waits_for=places))
        refuse_cycle(waiting, self.source.name)

    def _dependency(self, name: str) -> Dependency:
        """Return a dependency on the task that was given that name, or else on the fleet's feature or queued task."""
        try:
            return self._by_name.get(name) or self.drafter.dependency(name)
        except NotFound:
            raise NotFound(
                f"it comes after {name}, which is neither in the list nor a feature",
                hint=f"correct that, or begin the item that you mean with `{name}:`",
            ) from None

    @contextmanager
    def _naming_place_in_errors(self, task: Task) -> Iterator[None]:
        """Put the task's file and place before the message of any error that the block raises."""
        try:
            yield
        except WoodlotError as error:
            error.message = f"{self.source.name}, {task.place}: {error.message}"
            raise
