"""Who did what to a feature."""

import re

from support.hook import HookSession

AGENT = {"CLAUDE_CODE_SESSION_ID": "one"}


def told(project, name):
    return [(deed["action"], deed["actor"]["kind"]) for deed in project.json("history", name)]


def test_a_features_history_names_each_actor_and_tree_and_outlives_it(project, world):
    world.env["USER"] = "ada"
    login = project.new("login", {"form.py": "v1\n"}, env=AGENT)
    login.woodlot("ready", env=AGENT)
    first = login.request()["tree"]
    login.refuses("approve", "--request", login.request_id, env=AGENT)
    login.woodlot("revise", "-m", "Again")
    login.write("form.py", "v2\n")
    login.submit_and_approve()
    project.woodlot("merge", "login")
    project.woodlot("merge", "login", "--clean")

    deeds, second = project.json("history", "login"), project.git("rev-parse", "main^{tree}")
    agent, person = (
        {"kind": "agent", "name": "claude", "via": "cli"},
        {"kind": "person", "name": "ada", "via": "cli"},
    )
    assert [(deed["action"], deed["actor"], deed.get("tree")) for deed in deeds] == [
        ("new", agent, None),
        ("ready", agent, first),
        ("revise", person, None),
        ("ready", person, second),
        ("approve", person, second),
        ("merge", person, second),
        ("clean", person, None),
    ]
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", deed["ts"]) for deed in deeds)
    project.woodlot("gc", "--all")
    assert project.json("history", "login", env=AGENT) == deeds


def test_what_woodlot_decides_is_its_own_and_a_waiver_is_recorded(project):
    project.configure(validation_command="! test -e form.py -a -e later")
    login = project.approved("login", {"form.py": "v1\n"})
    project.commit({"later": ""})
    project.refuses("merge", "login")
    login.woodlot("update")
    login.woodlot("ready", "--anyway")
    assert told(project, "login")[-3:] == [("revise", "woodlot"), ("update", "person"), ("ready", "person")]
    assert "ready --anyway" in project.output("history", "login")


def test_a_claim_by_a_first_edit_and_a_step_by_worktree_state_say_the_way_in(project, world):
    login = project.new("login", {"form.py": "v1\n"})
    assert HookSession(project).write(login.root / "form.py") is None
    world.run("worktree-state", "transition", "human-manual-review", cwd=login.root)
    assert [(deed["action"], deed["actor"]["via"]) for deed in login.json("history")] == [
        ("new", "cli"),
        ("claim", "hook"),
        ("ready", "worktree-state"),
    ]


def test_a_name_that_is_used_again_has_the_history_of_its_latest_feature(project):
    project.new("login", {"form.py": "v1\n"})
    project.woodlot("abandon", "login")
    project.new("login")
    assert told(project, "login") == [("new", "person")]
    project.woodlot("restore", "login", "--as", "older")
    assert [action for action, _ in told(project, "older")] == ["new", "abandon", "restore"]
    assert "no feature called" in project.refuses("history", "nothing")


def test_a_deed_is_not_lost_or_doubled_by_a_kill_after_the_record_was_written(project, world):
    project.approved("login", {"form.py": "v1\n"})
    log = world.fleet / "history.jsonl"
    whole = log.read_text()
    log.write_text("".join(whole.splitlines(keepends=True)[:-1]))
    assert told(project, "login")[-1] == ("approve", "person")
    project.woodlot("merge", "login")
    assert [action for action, _ in told(project, "login")] == ["new", "ready", "approve", "merge"]
