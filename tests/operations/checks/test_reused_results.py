"""Results are shared and reused, and that never gives a wrong answer."""

import json

import pytest

from support.counting import CountedProject
from support.project import CONFIG, Folder
from support.waiting import until


@pytest.mark.quick
def test_ready_always_runs_the_check_and_the_review_says_when_and_where(project):
    counted = CountedProject(project)
    login = project.in_review("login", {"form.py": "v1"})
    request = login.request()
    assert counted.runs() == 2 and request["checksWhere"] == "the worktree of login"
    assert request["checksAt"] in login.output("review")
    assert request["checkStatus"]["state"] == "checks passed at ready"
    login.woodlot("revise")
    login.woodlot("ready")
    assert counted.runs() == 1


@pytest.mark.quick
def test_a_tree_that_passed_at_landing_needs_no_baseline(project):
    counted = CountedProject(project)
    project.woodlot("merge", *counted.approved(1))
    assert counted.runs() == 1  # a pass in the worktree does not let it land
    assert project.new("next").record["validationPassed"] and counted.runs() == 0
    project.new("fresh", None, "--no-cache")
    assert counted.runs() == 1


def age_results(world, seconds):
    for file in world.fleet.glob("repos/*/results/*.json"):
        saved = json.loads(file.read_text())
        file.write_text(json.dumps(saved | {"at": saved["at"] - seconds}))


def test_a_result_is_reused_only_while_all_that_it_depends_on_stays_the_same(project, world):
    home, programs = Folder(world, world.home), Folder(world, world.bin)
    project.commit({".worktreeinclude": "copied.local\n"})
    counted = CountedProject(
        project, also='cat ~/rules "$HOME/more rules"/* >/dev/null', env_file="env.local"
    )
    project.write("env.local", "A=1\n"), project.write("copied.local", "1\n")
    home.write("rules", "1"), home.write("more rules/one", "1")
    project.new("first")
    project.new("same", env={"TERM_SESSION_ID": "another terminal"})
    assert counted.runs() == 1

    def damage():
        for file in world.fleet.glob("repos/*/results/*.json"):
            file.write_bytes(b"\xff{")

    changes = {
        "env-file": lambda: project.write("env.local", "A=2\n"),
        "included": lambda: project.write("copied.local", "2\n"),
        "set-up": lambda: project.write(CONFIG, project.read(CONFIG).replace("mkdir -p", "mkdir  -p")),
        "program": lambda: programs.write("lint", "#!/bin/sh\n", executable=True),
        "named-file": lambda: home.write("rules", "2"),
        "named-folder": lambda: home.write("more rules/one", "2"),
        "tag": lambda: project.git("tag", "v1"),
        "hours": lambda: age_results(world, 4 * 3600),
        "damage": damage,
        "variable": lambda: world.env.update(DB_SOCKET="other"),
    }
    for name, change in changes.items():
        change()
        project.new(name, None, "--yes")
        assert counted.runs() == 1, name


def test_a_red_baseline_is_run_once_and_answered_once(project):
    counted = CountedProject(project)
    project.commit({"bad-old": ""})
    for name in ("first", "second"):
        assert "bad-old" in project.refuses("new", name)
    assert "second had the same baseline" in project.output("advance", "first", "--anyway")
    third = project.new("third", {"bad-new": ""}, env={"CLAUDE_CODE_SESSION_ID": "one"})
    assert counted.runs() == 1 and project.feature("second").phase == third.phase == "implementing"
    [told] = (third.folder / "messages").glob("*.text")
    assert "already failed" in told.read_text() and "bad-old" in told.read_text()
    third.woodlot("ready", "--anyway")
    request = third.request()
    assert request["baselineFailure"] == "bad-old" and request["checksOutput"] == "bad-new\nbad-old"
    assert "Failing before the work began" in third.output("review")


def test_one_retry_of_a_red_baseline_runs_it_again_for_all(project, world):
    counted = CountedProject(project, also="test -e ~/database")
    project.refuses("new", "first"), project.refuses("new", "second")
    (world.home / "database").touch()
    project.woodlot("advance", "second")
    assert counted.runs() == 2 and project.feature("first").record["validationPassed"]
    assert "flaky before the work began" in project.feature("first").record["notes"][0]


def test_a_baseline_in_the_background_lets_work_begin_and_reports_later(project, world):
    counted = CountedProject(project, also="until test -e ~/go; do sleep 0.1; done", baseline="background")
    project.commit({"bad-old": ""})
    login = project.new("login", {"bad-mine": ""})
    assert (login.phase, login.record["validationPassed"]) == ("implementing", None)
    (world.home / "go").touch()
    counted.wait_for_background_checks()
    assert (login.record["validationPassed"], login.record["baselineFailure"]) == (False, "bad-old")
    assert login.record["status"] == "active" and counted.runs() == 1


def test_each_merge_sets_up_from_nothing_and_finds_nothing_of_the_last(project, world):
    leaves_files = 'test -z "$MERGE_TARGET" || touch left left.local .deps/left'
    counted = CountedProject(
        project, also=f"! ls left* .deps/left* 2>/dev/null | grep . && {{ {leaves_files}; }}"
    )
    for name in counted.approved(3):
        project.woodlot("merge", name, "--clean")
    assert (counted.set_ups(), counted.runs()) == (3, 3)
    assert project.git("worktree", "list").count("\n") == 0


def test_a_build_that_set_up_would_skip_is_never_left_from_the_last_merge(project):
    project.commit({".gitignore": "dist/\n", "app": "good\n"})
    project.configure(
        setup_script="test -d dist || { mkdir dist; cp app dist; }",
        validation_command="grep -q good dist/app",
    )
    project.approved("first", {"first": ""}).woodlot("merge")
    assert "did not land" in project.approved("broken", {"app": "bad\n"}).refuses("merge")


def test_a_pass_never_leans_on_a_dependency_that_the_tree_has_dropped(project):
    counted = CountedProject(project)
    project.woodlot("merge", *counted.approved(1, lambda _: {"app.needs": "second"}))
    project.approved("drop", {"deps.txt": "first\n"})  # its own worktree still has the install
    assert "did not land" in project.refuses("merge", "drop")


def test_a_persons_check_goes_before_an_agents(project, world):
    CountedProject(
        project, also="! test -e *.py || until test -e ~/go; do sleep 0.1; done", max_parallel_checks=1
    )
    holder = {"CLAUDE_CODE_SESSION_ID": "one"}
    features = {
        name: project.new(name, {f"{name}.py": ""}, env=holder if name == "agents" else {})
        for name in ("first", "agents", "mine")
    }
    started = []
    for name, feature in features.items():
        started.append(feature.start("ready", env=holder if name == "agents" else {}))
        until(
            lambda: (
                "first" in (world.home / "runs").read_text().split()[-1]
                and len((world.home / "runs").read_text().split()) == 2
            )
        )
        feature.wait_for(state="checking" if name == "first" else "queued")
    (world.home / "go").touch()
    assert [process.wait() for process in started] == [0, 0, 0]
    assert [line.rpartition("/")[2] for line in (world.home / "runs").read_text().split()[-2:]] == [
        "mine",
        "agents",
    ]


def test_a_request_can_be_read_while_it_is_checked_and_approval_waits(project, world):
    CountedProject(
        project, also="! test -e form.py || { touch ~/began; until test -e ~/go; do sleep 0.1; done; }"
    )
    login = project.new("login", {"form.py": "v1\n"})
    submitting = login.start("ready")
    until((world.home / "began").exists)
    request = login.request()
    assert (request["checksRunning"], request["checksPassed"]) == (True, None) and "+v1" in login.output(
        "diff"
    )
    approving = login.start("approve", "--request", request["request"])
    assert "Waiting for process" in approving.stderr.readline() and not login.record["approval"]
    (world.home / "go").touch()
    assert submitting.wait() == approving.wait() == 0 and login.request()["approved"]


def test_conflicts_merges_nothing_twice_and_sees_each_edit(project):
    first, second = (project.new(name, {"README.md": name}) for name in ("first", "second"))
    project.new("apart", {"other": "x"})

    def asked():
        done = project.woodlot("conflicts", "--json", "--verbose")
        clashing = [entry["name"] for entry in json.loads(done.stdout)["features"] if entry["withFeatures"]]
        return sorted(clashing), done.stderr.count("merge-tree")

    assert asked() == (["first", "second"], 1)
    assert asked() == (["first", "second"], 0)
    second.write("README.md", first.read("README.md"))
    assert asked() == ([], 1)


def test_an_earlier_pass_of_the_target_blames_nobody(project, world):
    first, second = CountedProject(project, also="! test -e ~/database-is-down").approved(2)
    project.woodlot("merge", first)
    (world.home / "database-is-down").touch()
    assert "main alone does not pass" in project.refuses("merge", second)


def test_a_baseline_after_a_set_up_that_failed_is_not_shared(project, world):
    project.commit({".gitignore": "installed\n"})
    project.configure(
        setup_script="test -e ~/online && touch installed", validation_command="test -e installed"
    )
    project.refuses("new", "first")
    project.refuses("advance", "first", "--anyway")
    (world.home / "online").touch()
    assert project.new("second").record["validationPassed"]
