"""Each command is killed, or meets a full disk, at every one of its steps. The same command then finishes it."""

import itertools
import shutil
import subprocess

import pytest

from support import faults
from support.stress.run import Stress
from support.thorough import THOROUGH

WORK = {"form.py": "v1\n", "README.md": "edited\n", "deep/er/file.py": "x\n"}


def before_new(project):
    project.woodlot("init")
    return ["new", "login"]


def before_approve(project):
    return ["approve", "login", "--request", project.in_review("login", WORK).request()["request"]]


def before_merge(project):
    project.configure(validation_command="true", merge_strategy="squash")
    project.approved("login", WORK)
    project.commit({"upstream.py": "x\n"})
    project.write("mine.txt", "an unrelated edit\n")
    return ["merge", "login"]


def before_update(project):
    project.approved("login", WORK)
    project.commit({"upstream.py": "x\n", "more.py": "y\n"})
    return ["update", "login"]


def before_clean(project):
    project.approved("login", WORK).woodlot("merge")
    return ["clean", "login"]


def before_abandon(project):
    login = project.new("login", WORK | {".env": "secret\n"})
    login.commit({"committed.py": "c\n"})
    return ["abandon", "login"]


def before_restore(project):
    project.woodlot(*before_abandon(project))
    return ["restore", "login"]


def outcome(project, world):
    """Everything that must be the same however the command got to its end."""
    record = world.registry()["features"]["login"]
    checkouts = [folder for folder in (project, project.feature("login")) if folder.root.exists()]
    places = [project.root, *project.root.glob(".git/woodlot/trash/*/worktree")]
    own = {".git", "worktree-status.toml"}
    return {
        "record": [record[key] for key in ("lifecycle", "status", "removing", "updating")],
        "events": [(event["event"], event.get("lifecycle"), event.get("phase")) for event in world.events()],
        "history": {branch: project.git("log", "--format=%T %s", branch) for branch in project.branches()},
        "status": [folder.status() for folder in checkouts],
        "files": [
            {
                str(name): file.read_bytes()
                for file in place.rglob("*")
                if file.is_file()
                and file.suffix != ".woodlot-tmp"
                and own.isdisjoint((name := file.relative_to(place)).parts)
            }
            for place in places
        ],
        "worktrees": project.git("worktree", "list").count("\n"),
        "locks": list(project.root.glob(".git/**/*.lock")),
        "fsck": project.git("fsck", "--no-dangling"),
    }


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize(
    "prepare",
    [before_new, before_approve, before_merge, before_update, before_clean, before_abandon, before_restore],
)
def test_a_repeat_finishes_the_command_after_a_fault_at_any_step(project, world, prepare, fault):
    args = prepare(project)
    saved = world.scratch / "saved"
    shutil.copytree(world.root, saved, symlinks=True)
    project.woodlot(*args)
    expected = outcome(project, world)

    for step in itertools.count() if THOROUGH else itertools.count(step=4):
        world.kill_everything()  # a supervisor would write to the folder while it is replaced
        shutil.rmtree(world.root)
        shutil.copytree(saved, world.root, symlinks=True)
        hit = world.run("faults", fault, step, *args, cwd=project.root, code=None)
        if hit.returncode == faults.PAST_THE_END:
            break
        if fault == "kill" or hit.returncode != 0:
            assert hit.returncode == -9 if fault == "kill" else "No space left on device" in hit.stderr, (
                hit.stderr
            )
            project.woodlot(*args)
        else:
            project.woodlot("list")  # only something derived was lost, which any command makes good
        assert outcome(project, world) == expected, f"after a fault at step {step}"
    assert step >= 4


def test_random_kills_lose_nothing(world):
    report = Stress(world, seed=1, writers=3, kill_chance=0.5).run(operations=60 if THOROUGH else 40)
    assert report.losses == [] and report.killed.total() >= 5


def kill_git_once_at_read_tree(project, world):
    world.kill_git_once("read-tree*", first=f"touch {project.root}/.git/worktrees/login/index.lock")


def test_the_lock_file_of_a_git_that_alone_was_killed_is_cleared(project, world):
    login = project.new("login", WORK)
    kill_git_once_at_read_tree(project, world)
    assert "killed by signal 9" in login.refuses("ready")
    login.woodlot("ready")
    assert login.phase == "human-manual-review"


def test_an_editors_idle_git_does_not_keep_a_dead_lock_file(project, world):
    login = project.new("login", WORK)
    reader = subprocess.Popen(
        ["git", "cat-file", "--batch"], cwd=project.root, env=world.env, stdin=subprocess.PIPE
    )
    with reader:
        kill_git_once_at_read_tree(project, world)
        assert "killed by signal 9" in login.refuses("ready")
        login.woodlot("ready")
