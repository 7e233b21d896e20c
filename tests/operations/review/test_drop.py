"""A person takes part of a change, and the feature stays in review."""

import pytest

from support.waiting import until

HOLDER = {"CLAUDE_CODE_SESSION_ID": "session-1"}
BASE = "".join(f"line {number}\n" for number in range(1, 41))


@pytest.fixture
def login(project):
    project.commit({"app.py": BASE, "old.py": BASE.upper(), "gone.py": "bye\n", "run.sh": "true\n"})
    project.configure(validation_command="echo run >> ~/runs; test -e form.py", baseline_command="")
    changed = BASE.replace("line 2\n", "two\n").replace("line 20\n", "").replace("line 40\n", "end")
    files = {
        "app.py": changed,
        "form.py": "v1\n",
        "tmp/a.log": "a\n",
        "tmp/b.log": "b\n",
        "new.py": BASE.upper(),
    }
    login = project.new("login", files, env=HOLDER)
    for name in ("old.py", "gone.py"):
        (login.root / name).unlink()
    (login.root / "run.sh").chmod(0o644)
    login.woodlot("ready", "-m", "Add a form")
    return login


def test_files_folders_renames_deletions_and_modes_go_back_and_the_rest_lands(project, login):
    runs = (project.world.home / "runs").read_text()
    done = project.json("drop", "login", "tmp/", "new.py", "gone.py", "./run.sh", str(login.root / "app.py"))
    assert done["state"] == "needs review" and done["review"]["passed"] and login.shown_files() == ["form.py"]
    assert (project.world.home / "runs").read_text() == runs + "run\n"
    assert login.status() == "A  form.py" and "a" in login.checkpointed_versions("tmp/a.log")
    [message] = login.record["outbox"]
    assert "new.py, gone.py" in (login.folder / "messages" / f"{message}.text").read_text()
    login.approve()
    project.woodlot("merge", "login")
    assert project.git("show", "--name-only", "--format=%s", "main") == "Add a form\n\nform.py"


@pytest.mark.parametrize(
    ("places", "left"),
    [
        (["app.py:2"], BASE.replace("line 20\n", "").replace("line 40\n", "end")),
        (["app.py:20"], BASE.replace("line 2\n", "two\n").replace("line 40\n", "end")),
        (["app.py:39", "app.py:1"], BASE.replace("line 20\n", "")),
        (["app.py:1-40"], BASE),
    ],
    ids=["first", "a removal", "two", "all"],
)
def test_a_hunk_goes_back(project, login, places, left):
    project.woodlot("drop", "login", *places)
    assert login.read("app.py") == left
    assert project.git("show", f"{login.request()['tree']}:app.py") == left.rstrip("\n")


def test_one_of_two_changes_that_share_their_context_goes_back(project):
    project.commit({"app.py": BASE})
    login = project.in_review(
        "login", {"app.py": BASE.replace("line 5\n", "five\n").replace("line 7\n", "seven\n")}
    )
    project.woodlot("drop", "login", "app.py:7")
    assert login.read("app.py") == BASE.replace("line 5\n", "five\n")


def test_a_hunk_of_a_file_with_other_line_ends_and_bytes(project):
    base = b"".join(b"caf\xe9 \x0c%d\r\n" % number for number in range(30))
    project.commit({"app.txt": base})
    login = project.in_review("login", {"app.txt": b"top\r\n" + base + b"end\r\n"})
    project.woodlot("drop", "login", "app.txt:1")
    assert (login.root / "app.txt").read_bytes() == base + b"end\r\n"


def test_what_a_drop_breaks_stays_in_review_and_cannot_be_approved_until_it_is_settled(project, login):
    login.approve()
    said = project.output("drop", "login", "form.py")
    request = login.request()
    assert "cannot be approved" in said and request["checksPassed"] is False and not request["approved"]
    assert "--anyway" in project.refuses("approve", "login", "--request", request["request"])
    assert "not approved" in project.refuses("merge", "login")
    project.woodlot("restore", "login", "--checkpoint", said.partition("--checkpoint ")[2].partition("`")[0])
    assert login.request()["checksPassed"] and login.read("form.py") == "v1\n"

    project.woodlot("drop", "login", "form.py")
    login.woodlot("ready", "--anyway")
    login.approve()


def test_bad_input_changes_nothing(project, login):
    before = login.request()
    for args, cause in [
        (["form.py", "README.md"], "does not change README.md"),
        (["app.py:10"], "changes nothing at app.py:10"),
        (["../../../README.md"], "does not change"),
        ([""], "does not change"),
        (["."], "woodlot abandon login"),
        (["form.py", "--request", "0123456789"], "changed since you looked"),
    ]:
        assert cause in project.refuses("drop", "login", *args)
    assert "needs a person" in project.refuses("drop", "login", "form.py", env=HOLDER)
    assert login.request() == before and not login.record["outbox"]
    login.write("form.py", "by hand\n")
    assert "form.py changed since" in project.refuses("drop", "login", "form.py")
    project.woodlot("revise", "login")
    assert "not ready for review" in project.refuses("drop", "login", "app.py")
    assert login.read("form.py") == "by hand\n"


def test_a_file_too_large_for_other_checkpoints_can_be_had_back(project):
    login = project.in_review("login", {"form.py": "v1\n", "dump.bin": b"\0" * 20_000_001})
    said = project.output("drop", "login", "dump.bin")
    assert not login.has("dump.bin")
    project.woodlot("restore", "login", "--checkpoint", said.partition("--checkpoint ")[2].partition("`")[0])
    assert (login.root / "dump.bin").stat().st_size == 20_000_001


def test_a_drop_that_is_killed_in_its_check_is_finished_by_a_repeat(project, world):
    project.configure(
        validation_command="test -e stray || { touch ~/checking; test -e ~/go || sleep 60; }",
        baseline_command="",
    )
    login = project.in_review("login", {"form.py": "v1\n", "stray": "x\n"})
    dropping = project.start("drop", "login", "stray")
    until((world.home / "checking").exists)
    assert login.request()["checksRunning"] and login.shown_files() == ["form.py"]
    dropping.kill(), dropping.wait(), (world.home / "go").touch()
    project.woodlot("drop", "login", "stray")
    assert login.shown_files() == ["form.py"] and "x" in login.checkpointed_versions("stray")


def test_the_editor_opens_at_the_line_and_what_it_changes_is_checked(project, login, world):
    editor = project.world.root / "my editor"
    editor.write_text('#!/bin/sh\necho "$@" > ~/args; echo mine >> "$2"\n')
    editor.chmod(0o755)
    done = project.json("edit", "login", "form.py:1", env={"EDITOR": f"'{editor}'"})
    assert (world.home / "args").read_text() == f"+1 {login.root}/form.py\n"
    assert (
        done["state"] == "needs review"
        and len(done["outbox"]) == 1
        and "v1" in login.checkpointed_versions("form.py")
    )
    assert project.git("show", f"{done['reviewTree']}:form.py") == "v1\nmine"
    assert "Nothing in login was changed" in project.output(
        "edit", "login", "form.py", env={"EDITOR": "true"}
    )
    assert "exited with code 127" in project.refuses(
        "edit", "login", "form.py", env={"EDITOR": "no-such-editor"}
    )
    assert "no file gone.py" in project.refuses("edit", "login", "gone.py", env={"EDITOR": "true"})


def test_a_dropped_line_leaves_the_commit_that_had_it_somewhere_else(project):
    lines = [f"{number}\n" for number in range(30)]
    project.commit({"lines": "".join(lines)})
    login = project.new("login")
    login.commit({"lines": "".join([*lines[:5], "TOKEN\n", *lines[5:]])})
    login.commit({"lines": "".join([*lines[:15], "TOKEN\n", *lines[15:], "end\n"])})
    login.woodlot("ready")
    login.woodlot("drop", "login", "lines:16")
    login.approve()
    login.woodlot("merge")
    assert "TOKEN" not in project.git("log", "-p") and project.read("lines").endswith("end\n")
