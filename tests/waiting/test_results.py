"""A check is never run twice, and what is remembered or kept never gives a wrong answer."""

import json
import shutil

import pytest

from support.depth import cases
from support.runs import Counted
from support.waiting import until


def test_a_tree_is_checked_once_at_ready_and_the_review_says_when_and_where(project, world):
    counted = Counted(project, also="! test -e form.py || touch ~/checked")
    world.wrap_git("rm ~/checked 2>/dev/null && sleep 1")  # so the result is stored in a later second
    login = project.in_review("login", {"form.py": "v1"})
    first = login.request()
    assert counted.runs() == 2 and first["checksWhere"] == "the worktree of login"
    login.woodlot("revise")
    assert "Not running validation again" in login.said("ready")
    assert counted.runs() == 0 and first["checksAt"] in login.said("review")
    login.woodlot("ready", "--no-cache")
    assert counted.runs() == 1


def test_a_tree_that_passed_at_landing_needs_no_baseline(project):
    counted = Counted(project)
    project.woodlot("merge", *counted.approved(1))
    assert counted.runs() == 1  # a pass in the worktree does not let it land
    assert project.new("next").record["validationPassed"] and counted.runs() == 0
    project.new("fresh", None, "--no-cache")
    assert counted.runs() == 1


@pytest.mark.parametrize("change", ["env_file", "included", "variable", "set-up", "a day", "damage"])
def test_a_result_is_not_used_once_what_it_depends_on_has_changed(project, world, change):
    project.commit({".worktreeinclude": "copied.local\n"})
    counted = Counted(project, env_file="env.local")
    project.write("env.local", "A=1\n"), project.write("copied.local", "1\n")
    project.new("first"), project.new("same", env={"TERM_SESSION_ID": "another terminal"})
    assert counted.runs() == 1
    [file] = world.fleet.glob("repos/*/results/*")
    if change in ("env_file", "included"):
        project.write("env.local" if change == "env_file" else "copied.local", "A=2\n")
    elif change == "set-up":
        config = project.root / ".agents/.worktree-config.toml"
        config.write_text(config.read_text().replace("mkdir -p", "mkdir  -p"))
    elif change == "a day":
        filed = json.loads(file.read_text())
        filed["result"]["at"] -= 86401
        file.write_text(json.dumps(filed))
    elif change == "damage":
        file.write_bytes(b"\xff{")
    project.new("second", None, "--yes", env={"DB_SOCKET": "other"} if change == "variable" else {})
    assert counted.runs() == 1


def test_a_failure_at_ready_is_not_remembered_and_ends_an_earlier_pass(project, world):
    Counted(project, also="! test -e ~/broken")
    login = project.in_review("login", {"form.py": "v1"})
    (world.home / "broken").touch()
    login.refuses("ready", "--no-cache")
    login.refuses("ready")
    (world.home / "broken").unlink()
    login.woodlot("ready")


def test_a_red_baseline_is_run_once_and_answered_once(project):
    counted = Counted(project)
    project.commit({"bad-old": ""})
    for name in ("first", "second"):
        assert "bad-old" in project.refuses("new", name)
    assert "second had the same baseline" in project.said("advance", "first", "--anyway")
    third = project.new("third", {"bad-new": ""}, env={"CLAUDE_CODE_SESSION_ID": "one"})
    assert counted.runs() == 1 and project.feature("second").phase == third.phase == "implementing"
    [told] = (third.folder / "messages").glob("*.text")
    assert "already failed" in told.read_text() and "bad-old" in told.read_text()
    third.woodlot("ready", "--anyway")
    request = third.request()
    assert request["baselineFailure"] == "bad-old" and request["checksOutput"] == "bad-new\nbad-old"
    assert "Failing before the work began" in third.said("review")


def test_one_retry_of_a_red_baseline_runs_it_again_for_all(project, world):
    counted = Counted(project, also="test -e ~/database")
    project.refuses("new", "first"), project.refuses("new", "second")
    (world.home / "database").touch()
    project.woodlot("advance", "second")
    assert counted.runs() == 2 and project.feature("first").record["validationPassed"]


def test_a_baseline_in_the_background_lets_work_begin_and_reports_later(project, world):
    counted = Counted(project, also="until test -e ~/go; do sleep 0.1; done", baseline="background")
    project.commit({"bad-old": ""})
    login = project.new("login", {"bad-mine": ""})
    assert (login.phase, login.record["validationPassed"]) == ("implementing", None)
    (world.home / "go").touch()
    counted.settle()
    assert (login.record["validationPassed"], login.record["baselineFailure"]) == (False, "bad-old")
    assert login.record["status"] == "active" and counted.runs() == 1


def test_three_merges_set_up_cold_once_and_find_nothing_of_each_other(project, world):
    counted = Counted(
        project, also='! ls left* 2>/dev/null && { test -z "$MERGE_TARGET" || touch left left.local; }'
    )
    for name in counted.approved(3):
        project.woodlot("merge", name, "--clean")
    assert (counted.cold_set_ups(), counted.runs()) == (1, 3)
    assert project.git("worktree", "list").count("\n") == 0


def test_a_pass_never_leans_on_a_dependency_that_the_tree_has_dropped(project):
    counted = Counted(project)
    project.woodlot("merge", *counted.approved(1, lambda _: {"app.needs": "second"}))
    project.approved("drop", {"deps.txt": "first\n"})  # its own worktree still has the install
    assert "did not land" in project.refuses("merge", "drop")


def test_a_failure_that_only_the_warm_checkout_has_blames_nobody(project):
    counted = Counted(
        project, setup_script="test -d .deps || { mkdir .deps; cd .deps; touch $(cat ../deps.txt); }"
    )
    project.woodlot("merge", *counted.approved(1))
    login = project.new(
        "login", {"deps.txt": "first\nsecond\nthird\n", "app.needs": "third", ".deps/third": ""}
    )
    login.ok()
    project.woodlot("merge", "login")


@pytest.mark.parametrize("harm", cases("index", "edited", also=["deleted", "note"]))
def test_a_damaged_warm_checkout_costs_only_time(project, world, harm):
    counted = Counted(project, also="grep -q Shop README.md")
    first, second = counted.approved(2)
    project.woodlot("merge", first)
    [shelf] = world.fleet.glob("repos/*/shelves/woodlot-shelf-*")
    if harm == "deleted":
        shutil.rmtree(shelf / "files")
    else:
        files = {"index": "index", "edited": "files/README.md", "note": "../warm.json"}
        (shelf / files[harm]).write_text("rubbish")
    (shelf / "files").exists() and (shelf / "files/bad-planted").touch()
    assert "flaky" not in project.said("merge", second) and counted.runs() == 2


def test_a_merged_result_is_checked_ahead_once_so_that_the_merge_runs_nothing(project):
    counted = Counted(project, check_ahead=True)
    login = project.new("login", {"form.py": "v1"})
    project.commit({"later": ""})
    login.ok()
    counted.settle()
    assert counted.runs() == 3
    project.woodlot("merge", "login")
    assert counted.runs() == 0 and project.has("form.py")


def test_a_check_ahead_gives_way_to_a_person(project, world):
    slow = 'test -z "$MERGE_TARGET" || ! test -e slow.py || { touch ~/began; sleep 300; }'
    Counted(project, also=slow, check_ahead=True, max_parallel_checks=1)
    other = project.new("other", {"other.py": "v1"})
    project.in_review("slow", {"slow.py": "v1"})
    until((world.home / "began").exists)
    other.ok()
    project.woodlot("merge", "other")
    assert not world.running("sleep", "300") and project.feature("slow").show()["state"] == "needs review"


def test_a_persons_check_goes_before_an_agents(project, world):
    Counted(project, also="! test -e *.py || until test -e ~/go; do sleep 0.1; done", max_parallel_checks=1)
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
    Counted(project, also="! test -e form.py || { touch ~/began; until test -e ~/go; do sleep 0.1; done; }")
    login = project.new("login", {"form.py": "v1\n"})
    submitting = login.start("ready")
    until((world.home / "began").exists)
    request = login.request()
    assert (request["checksRunning"], request["checksPassed"]) == (True, None) and "+v1" in login.said("diff")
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


def test_what_a_check_wrote_among_the_installs_is_not_there_for_the_next(project):
    counted = Counted(
        project, also='test -z "$MERGE_TARGET" || { ! test -e .deps/built && touch .deps/built; }'
    )
    for name in counted.approved(2):
        assert "flaky" not in project.said("merge", name)


def test_a_pass_never_leans_on_what_set_up_built_from_a_deleted_source(project):
    project.commit({"util.js": ""})
    counted = Counted(project, setup_script="mkdir -p .deps; cp *.js .deps; true")
    project.woodlot("merge", *counted.approved(1, lambda _: {"app.needs": "util.js"}))
    drop = project.new("drop")
    drop.git("rm", "-q", "util.js")
    drop.ok()
    assert "did not land" in project.refuses("merge", "drop")


def test_new_attributes_apply_in_the_warm_checkout(project):
    counted = Counted(project, also="! grep -q \"$(printf '\\r')\" README.md")
    project.woodlot("merge", *counted.approved(1))
    project.approved("crlf", {".gitattributes": "README.md text eol=crlf\n"})
    assert "did not land" in project.refuses("merge", "crlf")


def test_an_earlier_pass_of_the_target_blames_nobody(project, world):
    first, second = Counted(project, also="! test -e ~/database-is-down").approved(2)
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
