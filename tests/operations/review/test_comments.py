"""Comments last, follow their lines, and go to the agent once."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.hook import HookSession

HOLDER = {"CLAUDE_CODE_SESSION_ID": "session-1"}
LINES = [f"line number {number}\n" for number in range(1, 31)]


@pytest.fixture
def login(project):
    project.commit({"old.py": "".join(LINES[:5]), "gone.py": "bye\n", "src/same.py": "same\n"})
    login = project.new(
        "login", {"form.py": "".join(LINES), "old.py": "".join(LINES[:2] + LINES[3:5])}, env=HOLDER
    )
    (login.root / "gone.py").unlink()
    login.woodlot("ready")
    return login


def told(feature):
    return "\n".join(
        (feature.folder / "messages" / f"{id}.text").read_text() for id in feature.record["outbox"]
    )


def places(feature):
    found = feature.request()["comments"]
    return [(one["path"], one["line"], one["endLine"], one["side"], one["changed"]) for one in found]


def test_they_are_sent_once_follow_their_lines_and_show_the_reply(project, login):
    for place, text in [
        ("form.py:10", "Keep\nthis"),
        ("form.py:20-22", "Mend this"),
        ("form.py", "Rename it"),
    ]:
        project.woodlot("comment", "login", place, text)
    project.woodlot("comment", "login", "old.py:3", "--removed", "-", stdin="\ufeffBring it\r\nback\r\n")
    project.woodlot("comment", "login", "gone.py:1", "- Why?")
    project.woodlot("revise", "login")
    assert "#1 form.py:10\n> line number 10\nKeep\nthis\n\n#2 form.py:20-22\n> line number 20" in told(login)
    assert "#4 old.py:3 (removed lines)\n> line number 3\nBring it\nback\n\n#5 gone.py:1" in told(login)

    hook = HookSession(project)
    assert "Mend this" in str(hook.send("UserPromptSubmit", prompt="Go on"))
    (login.root / "form.py").unlink()
    login.write("forms.py", "".join(["first\n", "second\n", *LINES[:20], "mended\n", "twice\n", *LINES[21:]]))
    login.write("old.py", "".join(LINES[:5]))
    login.woodlot("ready")
    hook.send(
        "Stop", last_assistant_message="Done.\n\n#1: Kept.\n- **#2**: Mended,\nin two lines.\n\nThat is all."
    )

    assert places(login) == [
        ("forms.py", 12, 12, "new", False),
        ("forms.py", 22, 25, "new", True),
        ("forms.py", None, None, "new", True),
        ("old.py", 3, 3, "new", True),
        ("gone.py", 1, 1, "old", False),
    ]
    comments = login.request()["comments"]
    assert [one["reply"] for one in comments] == ["Kept.", "Mended,\nin two lines.", "", "", ""]
    assert "sent, lines unchanged" in project.output("review", "login") and all(
        one["sent"] for one in comments
    )

    project.woodlot("comment", "login", "--edit", "2", "Mend it again")
    project.woodlot("revise", "login", "-m", "Nearly")
    assert "Nearly\n\n#2 forms.py:22-25" in told(login) and "Keep" not in told(login)


def test_they_can_be_changed_held_and_deleted_and_a_number_is_never_used_again(project, login):
    with ThreadPoolExecutor(6) as pool:
        list(
            pool.map(lambda n: project.woodlot("comment", "login", f"form.py:{n}", f"note {n}"), range(1, 7))
        )
    assert sorted(one["line"] for one in project.json("comment", "login")) == [1, 2, 3, 4, 5, 6]
    assert project.json("comment", "login", "--edit", "1", "\x1b[2J[b]new")["text"] == "\x1b[2J[b]new"
    assert "\\x1b[2J[b]new" in project.output("comment", "login")
    for number in "3456":
        project.woodlot("comment", "login", "--delete", number)
    project.woodlot("comment", "login", "--hold", "2")
    assert project.world.run(
        "woodlot", "comment", "login", "same.py:1", "Here too", cwd=login.root / "src"
    ).stdout == ("Added comment 7, on src/same.py:1\n")
    login.woodlot("revise", env=HOLDER)
    assert not login.record["outbox"]
    login.woodlot("ready")
    assert "2 comments on login did not go" in project.output(
        "approve", "login", "--request", login.request()["request"]
    )
    project.woodlot("revise", "login")
    assert "#1 " in told(login) and "#7 " in told(login) and "#2 " not in told(login)


def test_bad_input_is_refused_and_no_comment_is_lost(project, login):
    project.woodlot("comment", "login", "form.py:1", "Mine")
    for args, cause in [
        (["form.py:31", "x"], "has 30 lines"),
        (["form.py:0", "x"], "there is no form.py:0"),
        (["form.py:1-999999999", "x"], "has 30 lines"),
        (["nothing.py:1", "x"], "no file nothing.py"),
        (["src:1", "x"], "no file src"),
        (["../../README.md:1", "x"], "no file"),
        (["form.py:one", "x"], "no file form.py:one"),
        (["form.py:1", " \n"], "empty"),
        (["form.py:1", "x" * 20_001], "over the limit"),
        (["--delete", "9"], "no comment 9"),
        (["--edit", "1", ""], "empty"),
    ]:
        assert cause in project.refuses("comment", "login", *args)
    assert "needs a person" in project.refuses("comment", "login", "form.py:1", "x", env=HOLDER)
    assert "over the limit" in project.refuses("revise", "login", "-m", "x" * 99_990)
    assert [(one["text"], one["sent"]) for one in project.json("comment", "login")] == [("Mine", False)]

    project.woodlot("abandon", "login")
    project.git("gc", "-q", "--prune=now")
    project.woodlot("restore", "login")
    assert [one["text"] for one in project.json("comment", "login")] == ["Mine"]
    (login.folder / "review.json").write_text("{")
    assert "doctor --fix" in project.refuses("comment", "login")
    project.woodlot("doctor", "--fix", "--yes")
    assert project.json("comment", "login") == []


@pytest.mark.parametrize("name", ["a b.py", 'q"uo\\te.py', "é\t.py", "[x]*.py", "co:lon.py", "caf\udce9.py"])
def test_a_file_may_have_any_name(project, name):
    login = project.in_review("login", {name: "one\ntwo\n", "x1.py": "x\n", "other": "x\n"})
    project.woodlot("comment", "login", f"{name}:2", "Here")
    project.woodlot("review", "login", "--viewed", name)
    assert len(login.request()["viewed"]) == 1
    project.woodlot("revise", "login")
    login.write(name, b"zero\none\ntwo\xe9\n")
    login.woodlot("ready")
    assert [place[1:] for place in places(login)] == [(3, 3, "new", True)]
    project.woodlot("drop", "login", name)
    assert login.shown_files() == ["other", "x1.py"]


def test_a_comment_on_a_line_that_stays_is_found_where_that_line_is(project):
    chance, lines = random.Random(7), [f"the line that was number {number}\n" for number in range(60)]
    login = project.in_review("login", {"form.py": "".join(lines)})
    marked = {lines[number - 1]: number for number in chance.sample(range(1, 61), 12)}
    for number in marked.values():
        project.woodlot("comment", "login", f"form.py:{number}", "Here")
    for turn in range(5):
        for step in range(4):
            at = chance.randrange(len(lines))
            lines[at : at + chance.randrange(3)] = [
                f"new {turn} {step} {n}\n" for n in range(chance.randrange(3))
            ]
        lines.insert(chance.randrange(len(lines)), lines.pop(chance.randrange(len(lines))))
        login.write("form.py", "".join(lines))
        for line, (_, number, _, _, changed) in zip(marked, places(login), strict=True):
            assert changed == (line not in lines) and (changed or lines[number - 1] == line)


@pytest.mark.parametrize("ours_first", [True, False])
def test_a_comment_keeps_its_place_and_its_reply_when_the_base_brings_the_same_line(project, ours_first):
    start, third, fourth = (
        "# items\n",
        "def third(seq):\n    return seq[3]\n",
        "def fourth(seq):\n    return seq[3]\n",
    )
    project.commit({"items.py": start})
    login, hook = project.new("login", {"items.py": start + third}, env=HOLDER), HookSession(project)
    login.woodlot("ready")
    project.woodlot("comment", "login", "items.py:3", "Off by one")

    def another_round(text, last_words):
        hook.send("UserPromptSubmit", prompt="Go on")
        login.write("items.py", text)
        login.git("add", "items.py")
        login.woodlot("ready")
        hook.send("Stop", last_assistant_message=last_words)

    project.woodlot("revise", "login")
    another_round(start + (third := third.replace("3", "2")), "Fixed the index.")
    project.commit({"items.py": start + fourth})
    assert "next: woodlot update login" in project.output(
        "approve", "login", "--request", login.request()["request"]
    )
    project.woodlot("merge", "login", code=1)
    assert login.show()["reason"] == "it did not land on main"
    project.woodlot("update", "login", code=None)
    assert login.show()["reason"] == "its update conflicted in items.py"
    another_round(start + (third + fourth if ours_first else fourth + third), "Resolved.")

    [comment] = login.request()["comments"]
    assert (comment["line"], comment["changed"]) == (3 if ours_first else 5, True)
    assert comment["reply"] == "Fixed the index."
