"""Answering the real Claude Code's dialogs without attaching, and asking it things."""

import json

import pytest

from support.hook import HookSession
from support.scripted_model import Call, Failure, bash, question, write
from support.waiting import until

ASKING = ("--", "--permission-mode", "acceptEdits")


def make(name):
    return bash(f'python3 -c \'open("{name}", "w")\'')


def asked(feature, about):
    def found():
        now = feature.show()["question"]
        return now and about in now["text"] and now

    return until(found, feature.explain)


def press(feature, *keys):
    feature.world.tmux("send-keys", "-t", feature.record["tmuxSessionId"], *keys)


def test_an_answer_reaches_the_question_that_it_names_and_no_other(project, model, world):
    project.configure(notify_command=f'echo "$NOTIFY_MESSAGE" >> {world.root}/notices')
    first, second = make("first"), make("second")
    login = project.spawn("login", model.cue(first, second, "Done."), *ASKING)
    one = asked(login, "first")
    assert one | {"kind": "permission", "text": first.input["command"], "options": ["allow", "deny"]} == one
    assert "Bash: python3 -c" in project.output("list", env={"COLUMNS": "80"})
    assert login.show()["next"] == "woodlot answer login" and one["id"] in project.output("show", "login")
    until(lambda: (world.root / "notices").exists() and "first" in (world.root / "notices").read_text())

    assert "needs --id" in project.refuses("answer", "login", "--allow")
    assert "needs a person" in project.refuses(
        "answer", "login", "--allow", "--id", one["id"], env={"CLAUDECODE": "1"}
    )
    assert "no longer open" in project.refuses("answer", "login", "--allow", "--id", "../../x")
    assert "only a refusal" in project.refuses("answer", "login", "--choose", "Red", "--id", one["id"])
    assert not login.has("first")
    assert project.json("answer", "login", "--allow", "--id", one["id"])["summary"].startswith("Allowed")

    two = asked(login, "second")
    assert login.has("first") and two["id"] in project.refuses(
        "answer", "login", "--allow", "--id", one["id"]
    )
    project.woodlot("answer", "login", "--deny", "-m", "Use make.", "--id", two["id"])
    assert "Use make." in until(lambda: model.result_of(second))
    assert login.wait_for(activity="idle")["question"] is None and not login.has("second")
    assert [deed["action"] for deed in project.json("history", "login")].count("answer") == 2


def test_an_answer_in_the_pane_wins_and_a_late_one_is_refused(project, model, world):
    slow = bash(f'python3 -c \'open("ran", "w")\'; until test -f {world.root}/go; do sleep 0.1; done')
    login = project.spawn("login", model.cue(slow, make("next")), *ASKING)
    one = asked(login, "ran")
    until(lambda: "Do you want to proceed" in login.screen(), login.explain)
    press(login, "Enter")
    until(lambda: login.has("ran"))
    assert "no longer open" in project.refuses("answer", "login", "--deny", "--id", one["id"])
    (world.root / "go").touch()

    two = asked(login, "next")
    until(lambda: "Do you want to proceed" in login.screen(), login.explain)
    press(login, "Escape")
    login.wait_for(question=None, activity="idle")
    assert "no longer open" in project.refuses("answer", "login", "--allow", "--id", two["id"])
    until(lambda: not any("woodlot-hook" in " ".join(words) for words in world.command_lines().values()))
    assert not login.has("next")


def test_several_questions_in_one_dialog_and_a_plan(project, model, world):
    asks = question(
        ("Which colour?", "Red", "Blue"), ("Which sizes?", "S", "M", "L"), ("Its name?", "A", "B")
    )
    plan = Call("ExitPlanMode", {})
    login = project.spawn("login", model.cue(asks, plan, "Done."), "--", "--permission-mode", "plan")
    one = asked(login, "Which colour?")
    assert (one["kind"], one["options"], one["descriptions"]) == (
        "question",
        ["Red", "Blue"],
        ["Take Red", "Take Blue"],
    )
    for wrong in (["--choose", "Green"], ["--allow"], ["--choose", "Red", "--choose", "Blue"], []):
        assert "Red, Blue" in project.refuses("answer", "login", *wrong, "--id", one["id"])
    project.woodlot("answer", "login", "--choose", "blue", "--id", one["id"])
    project.woodlot("answer", "login", "--choose", "1", "--choose", "L", "--id", asked(login, "sizes")["id"])
    asked(login, "Its name?")
    terminal = world.terminal("woodlot answer login", project.root)
    assert "Its name?" in terminal.shows("your own words")
    terminal.answer("Heron")
    result = until(lambda: model.result_of(asks), login.explain)
    assert all(f'"{said}"' in result for said in ("Blue", "S, L", "Heron"))

    leaving = until(lambda: (now := login.show()["question"]) and now["tool"] == "ExitPlanMode" and now)
    project.woodlot("answer", "login", "--allow", "--id", leaving["id"])
    assert "approved" in until(lambda: model.result_of(plan), login.explain)


def test_dialogs_side_by_side_are_answered_one_by_one(project, model, world):
    files = [world.root / name for name in ("one.txt", "two.txt")]
    for file in files:
        file.write_text(f"in {file.stem}")
    reads = [
        Call("Read", {"file_path": str(file)})
        for file in (*files, project.root / ".claude/worktrees/login/README.md")
    ]
    login = project.spawn("login", model.cue(reads, "Done."), *ASKING)
    seen = []
    for _ in files:
        now = until(
            lambda: (now := login.show()["question"]) and now["text"] not in seen and now, login.explain
        )
        project.woodlot(
            "answer", "login", "--allow" if "one.txt" in now["text"] else "--deny", "--id", now["id"]
        )
        seen.append(now["text"])
    assert "in one" in until(lambda: model.result_of(reads[0])) and "refused" in model.result_of(reads[1])


def test_a_subagent_is_answered_from_afar_and_its_dialog_opens_for_someone_who_attaches(
    project, model, world
):
    task = model.cue(make("first"), make("second"), "Done.")
    helper = Call("Agent", {"description": "Help", "prompt": task, "run_in_background": False})
    login = project.spawn("login", model.cue(helper, "Done."), *ASKING)
    one = asked(login, "first")
    login.wait_for(status="blocked")
    assert one["subagent"] and "Do you want to proceed" not in login.screen()
    project.woodlot("answer", "login", "--allow", "--id", one["id"])
    two = asked(login, "second")
    terminal = world.terminal("woodlot attach login", project.root)
    terminal.shows("Do you want to proceed")
    assert "woodlot attach login" in project.refuses("answer", "login", "--allow", "--id", two["id"])
    until(lambda: login.has("second") or terminal.press("Enter"))  # a dialog ignores keys at first
    assert login.has("first")


def test_a_session_with_no_terminal_is_not_kept_waiting(project):
    login = project.new("login", env={"CLAUDE_CODE_SESSION_ID": "session-1"})
    hook = HookSession(project, env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"})
    wish = {"file_path": "/etc/motd", "content": "one\n\x1b[2Jtwo"}
    assert hook.send("PermissionRequest", tool_name="Write", tool_input=wish) is None
    shown = login.show()["question"]
    assert (shown["text"], shown["answerable"]) == ("/etc/motd\ncontent:\none\n\x1b[2Jtwo", False)
    assert "\\x1b[2Jtwo" in project.output("show", "login")
    assert "woodlot attach login" in project.refuses("answer", "login", "--allow")
    hook.send(
        "PermissionRequest", tool_name="mcp__tracker__file", tool_input={"title": "T", "description": "D"}
    )
    assert login.show()["question"]["text"] == "title: T\ndescription: D"


@pytest.fixture
def in_review(project, model):
    form = project.root / ".claude/worktrees/login/form.py"
    closing = "Done.\n\nBeware: it crashes on an empty name."
    task = model.cue(write(form, "v1\n"), bash("woodlot ready"), closing)
    login = project.spawn("login", f"Add a form {task}", "--unattended")
    login.wait_for(state="needs review", activity="idle")
    assert login.request() | {"agentSaid": closing, "task": f"Add a form {task}"} == login.request()
    return login


def test_ask_prints_the_answer_and_the_tree_stays_frozen(project, model, in_review):
    before = in_review.request()
    tries = [
        write(in_review.root / "form.py", "v2\n"),
        bash("woodlot revise && echo v2 > form.py"),
        bash("python3 -c 'import os; os.system(\"woodlot revise; woodlot ready -m Other\")'"),
    ]
    said = project.woodlot("ask", "login", "Why? " + model.cue(*tries, "Because.\x1b[2J" + "x" * 300)).stdout
    assert said == "Because.\\x1b[2J" + "x" * 300 + "\n"
    assert "frozen" in model.result_of(tries[0]) and "only asked" in model.result_of(tries[1])
    assert model.result_of(tries[2]).count("only asked") == 2
    after = in_review.request()
    assert len(after.pop("agentCommands")) > len(before.pop("agentCommands"))
    assert after == before and in_review.record["status"] == "active"

    project.woodlot("stop", "login")
    assert project.json("ask", "login", model.cue("Still here."))["answer"] == "Still here."
    assert "did not answer: API Error" in project.refuses("ask", "login", model.cue(Failure(400)))


def test_the_tree_stays_frozen_for_the_whole_turn_though_the_asker_has_left(project, model, in_review):
    asking, reopen = [], bash("woodlot revise")

    def leave():
        until(lambda: not in_review.record["outbox"])
        asking[0].kill()
        return reopen

    asking.append(project.start("ask", "login", model.cue(leave, "Because.")))
    assert "only asked" in until(lambda: model.result_of(reopen), in_review.explain)
    in_review.wait_for(activity="idle", state="needs review")
    project.woodlot("send", "login", model.cue(bash("woodlot revise")))
    in_review.wait_for(lifecycle="implementing")


def test_ask_says_what_to_do_where_no_answer_could_be_heard(project):
    project.new("mine")
    project.agent("busy", "cat")
    assert "woodlot resume mine" in project.refuses("ask", "mine", "Why?")
    assert "woodlot send busy" in project.refuses("ask", "busy", "Why?")
    assert json.loads(project.woodlot("ask", "busy", " ", "--json", code=1).stdout)["kind"] == "bad_input"
