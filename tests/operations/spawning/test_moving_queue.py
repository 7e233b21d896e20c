"""The queue keeps moving while nobody is there."""

import pytest

from support.scripted_model import bash
from support.waiting import until
from support.workers import Workers

SUBMIT = "echo v1 > form.py && woodlot ready"


@pytest.mark.thorough
def test_an_agent_with_a_question_gives_up_its_place_and_takes_the_next_free_one(project, model):
    workers = Workers(project, held=True, max_agents=1)
    asker = project.spawn("asker", model.cue("Red or blue?"), "--unattended")
    workers.spawn("a", "A task")
    workers.spawn("b", "A task")
    workers.prompt("a")
    assert asker.show()["next"] == "woodlot send asker TEXT"

    assert "when max_agents" in project.output("send", "asker", f"Red. {model.cue(bash(SUBMIT))}")
    assert asker.show()["label"] == "waiting for a place" and not model.times_received("Red. ")
    workers.release("a")
    workers.prompt("b")
    assert asker.phase == "human-manual-review"


def test_an_answer_to_a_dialog_waits_for_a_place_too(project, model):
    workers = Workers(project, held=True, max_agents=1)
    asker = project.spawn(
        "asker", model.cue(bash('python3 -c \'open("ran", "w")\'')), "--", "--permission-mode", "default"
    )
    workers.spawn("a", "A task")
    workers.prompt("a")

    project.woodlot("answer", "asker", "--allow", "--id", asker.show()["question"]["id"])
    assert asker.show()["label"] == "waiting for a place" and not asker.has("ran")
    workers.release("a")
    until(lambda: asker.has("ran"), asker.explain)


@pytest.mark.parametrize("how", ["--ff", "--squash"])
def test_a_dependency_that_was_merged_by_hand_has_landed(project, how):
    workers = Workers(project)
    project.approved("first", {"a": "1"})
    workers.spawn("next", "A task", "--after", "first")
    project.git("merge", how, "worktree-first")
    project.git("commit", "-qm", "By hand", code=None)

    workers.prompt("next")
    assert project.json("show", "first")["landedCommit"] == project.git("rev-parse", "main")


@pytest.mark.parametrize("name", ["try", "try-1"])
def test_a_task_after_a_group_starts_when_whichever_attempt_has_landed(project, name):
    workers = Workers(project)
    workers.spawn("try", "A task", "--attempts", "2")
    assert workers.spawn("next", "A task", "--after", name)["waitsFor"] == ["try"]
    workers.submitted("try-2")
    project.woodlot("pick", "try-2")
    workers.land("try-2")
    assert "try-2.txt" in workers.submitted("next").read("next.txt")


@pytest.mark.thorough
def test_a_conflict_goes_to_the_agent_before_a_person_reads_the_request(project, model):
    project.commit({"CHANGELOG.md": "# Changes\n"})
    login = project.spawn(
        "login", model.cue(bash("echo login >> CHANGELOG.md && woodlot ready -m Login")), "--unattended"
    )
    first = login.wait_for(state="needs review", activity="idle")["reviewTree"]
    project.in_review("cart", {"CHANGELOG.md": "# Changes\ncart\n"})
    assert "`CHANGELOG.md merge=union`" in project.output("conflicts")

    look = bash("cat CHANGELOG.md")
    resolve = bash("sed -i '/^[<=>]/d' CHANGELOG.md && woodlot ready")
    model.replace("they conflict with your change", look, resolve)
    project.commit({"CHANGELOG.md": "# Changes\nmain\n"})
    until(lambda: login.show()["reviewTree"] not in (None, first), login.explain)

    assert "<<<<<<< your change\nlogin\n=======\nmain\n>>>>>>> main" in model.result_of(look)
    assert login.request()["conflicts"]["withTarget"] == []
    assert project.feature("cart").phase == "human-manual-review"  # it has no agent to go back to
