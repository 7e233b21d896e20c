"""Stopping, resuming, attaching to and talking to the real Claude Code."""

import os
import signal
from contextlib import suppress

import psutil

from support.scripted_model import bash
from support.waiting import until


def idle_agent(project, model, name="login", *args):
    feature = project.spawn(name, f"Remember the word heron. {model.cue('Noted.')}", *args)
    until(lambda: model.times_received("heron"), feature.explain)
    feature.wait_for(activity="idle")
    return feature


def test_stop_ends_the_session_and_resume_brings_the_conversation_back(project, model, world):
    login = idle_agent(project, model)
    pid = login.record["agent"]["process"]["pid"]

    project.woodlot("stop", "login")
    with suppress(psutil.NoSuchProcess):  # it has ended, but its parent may not have collected it yet
        assert psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    row = login.show()
    assert (row["status"], row["activity"], row["next"]) == ("active", "stopped", "woodlot resume login")
    assert "woodlot resume login" in project.refuses("send", "login", "hello")

    project.woodlot("resume", "login")
    until(lambda: model.times_received("has been resumed"), login.explain)
    assert "heron" in str(model.turns[-1])
    assert "crashed" not in [event["event"] for event in world.events()]


def test_feedback_resumes_an_agent_that_has_stopped(project, model):
    login = project.spawn("login", model.cue(bash("touch form.py"), bash("woodlot ready")), "--unattended")
    login.wait_for(state="needs review", activity="idle")
    project.woodlot("stop", "login")

    project.woodlot("revise", "login", "-m", "- Add a title\n- Add a button")

    until(lambda: model.times_received("- Add a title\n- Add a button"), login.explain)


def test_an_agent_that_dies_is_crashed_with_its_exit_code(project, model, world):
    login = idle_agent(project, model)
    os.kill(login.record["agent"]["process"]["pid"], signal.SIGKILL)

    row = login.wait_for(status="crashed")

    assert row["agent"]["exitCode"] == 137
    assert world.events()[-1]["event"] == "crashed"
    assert "Noted." in (login.folder / "last-screen").read_text()


def test_send_delivers_text_that_a_terminal_or_the_client_would_act_on(project, model):
    idle_agent(project, model)
    project.woodlot("send", "login", "exit")
    texts = [
        "!touch pwned",
        "/clear",
        "ends in a backslash \\",
        "semicolon;",
        "look at @READ",
        "l1\nl2\nl3\nl4\nl5",
    ]
    for text in [*texts, "escape \x1b[201~ code"]:
        project.woodlot("send", "login", text)

    until(lambda: model.times_received("escape \\x1b[201~ code"))
    assert [str(model.turns[-1]["messages"]).count(repr(text)[1:-1]) for text in texts] == [1] * len(texts)
    assert not list(project.root.rglob("pwned"))


def test_attach_shows_the_agent_even_after_its_session_is_renamed(project, model, world):
    login = idle_agent(project, model)
    world.tmux("rename-session", "-t", login.record["tmuxSessionId"], "something-else")

    world.terminal("woodlot attach login", project.root).shows("Noted.")

    assert "needs a terminal" in project.refuses("attach", "login")


def test_a_failed_set_up_blocks_the_spawn_until_advance(project, model, world):
    project.configure(setup_script=f"test -f {world.root}/fixed", start="after_checks")
    login = project.spawn("login", "Add a heron")
    row = login.wait_for(state="set-up failed", activity="stopped")
    assert row["status"] == "blocked" and not model.turns

    (world.root / "fixed").touch()
    project.woodlot("advance", "login")

    until(lambda: model.times_received("Add a heron"), login.explain)
    assert login.record["status"] == "active"


def test_the_agent_gets_the_callers_environment_and_nothing_else_does(project, model, world):
    world.run("tmux", "new-session", "-d", "-s", "woodlot-login", env={"STALE": "old"})
    look = bash('echo "[$SECRET/$STALE/$WOODLOT_FEATURE]"')

    login = project.spawn("login", model.cue(look), "--unattended", env={"SECRET": "hunter2"})
    until(lambda: model.result_of(look), login.explain)

    assert "[hunter2//login]" in model.result_of(look)
    assert login.record["tmuxSession"] == "woodlot-login-2"
    assert "hunter2" not in str(world.registry())
    assert login.saved_environment.stat().st_mode & 0o777 == 0o600
    server = psutil.Process(int(world.tmux("display-message", "-p", "#{pid}")))
    supervisors = [process for process, words in world.command_lines().items() if "supervise" in words]
    for process in (server, *supervisors):
        assert not {"SECRET", "WOODLOT_FEATURE"} & process.environ().keys()


def test_a_checkpoint_is_saved_when_the_agent_ends_its_turn(project, model):
    login = project.spawn("login", model.cue(bash("echo v1 > form.py"), "Half way."), "--unattended")
    [saved] = until(lambda: login.json("checkpoints"), login.explain)
    assert "form.py" in project.files_on(saved["tree"]) and login.status() == "?? form.py"


def test_a_conflict_goes_back_to_the_agent_which_updates_and_resolves_it(project, model):
    update = bash("woodlot update")
    work = (bash("echo mine > README.md && woodlot ready -m Mine"), "Done.")
    fix = (update, bash("echo both > README.md && woodlot ready -m Both"))
    login = project.spawn("login", model.cue(*work, *fix), "--unattended", "--confine")
    login.wait_for(state="needs review", activity="idle")
    login.approve()
    project.commit({"README.md": "theirs\n"})

    assert "its agent has been told" in project.refuses("merge", "login")

    login.wait_for(state="needs review", activity="idle")
    assert model.times_received("it conflicts with main in README.md") and "- README.md" in model.result_of(
        update
    )
    login.approve()
    project.woodlot("merge", "login")
    assert project.read("README.md") == "both\n"


def test_a_restored_agent_goes_on_with_its_conversation_and_does_not_do_its_task_again(project, model):
    task = model.cue(bash("echo once >> form.py"), bash("woodlot ready"))
    login = project.spawn("login", f"Remember the word heron. {task}", "--unattended")
    login.wait_for(state="needs review", activity="idle")
    conversation = login.record["agent"]["conversation"]
    project.woodlot("abandon", "login")
    project.woodlot("restore", "login", "--as", "older")
    older = project.feature("older")

    project.woodlot("revise", "older", "-m", "Add a title")

    until(lambda: model.times_received("Add a title"), older.explain)
    assert "echo once" in str(model.turns[-1]) and older.record["agent"]["conversation"] == conversation
    assert older.read("form.py") == "once\n" and not model.times_received("has been resumed")


def test_spawn_says_when_the_agent_has_no_task(project):
    project.configure(agent="cat", agents={"cat": {"command": ["cat"]}})
    assert "no task yet" in project.output("spawn", "login")
    assert "no task yet" not in project.output("spawn", "search", "Add a search box")
