"""What the lists of planning tools, and people's own, are read as."""

import json

import pytest

from woodlot.model.errors import BadInput
from woodlot.model.task_lists.reading import read_task_list

pytestmark = pytest.mark.quick

SPEC_KIT = """\
# Tasks: Orders

## Phase 1: Setup

- [x] T001 Make the project
- [ ] T002 [P] Add the linter
- [ ] T003 [P] Add the formatter

## Phase 2: Orders

**Goal**: A customer sees their orders.

- [ ] T004 [P] [US1] Model an order
- [ ] T005 [P] [US1] Model a customer
- [ ] T006 [US1] Serve the orders (depends on T004)
- [ ] T007 [US1] Log it all

## Notes

Commit often.
"""
KIRO = """\
- [ ] 1. Set the project up
  - _Requirements: 1.1_
- [ ] 2. Build the models
- [ ] 2.1 Model an order
- [ ]* 2.2 Test the model
- [ ] 3. Wire it together
"""


def waits(text, source="tasks.md"):
    """Return the first words of each task that is to do, with those of the tasks that it waits for."""
    tasks = read_task_list(text, source).tasks
    word_at = {task.place: task.text.split()[0] for task in tasks}
    return {
        word_at[task.place]: [word_at[place] for place in task.waits_for] for task in tasks if not task.done
    }


def test_phases_parallel_marks_and_stated_dependencies_give_the_order():
    assert waits(SPEC_KIT) == {
        "T002": [],
        "T003": [],
        "T004": ["T002", "T003"],
        "T005": ["T002", "T003"],
        "T006": ["T002", "T003", "T004"],
        "T007": ["T002", "T003", "T004", "T005", "T006"],
    }


def test_each_line_is_a_task_or_context_or_named_as_left_out():
    tasks, notes = read_task_list(SPEC_KIT, "tasks.md")
    assert tasks[3].context == "# Tasks: Orders\n## Phase 2: Orders\n**Goal**: A customer sees their orders."
    assert notes == ["left out, as no part of any task: lines 18-20 (## Notes)"]


def test_a_group_and_its_numbered_parts_are_one_task():
    assert waits(KIRO) == {"1.": [], "2.": ["1."], "3.": ["2."]}
    group = read_task_list(KIRO, "tasks.md").tasks[1]
    assert group.text == "2. Build the models\n- [ ] 2.1 Model an order\n- [ ] 2.2 Test the model (optional)"


def test_a_plain_parent_item_is_context():
    [task] = read_task_list("- The cart\n  - [ ] Handle the empty case\n", "tasks.md").tasks
    assert (task.text, task.context) == ("Handle the empty case", "- The cart")


def test_an_ordinary_word_before_a_colon_stays_in_the_text():
    texts = ["Test: the cart", "Test: the till", "Remove: the old flag"]
    tasks = read_task_list("".join(f"- [ ] {text}\n" for text in texts), "tasks.md").tasks
    assert [(task.name, task.text) for task in tasks] == [("", text) for text in texts]


def test_a_dependency_counts_in_the_middle_of_a_line_and_in_a_sentence_of_its_own():
    assert waits("- a: One\n- Two (after: a) and more\n") == {"One": [], "Two": ["One"]}
    assert waits("- [ ] T1 One\n- [ ] T2 Two\n\n## Order\n\nT2 depends on T1.\n") == {"T1": [], "T2": ["T1"]}


def test_taskmasters_file_gives_tasks_with_their_subtasks_and_names_what_cannot_start():
    entries = [
        {"id": 1, "title": "Tables", "subtasks": [{"id": 1, "title": "Orders", "details": "With an index"}]},
        {"id": 2, "title": "Routes", "dependencies": [1]},
        {"id": 3, "title": "Later", "status": "deferred"},
        {"id": 4, "title": "Last", "dependencies": [3]},
    ]
    text = json.dumps({"master": {"tasks": entries}})
    tasks, notes = read_task_list(text, "tasks.json")
    assert waits(text, "tasks.json") == {"Tables": [], "Routes": ["Tables"]}
    assert "With an index" in tasks[0].text
    assert notes == [
        "task 3 was left out, as its status is deferred",
        "task 4 was left out, as it depends on task 3",
    ]


@pytest.mark.parametrize(
    ("source", "text", "reason"),
    [
        ("package.json", '{"name": "shop"}', "has no list of tasks"),
        ("ci.yml", "steps:\n- run: make\n- run: make test\n", "neither Markdown nor plain text"),
        ("README.md", "A shop.\n\nIt sells.\n\nIt ships.\n\nIt is:\n\n- fast\n", "mostly prose"),
        ("plan.md", "## Task 1: Tables\n- an index\n## Task 2: Routes\n- paging\n", "tasks as headings"),
    ],
)
def test_a_file_that_is_no_list_of_tasks_is_refused_with_the_reason(source, text, reason):
    with pytest.raises(BadInput, match=reason):
        read_task_list(text, source)
