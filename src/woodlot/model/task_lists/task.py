"""A task of a list, and the list itself."""

from typing import NamedTuple

from woodlot.model.errors import BadInput, WoodlotError


class Task(NamedTuple):
    """One task of a list."""

    place: str  # where the list has it, such as "line 12". No other task has the same place
    name: str  # empty unless the list gives one
    text: str
    done: bool
    after: tuple[str, ...] = ()  # the names in its `(after: ...)`, as written
    waits_for: tuple[str, ...] = ()  # the places of the list's tasks that must land first
    features: tuple[str, ...] = ()  # the names of features outside the list that must land first
    host: str = ""
    context: str = ""  # the headings, parent items and remarks that it sits under


class TaskList(NamedTuple):
    tasks: list[Task]
    notes: list[str]  # what was left out, for the person


def error_at(source: str, place: str, cause: str, hint: str) -> WoodlotError:
    """Return the error for a mistake at one place of the file `source`."""
    return BadInput(f"{source}, {place}: {cause}", hint=hint)
