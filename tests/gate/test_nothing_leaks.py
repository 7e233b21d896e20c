"""Processes end, logs and git's storage stay small, secrets stay private, and no state is a dead end."""

import os
import shutil

import psutil
import pytest

from support.hook import HookSession
from support.waiting import until

LARGE = 24_000_000


def test_a_read_only_folder_that_set_up_leaves_stops_no_merge(project):
    project.commit({".gitignore": "cache/\n"})
    project.configure(
        setup_script="mkdir -p cache/mod; touch cache/mod/f; chmod -R a-w cache", validation_command="true"
    )
    for name in "ab":
        project.approved(name, {name: ""})
    project.commit({"m": ""})
    assert "warning" not in project.without_root("merge", "a", "b").stderr
    assert project.git("worktree", "list").count("\n") == 2


def test_a_server_that_outlives_its_agent_is_named_by_show_and_ended_by_stop(project, world):
    a = project.agent("a", "setsid sleep 301 & sleep 0.5; exit 3", settings={"setup_script": "sleep 302 &"})
    a.wait_for(state="crashed")
    assert "sleep 301" in a.woodlot("show").stdout
    a.woodlot("stop")
    assert not world.running("sleep", "301") and world.running("sleep", "302")
    project.woodlot("abandon", "a")
    assert not world.running("sleep", "302")


def test_a_log_keeps_the_head_and_the_tail_of_a_flood(project):
    project.configure(
        validation_command="echo first; yes $(seq -s, 99) | head -c 300000000; echo; echo 7 passed in 1s"
    )
    a = project.new("a")
    log = (a.folder / "log").read_text()
    assert len(log) < 1_001_000 and "\nfirst\n" in log and log.endswith("7 passed in 1s\n")
    assert a.record["validationSummary"] == "7 tests passed"


def stored(project):
    return sum(file.stat().st_size for file in (project.root / ".git/objects").rglob("*"))


def test_only_ready_stores_a_large_file(project):
    a = project.new("a", {"big": os.urandom(LARGE)})
    assert "too large to show before `ready`: big" in a.output("diff")
    assert "has not landed: big" in a.refuses("clean")
    project.commit({"m": ""})
    a.woodlot("update")
    assert stored(project) < LARGE
    a.submit_and_approve()
    assert a.shown_files() == ["big"]


def test_looking_for_merged_features_or_for_a_change_since_approval_stores_nothing(project):
    a = project.approved("a", {"a": ""})
    a.write("big", os.urandom(LARGE))
    project.woodlot("clean", "--all")
    assert a.show()["state"] == "needs review" and "approved it: big" in a.refuses("merge")
    assert stored(project) < LARGE


def test_an_update_finishes_though_a_submodule_cannot_be_reached(project, world):
    a = project.new("a", {"a": ""})
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    project.commit({".gitmodules": f'[submodule "lib"]\npath = lib\nurl = {world.root}/nowhere\n'})
    assert "The update goes on" in a.output("update")
    project.git("revert", "--no-edit", "HEAD")
    a.woodlot("update")
    a.woodlot("ready")
    assert a.shown_files() == ["a"]


@pytest.mark.parametrize(
    ("folder", "file"), [("features", "byproducts.json"), ("environments", "environment.json")]
)
def test_a_job_that_fails_answers_the_agent_and_calls_a_person(project, world, folder, file):
    damage = f"echo '{{' > $WOODLOT_HOME/{folder}/$WOODLOT_OWNER/{file}"
    a = project.agent(
        "a", f"touch a; {damage}; woodlot ready > {world.root}/said 2>&1; sleep 60", "--no-confine"
    )
    until(lambda: a.record["block"], timeout=40)
    until(lambda: "A person has been called" in (world.root / "said").read_text())
    assert project.json("list")[0]["needsPerson"] and file in project.woodlot("doctor", code=1).stdout
    project.woodlot("doctor", "--fix", "--yes")
    a.woodlot("advance")
    assert a.phase == "human-manual-review"


def test_a_worktree_whose_index_is_damaged_can_be_abandoned_and_restored(project):
    project.configure(cleanup_script="git clean -fdx")
    a = project.new("a", {"a": "x"})
    project.write(".git/worktrees/a/index", "")
    assert "doctor --fix" in a.refuses("ready") and a.show()["state"] == "damaged"
    project.woodlot("abandon", "a")
    project.woodlot("restore", "a")
    assert a.read("a") == "x"


def test_work_under_a_generators_git_init_is_not_cleaned_and_comes_back(project):
    a = project.new("a", {"work": "x"})
    (a.root / ".git").unlink()
    a.git("init", "-q")
    assert "woodlot restore a" in project.refuses("clean", "a")
    project.woodlot("abandon", "a")
    assert "set-aside" in project.output("restore", "a") and a.status() == "?? work"


@pytest.mark.parametrize("verb", ["clean", "abandon"])
def test_a_merged_feature_of_a_deleted_repository_can_be_closed(project, world, verb):
    project.configure(
        hooks={"pre_cleaned": "true", "post_cleaned": "true"}, cleanup_script="true", worktree_dir=".."
    )
    project.approved("a", {"a": ""}).woodlot("merge")
    shutil.rmtree(project.root)
    world.run("woodlot", verb, "a")
    assert world.run("woodlot", "list", "--json").stdout == "[]\n"


def test_two_fleets_in_one_repository_both_stay_guarded(project, world):
    a, two = project.new("a"), {"WOODLOT_HOME": str(world.root / "two")}
    b = project.woodlot("new", "b", env=two).stdout.strip()
    for worktree in (a.root, b):
        assert any(
            hook.write(f"{worktree}/worktree-status.toml") for hook in HookSession.of_each_fleet(project)
        )
    project.woodlot("doctor")
    project.woodlot("doctor", env=two)


@pytest.mark.parametrize("ending", ["sleep 60", "true"])
def test_all_that_a_check_started_ends_with_it(project, world, ending):
    daemon = f"(setsid env -i sh -c 'echo $$ > {world.root}/pid; exec sleep 300' &); sleep 301 &"
    wait = f"until test -s {world.root}/pid; do sleep 0.05; done"
    project.configure(validation_command=f"{daemon} {wait}; {ending}", baseline_command="", script_timeout=2)
    project.new("a", {"a": ""}).woodlot("ready", code=int(ending != "true"))
    pid = int((world.root / "pid").read_text())
    if outlived := psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie":
        os.kill(pid, 9)
    assert not outlived and not world.running("sleep", "301")


def test_a_script_ends_when_woodlot_is_killed(project, world):
    project.configure(validation_command="sleep 303", baseline_command="")
    checking = project.new("a", {"a": ""}).start("ready")
    until(lambda: world.running("sleep", "303"))
    checking.kill()
    until(lambda: not world.running("sleep", "303"), timeout=15)


def test_what_a_trials_set_up_started_ends_with_the_trial(project, world):
    project.configure(setup_script="sleep 300 &", validation_command="true")
    project.approved("a", {"a": ""})
    project.commit({"m": ""})
    project.woodlot("merge", "a")
    assert [process.cwd() for process in world.processes() if process.name() == "sleep"] == [
        str(project.feature("a").root)
    ]


def test_a_hook_may_start_an_agent_that_outlives_it(project):
    agents = {"sh": {"command": ["sleep", "304"]}}
    project.configure(
        agents=agents, hooks={"post_merged": 'cd "$REPO_ROOT" && woodlot spawn next --agent sh'}
    )
    project.approved("a", {"a": ""}).woodlot("merge")
    until(lambda: project.world.running("sleep", "304"))


def test_a_pull_request_has_no_command_and_no_task(project, github):
    project.configure(validation_command="DB_PASSWORD=hunter2 true")
    project.git("push", "-q", "origin", "main")
    project.woodlot("new", "a", "Add a form\nThe staging password is swordfish")
    a = project.feature("a")
    a.write("a", "")
    a.submit_and_approve()
    a.woodlot("pr")
    [pull] = github.pulls
    assert "passed" in pull["body"] and "hunter2" not in str(pull) and "swordfish" not in str(pull)


def test_gits_config_never_leads_into_a_checkout_that_is_gone(world):
    project = world.project(files={".gitattributes": "*.nb filter=strip\n", ".gitignore": ".tools\n"})
    project.configure(
        setup_script="mkdir .tools; cp /bin/cat .tools; git config filter.strip.clean $PWD/.tools/cat;"
        " git config filter.strip.smudge cat; git config filter.strip.required true",
        validation_command="true",
    )
    project.approved("first", {"a.nb": "a"})
    second = project.new("second", {"b.nb": "b"})
    project.woodlot("merge", "first", "--clean")
    second.submit_and_approve()
    assert "filter.strip.clean" in project.output(
        "merge", "second", "--clean"
    )  # no checkout has the tool now


def test_what_a_script_left_is_not_named_as_the_folder_that_has_the_work(project):
    project.configure(
        setup_script="mkdir -p src/__pycache__; cd src/__pycache__; touch a b c d x.pyc ../y.pyc"
    )
    assert (
        "src/__pycache__/ (4 files), 2 compiled Python files"
        in project.in_review("login", {"src/form.py": "v1"}).notes()
    )
