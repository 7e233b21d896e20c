"""Reading a list of tasks in any format, and refusing one that cannot be carried out."""

import re
from graphlib import CycleError, TopologicalSorter

from woodlot.model.spawning.queue import MOST_ITEMS
from woodlot.model.task_lists.markdown import read_markdown
from woodlot.model.task_lists.task import Task, TaskList, error_at
from woodlot.model.task_lists.taskmaster import read_taskmaster

_JSON_START = re.compile(r'\s*(\{|\[\s*[{"])')


def read_task_list(text: str, source: str) -> TaskList:
    """Return the tasks of a Markdown list or of Taskmaster's JSON. `source` is the file's name."""
    if source.endswith(".json") or _JSON_START.match(text):
        task_list = read_taskmaster(text, source)
    else:
        task_list = read_markdown(text, source)

    to_do = [task for task in task_list.tasks if not task.done]
    if len(to_do) > MOST_ITEMS:
        raise error_at(
            source, to_do[MOST_ITEMS].place, f"it has more than {MOST_ITEMS:,} tasks", "split the list"
        )
    return task_list


def refuse_cycle(tasks: list[Task], source: str) -> None:
    """Raise BadInput if tasks wait for each other."""
    try:
        TopologicalSorter({task.place: task.waits_for for task in tasks}).prepare()
    except CycleError as error:
        places = error.args[1][::-1]
        labels = {task.place: task.name or task.place for task in tasks}
        first = next(task for task in tasks if task.place in places)
        cause = f"these wait for each other: {' after '.join(labels[place] for place in places)}"
        raise error_at(source, first.place, cause, "take one of those dependencies out") from None
