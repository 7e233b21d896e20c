"""`doctor --fix` mends what it finds, and an approved feature then merges."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from support.project import Folder, Project
from support.waiting import until
from support.world import INSTALLED_BIN

ADMIN = ".git/worktrees/a"


def spoil_one_record(project, world):
    registry = world.registry()
    registry["features"]["a"]["status"] = 7
    (world.fleet / "registry.json").write_text(json.dumps(registry))


def git_init_in_worktree(project, world):
    (project.feature("a").root / ".git").unlink()
    project.feature("a").git("init", "-q")


DAMAGE = {
    "an empty registry": lambda project, world: (world.fleet / "registry.json").write_text(""),
    "a deleted registry": lambda project, world: (world.fleet / "registry.json").unlink(),
    "a spoilt record": spoil_one_record,
    "a worktree moved by git": lambda project, world: project.git(
        "worktree", "move", "-ff", "a", world.root / "far"
    ),
    "a worktree moved by hand": lambda project, world: project.feature("a").root.rename(world.root / "far"),
    "an empty index": lambda project, world: project.write(f"{ADMIN}/index", ""),
    "an empty HEAD": lambda project, world: project.write(f"{ADMIN}/HEAD", ""),
    "an empty branch": lambda project, world: project.write(".git/refs/heads/worktree-a", ""),
    "an empty link": lambda project, world: project.feature("a").write(".git", ""),
    "a deleted git directory": lambda project, world: shutil.rmtree(project.root / ADMIN),
    "a repository in place of the link": git_init_in_worktree,
    "a launcher that cannot load": lambda project, world: (world.fleet / "hook/woodlot-hook.py").write_text(
        "import x"
    ),
}


def everything_in(folder):
    """But the hook's cache, which any call of it renews."""
    return {
        file: file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file() and file.name != "features.json"
    }


@pytest.mark.parametrize("damage", DAMAGE)
def test_doctor_changes_nothing_and_fix_mends(project, world, damage):
    project.approved("a", {"a": "approved\n"})
    DAMAGE[damage](project, world)
    before = everything_in(world.root)
    assert "--fix` mends" in world.run("woodlot", "doctor", code=1).stdout
    assert "--yes" in world.run("woodlot", "doctor", "--fix", code=1).stderr
    assert "needs a person" in project.refuses("doctor", "--fix", "--yes", env={"CLAUDECODE": "1"})
    assert everything_in(world.root) == before

    mended = json.loads(world.run("woodlot", "doctor", "--fix", "--yes", "--json").stdout)
    assert mended["mended"] and not mended["findings"]

    project.woodlot("merge", "a", "--clean")
    assert project.read("a") == "approved\n"
    assert [event["event"] for event in world.events()].count("spawned") == 1


def test_the_damaged_registry_is_kept_and_a_terminal_is_asked(project, world):
    project.new("a")
    (world.fleet / "registry.json").write_text('{"version": 1, "feat')
    assert "doctor --fix" in project.refuses("list")
    terminal = world.terminal("woodlot doctor --fix", project.root)
    for times, answer in enumerate("yn", start=1):
        terminal.shows("Do that? [y/N]", times)
        terminal.answer(answer)
    terminal.shows("[exit 1]")
    assert [file.read_text() for file in world.fleet.glob("registry.damaged-*")] == ['{"version": 1, "feat']
    assert world.registry()["features"] == {}


@pytest.mark.quick
def test_a_whole_fleet_folder_is_rebuilt_in_the_repository(project, world):
    project.approved("a", {"a": ""})
    shutil.rmtree(world.fleet)
    project.woodlot("doctor", "--fix", "--yes")
    project.woodlot("merge", "a")


@pytest.mark.parametrize("worktree_dir", [".claude/worktrees", "../{repo}.worktrees"])
@pytest.mark.parametrize("closed_meanwhile", [False, True])
def test_a_moved_repository_is_followed(project, world, worktree_dir, closed_meanwhile):
    project.configure(validation_command="true", worktree_dir=worktree_dir)
    project.approved("a", {"a": ""})
    project.new("trashed", {"t": ""}).woodlot("abandon")
    (world.root / "elsewhere").mkdir()
    moved = Project(world, project.root.rename(world.root / "elsewhere/store"))
    assert "doctor --fix" in moved.refuses("merge", "a")
    if closed_meanwhile:
        world.run("woodlot", "doctor", "--fix", "--yes")
        assert moved.json("list") == []

    moved.woodlot("doctor", "--fix", "--yes")

    moved.woodlot("merge", "a")
    moved.woodlot("restore", "trashed")
    assert moved.has("a") and moved.feature("trashed").status() == "?? t"


def test_a_scratch_worktree_that_a_kill_left_is_removed_with_its_processes(project, world):
    project.configure(setup_script="sleep 305 &", validation_command='test -z "$MERGE_TARGET" || sleep 60')
    merging = project.approved("a", {"a": ""}).start("merge")
    until(lambda: world.running("sleep", "60"))
    merging.kill()
    merging.wait()
    assert "scratch worktree" in project.woodlot("doctor", code=1).stdout
    project.woodlot("doctor", "--fix", "--yes")
    assert project.git("worktree", "list").count("\n") == 1 and not list(world.fleet.glob("trials/*"))
    assert list(world.command_lines().values()).count(["sleep", "305"]) == 1


def test_a_scratch_worktree_is_spared_where_another_was_found_dead(project, world):
    wait = "echo $PWD >> ~/runs; until test -e ~/go; do sleep 0.1; done"
    project.configure(validation_command=f'test -z "$MERGE_TARGET" || {{ {wait}; test -e a; }}')
    a, runs = project.approved("a", {"a": ""}), world.home / "runs"
    killed = a.start("merge")
    until(runs.exists)
    killed.kill()
    killed.wait()
    doctor = world.terminal("woodlot doctor --fix", project.root)
    assert "scratch worktree" in doctor.shows("Do that?")
    merging = a.start("merge")
    until(lambda: len(runs.read_text().splitlines()) == 2)

    doctor.answer("y")
    doctor.shows("[exit")
    (world.home / "go").touch()

    said = merging.communicate()
    assert len(runs.read_text().splitlines()) == 2 and merging.returncode == 0 and project.has("a"), said


def test_a_scratch_worktree_that_cannot_be_emptied_stops_no_merge_and_is_named(project, world):
    project.configure(validation_command="true")
    project.approved("a", {"a": ""})
    trial = world.root / "trial"
    of_a_dead_process = "woodlot trial 1 long-ago woodlot-trial-0"
    project.git("worktree", "add", "-q", "--detach", "--lock", "--reason", of_a_dead_process, trial)
    held = Folder(world, trial).write("cache/held", "").parent
    read_only = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", held, held, "woodlot"]
    world.run(*read_only, "merge", "a")
    assert "cache/held" in world.run(*read_only, "doctor", "--fix", "--yes").stderr
    assert "trial" not in project.git("worktree", "list").replace(str(world.root.parent), "")


def test_a_guard_that_cannot_parse_a_shell_call_is_found(project, world):
    [packages] = INSTALLED_BIN.parent.glob("lib/*/site-packages")
    broken = world.root / "install"
    world.run(sys.executable, "-m", "venv", "--without-pip", broken)
    [copy] = broken.glob("lib/*/site-packages")
    for entry in packages.iterdir():
        if entry.name.startswith("msgspec"):
            shutil.copytree(entry, copy / entry.name)  # the hook finds its libraries beside this one
        elif not entry.name.startswith("tree_sitter"):
            (copy / entry.name).symlink_to(entry)
    source = world.run(
        INSTALLED_BIN / "python", "-c", "import woodlot; print(woodlot.__path__[0])"
    ).stdout.strip()
    (copy / "woodlot").unlink(missing_ok=True)
    shutil.copytree(Path(source), copy / "woodlot")
    woodlot = [broken / "bin/python", "-m", "woodlot"]
    world.run(*woodlot, "new", "a", cwd=project.root)
    said = world.run(*woodlot, "doctor", cwd=project.root, code=1).stdout
    assert "Bash call" in said and "tree_sitter" in said and "reinstall woodlot" in said


def test_a_stale_copy_is_not_taken_for_the_repository(project, world):
    login = project.new("login", {"form.py": "v1"})
    world.run("cp", "-a", project.root, world.root / "shop-backup")
    login.submit_and_approve()
    (world.root / "far").mkdir()
    moved = project.root.rename(world.root / "far" / "shop")
    for folder in (world.home, moved):
        world.run("woodlot", "doctor", "--fix", "--yes", cwd=folder)
    assert login.record["repo"] == str(moved) and login.record["approval"]


def test_a_record_that_was_closed_while_its_disk_was_away_comes_back(project, world):
    project.approved("login", {"form.py": "v1"})
    (world.root / "far").mkdir()
    away = project.root.rename(world.root / "far" / "shop")
    world.run("woodlot", "doctor", "--fix", "--yes")
    away.rename(project.root)
    project.woodlot("doctor", "--fix", "--yes")
    project.woodlot("merge", "login")
    assert project.has("form.py")


@pytest.mark.quick
def test_a_mended_index_stays_sparse(world):
    project = world.project(files={"in/a": "1", "out/b": "2"})
    project.git("sparse-checkout", "set", "in")
    login = project.new("login", {"in/new": "n"})
    login.write(login.git("rev-parse", "--path-format=absolute", "--git-path", "index"), "")
    project.woodlot("doctor", "--fix", "--yes")
    login.woodlot("ready")
    assert login.shown_files() == ["in/new"]


def test_a_moved_worktree_keeps_its_submodules(project, world):
    project.git("submodule", "add", "-q", world.project("library").root, "sub")
    project.git("commit", "-qm", "Add the library")
    login = project.new("login", {"form.py": "v1"})
    login.root.rename(login.root.with_name("moved"))
    project.woodlot("doctor", "--fix", "--yes")
    project.woodlot("ready", "login")
