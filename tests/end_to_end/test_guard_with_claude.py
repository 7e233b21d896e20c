"""The guard, against the real Claude Code."""

import json

import pytest

from support.scripted_model import bash, write
from support.waiting import until

HEADLESS = ["-p", "--permission-mode", "acceptEdits", "--allowedTools=Bash,Write"]


def test_a_session_started_by_hand_is_led_back_and_guarded_after_every_kind_of_resume(project, model, world):
    project.woodlot("init", "--user")
    started = world.run(
        "claude", *HEADLESS, "--output-format=json", model.cue(bash("woodlot new login")), cwd=project.root
    )
    session, login = json.loads(started.stdout)["session_id"], project.feature("login")
    assert not model.times_received("Before anything else")

    resumes = [
        (project.root, ["--resume", session]),
        (project.root, ["--continue"]),
        (world.home, ["--resume", session]),
    ]
    for folder, flags in resumes:
        stray, redirect = write(project.root / "stray.py", "x\n"), bash(f"echo x > {project.root}/stray.py")
        # A resume may replay what the last one was told, so the worktree is somewhere new each time.
        login.root = login.root.rename(login.root.with_name(f"{login.root.name}-moved"))
        login.woodlot("doctor", "--fix", "--yes")
        assert not model.times_received(f"run: cd {login.root}")
        world.run("claude", *HEADLESS, *flags, model.cue(stray, redirect), cwd=folder)
        assert model.times_received(f"run: cd {login.root}") == 1
        assert f"Use {login.root}/stray.py instead" in model.result_of(stray)
        assert f"Use {login.root}/stray.py instead" in model.result_of(redirect)
    assert not project.has("stray.py")


def test_clear_keeps_the_hold_and_slash_resume_leads_back(project, model, world):
    project.woodlot("init")
    new = bash("woodlot new login")
    terminal = world.terminal(
        f"claude --permission-mode acceptEdits --allowedTools=Bash -- {model.cue(new, 'Made.')}", project.root
    )
    terminal.shows("Made.")
    login = project.feature("login")
    [first] = login.record["holder"]["sessions"]

    def enter(text):
        terminal.press("-l", text)
        terminal.shows(text)
        terminal.press("Enter")

    enter("/clear")
    until(lambda: len(login.record["holder"]["sessions"]) == 2, terminal.screen)
    stray = write(project.root / "stray.py", "x\n")
    enter(model.cue(stray, "Tried."))
    terminal.shows("Tried.")
    assert "is in the main checkout" in model.result_of(stray)

    enter(f"/resume {first}")
    terminal.shows("Made.")
    enter(model.cue("Back."))
    until(lambda: model.times_received(f"run: cd {login.root}"), terminal.screen)


def test_a_broken_hook_blocks_a_spawned_agent_and_no_other_session(project, model, world):
    login = project.spawn("login", model.cue("Hello."), "--unattended")
    login.wait_for(activity="idle")
    assert login.show()["hookHeardAt"]
    hook = world.fleet / "hook/woodlot-hook.py"
    blocked = bash("touch blocked")
    model.extend(cue := model.cue(), lambda: hook.unlink() or blocked)

    project.woodlot("send", "login", cue)
    until(lambda: model.result_of(blocked), login.screen)
    world.run("claude", *HEADLESS, model.cue(bash("touch unrelated")), cwd=project.root)

    assert "hook" in model.result_of(blocked) and "woodlot-hook.py" in model.result_of(blocked)
    assert not login.has("blocked") and project.has("unrelated")


def test_a_spawned_agent_stays_guarded_when_the_settings_are_deleted_or_disabled(project, model, world):
    first, second = (write(project.root / "stray.py", "x\n") for _ in range(2))
    settings = project.root / ".claude/settings.local.json"
    # The user's own hook tells when Claude Code has noticed each change.
    noticed = {"ConfigChange": [{"hooks": [{"type": "command", "command": "touch ~/noticed"}]}]}
    project.write(world.home / ".claude/settings.json", json.dumps({"hooks": noticed}))
    wait = "until rm ~/noticed 2>/dev/null; do sleep 0.1; done"
    disable = bash(f'python3 -c \'open("{settings}", "w").write("{{\\"disableAllHooks\\": true}}")\'; {wait}')
    steps = (lambda: project.git("clean", "-fdxq") or bash(wait), first, disable, second)

    login = project.spawn("login", model.cue(*steps), "--unattended", "--no-confine")
    until(lambda: model.result_of(second), login.screen)

    assert json.loads(settings.read_text())["disableAllHooks"]
    assert "is in the main checkout" in model.result_of(
        first
    ) and "is in the main checkout" in model.result_of(second)


def test_list_warns_of_an_agent_whose_hook_is_silent(project, model, world):
    untrusted = world.project("untrusted")  # Claude Code stops at its trust dialog, where no hook fires
    untrusted.spawn("login", "A task")
    until(lambda: "the hook of login is silent" in project.woodlot("list").stderr)


@pytest.mark.needs("bwrap", "socat")
def test_ready_and_revise_work_from_claude_codes_own_sandbox(project, model, world):
    (world.home / ".claude").mkdir(exist_ok=True)
    sandbox = {"enabled": True, "allowUnsandboxedCommands": False, "enableWeakerNestedSandbox": True}
    (world.home / ".claude/settings.json").write_text(json.dumps({"sandbox": sandbox}))
    probe, again = bash("touch ~/outside"), bash("echo v2 > form.py && woodlot ready -m Form")
    steps = (probe, bash("echo v1 > form.py && woodlot ready -m Form"), bash("woodlot revise"), again)

    login = project.spawn("login", model.cue(*steps), "--unattended")
    until(lambda: model.result_of(again), login.explain)

    assert "Read-only" in model.result_of(probe) and "waits for a person's review" in model.result_of(again)
    assert [file["path"] for file in login.request()["files"]] == ["form.py"]
    login.approve()
    project.woodlot("merge", "login")
    assert project.read("form.py") == "v2\n"


@pytest.mark.parametrize("variable", ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"])
def test_the_callers_environment_cannot_switch_the_hooks_off(project, model, world, variable):
    (moved := world.root / "moved").mkdir()
    (world.home / ".claude.json").rename(moved / ".claude.json")
    stray = bash(f"touch {project.root}/stray")
    env = {variable: "1", "CLAUDE_CONFIG_DIR": str(moved)}
    login = project.spawn("login", model.cue(stray), "--unattended", "--mode", "auto", env=env)
    assert "main checkout" in until(lambda: model.result_of(stray), login.explain)
    assert until(lambda: login.show()["tokens"]) and login.record["mode"] == "slfg"
