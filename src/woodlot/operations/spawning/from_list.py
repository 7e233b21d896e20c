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
from woodlot.operations.spawning.enqueue import Drafter, enqueue, outcomes
from woodlot.operations.spawning.spawn import admit
from woodlot.store.settings import read_settings
from woodlot.system import locks
from woodlot.system.repository import Repository


@operation("spawn")
def spawn_list(
    fleet: Fleet, markdown: str, source: Path, like: Order, repository: Repository, *, dry_run: bool = False
) -> list[Done | Queued]:
    """`like` has what the tasks share. The supervisor starts them."""
    tasks = read_tasks(markdown, source.name)
    config = read_settings(fleet.home, repository, like.base or "HEAD").config
    with locks.lock(fleet.home.lock("naming"), "reading a list of tasks"):
        reader = _List(Drafter(fleet, repository, config, like.base), tasks, source)
        items = reader.items(like)
        if known := [reader.became[task].name for task in tasks if task not in reader.new and not task.done]:
            fleet.report.step(f"{counted(len(known), 'task')} had been added already: {listed(known)}")
        if items and not dry_run:
            items = enqueue(fleet, repository, items, reader.memory)
            wake_supervisor(fleet)
    return outcomes(fleet, items, dry_run=dry_run)


class _List:
    def __init__(self, drafter: Drafter, tasks: list[Task], source: Path) -> None:
        self.drafter, self.source = drafter, source
        self.became: dict[Task, Dependency] = {}
        self.new: dict[Task, Dependency] = {}
        self.memory: dict[str, Dependency] = {}
        self._earlier, self._repeats = drafter.fleet.backlog.read().listed, Counter[str]()
        self._queued = {item.id for item in drafter.fleet.queued_items()}
        drafter.taken.avoid([task.name for task in tasks])
        for task in tasks:
            self._recognise(task)
        unfinished = self._queued | {found.id for found in unfinished_in(drafter.fleet, drafter.repository)}
        self._by_name = {task.name or found.name: found for task, found in self.became.items()}
        ticked = (task.name for task in tasks if task.done)
        self._done = {
            name for name in ticked if name not in self._by_name or self._by_name[name].id not in unfinished
        }

    def _recognise(self, task: Task) -> None:
        """By all its words, in any file; or in this one by its name or first line, so that it may be edited."""
        here = str(self.source)
        exact = self._key(task.name, task.text.split(), task.after)
        loose = self._key(here, task.name or first_line(task.text).split())
        if found := self._earlier.get(exact) or self._earlier.get(loose):
            self.became[task] = found
            self._warn_if_changed(task, found, edited=exact not in self._earlier)
        elif not task.done:
            name = task.name or self.drafter.taken.free_one(names.from_task(task.text))
            self.became[task] = self.new[task] = Dependency(names.new_id(name), name)
            self.memory |= dict.fromkeys([exact, loose], self.became[task])

    def _key(self, *parts: object) -> str:
        """Two items that are alike get different keys."""
        self._repeats[text := repr(parts)] += 1
        return digest(str(self.drafter.repository.git_dir), text, self._repeats[text])

    def _warn_if_changed(self, task: Task, found: Dependency, *, edited: bool) -> None:
        where, warn = f"{self.source.name}, line {task.line}", self.drafter.fleet.warn
        if task.done and found.id in self._queued:
            warn(f"{where} is ticked, but {found.name} is still queued; abandon it if it is done")
        elif edited and not task.done:
            warn(
                f"{where} has changed since it became {found.name}, which stays as it was. To add it, rename it"
            )

    def items(self, like: Order) -> list[QueuedTask]:
        lines = {found.name: task.line for task, found in self.new.items()}
        refuse_cycle({found.name: task.after for task, found in self.new.items()}, lines, self.source.name)
        for_all, items = tuple(map(self.drafter.dependency, like.after)), []
        admitted: set[str] = set()  # hosts, and this machine as ""
        for task, found in self.new.items():
            with self._at(task):
                after = tuple(self._dependency(name) for name in task.after if name not in self._done)
                order = like._replace(name=found.name, task=task.text, host=task.host or like.host)
                if order.host not in admitted:
                    admit(self.drafter.fleet, order, self.drafter.config)
                    admitted.add(order.host)
                items.append(self.drafter.draft(order, for_all + after, found.id))
        return items

    def _dependency(self, name: str) -> Dependency:
        try:
            return self._by_name.get(name) or self.drafter.dependency(name)
        except NotFound:
            raise NotFound(
                f"it comes after {name}, which is neither in the list nor a feature",
                hint=f"correct that, or begin the item that you mean with `{name}:`",
            ) from None

    @contextmanager
    def _at(self, task: Task) -> Iterator[None]:
        try:
            yield
        except WoodlotError as problem:
            problem.message = f"{self.source.name}, line {task.line}: {problem.message}"
            raise
