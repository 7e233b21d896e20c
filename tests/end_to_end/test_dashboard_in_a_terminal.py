"""A whole feature from the dashboard, in a real terminal, with the real Claude Code."""

import re
import time

from support.scripted_model import bash, question, write
from support.waiting import until

FORM = "def login(name):\n    user = find(name)\n    return start(user)\n"


def test_allow_answer_comment_drop_see_only_the_fix_and_land(project, model, world):
    project.configure(validation_command="python3 -m py_compile form.py", baseline_command="")
    project.commit({".gitignore": "__pycache__/\n"})
    worktree = project.root / ".claude/worktrees/login"
    stray, asks = (
        bash('python3 -c \'open("debug.log", "w").write("noise")\''),
        question(("Which?", "Red", "Blue")),
    )
    files = [write(worktree / "form.py", FORM), write(worktree / "untouched.py", "kept = 1\n")]
    task = model.cue(stray, asks, *files, bash("woodlot ready -m 'Add a form'"), "Beware: it may crash.")
    terminal = world.terminal("woodlot", project.root, size=(80, 24))
    terminal.shows("No features yet")
    terminal.record(written := world.root / "written")
    login = project.spawn("login", f"Add a form {task}", "--", "--permission-mode", "acceptEdits")

    def press(*keys, then):
        terminal.press(*keys)
        return terminal.shows(then)

    assert "Bash: python3 -c" in terminal.shows("Enter Answer") and terminal.title() == "(1) woodlot"
    press("Enter", then="Deny, and say why")
    press("y", then="it asks: Which?")
    press("Enter", then="Take Blue")
    press("2", then="needs review")
    assert "Blue" in model.result_of(asks)

    assert "Task     Add a form" in press("r", then="Agent    Beware: it may crash.")
    press("}", "D", then="Drop all that it does to debug.log?")
    press("y", then="2 files +4")
    press("g", "]", "j", "c", then="Comment on form.py:2")
    terminal.answer("Check it")
    terminal.shows("1 to send")
    press("]", "c", then="Comment on untouched.py:1")
    fix = write(worktree / "form.py", FORM.replace("find(name)", "find(name) or deny()"))
    terminal.answer("Why? " + model.cue(fix, bash("woodlot ready"), "#1: Checked.\n#2: It is needed."))
    terminal.shows("2 to send")
    press("m", then="Send 2 comments")
    press("Enter", then="1 feature")

    until(lambda: model.result_of(fix) and login.show()["state"] == "needs review", login.explain)
    terminal.shows("r Review")
    press("r", then="only what is new")
    second_round = press("G", then="↳ Checked.")
    assert "+     user = find(name) or deny()" in second_round and "lines changed" in second_round
    assert (
        "+ kept = 1" not in second_round and model.times_received("debug.log") and not login.has("debug.log")
    )
    press("l", then="merge it into main?")
    press("y", then="C Clean")
    assert project.files_on("main") >= {"form.py", "untouched.py"} and "debug.log" not in project.files_on(
        "main"
    )
    assert "or deny()" in project.read("form.py")
    assert bells(written) == 4  # two questions and two rounds


def test_it_writes_nothing_while_nothing_changes(project, world):
    project.in_review("login", {"form.py": FORM})
    project.agent("busy", "echo awake; sleep 600")
    terminal = world.terminal("woodlot", project.root)
    terminal.shows("+3 -0")
    terminal.record(written := world.root / "written")

    def quiet():
        before = written.stat().st_size
        time.sleep(2.5)  # five of its looks
        return written.stat().st_size == before

    for keys, shown in [
        ("2", "def login"),
        ("j", "busy"),
        ("1", "awake"),
        ("k", "r Review"),
        ("r", "a Approve"),
    ]:
        terminal.press(keys)
        terminal.shows(shown)
        assert keys in "jk" or until(quiet)
    assert written.stat().st_size and bells(written) == 0


def test_the_editor_opens_at_the_cursor_and_the_next_review_follows_an_answer(project, world):
    login = project.in_review("login", {"form.py": FORM})
    project.in_review("cart", {"cart.py": "items = []\n"})
    editor = world.bin / "editor"
    editor.write_text('#!/bin/sh\nread -p "Editing $1" line; echo "$line" >> "$2"\n')
    editor.chmod(0o755)
    terminal = world.terminal("EDITOR=editor woodlot review login", project.root)
    terminal.shows("def login")
    terminal.press("]", "j", "e")
    terminal.shows("Editing +2")
    terminal.answer("mine = 1")
    terminal.shows("+ mine = 1")
    for shown in ("items = []", "[exit 0]"):
        terminal.press("l")
        terminal.shows("merge it into main?")
        terminal.press("y")
        terminal.shows(shown)
    assert (
        terminal.screen().count("Merged") == 2
        and project.read("form.py") == login.read("form.py") == FORM + "mine = 1\n"
    )


def bells(written):
    """A command to the terminal may end in the same byte."""
    return re.sub(rb"\x1b\][^\a\x1b]*\a", b"", written.read_bytes()).count(b"\a")
