"""A pull request's way through GitHub's merge queue, with the real gh."""

import pytest

from support.dashboard import pilot_dashboard
from support.github import check_run
from support.waiting import until

QUEUED = "PR #1: in the merge queue"


@pytest.fixture
def told(project, world):
    """A function that returns the notifications about the merge queue."""
    file = world.home / "told"
    file.touch()
    project.configure(land="pr", notify_command=f'echo "$NOTIFY_MESSAGE" >> {file}')
    return lambda: [line for line in file.read_text().splitlines() if "merge queue" in line]


@pytest.fixture
def login(project, github, told):
    project.git("push", "-q", "origin", "main")
    login = project.approved("login", {"form.py": "v1\n"})
    login.woodlot("pr")
    github.checks[github.head()] = [check_run("test", "SUCCESS")]
    return login


def looked(feature):
    feature.woodlot("sync")
    return feature.show()


def approve_new_text(feature, text):
    feature.write("form.py", text)
    feature.woodlot("ready")
    feature.approve()


def test_it_is_queued_removed_for_a_failed_check_fixed_and_merged(project, github, login, told):
    queue_commit = github.enqueue()
    shown = looked(login)
    assert (shown["state"], shown["pr"]["inMergeQueue"], shown["needsPerson"]) == (QUEUED, True, False)
    assert QUEUED in project.woodlot("list").stdout

    github.checks[queue_commit] = [check_run("test", "FAILURE", run=7), check_run("lint", "CANCELLED", run=8)]
    github.logs["7"] = "AssertionError: no heron"
    github.dequeue("failed_checks")
    looked(login)
    shown = looked(login)
    assert (login.phase, shown["pr"]["ciStatus"], shown["pr"]["inMergeQueue"]) == (
        "implementing",
        "failing",
        False,
    )
    assert "removed from the merge queue" in shown["reason"]
    [message] = login.unsent_messages()
    assert "no heron" in message and "in the merge queue" in message and "lint" not in message
    until(told)

    approve_new_text(login, "v2\n")
    login.woodlot("pr")
    github.checks[github.head()] = [check_run("test", "SUCCESS")]
    assert looked(login)["state"] == "PR #1: CI passing"
    github.enqueue()
    github.dequeue("merged")
    assert looked(login)["state"] == "merged" and login.record["flags"] == []
    assert told() == ["login: pull request #1 was removed from the merge queue: its checks failed there"]


def test_a_push_while_it_is_queued_is_refused_and_loses_nothing(github, login, world):
    queued_head = github.head()
    github.enqueue()
    login.woodlot("revise")
    approve_new_text(login, "v2\n")
    assert "takes no push" in looked(login)["reason"]

    refusal = login.refuses("pr")
    assert "in GitHub's merge queue" in refusal and "/pull/1, then run `woodlot pr login`" in refusal
    assert github.head() == queued_head and login.record["pushed"] == [queued_head]

    world.kill_everything()  # so that no poll sees the removal before the push
    github.dequeue("manual")
    login.woodlot("pr")
    assert github.head() == login.record["approval"]["commit"]
    assert looked(login)["state"] == "PR #1: CI pending"


@pytest.mark.thorough
def test_work_that_the_queue_merged_without_can_go_into_another_pull_request(github, login):
    github.enqueue()
    login.woodlot("revise")
    approve_new_text(login, "v2\n")
    login.refuses("pr")
    github.dequeue("merged")
    assert "not in the pull request" in looked(login)["reason"]

    login.woodlot("revise")
    login.woodlot("update")
    login.woodlot("ready", "-m", "The rest")
    login.approve()
    login.woodlot("pr")
    assert github.origin.git("show", f"{github.head(2)}:form.py") == "v2"


@pytest.mark.thorough
def test_the_dashboard_shows_it_queued_and_then_removed(project, github, login, told):
    async def story(ui):
        github.enqueue()
        login.woodlot("sync")
        await ui.press(then=QUEUED)
        github.dequeue("merge_conflict")
        login.woodlot("sync")
        await ui.press(then="PR needs you")

    pilot_dashboard(project, story)
    assert "it conflicts" in until(told)[0] and login.unsent_messages() == []
