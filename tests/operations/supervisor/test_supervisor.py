"""The supervisor and custom agents, with shell scripts as the agents."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from support.waiting import until
from support.world import CHECKOUT
from woodlot.clients import gemini, opencode
from woodlot.clients.codex import Codex
from woodlot.model.errors import BadInput
from woodlot.model.supervisor.decisions import Action
from woodlot.operations.core.context import Context, Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find
from woodlot.operations.sessions.activity import Watcher
from woodlot.operations.sessions.notifications import announce_queued
from woodlot.operations.sessions.tokens import token_use
from woodlot.operations.supervisor import loop
from woodlot.store.home import Home

AGENTS = {
    "sleeper": {"command": ["sleep", "600"]},
    "listener": {"command": ["sh", "-c", 'cp "$0" prompt.txt; cat > heard.txt', "{prompt_file}"]},
    "one-shot": {
        "command": ["sh", "-c", 'printf "%s\\n=====\\n" "$0" >> log.md; woodlot ready -m Logged', "{prompt}"]
    },
    "deaf": {
        "command": ["sh", "-c", 'echo "$0" >> log.md; until test -f go; do sleep 0.1; done', "{prompt}"]
    },
    "asking": {
        "command": [
            "sh",
            "-c",
            "printf 'Delete it all? [Y/n] '; read answer; echo $answer > answer; cat > heard",
        ]
    },
    "failing": {"command": ["sh", "-c", "echo out of memory; exit 7"]},
}


@pytest.fixture(autouse=True)
def agents(project):
    project.configure(agents=AGENTS)


@pytest.fixture
def fleet(world):
    return Fleet(Context(Origin.WOODLOT, "supervisor", Home(world.fleet), world.env, None))


def supervisors(world):
    return [process for process, words in world.command_lines().items() if words[-1:] == ["supervise"]]


def the_supervisor(world, other_than=None):
    return until(lambda: len(found := supervisors(world)) == 1 and found[0] != other_than and found[0])


@pytest.mark.quick
def test_a_custom_agent_is_briefed_and_takes_messages(project):
    login = project.spawn("login", "A task with {prompt} and $(id)", "--agent", "listener")
    until(lambda: login.has("heard.txt"))
    project.woodlot("send", "login", "one; 'two'")
    until(lambda: login.read("heard.txt") == "one; 'two'\n", login.explain)
    assert "A task with {prompt} and $(id)" in login.read("prompt.txt") and "woodlot ready" in login.read(
        "prompt.txt"
    )
    assert (login.show()["state"], login.show()["activity"]) == ("running", "unknown")
    assert "choose one of claude, codex, gemini, opencode, copilot, sleeper" in project.refuses(
        "spawn", "other", "--agent", "nobody"
    )


def test_an_agent_that_exits_after_each_prompt_is_run_for_every_stage_and_for_feedback(project):
    login = project.spawn("login", "A task", "--agent", "one-shot", "--mode", "phased", "--confine")
    login.wait_for(state="paused", activity="stopped")
    project.woodlot("advance", "login")
    tree = login.wait_for(state="needs review", activity="stopped")["reviewTree"]
    project.woodlot("revise", "login", "-m", "Once more")
    until(lambda: login.show()["reviewTree"] not in (None, tree), login.explain)
    prompts = login.read("log.md").split("=====\n")[:-1]
    assert [prompt.count("Stage: ") for prompt in prompts] == [1] * 6 and "Once more" in prompts[-1]


def test_a_crash_keeps_the_exit_code_and_the_last_screen_and_another_agent_can_take_over(project, world):
    (world.bin / "notify-send").write_text(f'#!/bin/sh\necho "$@" >> {world.root}/desktop\n')
    (world.bin / "notify-send").chmod(0o755)
    login = project.spawn("login", "A task", "--agent", "failing")
    row = login.wait_for(status="crashed")
    assert row["agent"]["exitCode"] == 7 and "out of memory" in (login.folder / "last-screen").read_text()
    until((world.root / "desktop").exists)

    project.woodlot("resume", "login", "--agent", "sleeper")
    login.wait_for(state="running", status="active")
    assert (world.root / "desktop").read_text().count("login: its agent crashed") == 1


def test_someone_attached_to_tmux_is_told(project, world):
    project.spawn("watched", "--agent", "sleeper")
    terminal = world.terminal("woodlot attach watched", project.root)
    until(lambda: world.tmux("list-clients"))
    project.spawn("50%d#{pid}", "--agent", "failing")
    terminal.shows("woodlot: 50%d#{pid}: its agent crashed")


def test_a_killed_supervisor_comes_back_one_at_a_time_and_it_ends_when_idle(project, world):
    login = project.spawn("login", "--agent", "sleeper")
    login.wait_for(state="running")
    first = the_supervisor(world)
    first.kill()
    rivals = [project.start("list") for _ in range(3)]
    assert [rival.wait() for rival in rivals] == [0, 0, 0]
    the_supervisor(world, other_than=first)
    assert login.record["status"] == "active"

    os.kill(login.record["agent"]["runner"]["pid"], signal.SIGKILL)
    until(lambda: login.record["status"] == "crashed", login.explain)
    until(lambda: not supervisors(world))


def test_another_version_replaces_the_running_supervisor(project, world):
    project.spawn("login", "--agent", "sleeper").wait_for(state="running")
    old, lock = the_supervisor(world), world.fleet / "locks/supervisor.lock"
    note = until(lambda: lock.read_text().strip())
    lock.write_text(json.dumps(json.loads(note) | {"purpose": "supervising as an older woodlot"}))
    project.woodlot("list")
    assert the_supervisor(world, other_than=old)


def test_a_second_install_of_the_same_version_leaves_the_supervisor_and_a_later_version_replaces_it(
    project, world
):
    other = world.root / "other-install"
    shutil.copytree(CHECKOUT / "src/woodlot", other / "woodlot")

    def list_with_the_other():
        world.run(sys.executable, "-m", "woodlot", "list", cwd=other)

    project.spawn("login", "--agent", "sleeper").wait_for(state="running")
    first = the_supervisor(world)
    lock = world.fleet / "locks/supervisor.lock"
    until(lambda: lock.read_text().strip())

    list_with_the_other()
    project.woodlot("list")
    assert the_supervisor(world) == first

    (other / "woodlot/__init__.py").write_text('__version__ = "99.0.0"\n')
    list_with_the_other()
    assert the_supervisor(world, other_than=first)


def test_a_silent_tmux_and_a_deleted_repository_mark_nothing_and_stop_nobody(project, world):
    doomed = world.project("doomed")
    doomed.configure(agents=AGENTS)
    orphan, login = doomed.spawn("orphan", "--agent", "sleeper"), project.spawn("login", "--agent", "sleeper")
    for feature in (orphan, login):
        until(lambda feature=feature: feature.record["agent"]["process"])
    shutil.rmtree(doomed.root)
    [server] = [process for process in world.processes() if process.name().startswith("tmux")]
    server.suspend()

    login.write("form.py", "v1\n")
    assert "waits for a person's review" in login.woodlot("ready", env={"WOODLOT_FEATURE": "login"}).stdout
    project.woodlot("sync")

    assert {row["name"]: (row["state"], row["status"]) for row in project.json("list")} == {
        "orphan": ("missing", "active"),
        "login": ("needs review", "active"),
    }
    server.resume()
    project.woodlot("abandon", "orphan")


def test_no_agent_is_started_in_place_of_a_missing_worktree(project):
    login = project.new("login")
    shutil.rmtree(login.root)
    assert "is gone" in project.refuses("resume", "login", "--agent", "listener")
    assert not project.has("prompt.txt")


def test_events_can_be_followed(project):
    project.new("login")
    following = project.start("events", "--follow", "--json", "--limit", "1")
    assert json.loads(following.stdout.readline())["phase"] == "work"
    project.woodlot("abandon", "login")
    assert json.loads(following.stdout.readline())["event"] == "abandoned"


def test_finished_features_beyond_the_newest_50_are_archived(project, world):
    project.new("login")
    registry = world.registry()
    record = registry["features"]["login"] | {"status": "abandoned"}
    for number in range(50):
        registry["features"][f"old{number}"] = record | {
            "woodlotId": str(number),
            "updatedAt": f"2020-01-01T00:00:{number:02}Z",
        }
    (world.fleet / "registry.json").write_text(json.dumps(registry))

    project.woodlot("abandon", "login")

    assert [record["name"] for record in world.archive()] == ["old0"] and len(
        world.registry()["features"]
    ) == 50


def test_a_message_that_a_custom_agent_does_not_read_goes_to_its_next_run(project):
    login = project.spawn("login", "A task", "--agent", "deaf")
    until(lambda: login.has("log.md"))
    sending = project.start("send", "login", "Use Postgres")
    until(lambda: "Use Postgres" in login.screen())
    assert "Waiting until" in sending.stderr.readline()
    login.write("go", "")
    assert sending.wait() == 0 and until(lambda: "Use Postgres" in login.read("log.md"))


def test_a_yes_or_no_prompt_is_not_answered_and_ctrl_c_withdraws_the_message(project):
    login = project.spawn("login", "--agent", "asking")
    until(lambda: "Delete it all?" in login.screen())
    sending = project.start("send", "login", "yes, and add tests")
    assert "Waiting until" in sending.stderr.readline()
    sending.send_signal(signal.SIGINT)
    assert sending.wait() == 130 and login.record["outbox"] == [] and not login.has("answer")


@pytest.mark.parametrize("action", [Action.CHECKPOINT, Action.POLL])
def test_a_job_that_keeps_dying_is_reported_until_it_recovers(project, fleet, monkeypatch, action):
    login = project.new("login")
    monkeypatch.setattr(loop, "_JOB_RETRY", 0)
    monkeypatch.setattr(loop, "next_actions", lambda *_: [action])
    supervisor = loop.Supervisor(fleet)

    def trouble_when_jobs_run(program):
        monkeypatch.setattr(loop, "job_command", lambda *_: [program])
        for _ in range(4):
            supervisor.make_pass()
            for job in supervisor.jobs.values():
                job.process.wait()
        return login.record["failingJob"]

    assert f"{action} job keeps dying" in trouble_when_jobs_run("false")
    assert not trouble_when_jobs_run("true")


def test_a_transcript_in_an_unfamiliar_form_says_nothing_and_stops_nothing(project, world, fleet):
    login = project.new("login")
    transcript = Path(world.env["HOME"], ".codex/sessions/2026/01/01/rollout-1-abc.jsonl")
    transcript.parent.mkdir(parents=True)
    transcript.write_text('{"payload": "total_token_usage"}\n')
    prompt = json.dumps({"at": 1, "kind": "prompt", "detail": str(transcript)})
    feature = replace(find(fleet, login.name), conversations={"abc": "codex"})
    fleet.files(feature).activity.write_text(prompt)

    Watcher(fleet, feature, Codex(), world.env, prompted=True).look()

    assert fleet.files(feature).activity.read_text() == prompt and token_use(fleet, feature) is None


def test_a_clients_setting_of_the_wrong_type_is_named(project):
    project.write("settings.json", '{"hooksConfig": true}')
    with pytest.raises(BadInput, match="hooksConfig"):
        gemini._settings(project.root / "settings.json")
    with pytest.raises(BadInput, match="plugin"):
        opencode._users_config({"OPENCODE_CONFIG_CONTENT": '{"plugin": "mine.js"}'})


def test_a_refusal_offers_only_a_command_that_the_caller_can_use(project):
    login = project.spawn("login", "--agent", "sleeper")
    assert "woodlot show login" in project.refuses("resume", "login", env={"AI_AGENT": "1"})
    assert "woodlot attach login" in project.refuses("resume", "login", "--take-env", env={"LATER": "1"})
    assert "LATER" not in login.saved_environment.read_text()
    project.woodlot("abandon", "login")
    assert "woodlot resume" not in project.refuses("attach", "login")


def test_an_agent_that_was_started_by_hand_is_not_said_to_be_missing(project):
    agent = project.world.start("sleep", "600")
    shell = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "one", "CLAUDE_PID": str(agent.pid)}
    project.new("login", env=shell)
    assert "go to that terminal" in project.refuses("attach", "login")
    assert "started by hand" in project.output("stop", "login")
    agent.kill()
    agent.wait()
    assert "woodlot resume login" in project.refuses("ask", "login", "Why?")


def test_a_queued_tasks_notification_outlasts_a_channel_that_fails(project, world, fleet):
    project.configure(agents=AGENTS, notify_command=f'echo "$NOTIFY_MESSAGE" > {world.root}/told')
    project.new("first")
    project.woodlot("spawn", "second", "A task", "--agent", "sleeper", "--after", "first")
    (world.bin / "notify-send").write_text("not a program")
    (world.bin / "notify-send").chmod(0o755)

    announce_queued(fleet, fleet.queued_items()[0], "it is stuck")

    assert (world.root / "told").read_text() == "second: it is stuck\n"
