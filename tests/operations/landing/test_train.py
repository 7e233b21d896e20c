"""Features that land together."""

import itertools
import json
import shutil

import pytest

from support import faults
from support.counting import CountedProject
from support.project import CONFIG
from support.thorough import THOROUGH, cases
from support.waiting import until


def tips(project):
    """The files of each commit that main has pointed at."""
    return [project.files_on(commit) for commit in project.git("log", "-g", "--format=%H", "main").split()]


def failing_on_main(number):
    """So that it passes at ready, and fails only once merged."""
    return lambda at: {"app.needs": "second"} if at == number else {}


@pytest.mark.parametrize("strategy", ["merge", "squash", "rebase"])
def test_features_land_with_one_run_and_one_move_each_as_its_own_commit(project, strategy):
    counted = CountedProject(project, merge_strategy=strategy)
    names, moves = counted.approved(8 if strategy == "merge" else 3), len(tips(project))
    rows = project.json("merge", "--all", "--clean")
    assert (counted.runs(), len(tips(project))) == (1, moves + 1)
    assert [row["lifecycle"] for row in rows] == ["cleaned"] * len(names) and project.status() == ""
    for name in names:
        assert project.git("log", "--no-merges", "--format=%s", "--", f"{name}.txt") == f"Add {name}"


@pytest.mark.parametrize("culprit", cases(4, also=[0, 1, 2, 3, 5, 6, 7]))
def test_a_culprit_among_8_is_found_in_6_runs_and_the_rest_land(project, culprit):
    counted = CountedProject(project)
    names = counted.approved(8, failing_on_main(culprit))
    project.commit({"deps.txt": "first\n"})
    rows = project.json("merge", *names, code=1)
    assert [row.get("kind") for row in rows] == [
        "checks_failed" if at == culprit else None for at in range(8)
    ]
    assert counted.runs() <= 6 and project.feature(names[culprit]).phase == "implementing"
    assert not any("app.needs" in files for files in tips(project))


def test_one_that_conflicts_with_an_earlier_one_goes_back_and_the_rest_land(project):
    counted = CountedProject(project)
    names = counted.approved(3, lambda at: {"README.md": str(at)} if at < 2 else {})
    assert [row.get("kind") for row in project.json("merge", *names, code=1)] == [None, "conflict", None]
    assert project.has("f2.txt") and project.feature("f1").phase == "implementing"


def test_a_flaky_feature_keeps_its_approval_and_holds_back_nobody_else(project):
    fails_first_time = "! mkdir ~/$(git rev-parse HEAD^{tree}) 2>/dev/null"
    counted = CountedProject(
        project, also=f'test -z "$MERGE_TARGET" || ! test -e f1.txt || {fails_first_time}'
    )
    rows = project.json("merge", *counted.approved(3), code=1)
    assert [row.get("kind") for row in rows] == [None, "checks_failed", None] and "flaky" in rows[1]["error"]
    assert project.feature("f1").record["approval"] and not project.has("f1.txt")


@pytest.mark.quick
def test_a_feature_that_tightens_the_check_binds_the_next_one(project):
    project.configure(validation_command="true")
    project.approved("a", {CONFIG: 'check_ahead = false\nvalidation_command = "test ! -e b"\n'})
    project.approved("b", {"b": ""})
    assert [row.get("kind") for row in project.json("merge", "a", "b", code=1)] == [None, "not_permitted"]
    project.woodlot("trust")
    assert "did not land" in project.refuses("merge", "b")


@pytest.mark.parametrize("command", ["sh check.sh", "sh $REPO_ROOT/check.sh"])
def test_a_feature_that_changes_the_checks_script_shares_no_run(project, command):
    project.commit({"check.sh": "! test -e a -a -e m\n"})
    project.configure(validation_command=command)
    project.approved("a", {"a": ""})
    project.approved("loosen", {"check.sh": "true\n"})
    project.commit({"m": ""})
    assert [row.get("kind") for row in project.json("merge", "a", "loosen", code=1)] == [
        "checks_failed",
        None,
    ]


def test_a_feature_that_has_landed_is_reported_so_when_the_next_ones_check_is_killed(project, world):
    kills_its_monitor = 'test -z "$MERGE_TARGET" || ! test -e b || kill -9 $PPID'
    project.configure(
        validation_command=kills_its_monitor, confine="never", hooks={"post_merged": "echo ran >>~/post"}
    )
    for name in ("a", "b"):
        project.approved(name, {name: ""})
    assert [row.get("kind") for row in project.json("merge", "a", "b", code=1)] == [None, "external"]
    assert (world.home / "post").read_text() == "ran\n" and project.feature("b").record["approval"]


@pytest.mark.thorough
def test_each_merge_hook_runs_once_and_in_order_however_many_commands_wait(project, world):
    waits = 'test -z "$MERGE_TARGET" || until test -e ~/go; do sleep 0.1; done'
    hooks = {f"{when}_merged": f"echo {when} $WORKTREE_BRANCH >>~/hooks" for when in ("pre", "post")}
    counted = CountedProject(project, also=waits, hooks=hooks)
    names = counted.approved(3, failing_on_main(2))
    project.commit({"deps.txt": "first\n"})
    started = [project.start("merge", name) for name in names]
    until(lambda: len(list(world.fleet.glob("repos/*/waiting/[!.]*"))) == 3)
    (world.home / "go").touch()
    assert [process.wait() for process in started] == [0, 0, 1]
    assert sorted((world.home / "hooks").read_text().splitlines()) == [
        *(f"post worktree-{name}" for name in names[:2]),
        *(f"pre worktree-{name}" for name in names),
    ]


def test_your_edit_that_is_in_the_way_is_refused_before_any_check_and_holds_back_nobody_else(project):
    counted = CountedProject(project)
    names = counted.approved(2, lambda at: {"README.md": "theirs"} if at == 0 else {})
    project.write("README.md", "mine")
    assert "would overwrite your changes" in project.refuses("merge", names[0]) and counted.runs() == 0
    assert [row.get("kind") for row in project.json("merge", *names, code=1)] == ["conflict", None]


def test_merge_all_does_not_choose_between_two_approved_attempts(project, world):
    for name in ("try-1", "try-2", "other"):
        project.approved(name, {name: ""})
    registry = world.registry()
    for name in ("try-1", "try-2"):
        registry["features"][name]["attemptOf"] = "try"
    (world.fleet / "registry.json").write_text(json.dumps(registry))
    assert project.refuses("merge", "--all").count("which is approved too") == 2
    assert project.files_on("main") == {"README.md", "other"}
    project.woodlot("merge", "try-1")
    assert "try-1, which has landed" in project.refuses("merge", "--all")
    assert "try-1, which has landed" in project.woodlot("merge", "try-2").stderr


def test_when_the_target_alone_fails_all_keep_their_approval(project):
    counted = CountedProject(project)
    names = counted.approved(3)
    project.commit({"bad-on-main": ""})
    assert project.refuses("merge", *names).count("main alone does not pass") == 3
    assert all(project.feature(name).record["approval"] for name in names)


def test_commands_that_are_waiting_share_a_run(project, world):
    counted = CountedProject(
        project, also='test -z "$MERGE_TARGET" || until test -e ~/go; do sleep 0.1; done'
    )
    names, started = counted.approved(4), []
    for name in names:
        started.append(project.start("merge", name))
        until(
            lambda: (
                len(list(world.fleet.glob("repos/*/waiting/[!.]*"))) == len(started)
                and (world.home / "runs").exists()
            )
        )
    started.pop().terminate()  # whoever gives up is not taken along
    until(lambda: len(list(world.fleet.glob("repos/*/waiting/[!.]*"))) == 3)
    (world.home / "go").touch()
    assert [process.communicate()[0] for process in started] == [
        f"Merged {name} into main\n" for name in names[:3]
    ]
    assert counted.runs() == 2 and not project.has("f3.txt")


def test_an_edit_during_the_trains_check_holds_back_only_that_feature(project):
    counted = CountedProject(
        project,
        also='test -z "$MERGE_TARGET" || echo late >$REPO_ROOT/.claude/worktrees/f1/late',
        confine="never",
    )
    assert [row.get("kind") for row in project.json("merge", *counted.approved(3), code=1)] == [
        None,
        "conflict",
        None,
    ]
    assert not project.has("f1.txt") and project.has("f2.txt")


def test_a_kill_at_any_step_lands_all_or_nothing_and_a_repeat_finishes(project, world):
    project.configure(validation_command="true")
    for name in ("a", "b"):
        project.approved(name, {name: name})
    saved = shutil.copytree(world.root, world.scratch / "saved", symlinks=True)
    for step in itertools.count(0, 1 if THOROUGH else 3):
        world.kill_everything()
        shutil.rmtree(world.root)
        shutil.copytree(saved, world.root, symlinks=True)
        if (
            world.run("faults", "kill", step, "merge", "a", "b", cwd=project.root, code=None).returncode
            == faults.PAST_THE_END
        ):
            break
        assert project.files_on("main") & {"a", "b"} in (set(), {"a", "b"})
        project.woodlot("merge", "a", "b")
        assert (project.read("a"), project.read("b"), project.status()) == ("a", "b", "")
        assert [event["feature"] for event in world.events() if event["event"] == "done"] == ["a", "b"]
    assert step > 10


def test_each_feature_is_judged_in_its_own_environment(project):
    CountedProject(project, also='test -z "$MERGE_TARGET" || test -z "$STRICT"')
    project.approved("lenient", {"a": ""})
    project.new("strict", {"b": ""}, env={"STRICT": "1"}).submit_and_approve()
    project.commit({"later": ""})
    assert [row.get("kind") for row in project.json("merge", "lenient", "strict", code=1)] == [
        None,
        "checks_failed",
    ]
