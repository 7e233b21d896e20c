"""A failure is never forgotten: what failed and then passed on the same files lands only with --anyway."""

import json

import pytest

from support.counting import CountedProject

# A runner's output, for a test that fails once after the file `~/will-fail` is made.
FAILS_ONCE = """
if test -e form.py && rm ~/will-fail 2>/dev/null; then
  printf 'FAILED test_form.py::test_submit - boom\\n1 failed in 0.1s\\n'
  exit 1
fi
"""


@pytest.fixture
def fail_next_run(project, world):
    project.commit({"check.sh": FAILS_ONCE})
    return (world.home / "will-fail").touch


@pytest.mark.quick
def test_a_failure_at_the_merge_that_does_not_repeat_lands_only_with_anyway(project, world, fail_next_run):
    counted = CountedProject(project, also="sh check.sh")
    login = project.approved("login", {"form.py": "v1"})
    fail_next_run()
    refusal = login.refuses("merge")
    assert "flaky: test_form.py::test_submit failed in a fresh checkout" in refusal
    assert login.show()["next"] == "woodlot merge login --anyway"

    # Neither a new target nor an update makes it another change, and no run could help.
    project.commit({"later": ""})
    login.woodlot("update")
    counted.runs()
    assert "flaky" in login.refuses("merge", "--no-cache") and counted.runs() == 0
    assert login.record["approval"] and not project.has("form.py")

    [landed] = login.json("merge", "--anyway")
    assert landed["landing"]["flaky"] and landed["landing"]["waived"]
    assert "flaky" in world.events("login")[-1]["detail"]


def test_a_failure_at_ready_outlasts_a_new_message_the_results_and_damage(project, world, fail_next_run):
    CountedProject(project, also="sh check.sh")
    login = project.new("login", {"form.py": "v1"})
    fail_next_run()
    login.refuses("ready", "-m", "First words")
    assert "flaky" in login.output("ready", "-m", "Other words")
    request = login.request()
    assert request["checksPassed"] is False and request["checkStatus"]["state"] == "checks flaky"
    assert request["checkStatus"]["flaky"]["tests"] == ["test_form.py::test_submit"]
    assert "test_form.py::test_submit failed in the worktree of login" in login.output("review")

    for file in [*world.fleet.glob("repos/*/results/*"), *world.fleet.glob("repos/*/failures/*")]:
        file.write_text(json.dumps([]))
    login.submit_and_approve()
    assert "flaky" in login.refuses("merge")


def test_a_fix_is_not_flaky(project, fail_next_run):
    CountedProject(project, also="sh check.sh")
    login = project.new("login", {"form.py": "v1"})
    fail_next_run()
    login.refuses("ready")
    login.write("form.py", "v2")
    login.submit_and_approve()
    login.woodlot("merge")


def test_a_program_that_was_missing_makes_nothing_flaky(project, world):
    project.configure(validation_command="lint", baseline_command="")
    login = project.new("login", {"form.py": "v1"})
    assert "a program was not found" in login.refuses("ready")
    world.provide("lint", "/bin/true")
    login.submit_and_approve()
    login.woodlot("merge")


def test_a_flaky_check_stops_a_push_too(project, github, fail_next_run):
    CountedProject(project, also="sh check.sh")
    project.git("push", "-q", "origin", "main")
    login = project.approved("login", {"form.py": "v1"})
    fail_next_run()
    assert "woodlot pr login --anyway" in login.refuses("pr") and github.pulls == []
    login.woodlot("pr", "--anyway")
    assert "flaky" in login.record["pr"]["checked"]


def test_a_change_stays_flaky_when_it_is_submitted_again_on_a_newer_base(project, fail_next_run):
    CountedProject(project, also="sh check.sh")
    login = project.new("login", {"form.py": "v1"})
    fail_next_run()
    login.refuses("ready")
    login.woodlot("ready")
    login.woodlot("revise")
    project.commit({"later": ""})
    login.woodlot("update")
    login.submit_and_approve()
    assert "flaky" in login.refuses("merge")


def test_a_package_that_an_update_brings_in_makes_nothing_flaky(project):
    CountedProject(project)
    login = project.new("login", {"form.py": "v1"})
    project.commit({"deps.txt": "first\nsecond\nthird\n", "app.needs": "third"})
    login.woodlot("update")
    assert "The base has changed deps.txt since set-up ran" in login.output("ready")
    login.approve()
    login.woodlot("merge")


def test_a_file_that_a_sparse_worktree_lacks_makes_nothing_flaky(project):
    project.commit({"far/needed": ""})
    project.configure(validation_command="test -e far/needed")
    login = project.new("login", {"form.py": "v1"})
    login.git("sparse-checkout", "set", "near")
    login.submit_and_approve()
    login.woodlot("merge")


def test_a_test_that_is_killed_from_outside_makes_nothing_flaky(project):
    CountedProject(project, also="! test -e form.py || ! mkdir ~/once 2>/dev/null || sh -c 'kill -9 $$'")
    login = project.new("login", {"form.py": "v1"})
    login.refuses("ready")
    login.submit_and_approve()
    login.woodlot("merge")


def test_a_failure_is_not_forgotten_because_its_output_names_the_status_file(project, fail_next_run):
    CountedProject(project, also="ls; sh check.sh")
    login = project.new("login", {"form.py": "v1"})
    fail_next_run()
    assert "flaky" in login.output("ready")


def test_an_edit_of_white_space_alone_makes_a_new_change(project, fail_next_run):
    CountedProject(project, also="sh check.sh")
    login = project.new("login", {"form.py": "if a:\n  b\nc\n"})
    fail_next_run()
    login.refuses("ready")
    assert "flaky" in login.output("ready")
    login.woodlot("revise")
    login.write("form.py", "if a:\n  b\n  c\n")
    login.submit_and_approve()
    login.woodlot("merge")


def test_going_past_a_check_that_could_not_run_excuses_no_later_failure(project):
    project.commit({".gitignore": "tool\n", "setup.sh": "", "check.sh": ""})
    project.configure(setup_script="sh setup.sh", validation_command="sh check.sh")
    login = project.new("login", {"setup.sh": "echo exit 1 > tool; chmod +x tool", "check.sh": "./tool"})
    login.woodlot("ready", "--anyway")
    login.approve()
    login.refuses("merge")
    assert project.read("check.sh") == ""


def test_a_failing_ready_makes_the_request_that_stays_in_review_flaky(project, fail_next_run):
    CountedProject(project, also="sh check.sh")
    login = project.new("login", {"form.py": "v1"})
    project.commit({"later": ""})
    login.woodlot("ready")
    fail_next_run()
    login.refuses("ready")
    login.approve()
    assert "flaky" in login.refuses("merge")


def test_a_file_that_a_failing_run_leaves_behind_does_not_make_it_another_change(project, fail_next_run):
    CountedProject(project, also="sh check.sh || { touch failure.png; exit 1; }")
    login = project.new("login", {"form.py": "v1"})
    fail_next_run()
    login.refuses("ready")
    assert "flaky" in login.output("ready")


def test_a_failure_of_tests_counts_for_the_files_as_the_same_run_formatted_them(project, fail_next_run):
    CountedProject(project, also="{ test ! -f form.py || sed -i s/v/V/ form.py; } && sh check.sh")
    login = project.new("login", {"form.py": "v1"})
    fail_next_run()
    login.refuses("ready")
    assert "flaky" in login.output("ready")


def test_a_formatter_that_fails_because_it_has_edited_a_file_is_not_flaky(project):
    project.configure(validation_command="! grep -qs v form.py || { sed -i s/v/V/ form.py; exit 1; }")
    login = project.new("login", {"form.py": "v1"})
    login.refuses("ready")
    assert "flaky" not in login.output("ready")
