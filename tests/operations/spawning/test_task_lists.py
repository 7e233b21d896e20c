"""`spawn --from`."""

import pytest

from support.workers import Workers
from woodlot.model.task_lists.reading import read_task_list

LIST = """\
---
tags:
  - not a task
---
# This week

- [x] schema: Make the tables
- [ ] api: Serve the orders (after: schema)
  With paging.

  ```
  - [ ] not a task
  ```
  - [ ] a part of it
- The shop front
  * [ ] Show the orders (after: api)
- [A link](https://example.com) is no checkbox

> - [ ] quoted

<!--
- [ ] commented out
-->
"""


def read(text):
    tasks = read_task_list(text, "list").tasks
    return [(task.name, task.text, task.after) for task in tasks if not task.done]


@pytest.mark.quick
def test_each_unchecked_item_is_a_task_with_all_that_is_indented_below_it():
    whole = "Serve the orders\nWith paging.\n\n```\n- [ ] not a task\n```\n- [ ] a part of it"
    assert read(LIST) == [("api", whole, ("schema",)), ("", "Show the orders", ("api",))]


@pytest.mark.parametrize(
    "text",
    [
        "- a: One\n  More\n- Two (after: a)\n",
        "1. a: One\n  More\n2) Two (After: a).\n\nThat is all.",
        "* [ ] **a:** One\n\tMore\n\n\n+ [] Two ( after : `a` )  \n- [X] Done\n- [-] Dropped",
        "    -\u00a0[\u00a0] `a`: One\n      More\n     - [ ] Two (after: a,)",
        "- a: One\n  More\n- (after: a) Two",
        "- a: One\nMore\n- Two\n  (after: a)\n-\n",
    ],
)
@pytest.mark.quick
def test_a_list_reads_alike_however_it_is_typed(text):
    assert read(text) == [("a", "One\nMore", ()), ("", "Two", ("a",))]


@pytest.mark.quick
def test_a_dry_run_shows_the_plan_and_a_repeat_adds_only_what_is_new(project, world):
    workers = Workers(project)
    file = project.write("TASKS.md", ("\ufeff" + LIST).replace("\n", "\r\n"))
    before = file.read_bytes()
    plan = project.woodlot("spawn", "--from", file, "--agent", "worker", "--dry-run").stdout
    assert plan == "Would start api\nWould queue show-orders: waits for api to land\n"
    assert project.json("list") == [] and not project.has(".claude")

    assert [row["name"] for row in workers.spawn("--from", file)] == ["api", "show-orders"]
    assert workers.spawn("--from", file) == [] and file.read_bytes() == before
    workers.land("api"), workers.land("show-orders")
    assert "With paging." in workers.prompt("api")
    project.write("TASKS.md", LIST.replace("Serve the", "Serve all") + "\n- [ ] Ship it (after: api)")
    assert [row["name"] for row in workers.spawn("--from", file)] == ["ship"]
    workers.submitted("ship")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "- One\n- a: A (after: b)\n- b: B (after: c)\n- c: C (after: a)",
            "line 2: these wait for each other",
        ),
        ("- a: A (after: a)", "line 1: these wait for each other"),
        ("- a: A\n\n- b: B (after: nothing)", "line 3: it comes after nothing"),
        ("- a: A\n- b: B\n- A: C", "line 3: line 1 has the name a too"),
        ("- a: A\n- b..c: B", "line 2: 'b..c' cannot be"),
        ("- A task\n" * 1001, "line 1001: it has more than 1,000"),
        ("Only words.", "no list of tasks"),
    ],
    ids=range(7),
)
def test_a_bad_list_is_refused_by_its_line_before_anything_is_made(project, world, text, said):
    Workers(project)
    assert said in project.refuses("spawn", "--from", project.write("TASKS.md", text), "--agent", "worker")
    assert project.json("list", "--all") == [] and not (world.fleet / "backlog.json").exists()


def test_what_only_looks_known_is_added_or_refused_and_what_was_edited_is_named(project):
    workers = Workers(project)
    project.new("docs")

    def add(file, text):
        return project.output(
            "spawn", "--from", project.write(file, text), "--agent", "worker", "--after", "docs", code=None
        )

    assert "line 1: the name docs is taken" in add("A.md", "- docs: Document the orders")
    add("A.md", "- [ ] Add tests\n  for the cart\n- [ ] fix: The crash")
    assert "Queued add-tests-2" in add("B.md", "- Add tests\n  for the payments")
    said = add(
        "A.md", "- [x] Add tests\n  - [ ] for refunds (after: the lock is taken) too\n- [ ] fix: The rounding"
    )
    assert "add-tests is still queued" in said and "line 3 has changed since it became fix" in said
    assert set(workers.states()) == {"docs", "add-tests", "add-tests-2", "fix", "refunds-after-lock-taken"}


def test_an_agent_is_told_what_its_task_sits_under_and_phases_give_the_order(project):
    workers = Workers(project)
    text = (
        "## Phase 1: The cart\nFile: cart.py\n- [ ] empty: Handle the empty case\n"
        "## Phase 2\n- [ ] docs: Write it up\n- [-] Dropped for now\n"
    )
    file = project.write("TASKS.md", text)
    said = project.output("spawn", "--from", file, "--agent", "worker")
    assert "line 6 was left out, as it is marked [-]: Dropped for now" in said
    assert project.json("show", "docs")["waitsFor"] == ["empty"]
    prompt = workers.prompt("empty")
    assert "## Phase 1: The cart\nFile: cart.py" in prompt and f"{file}, line 3" in prompt


def test_without_max_agents_a_list_starts_eight_agents_and_says_so(project):
    Workers(project)
    file = project.write("TASKS.md", "".join(f"- t{number}: A task\n" for number in range(10)))
    said = project.output("spawn", "--from", file, "--agent", "worker", "--dry-run")
    assert (said.count("Would start"), said.count("Would queue")) == (8, 2)
    assert "at most 8 agents" in said
