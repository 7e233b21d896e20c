"""Reading Taskmaster's tasks.json."""

import msgspec

from woodlot.model.errors import BadInput
from woodlot.model.task_lists.task import Task, TaskList, error_at
from woodlot.model.text import listed

_DONE = ("done", "completed")
_NEVER_DONE = ("cancelled",)
_USUAL_TAG = "master"
_HINT = "give a Markdown list, or Taskmaster's tasks.json"


class _Entry(msgspec.Struct, rename="camel"):
    """A task or a subtask, as the file has it."""

    id: int | float | str
    title: str
    description: str | None = None
    details: str | None = None
    test_strategy: str | None = None
    status: str = "pending"
    dependencies: list[int | float | str] | None = None
    subtasks: "list[_Entry] | None" = None

    def __post_init__(self) -> None:
        self.status = self.status.strip().lower()  # people edit these files by hand

    @property
    def place(self) -> str:
        return f"task {self.id}"


class _Tag(msgspec.Struct):
    """One list of tasks. A file has one for each tag or, in the older form, is one itself."""

    tasks: list[_Entry]


def read_taskmaster(text: str, source: str) -> TaskList:
    """Return the pending tasks, each with its subtasks. Those that someone has begun or put off are left out."""
    entries, notes = _entries(text, source)
    by_place: dict[str, _Entry] = {}
    for entry in entries:
        if by_place.setdefault(entry.place, entry) is not entry:
            raise error_at(source, entry.place, "another task has that id too", "give each task its own")

    dependencies = {entry.place: _dependencies(entry, by_place, source) for entry in entries}
    left_out = _left_out(entries, dependencies)
    notes += [f"{place} was left out, as {reason}" for place, reason in left_out.items()]

    tasks = []
    for entry in entries:
        if entry.place not in left_out:
            done = entry.status in _DONE
            tasks.append(Task(entry.place, "", _text(entry), done, waits_for=dependencies[entry.place]))
    return TaskList(tasks, notes)


def _entries(text: str, source: str) -> tuple[list[_Entry], list[str]]:
    """Return the tasks of the file's usual or only tag, and a note that names any other tags."""
    try:
        document = msgspec.json.decode(text, type=dict)
        if isinstance(document.get("tasks"), list):
            return msgspec.convert(document, _Tag).tasks, []
        tags = [name for name, tag in document.items() if isinstance(tag, dict) and tag.get("tasks")]
        if not tags:
            raise BadInput(f"{source} is JSON, and has no list of tasks under `tasks`", hint=_HINT)
        chosen = _USUAL_TAG if _USUAL_TAG in tags else tags[0]
        entries = msgspec.convert(document[chosen], _Tag).tasks
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{source} is not a list of Taskmaster's tasks: {error}", hint=_HINT) from None

    others = [tag for tag in tags if tag != chosen]
    return entries, [f"only the tag {chosen} was read, and not {listed(others, 50)}"] if others else []


def _dependencies(entry: _Entry, by_place: dict[str, _Entry], source: str) -> tuple[str, ...]:
    """Return the places of the tasks that a task waits for. To wait for a subtask is to wait for its task."""
    places = []
    for dependency in entry.dependencies or ():
        place = f"task {dependency}"
        if place not in by_place:
            place = place.partition(".")[0]
        if place not in by_place:
            cause = f"it depends on {dependency}, which the list lacks"
            raise error_at(source, entry.place, cause, "correct its dependencies")
        if place != entry.place and by_place[place].status not in _NEVER_DONE:
            places.append(place)
    return tuple(dict.fromkeys(places))


def _left_out(entries: list[_Entry], dependencies: dict[str, tuple[str, ...]]) -> dict[str, str]:
    """Return why each task that is neither done nor able to start is left out, by its place."""
    reasons = {}
    waiters: dict[str, list[str]] = {}
    for entry in entries:
        if entry.status == "pending":
            for place in dependencies[entry.place]:
                waiters.setdefault(place, []).append(entry.place)
        elif entry.status not in _DONE:
            reasons[entry.place] = f"its status is {entry.status}"

    unvisited = list(reasons)
    while unvisited:
        place = unvisited.pop()
        for waiter in waiters.get(place, ()):
            if waiter not in reasons:
                reasons[waiter] = f"it depends on {place}"
                unvisited.append(waiter)
    return reasons


def _text(entry: _Entry) -> str:
    """Return all that the file says of a task or subtask, as text for an agent."""
    paragraphs = [entry.title, entry.description, entry.details]
    if entry.test_strategy:
        paragraphs.append(f"How to test it: {entry.test_strategy}")
    for subtask in entry.subtasks or ():
        heading = f"Subtask {subtask.id} ({subtask.status})"
        is_to_do = subtask.status not in (*_DONE, *_NEVER_DONE)
        paragraphs.append(f"{heading}: {_text(subtask) if is_to_do else subtask.title}")
    return "\n\n".join(paragraph.strip() for paragraph in paragraphs if paragraph)
