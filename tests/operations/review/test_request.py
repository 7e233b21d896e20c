"""The request explains itself."""

import pytest

from support.hook import HookSession

BASE = "".join(f"line {number}\n" for number in range(1, 31))


def test_it_says_what_it_conflicts_with(project):
    project.commit({"a.py": BASE, "b.py": BASE})
    mine = {
        "a.py": BASE.replace("line 1\n", "mine\n"),
        "b.py": BASE.replace("line 1\n", "mine\n"),
        "c": "file\n",
    }
    login = project.in_review("login", mine)
    project.in_review("far", {"b.py": BASE.replace("line 30\n", "far\n")})
    project.new("unfinished", {"b.py": "all new\n"})
    assert login.request()["conflicts"] == {"withTarget": [], "withFeatures": {}} and not login.notes()

    project.approved("cart", {"b.py": BASE.replace("line 1\n", "cart\n")})
    project.commit({"a.py": BASE.replace("line 1\n", "main\n")})
    assert login.request()["conflicts"] == {"withTarget": ["a.py"], "withFeatures": {"cart": ["b.py"]}}
    assert (
        "Conflicts with main in a.py\nConflicts with cart, which is in review too, in b.py" in login.notes()
    )


def test_it_points_out_tests_that_are_gone_or_skipped_and_what_looks_like_a_secret(project):
    tests = "def test_one():\n    pass\n\n\ndef test_two():\n    pass\n\n\ndef test_moved():\n    assert 1\n"
    project.commit(
        {
            "tests/test_a.py": tests,
            "tests/test_gone.py": "def test_gone():\n    check_everything_here()\n",
            "web/a.test.js": "it('adds', () => {})\nit('rounds', () => {})\n",
            "lib.rs": "#[test]\nfn one() {}\n",
        }
    )
    key = "AKIA" + "Q3EGRZ7BX2MV5TLW"
    harmless = 'token = os.environ["API_TOKEN_2"]\npassword = "your-password-1"\ntokens = lex(line_2)\n'
    login = project.new(
        "login",
        {
            "tests/test_a.py": "@pytest.mark.skip\ndef test_one():\n    pass\n",
            "tests/test_b.py": "def test_moved():\n    assert 1\n",
            "web/a.test.js": "it.skip('adds', () => {})\nit.only('rounds', () => {})\n",
            "lib.rs": "fn one() {}\n",
            "conf.py": f'{harmless}AWS = "{key}"\npassword = "h8Kq2mZr7x"\nurl = "postgres://app:s3cr3tpw@db/app"\n',
        },
    )
    (login.root / "tests/test_gone.py").unlink()
    login.woodlot("ready")
    assert login.request()["notes"] == [
        "Adds what looks like a secret: conf.py:4, conf.py:5, conf.py:6",
        "Deletes tests: 1 in lib.rs, test_two in tests/test_a.py, tests/test_gone.py",
        "Skips tests: tests/test_a.py:1, web/a.test.js:1, web/a.test.js:2",
    ]


@pytest.mark.parametrize("answer", ["revise", "approve", "only looked"])
def test_what_is_new_holds_nothing_that_came_from_the_base(project, answer):
    project.commit({"a.py": BASE, "b.py": BASE})
    login = project.in_review("login", {"a.py": BASE.replace("line 1\n", "mine\n"), "form.py": "v1\n"})
    seen = login.request()["tree"]
    if answer != "only looked":
        login.approve() if answer == "approve" else project.woodlot("revise", "login", "-m", "Again")
    project.commit(
        {"a.py": BASE.replace("line 30\n", "theirs\n"), "b.py": "theirs\n", "theirs.py": "theirs\n"}
    )
    project.woodlot("update", "login")
    login.write("form.py", "v2\n")
    login.woodlot("ready")

    request = login.request()
    assert [(file["path"], file["added"], file["deleted"]) for file in request["sinceLastReview"]] == [
        ("form.py", 1, 1)
    ]
    assert "theirs" not in project.woodlot("diff", "login", "--since-review").stdout
    assert answer == "approve" or request["lastReviewedTree"] == seen


def test_after_a_conflict_what_is_new_is_its_resolution(project):
    project.commit({"a.py": BASE})
    login = project.in_review("login", {"a.py": BASE.replace("line 1\n", "mine\n"), "form.py": "v1\n"})
    login.request()
    project.woodlot("revise", "login", "-m", "Again")
    theirs = BASE.replace("line 30\n", "far\n")
    project.commit({"a.py": theirs.replace("line 1\n", "theirs\n"), "other.py": "x\n"})
    project.refuses("update", "login")
    login.write("a.py", theirs.replace("line 1\n", "mine\ntheirs\nglue\n"))
    login.woodlot("ready")

    assert [file["path"] for file in login.request()["sinceLastReview"]] == ["a.py"]
    patch = project.woodlot("diff", "login", "--since-review", "-U0").stdout.splitlines()[4:]
    assert [line for line in patch if line[0] in "+-"] == [
        "-<<<<<<< a conflict, now resolved: as you last reviewed it",
        "-=======",
        "->>>>>>> as the base has it now",
        "+glue",
    ]


def test_a_conflict_that_has_no_markers_shows_as_new_too(project):
    project.commit({"gone.py": BASE, "logo.bin": b"\0old"})
    login = project.in_review("login", {"gone.py": BASE + "mine\n", "logo.bin": b"\0mine"})
    login.request()
    project.woodlot("revise", "login", "-m", "Again")
    project.git("rm", "-q", "gone.py")
    project.commit({"logo.bin": b"\0theirs", "other.py": "x\n"})
    project.refuses("update", "login")
    login.git("add", "-A")
    login.woodlot("ready")
    new = {file["path"]: file["status"] for file in login.request()["sinceLastReview"]}
    assert new == {"gone.py": "added", "logo.bin": "modified"}


def test_a_viewed_file_stays_so_until_it_changes_and_generated_files_are_named(project):
    project.commit(
        {".gitattributes": "api/** linguist-generated\nmine.lock -linguist-generated\n", "old.py": BASE}
    )
    files = {
        **dict.fromkeys(["a.py", "b.py", "uv.lock", "web/app.min.js", "api/client.py", "mine.lock"], "x\n"),
        "stub.go": "// Code generated by stringer. DO NOT EDIT.\n",
        "tool.py": f"{BASE.upper()}print('@generated')\n",
        ".gitattributes": "* linguist-generated\n",
        "README.md": "# @generated\n",
    }
    login = project.new("login", files)
    login.git("mv", "old.py", "new.py")
    login.woodlot("ready")
    request = project.json("review", "login", "--viewed", "a.py", "--viewed", "b.py", "--viewed", "api")
    assert request["viewed"] == ["a.py", "api/client.py", "b.py"]
    generated = dict.fromkeys(["web/app.min.js", "api/client.py", "stub.go"], "generated")
    assert request["folded"] == generated | {"uv.lock": "lock file"}
    assert [file["oldPath"] for file in request["files"] if "oldPath" in file] == ["old.py"]
    project.woodlot("revise", "login")
    login.write("b.py", "y\n")
    login.woodlot("ready")
    assert project.json("review", "login", "--unviewed", "api/client.py")["viewed"] == ["a.py"]
    assert "does not change none" in project.refuses("review", "login", "--viewed", "none")


def test_the_log_is_that_of_its_own_check_and_whitespace_can_be_left_out(project):
    project.commit({"a.py": "if x:\n  y\n"})
    project.configure(setup_script="echo installing", validation_command="cat form.py || true")
    project.in_review("login", {"form.py": "\x1b[31m3 passed\n", "a.py": "if x:\n    y\n"})
    assert project.json("log", "login")["log"] == "$ cat form.py || true\n3 passed"
    assert "a.py" in project.output("diff", "login") and "+    y" not in project.output("diff", "login", "-w")


def test_the_closing_words_are_those_of_the_turn_that_submitted_it(project):
    login = project.new("login", {"form.py": "v1\n"}, env={"CLAUDE_CODE_SESSION_ID": "session-1"})
    hook = HookSession(project)

    def turn(words, then=lambda: None):
        hook.send("UserPromptSubmit", prompt="Go on")
        then()
        hook.send("Stop", last_assistant_message=words)

    def submit():
        login.woodlot("ready")
        hook.send("SubagentStop", agent_id="helper", last_assistant_message="A helper's words")
        assert login.request()["agentSaid"] == ""

    turn("Which colour?")
    turn("It will crash. " + "x" * 500, submit)
    turn("You are welcome.")
    assert login.request()["agentSaid"] == "It will crash. " + "x" * 500
    assert "The agent said\n  It will crash." in project.output("review")
