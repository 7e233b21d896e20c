"""list, show, diff, path and --help."""

import json

import pytest

from support.waiting import until


@pytest.mark.quick
def test_diff_has_commits_edits_and_new_files_but_not_what_the_base_gained(project):
    login = project.new("login", {"new.py": "new\n"})
    login.commit({"committed.py": "c\n"})
    login.write("README.md", "edited\n")
    project.commit({"upstream.py": "u\n"})
    status = login.status()

    project.git("apply", stdin=login.woodlot("diff").stdout)

    assert project.status().split("\n") == [" M README.md", "?? committed.py", "?? new.py"]
    assert login.status() == status
    assert len(login.json("diff")["files"]) == 3
    row = login.show()
    assert (row["dirty"], row["ahead"], row["behind"], row["activity"]) == (True, 1, 1, "stopped")


def test_list_puts_those_who_need_a_person_first_with_the_next_command(project):
    project.woodlot("new", "cache", "[bold]Cache\x1b[2J it")
    project.in_review("login", {"form.py": "v1\n"})
    _, first, second = project.woodlot("list").stdout.splitlines()
    assert first.startswith("login") and "needs review" in first and "woodlot review login" in first
    assert second.endswith("[bold]Cache\\x1b[2J it")
    listed = [
        row
        | {"tokens": None, "processes": [], "devUrl": None, "attempt": None, "refusedWrites": []}
        | {"report": None, "landedCommit": None, "unsentMessages": []}
        for row in project.json("list")
    ]
    assert listed == [project.json("show", "login"), project.json("show", "cache")]


@pytest.mark.quick
def test_new_and_path_print_the_worktree_and_nothing_else(project):
    printed = project.woodlot("new", "login").stdout
    assert printed == project.woodlot("path", "login").stdout == f"{project.root}/.claude/worktrees/login\n"


def test_nothing_of_woodlots_shows_in_git_status(project):
    project.commit({".gitignore": "!*.toml\n"})
    login = project.approved("login", {"form.py": "v1\n"})
    assert project.status() == ""
    assert "worktree-status.toml" not in project.files_on(login.record["branch"])


@pytest.mark.quick
def test_an_error_is_json_when_json_was_asked_for(project):
    error = json.loads(project.woodlot("show", "nothing", "--json", code=1).stdout)
    assert (error["error"], error["hint"]) == ("there is no feature called nothing", "woodlot list --all")


def test_every_command_has_help_and_a_usage_error_exits_2(project):
    listed, brief = (project.woodlot(flag).stdout for flag in ("--help-all", "--help"))
    verbs = [line.split()[0] for line in listed.splitlines() if line.startswith("  ") and line[2] != " "]
    assert verbs[:2] == ["spawn", "list"]
    assert set(verbs) <= set(brief.replace(",", "").split()) and brief.count("\n") <= 30
    for verb in verbs:
        assert f"Usage: woodlot {verb}" in project.woodlot(verb, "--help").stdout
    assert "No such" in project.woodlot("lst", code=2).stderr


def test_looking_never_writes_an_index_and_stays_current_on_a_settled_copy(project):
    project.commit({f"src/module{number}.py": "x\n" for number in range(200)})
    login = project.new("login")
    index = project.root / ".git/worktrees/login/index"
    written = index.stat().st_mtime_ns
    until(lambda: not login.show()["dirty"] and list(login.folder.glob("index-*")))
    login.write("src/module7.py", "y\n")
    assert login.show()["dirty"] and login.woodlot("diff").stdout and index.stat().st_mtime_ns == written
    login.git("commit", "-qam", "Change one")
    assert (login.show()["dirty"], login.show()["ahead"]) == (False, 1)


def test_a_features_events_are_found_far_back_however_their_writer_escaped_the_name(project, world):
    project.new("añ/o")
    noise = json.dumps({"feature": "o", "event": "crashed"}) + "\n"
    with (world.fleet / "events.jsonl").open("a") as log:
        log.write(r'{"feature": "a\u00f1\/o", "event": "needs_input"}' + "\n" + noise * 5000)
    assert project.json("events", "añ/o") == world.events("añ/o")
    assert project.json("events", "añ/o")[-1]["event"] == "needs_input"


def test_an_event_has_its_time_and_any_detail(project):
    project.configure(setup_script="false")
    project.refuses("new", "login")
    last = project.json("events", "--limit", "1")[0]
    assert last["event"] == "needs_input" and "set-up" in last["detail"]
    assert last["ts"] == project.feature("login").record["updatedAt"]


def test_a_slip_is_answered_with_what_was_probably_meant(project):
    project.new("fourth")
    assert "did you mean fourth?" in project.refuses("diff", "forth")
    assert "Did you mean 'list'?" in project.output("lsit", code=2)
    assert "--allow" in project.output("answer", "fourth", "allow", code=2)
    assert "`woodlot clean --all`" in project.refuses("clean")
    project.write(".agents/.worktree-config.toml", 'setup_command = "make"')
    assert "nearest valid key is setup_script" in project.refuses("new", "fifth")


def test_list_asks_git_little_about_a_merged_feature_and_still_sees_a_reset(project):
    for name in "abc":
        project.approved(name, {name: ""}).woodlot("merge")
    assert "merge-base" not in project.woodlot("list", "--verbose").stderr
    project.git("reset", "-q", "--hard", "HEAD~2")
    lost = {row["name"] for row in project.json("list") if "no longer has it" in row["reason"]}
    assert lost == {"b", "c"}
