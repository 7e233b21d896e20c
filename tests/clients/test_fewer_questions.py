"""The real clients ask nothing about what the gate covers, and still obey their user's own rules."""

import json
import re

import pytest
import tomli_w

from support.client_profiles import CLIENT_PROFILES
from support.project import Folder
from support.scripted_model import bash, write
from support.thorough import cases
from support.waiting import until

ASKING = ("--", "--permission-mode", "default")
TEST = "import unittest\n\n\nclass Test(unittest.TestCase):\n    def test(self):\n        pass\n"


def question_about(feature, text):
    def found():
        question = feature.show()["question"]
        return question and text in question["text"] and question

    return until(found, feature.explain)


@pytest.mark.parametrize("name", cases("claude", also=["gemini", "copilot"]))
@pytest.mark.needs("bwrap")
def test_a_small_change_needs_no_person_until_its_review(project, world, model, name):
    world.provide("node")
    client = CLIENT_PROFILES[name]
    client.enable(world, model, [project.root])
    project.commit({"test_a.py": TEST, ".gitignore": "__pycache__\n"})
    project.configure(validation_command="python3 -m unittest && python3 test_a.py")
    tests = client.shell("python3 -m unittest -v")
    task = model.cue(
        client.write(project.root / ".claude/worktrees/login/form.py", "v1"),
        tests,
        client.shell("python3 test_a.py"),
        client.shell("git add -A && woodlot diff --stat"),
        client.shell("woodlot ready -m 'Add a form'"),
    )
    login = project.spawn("login", task, "--agent", name, *(ASKING if name == "claude" else ()))
    login.wait_for(state="needs review")
    assert "Ran 1 test" in model.result_of(tests) and login.shown_files() == ["form.py"]
    assert "blocked" not in [event["event"] for event in world.events()]


@pytest.mark.thorough
def test_gemini_still_asks_before_it_edits_an_agents_settings(project, world, model):
    world.provide("node")
    gemini = CLIENT_PROFILES["gemini"]
    gemini.enable(world, model, [project.root])
    edit = gemini.write(project.root / ".claude/worktrees/login/.mcp.json", "{}")
    login = project.spawn("login", model.cue(edit), "--agent", "gemini")
    # On a busy machine, its slow start is taken for a dialog at first.
    until(lambda: "asks permission" in login.show()["reason"], login.explain)
    assert not login.has(".mcp.json")


def test_the_users_own_deny_and_ask_rules_win(project, world, model):
    permissions = {"deny": ["Edit(denied.py)", "Bash(git add:*)"], "ask": ["Bash(woodlot diff:*)"]}
    Folder(world, world.home).write(".claude/settings.json", json.dumps({"permissions": permissions}))
    edit = write(project.root / ".claude/worktrees/login/denied.py", "x")
    stage = bash("git add -A")
    login = project.spawn("login", model.cue(edit, stage, bash("woodlot diff")), *ASKING)

    question = question_about(login, "woodlot diff")
    assert not login.has("denied.py") and "denied" in model.result_of(stage)
    assert "your own settings" in project.refuses("answer", "login", "--always", "--id", question["id"])


@pytest.mark.thorough
def test_always_allows_that_kind_of_command_for_the_repositorys_agents_until_it_is_removed(
    project, world, model
):
    project.commit({"build.py": "import sys\nopen(sys.argv[1], 'w')\n"})
    first = project.spawn("first", model.cue(bash("python3 build.py a"), bash("python3 build.py b")), *ASKING)
    question = question_about(first, "build.py a")
    assert question["always"] == ["python3 build.py *"]
    project.woodlot("answer", "first", "--always", "--id", question["id"])
    second = project.spawn("second", model.cue(bash("python3 build.py c")), *ASKING)
    until(lambda: first.has("b") and second.has("c"), second.explain)

    own_settings = [*world.home.glob(".claude/*.json"), *project.root.glob(".claude/*.json")]
    assert not any("build.py" in file.read_text() for file in own_settings)
    assert project.json("trust", "--list")["allowed"] == ["python3 build.py *"]
    assert "no rule" in project.refuses("trust", "--remove", "make")
    project.woodlot("trust", "--remove", "python3 build.py")
    project.woodlot("send", "second", model.cue(bash("python3 build.py d")))
    assert question_about(second, "build.py d") and not second.has("d")


def test_the_cost_shows_once_the_client_has_recorded_it(project, model):
    project.spawn("login", model.cue("Red or blue?"), "--unattended").wait_for(state="needs input")
    project.woodlot("stop", "login")
    assert "login: stopped (120 tokens, under $0.01)" in project.output("history", "--unseen")


def test_spawn_says_at_once_that_the_client_will_ask_for_trust(project, world, model):
    assert "trust" not in project.output("spawn", "known")
    assert "will ask whether to trust" in world.project("other").output("spawn", "unknown")


@pytest.mark.needs("bwrap")
def test_the_default_agent_is_a_setting_and_only_the_user_can_make_it_unattended(project, world):
    agents = {"sh": {"command": ["sh", "-c", "sleep 600"]}}
    project.configure(agent="sh", agents=agents, unattended=True)
    agent = project.spawn("a").record["agent"]
    assert (agent["kind"], agent["unattended"]) == ("sh", False)

    Folder(world, world.fleet).write("config.toml", tomli_w.dumps({"unattended": True}))
    assert project.spawn("b").record["agent"]["unattended"]
    assert not project.spawn("c", "--attended").record["agent"]["unattended"]


@pytest.mark.parametrize("name", ["copilot", "opencode"])
@pytest.mark.thorough
def test_another_clients_own_deny_rule_wins_too(project, world, model, name):
    client = CLIENT_PROFILES[name]
    client.enable(world, model, [project.root])
    world.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"permission": {"bash": {"git add *": "deny"}}})
    project.configure(agents={"copilot": {"args": ["--deny-tool=shell(git add)"]}})
    look = client.shell("woodlot diff")
    stage = client.shell("git add README.md")
    login = project.spawn("login", model.cue(look, stage), "--agent", name)
    assert re.search("(?i)denied|prevents", until(lambda: model.result_of(stage), login.explain, timeout=180))
