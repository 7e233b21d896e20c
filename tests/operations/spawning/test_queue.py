"""Order, the cap, and what can be done to work that waits."""

import json
import random
from contextlib import suppress

import psutil

from support.scripted_model import Failure, bash
from support.waiting import until
from support.workers import Workers

AGENT = {"CLAUDECODE": "1"}


def test_a_name_is_made_from_the_task_and_is_never_one_in_use(project, world):
    workers = Workers(project, held=True)
    project.git("branch", "worktree-add-login-form-2")
    names = [workers.spawn("Add a login form")["name"] for _ in range(2)]
    assert names == ["add-login-form", "add-login-form-3"]
    task = project.write("task.md", "# Réparer l'été!\n\nSoon.")
    assert workers.spawn("--prompt-file", task)["name"] == "réparer-lété"
    assert workers.spawn("?! ?!")["name"] == "task" and "Add a login form" in workers.prompt("add-login-form")
    assert project.woodlot("spawn", code=2)


def test_it_waits_for_what_it_comes_after_then_starts_from_the_fresh_base_as_whoever_queued_it(
    project, world
):
    workers = Workers(project)
    first, second = project.approved("first", {"a": "1"}), project.approved("second", {"b": "2"})
    row = workers.spawn(
        "next", "The task", "--after", "first", "--after", "second", env=AGENT | {"TOKEN": "theirs"}
    )
    assert (row["state"], row["waitsFor"]) == ("queued", ["first", "second"]) and "worktreePath" not in row
    assert "queued" in project.refuses("diff", "next") and "queued" in project.refuses("new", "next")
    project.woodlot("send", "next", "And a test")
    first.woodlot("merge")
    assert "waits for second to land" in project.woodlot("list").stdout
    project.git("switch", "-qc", "elsewhere")
    world.kill_everything()
    second.woodlot("merge", env={"TOKEN": "another's"})

    feature = workers.submitted("next")
    assert {"a", "b"} <= set(feature.read("next.txt").split()) and feature.record["target"] == "main"
    assert (
        "The task\n\nAnd a test" in workers.prompt("next")
        and (world.home / "token-next").read_text() == "theirs\n"
    )
    assert project.json("history", "next")[0]["actor"]["kind"] == "agent"
    assert not (world.fleet / "backlog.json").exists() and not list((world.fleet / "backlog").iterdir())


def test_an_agent_gains_nothing_by_queueing(project, model):
    project.new("first")
    for flags in (["--unattended"], ["--no-confine"], ["--", "--dangerously-skip-permissions"]):
        assert "needs a person" in project.refuses("spawn", "next", "--after", "first", *flags, env=AGENT)
    assert "advance" not in project.output("spawn", "next", "--after", "first", env=AGENT)
    assert "needs a person" in project.refuses("advance", "next", env=AGENT)


def test_those_behind_an_abandoned_one_are_blocked_until_it_is_restored_or_they_are_advanced(project, world):
    workers = Workers(project, notify_command='echo "$NOTIFY_MESSAGE" >> ~/told')
    project.new("first")
    workers.spawn("second", "--after", "first"), workers.spawn("third", "--after", "second")
    for lost, behind in (("first", "second"), ("second", "third")):
        project.woodlot("abandon", lost)
        row = project.json("wait", behind, "--timeout", "5")[0]
        assert (row["state"], row["needsPerson"]) == (
            "blocked",
            True,
        ) and f"{lost}, which was abandoned" in row["reason"]
        until(lambda: (world.home / "told").exists() and f"{behind}: " in (world.home / "told").read_text())  # noqa: B023
        assert "never land" in project.refuses("spawn", "x", "--agent", "worker", "--after", lost)
        assert f"woodlot restore {lost}" in project.refuses("send", lost, "Hello")
        project.woodlot("restore", lost)
        assert project.json("show", behind)["state"] == "queued"
    project.woodlot("advance", "third")
    workers.submitted("third")
    assert workers.begun() == ["third"]


def test_it_does_not_start_from_a_base_that_lacks_what_landed(project):
    workers = Workers(project)
    project.git("branch", "release")
    project.approved("first", {"a": "1"})
    workers.spawn("next", "--after", "first")
    project.woodlot("merge", "first", "--into", "release")
    assert "main lacks first" in project.json("wait", "next", "--timeout", "60")[0]["reason"]
    assert project.json("advance", "next")["worktreePath"]


def test_after_a_pull_request_it_starts_from_the_remote_that_has_the_change(project, github):
    workers = Workers(project)
    project.approved("first", {"a": "1"}).woodlot("pr")
    workers.spawn("next", "--after", "first")
    github.squash_merge()
    project.woodlot("sync")
    assert "a" in workers.submitted("next").read("next.txt").split() and not project.has("a")


def test_the_cap_holds_for_new_work_and_for_feedback_and_review_frees_a_place(project):
    workers = Workers(project, held=True, max_agents=1)
    assert [workers.spawn(name, "A task")["state"] == "queued" for name in "abc"] == [False, True, True]
    assert "max_agents" in project.json("show", "b")["reason"]
    workers.release("a")
    workers.submitted("a"), workers.prompt("b")
    project.woodlot("revise", "a", "-m", "Once more")
    assert workers.states() | {"b": ""} == {"a": "queued", "b": "", "c": "queued"}
    assert project.woodlot("wait", "a", "c", "--timeout", "1", code=1)

    workers.release("b"), workers.release("c")
    workers.submitted("c")
    assert workers.log() == [(event, name) for name in "abac" for event in ("begin", "end")]
    assert "Once more" in workers.prompt("a")


def test_at_a_usage_limit_none_of_that_kind_starts_and_the_agent_goes_on_by_itself(project, model, world):
    workers = Workers(project)
    world.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    task = model.cue(Failure(429, "Usage limit reached. Try again in 6 seconds."))
    login = project.spawn("login", task, "--unattended")
    until(lambda: login.record["limitedUntil"], login.explain)
    later = project.json("spawn", "later", model.cue("Hello."))
    assert "usage limit of claude" in later["reason"] and "worktreePath" in workers.spawn("other", "A task")

    model.replace(task, bash("echo v1 > form.py && woodlot ready"))
    login.wait_for(state="needs review")
    until(lambda: "later" in world.registry()["features"], workers.explain)


def test_a_limit_that_an_agent_met_in_review_holds_the_queue_only_for_its_time(project, model, world):
    world.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    limit = Failure(429, "Usage limit reached. Try again in 2 seconds.")
    login = project.spawn(
        "login", model.cue(bash("echo v1 > form.py && woodlot ready"), limit), "--unattended"
    )
    until(lambda: login.record["limitedUntil"], login.explain)
    project.woodlot("spawn", "later")
    until(lambda: "later" in world.registry()["features"], login.explain)


def test_an_agent_that_a_conflict_calls_back_waits_for_a_place(project, world):
    workers = Workers(project, held=True, max_agents=1)
    workers.spawn("a", "A task"), workers.release("a"), workers.submitted("a")
    workers.spawn("b", "A task"), workers.prompt("b")
    project.commit({"a.txt": "main's\n"})
    assert "conflicts" in project.refuses("update", "a")
    assert workers.states()["a"] == "queued" and workers.begun() == ["a", "b"]
    assert "woodlot advance a" in project.refuses("send", "a", "Hello")

    # One that cannot go on holds up none behind it.
    project.feature("a").saved_environment.write_text("{")
    workers.spawn("c", "A task"), workers.release("b"), workers.prompt("c")


def test_wait_ends_at_a_need_or_a_state_and_says_when_that_cannot_come(project):
    project.in_review("login", {"a": "1"}), project.new("cart")
    assert [row["name"] for row in project.json("wait", "login", env=AGENT)] == ["login"]
    assert "still waiting for cart" in project.refuses("wait", "login", "cart", "--timeout", "0.1")
    assert "no state called" in project.refuses("wait", "cart", "--state", "done-ish")
    waiting = project.start("wait", "cart", "--state", "merged")
    project.woodlot("abandon", "cart")
    assert waiting.wait(30) == 1 and "will never be merged" in waiting.stderr.read()
    assert project.json("wait", "cart")[0]["state"] == "abandoned"


def test_twelve_tasks_land_under_a_cap_of_three_through_kills_and_a_reboot(project, world):
    workers, chance = Workers(project, held=True, max_agents=3), random.Random(18)
    after = {
        f"t{n}": [f"t{m}" for m in chance.sample(range(n), min(n, chance.choice([0, 0, 1, 2])))]
        for n in range(12)
    }
    lines = (
        f"- [ ] {name}: Do it" + f" (after: {', '.join(deps)})" * bool(deps) for name, deps in after.items()
    )
    workers.spawn("--from", project.write("TASKS.md", "\n".join(lines)))
    landed, reboots = [], []

    def at_work():
        return [process for process in world.processes() if is_a_worker(process)]

    def is_a_worker(process):
        try:
            return "worker" in process.cmdline() and "worker" not in process.parent().cmdline()
        except (psutil.Error, AttributeError):
            return False

    def turn():
        assert len(at_work()) <= 3
        if len(landed) >= 4 and not reboots and at_work():
            reboots.append(len(workers.log()))
            world.kill_everything()
        for process in world.processes() if chance.random() < 0.15 else ():
            with suppress(psutil.Error):
                if process.cmdline()[-1:] in (["supervise"], ["start"]):
                    process.kill()
        if begun := [name for name in workers.begun() if name not in landed]:
            workers.release(chance.choice(begun))
        for name in [name for name, state in workers.states().items() if state == "needs review"]:
            workers.land(name)
            landed.append(name)
        return len(landed) == 12

    until(turn, workers.explain, timeout=200)
    assert all(
        f"{dep}.txt" in project.read(f"{name}.txt").split() for name, deps in after.items() for dep in deps
    )
    assert sorted(event["feature"] for event in world.events() if event["event"] == "spawned") == sorted(
        after
    )
    for life in (workers.log()[: reboots[0]], workers.log()[reboots[0] :]):
        begun = [name for event, name in life if event == "begin"]
        assert len(begun) == len(set(begun))


def test_a_damaged_queue_is_named_and_left_as_it_is(project, world):
    project.new("first")
    (world.fleet / "backlog.json").write_text(json.dumps({"items": 3}))
    assert "backlog.json is damaged" in project.woodlot("list").stderr
    assert (world.fleet / "backlog.json").read_text() == '{"items": 3}'
