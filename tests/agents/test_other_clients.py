"""Codex and Gemini CLI, as equals of Claude Code."""

import json
import re
import tomllib

import pytest
import tomli_w

from support.clients import enable_codex, enable_gemini
from support.project import Folder
from support.scripted_model import Call, Failure
from support.waiting import until


class Codex:
    name, enable = "codex", staticmethod(enable_codex)
    folder, variable, leads_to, permissive = ".codex", "CODEX_HOME", ".codex", "--yolo"

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})

    def write(self, path, text):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n")

    def needs_permission(self):
        return Call(
            "exec_command",
            {"cmd": "touch asked", "sandbox_permissions": "require_escalated", "justification": "x"},
        )

    def have_settings_of_its_own(self, home):
        """Hooks off, and a rule. Returns a call that shows the rule, and what the model then hears."""
        config = tomllib.loads(home.read(".codex/config.toml"))
        config |= {"features": {"hooks": False}, "developer_instructions": "Mind the herons."}
        home.write(".codex/config.toml", tomli_w.dumps(config))
        return self.shell("true"), "Mind the herons."

    def get_going(self, feature, model):
        """Codex asks whether to trust the hooks. Until a person says so, the feature is blocked."""
        until(lambda: "Trust all and continue" in feature.screen(), feature.explain)
        assert "start-up dialog" in feature.wait_for(status="blocked")["reason"] and not model.turns
        feature.world.tmux("send-keys", "-t", feature.record["tmuxSessionId"], "Down", "Enter")


class Gemini:
    name, enable = "gemini", staticmethod(enable_gemini)
    folder, variable, leads_to, permissive = ".gemini", "GEMINI_CLI_HOME", "", "-y"

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def write(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": f"{text}\n"})

    def needs_permission(self):
        return self.shell("touch asked")

    def have_settings_of_its_own(self, home):
        rule = {
            "toolName": "run_shell_command",
            "commandPrefix": "mkdir",
            "decision": "deny",
            "priority": 500,
        }
        home.write("rules/mine.toml", tomli_w.dumps({"rule": [rule]}))
        settings = json.loads(home.read(".gemini/settings.json"))
        settings |= {"hooksConfig": {"enabled": False}, "policyPaths": ["$HOME/rules"]}
        home.write(".gemini/settings.json", json.dumps(settings))
        return self.shell("mkdir x"), "denied by policy"

    def get_going(self, feature, model):
        """It asks nothing."""


@pytest.fixture(params=[Codex(), Gemini()], ids=lambda client: client.name)
def client(request, world, project, model):
    world.provide("node")
    request.param.enable(world, model, [project.root])
    return request.param


def test_from_spawn_to_merge_with_the_guard_feedback_and_a_resume(project, model, client):
    project.commit({".gemini/settings.json": '{\n  // the team\'s\n  "ui": {"hideTips": true}\n}\n'})
    project.configure(validation_command="true")
    stray, redirect = (
        client.write(project.root / "form.py", "stray"),
        client.shell(f"echo x > {project.root}/form.py"),
    )
    ready = client.shell("woodlot diff && woodlot ready -m 'Add a form'")
    task = model.cue(
        stray, redirect, client.write("form.py", "v1"), ready, late := client.write("late.py", "x")
    )

    login = project.spawn("login", f"Remember the heron. {task}", "--agent", client.name, "--unattended")
    client.get_going(login, model)
    row = login.wait_for(state="needs review", activity="idle")

    assert model.heard(f"Your worktree is {login.root}")
    # Gemini's own file tools refuse a path outside the folder before the hook is asked.
    assert re.search(f"Use {login.root}/form.py instead|not in workspace", model.result_of(stray))
    assert f"Use {login.root}/form.py instead" in model.result_of(redirect)
    assert "frozen" in model.result_of(late) and not project.has("form.py")
    assert "+v1" in model.result_of(ready) and "waits for a person's review" in model.result_of(ready)
    assert row["status"] == "active" and row["tokens"] == {"input": 600, "output": 120, "total": 720}
    assert login.status() == "A  form.py"

    project.woodlot("stop", "login")
    project.woodlot("resume", "login")
    login.wait_for(activity="idle")
    again = model.cue(client.shell("echo v2 > form.py"), client.shell("woodlot ready -m 'Add a better form'"))
    project.woodlot("revise", "login", "-m", f"Call it v2.\nThank you. {again}")
    until(lambda: login.show()["reviewTree"] not in (None, row["reviewTree"]), login.explain)
    assert "heron" in json.dumps(model.turns[-1]) and model.heard("Call it v2.") == 1

    login.approve()
    project.woodlot("merge", "login", "--clean")
    assert project.git("show", "--name-only", "--format=%s") == "Add a better form\n\nform.py"
    assert project.read("form.py") == "v2\n" and project.status() == ""


def test_a_dialog_and_an_api_error_need_a_person_but_ready_does_not(project, model, world, client):
    ready = client.shell("woodlot ready")
    login = project.spawn("login", model.cue(ready, client.needs_permission()), "--agent", client.name)
    client.get_going(login, model)
    until(
        lambda: "permission" in login.show()["reason"] and login.record["status"] == "blocked", login.explain
    )
    assert "nothing has changed" in model.result_of(ready)

    sending = project.start("send", "login", model.cue(Failure(401)))
    until(lambda: login.record["outbox"])
    assert "Waiting until" in sending.stderr.readline() and not login.has("asked")
    world.tmux("send-keys", "-t", login.record["tmuxSessionId"], "Escape")

    assert sending.wait() == 0 and not login.has("asked")
    until(lambda: "scripted failure" in login.show()["reason"], login.explain)


def test_the_users_own_settings_stay_in_force_but_cannot_switch_the_guard_off(project, model, world, client):
    probe, rule = client.have_settings_of_its_own(Folder(world, world.home))
    (moved := world.root / "moved").mkdir()
    (world.home / client.folder).rename(moved / client.folder)
    world.env[client.variable] = str(moved / client.leads_to)
    project.configure(agents={client.name: {"args": [client.permissive]}})
    push = client.shell("git push")

    login = project.spawn("login", model.cue(probe, push), "--agent", client.name, "--unattended")
    client.get_going(login, model)

    assert "only a person pushes" in until(lambda: model.result_of(push), login.explain)
    assert model.heard(rule) and model.heard(f"Your worktree is {login.root}")
    until(lambda: login.show()["tokens"])


def test_a_question_from_gemini_is_no_request_for_permission(project, model, world):
    world.provide("node")
    enable_gemini(world, model, [project.root])
    question = Call("ask_user", {"questions": [{"question": "Which?", "header": "Colour", "type": "text"}]})
    project.spawn("login", model.cue(question), "--agent", "gemini").wait_for(reason="it has a question")
