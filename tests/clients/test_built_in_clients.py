"""Each built-in client goes through the same stories."""

import json
import re
from unittest.mock import ANY

import pytest

from support.client_profiles import CLIENT_PROFILES
from support.clients import enable_gemini
from support.project import Folder
from support.scripted_model import Call, Failure
from support.thorough import cases
from support.waiting import until

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def client(request, world, project, model, monkeypatch):
    monkeypatch.setattr("support.waiting.PATIENCE", 180)  # OpenCode can take a minute to start
    world.provide("node")
    CLIENT_PROFILES[request.param].enable(world, model, [project.root])
    return CLIENT_PROFILES[request.param]


def each(*names, also=()):
    return pytest.mark.parametrize("client", cases(*names, also=also), indirect=True)


@each("codex", also=["gemini", "copilot", "claude", "opencode"])
def test_from_spawn_to_merge_with_the_guard_feedback_and_a_resume(project, model, client):
    project.commit({".gemini/settings.json": '{\n  // the team\'s\n  "ui": {"hideTips": true}\n}\n'})
    project.configure(validation_command="true")
    stray, redirect = (
        client.write(project.root / "form.py", "stray"),
        client.shell(f"echo x > {project.root}/form.py"),
    )
    ready = client.shell("woodlot diff && woodlot ready -m 'Add a form'")
    worktree = project.root / ".claude/worktrees/login"
    late = client.write(worktree / "late.py", "x")
    form = client.write(worktree / "form.py", "v1")
    task = model.cue(stray, redirect, form, client.shell("sh -c 'exit 3'"), ready, late, "It has a form.")

    login = project.spawn("login", f"Remember the heron. {task}", "--agent", client.name, "--unattended")
    client.pass_startup_dialog(login, model)
    row = login.wait_for(state="needs review", activity="idle")

    assert model.times_received(f"Your worktree is {login.root}")
    # Gemini's own file tools refuse a path outside the folder before the hook is asked.
    assert re.search(f"Use {login.root}/form.py instead|not in workspace", model.result_of(stray))
    assert f"Use {login.root}/form.py instead" in model.result_of(redirect)
    assert "frozen" in model.result_of(late) and not project.has("form.py")
    assert "+v1" in model.result_of(ready) and "waits for a person's review" in model.result_of(ready)
    assert row["status"] == "active"
    login.wait_for(
        tokens={"input": 700, "output": 140, "total": 840, "cost": ANY}
    )  # a client writes its transcript late
    assert login.status() == "A  form.py" and login.request()["agentSaid"] == "It has a form."
    exit_codes = [ran["exitCode"] for ran in login.request()["agentCommands"]]
    assert exit_codes == ([None, None] if client.name == "codex" else [3, 0])  # Codex tells its hooks none

    project.woodlot("stop", "login")
    project.woodlot("resume", "login")
    login.wait_for(activity="idle")
    again = model.cue(client.shell("echo v2 > form.py"), client.shell("woodlot ready -m 'Add a better form'"))
    project.woodlot("revise", "login", "-m", f"Call it v2.\nThank you. {again}")
    until(lambda: login.show()["reviewTree"] not in (None, row["reviewTree"]), login.explain)
    assert "heron" in json.dumps(model.turns[-1]) and model.times_received("Call it v2.") == 1

    login.approve()
    project.woodlot("merge", "login", "--clean")
    assert project.git("show", "--name-only", "--format=%s") == "Add a better form\n\nform.py"
    assert project.read("form.py") == "v2\n" and project.status() == ""


@each("codex", also=["gemini", "opencode", "copilot"])
def test_a_dialog_and_an_api_error_need_a_person_but_ready_does_not(project, model, world, client):
    ready = client.shell("woodlot ready")
    login = project.spawn("login", model.cue(ready, client.needs_permission(world)), "--agent", client.name)
    client.pass_startup_dialog(login, model)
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


@each("codex", also=["gemini"])
def test_the_users_own_settings_stay_in_force_but_cannot_switch_the_guard_off(project, model, world, client):
    probe, rule = client.write_user_settings(Folder(world, world.home))
    (moved := world.root / "moved").mkdir()
    (world.home / client.settings_folder).rename(moved / client.settings_folder)
    world.env[client.home_variable] = str(moved / client.home_variable_target)
    project.configure(agents={client.name: {"args": [client.permissive_flag]}})
    push = client.shell("git push")

    login = project.spawn("login", model.cue(probe, push), "--agent", client.name, "--unattended")
    client.pass_startup_dialog(login, model)

    assert "only a person pushes" in until(lambda: model.result_of(push), login.explain)
    assert model.times_received(rule) and model.times_received(f"Your worktree is {login.root}")
    until(lambda: login.show()["tokens"])


def test_a_question_from_gemini_is_no_request_for_permission(project, model, world):
    world.provide("node")
    enable_gemini(world, model, [project.root])
    question = Call("ask_user", {"questions": [{"question": "Which?", "header": "Colour", "type": "text"}]})
    project.spawn("login", model.cue(question), "--agent", "gemini").wait_for(reason="it has a question")


@each("copilot", also=["opencode"])
def test_a_subagent_is_guarded_and_its_end_is_not_the_agents(project, model, world, client):
    push, gate = client.shell("git push"), world.root / "gate"
    waiting = client.shell(f"touch {gate}.reached; until [ -e {gate} ]; do sleep 0.1; done")
    task = model.cue(client.subagent(model.cue(push, "Sub is done.")), waiting, "Is that all?")
    login = project.spawn("login", task, "--agent", client.name, "--unattended")

    until(gate.with_suffix(".reached").exists, login.explain)
    assert "only a person pushes" in model.result_of(push) and login.show()["activity"] == "working"
    gate.touch()
    login.wait_for(reason="it stopped and said: Is that all?")
    assert len(login.record["holder"]["sessions"]) == 1

    project.woodlot("send", "login", f"Line one.\nLine two. {model.cue(last := client.shell('echo heard'))}")
    assert (
        "heard" in until(lambda: model.result_of(last), login.explain)
        and model.times_received("Line two.") == 1
    )


@each("copilot", also=["opencode"])
def test_no_call_runs_while_the_hook_is_broken(project, model, world, client):
    def break_it():
        (world.fleet / "hook/woodlot-hook.py").write_text("raise SystemExit(1)")
        return call

    call = client.shell(f"touch {world.root}/ran")
    login = project.spawn("login", model.cue(break_it), "--agent", client.name, "--unattended")
    until(lambda: model.result_of(call), login.screen)
    assert not (world.root / "ran").exists()


@each("opencode")
def test_opencode_is_answered_without_attaching(project, model, world, client):
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    asking = Call("question", {"questions": [{"question": "Which?", "header": "Colour", "options": options}]})
    allowed, refused = client.needs_permission(world), client.shell("touch refused")
    login = project.spawn("login", model.cue(allowed, refused, asking), "--agent", "opencode")

    for shown, answer in [
        ("touch asked", ["--allow"]),
        ("touch refused", ["--deny", "-m", "Use make."]),
        ("Which?", ["--choose", "Blue"]),
    ]:
        until(lambda: shown in (login.show()["question"] or {}).get("text", ""), login.explain)  # noqa: B023
        project.woodlot("answer", "login", "--id", login.show()["question"]["id"], *answer)

    assert "Blue" in until(lambda: model.result_of(asking), login.explain)
    assert "Use make." in model.result_of(refused) and login.has("asked") and not login.has("refused")


@each("copilot")
def test_copilot_is_spared_the_question_only_for_what_woodlot_allows(project, model, client):
    login = project.spawn(
        "login", model.cue(client.shell("woodlot diff && woodlot run -- touch x")), "--agent", "copilot"
    )
    until(lambda: "woodlot run" in login.show()["reason"], login.explain)
    assert not login.has("x")


@each("copilot")
def test_copilot_does_not_start_where_the_project_switches_its_hooks_off(project, model, client):
    project.commit({".github/copilot/settings.json": '{"disableAllHooks": true}'})
    login = project.spawn("login", model.cue("Hello."), "--agent", "copilot")
    assert "disableAllHooks" in login.wait_for(status="blocked")["reason"] and not model.turns


@each("gemini", also=["copilot", "opencode"])
def test_a_session_started_by_hand_finishes_its_feature_and_cannot_approve_it(project, model, world, client):
    worktree = project.root / ".claude/worktrees/login"
    work = client.shell(f"woodlot new login && echo v1 > {worktree}/form.py")
    ready, approve = (
        client.shell("woodlot ready login"),
        client.shell("sh -c 'w=woodlot; $(echo $w | cat -v) approve login'"),
    )
    world.run(client.name, *client.headless(model.cue(work, ready, approve)), cwd=project.root)

    assert "waits for a person's review" in model.result_of(ready)
    assert "needs a person" in model.result_of(approve)
    login = project.feature("login")
    assert not login.record["approval"] and set(login.record["conversations"].values()) == {client.name}


@each("copilot")
def test_copilot_by_hand_is_guarded_through_claude_codes_settings(project, model, world, client):
    project.new("other")
    stray = client.write(project.root / "form.py", "stray")
    world.run(
        "copilot", *client.headless(model.cue(client.shell("woodlot new login"), stray)), cwd=project.root
    )
    assert "main checkout" in model.result_of(stray) and not project.has("form.py")


@pytest.mark.quick
def test_a_command_from_the_settings_that_places_the_prompt_is_still_a_custom_agent(project, world):
    project.configure(
        agents={"opencode": {"command": ["sh", "-c", 'echo "$0" > heard; sleep 600', "{prompt}"]}}
    )
    login = project.spawn("login", "Mind the herons", "--agent", "opencode")
    until(lambda: login.has("heard") and "Mind the herons" in login.read("heard"))
    assert not login.record["agent"]["hooked"]


@pytest.mark.parametrize(
    ("name", "version", "said"),
    [
        ("claude", "2.1.294", "a call goes ahead when the guard fails"),
        ("codex", "0.20.0", "tested with is 0.177.3"),
    ],
)
@pytest.mark.quick
def test_an_old_client_is_named_with_what_is_lost(project, world, name, version, said):
    def install(version):
        (world.bin / name).write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo {version} || sleep 600\n')
        (world.bin / name).chmod(0o755)

    install(version)
    assert said in project.woodlot("spawn", "one", "--agent", name).stderr
    assert said in project.woodlot("doctor", code=1).stdout
    install("12.0.0")
    assert f"{name} is" not in project.woodlot("spawn", "two", "--agent", name).stderr
