"""Features that land together."""

import itertools
import shutil

import pytest

from support import faults
from support.depth import THOROUGH, cases
from support.runs import Counted
from support.waiting import until


def tips(project):
    """The files of each commit that main has pointed at."""
    return [project.files_on(commit) for commit in project.git("log", "-g", "--format=%H", "main").split()]


def failing_on_main(number):
    """So that it passes at ready, and fails only once merged."""
    return lambda at: {"app.needs": "second"} if at == number else {}


@pytest.mark.parametrize("strategy", ["merge", "squash", "rebase"])
def test_features_land_with_one_run_and_one_move_each_as_its_own_commit(project, strategy):
    counted = Counted(project, merge_strategy=strategy)
    names, moves = counted.approved(8 if strategy == "merge" else 3), len(tips(project))
    rows = project.json("merge", "--all", "--clean")
    assert (counted.runs(), len(tips(project))) == (1, moves + 1)
    assert [row["lifecycle"] for row in rows] == ["cleaned"] * len(names) and project.status() == ""
    for name in names:
        assert project.git("log", "--no-merges", "--format=%s", "--", f"{name}.txt") == f"Add {name}"


@pytest.mark.parametrize("culprit", cases(4, also=[0, 7]))
def test_a_culprit_among_8_is_found_in_6_runs_and_the_rest_land(project, culprit):
    counted = Counted(project)
    names = counted.approved(8, failing_on_main(culprit))
    project.commit({"deps.txt": "first\n"})
    rows = project.json("merge", *names, code=1)
    assert [row.get("kind") for row in rows] == [
        "checks_failed" if at == culprit else None for at in range(8)
    ]
    assert counted.runs() <= 6 and project.feature(names[culprit]).phase == "implementing"
    assert not any("app.needs" in files for files in tips(project))


def test_one_that_conflicts_with_an_earlier_one_goes_back_and_costs_no_run(project):
    counted = Counted(project)
    names = counted.approved(3, lambda at: {"README.md": str(at)} if at < 2 else {})
    assert [row.get("kind") for row in project.json("merge", *names, code=1)] == [None, "conflict", None]
    assert counted.runs() == 1


@pytest.mark.parametrize("count", [1, 2])
def test_a_flaky_check_lands_and_is_reported(project, count):
    counted = Counted(project, also='test -z "$MERGE_TARGET" || ! mkdir ~/failed-once 2>/dev/null')
    rows = project.json("merge", *counted.approved(count))
    assert [row["landing"]["flaky"] for row in rows] == [False, True][-count:]
    assert "flaky" in str(rows[-1]["warnings"]) and "flaky" in project.said("show", rows[-1]["name"])


def test_when_the_target_alone_fails_all_keep_their_approval(project):
    counted = Counted(project)
    names = counted.approved(3)
    project.commit({"bad-on-main": ""})
    assert project.refuses("merge", *names).count("main alone does not pass") == 3
    assert all(project.feature(name).record["approval"] for name in names)


def test_commands_that_are_waiting_share_a_run(project, world):
    counted = Counted(project, also='test -z "$MERGE_TARGET" || until test -e ~/go; do sleep 0.1; done')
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
    counted = Counted(
        project, also='test -z "$MERGE_TARGET" || echo late >$REPO_ROOT/.claude/worktrees/f1/late'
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
    Counted(project, also='test -z "$MERGE_TARGET" || test -z "$STRICT"')
    project.approved("lenient", {"a": ""})
    project.new("strict", {"b": ""}, env={"STRICT": "1"}).ok()
    project.commit({"later": ""})
    assert [row.get("kind") for row in project.json("merge", "lenient", "strict", code=1)] == [
        None,
        "checks_failed",
    ]
