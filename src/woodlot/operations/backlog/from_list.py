"""`spawn --from`: a feature for each task of a list that has none yet."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from woodlot.model import names
from woodlot.model.backlog import Dependency, Item, Queued
from woodlot.model.problem import NotFound, Problem
from woodlot.model.results import Done
from woodlot.model.task_list import Task, read_tasks, refuse_cycle
from woodlot.model.text import counted, first_line, listed
from woodlot.operations.backlog.enqueue import Drafter, enqueue, outcomes
from woodlot.operations.backlog.spawn import admit
from woodlot.operations.checks.memory import digest
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import unfinished_in
from woodlot.operations.core.operation import operation
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.features.new_record import Order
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
    admit(fleet, like._replace(task=markdown), config)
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
        fleet, git_dir = drafter.fleet, str(drafter.repository.git_dir)
        at_work = {found.bare_name: found.id for found in unfinished_in(fleet, drafter.repository)}
        at_work |= {item.name: item.id for item in fleet.queued_items() if item.git_dir == git_dir}
        earlier, repeats = fleet.backlog.read().listed, Counter[str]()
        drafter.taken.avoid([task.name for task in tasks])
        self.became: dict[Task, Dependency] = {}
        self.new: dict[Task, Dependency] = {}
        self.memory: dict[str, Dependency] = {}
        for task in tasks:
            # A task is known by its first line, or by its name in this file, so that either may be edited.
            repeats[title := " ".join([task.name, *first_line(task.text).split()])] += 1
            keys = [
                digest(git_dir, title, repeats[title]),
                *[digest(git_dir, str(source), task.name)] * bool(task.name),
            ]
            if task.name in at_work:
                self.became[task] = Dependency(at_work[task.name], task.name)
            elif found := next(filter(None, map(earlier.get, keys)), None):
                self.became[task] = found
            elif not task.done:
                name = task.name or drafter.taken.free_one(names.from_task(task.text))
                self.became[task] = self.new[task] = Dependency(names.new_id(name), name)
                self.memory |= dict.fromkeys(keys, self.became[task])
        self._done = {task.name for task in tasks if task.done and task.name not in at_work}
        self._by_name = {task.name or found.name: found for task, found in self.became.items()}

    def items(self, like: Order) -> list[Item]:
        lines = {found.name: task.line for task, found in self.new.items()}
        refuse_cycle({found.name: task.after for task, found in self.new.items()}, lines, self.source.name)
        for_all, items = tuple(map(self.drafter.dependency, like.after)), []
        for task, found in self.new.items():
            with self._at(task):
                after = tuple(self._dependency(name) for name in task.after if name not in self._done)
                items.append(
                    self.drafter.draft(
                        like._replace(name=found.name, task=task.text), for_all + after, found.id
                    )
                )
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
        except Problem as problem:
            problem.message = f"{self.source.name}, line {task.line}: {problem.message}"
            raise
