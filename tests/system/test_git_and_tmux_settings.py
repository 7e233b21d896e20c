"""Settings that change what git shows or does, and tmux's too."""

import os
import shutil

import pytest

from support.project import Folder
from support.waiting import until
from woodlot.model.errors import External
from woodlot.system import diffs
from woodlot.system.git import Git
from woodlot.system.index_copy import with_refreshed_index


def require_git(world, version):
    found = world.run("git", "--version").stdout.split()[2]
    if tuple(map(int, found.split(".")[:2])) < version:
        pytest.skip(f"git {found} lacks this; scripts/compatibility runs it with a current one")


@pytest.fixture
def tabled(world):
    require_git(world, (2, 45))
    world.run("git", "config", "--global", "init.defaultRefFormat", "reftable")
    return world.project("tabled")


@pytest.mark.parametrize("strategy", ["merge", "squash", "rebase"])
def test_a_merge_and_its_forecast_follow_gitattributes(project, strategy):
    lines = "".join(f"{number}\n" for number in range(9))
    project.configure(merge_strategy=strategy)
    project.commit(
        {"docs/.gitattributes": "log merge=union\nlock -merge\n", "docs/log": "0\n", "docs/lock": lines}
    )
    project.approved("appends", {"docs/log": "0\nfeature\n"})
    project.approved("locks", {"docs/lock": f"{lines}feature\n"})
    project.commit({"docs/log": "0\nmain\n", "docs/lock": f"main\n{lines}"})

    forecast = {row["name"]: row["withBase"] for row in project.json("conflicts")["features"]}
    assert forecast == {"appends": [], "locks": ["docs/lock"]}
    assert "conflicts with main in docs/lock" in project.refuses("merge", "appends", "locks")
    assert project.read("docs/log") == "0\nmain\nfeature\n"


@pytest.mark.parametrize("forgotten_by_git", [False, True])
def test_a_sparse_worktree_is_rebuilt_with_its_work_and_no_deletions(project, forgotten_by_git):
    project.commit({"in/a": "0\n", "out/b": "0\n", "out/c": "0\n"})
    project.git("sparse-checkout", "set", "in")
    work = {"in/a": "1\n", "out/b": "1\n", "out/new": "1\n"}
    login = project.in_review("login", work)
    if forgotten_by_git:
        project.git("worktree", "remove", "-ff", login.root)
    else:
        shutil.rmtree(login.root)

    project.woodlot("restore", "login")

    assert {path: login.read(path) for path in work} == work and not login.has("out/c")
    assert [file["path"] for file in login.json("diff")["files"]] == list(work)


def test_a_submodule_that_git_is_told_to_ignore_still_counts(project, world):
    project.git("submodule", "add", "-q", world.project("library").root, "lib")
    project.git("config", "--file", ".gitmodules", "submodule.lib.ignore", "all")
    project.git("commit", "-qam", "Add a library")
    login, bump = project.new("login", {"form.py": "v1\n"}), project.new("bump")

    moved = Folder(world, bump.root / "lib").commit({"new.py": "x\n"})
    assert "lib" in project.refuses("clean", "bump")
    bump.woodlot("ready")
    bump.approve()
    bump.woodlot("merge")
    login.woodlot("update")

    assert login.git("-C", "lib", "rev-parse", "HEAD") == moved
    assert [file["path"] for file in login.json("diff")["files"]] == ["form.py"]


def test_new_files_are_checkpointed_though_status_hides_them(project):
    project.git("config", "status.showUntrackedFiles", "no")
    project.configure(agents={"quick": {"command": ["sh", "-c", "echo work > new.py"]}})
    login = project.spawn("login", "--agent", "quick")
    until(lambda: login.json("checkpoints"), login.explain)


def test_a_pane_that_a_tmux_hook_opens_is_not_taken_for_the_agents(project, world):
    (world.home / ".tmux.conf").write_text('set-hook -g after-new-session "split-window -h"\n')
    project.configure(
        agents={"reader": {"command": ["sh", "-c", "read line; echo $line > heard; sleep 600"]}}
    )
    login = project.spawn("login", "--agent", "reader")
    until(lambda: login.record["agent"]["process"])
    project.woodlot("send", "login", "hello")
    until(lambda: login.has("heard") and "hello" in login.read("heard"), login.explain)


def test_a_hook_that_only_gits_config_names_is_run(project, world):
    require_git(world, (2, 54))
    project.git("config", "hook.lint.event", "pre-commit")
    project.git("config", "hook.lint.command", "false")
    assert "pre-commit hook failed" in project.new("login", {"form.py": "v1\n"}).refuses("ready")


def test_with_reftable_the_trash_keeps_every_commit(tabled):
    login = tabled.new("login")
    dropped = login.commit({"dropped.py": "only in the reflog\n"})
    login.git("reset", "-q", "--hard", "HEAD~")
    login.git("switch", "-q", "--detach")
    detached = login.commit({"detached.py": "on no branch\n"})

    tabled.woodlot("abandon", "login")
    tabled.git("gc", "-q", "--prune=now")
    tabled.woodlot("restore", "login")

    assert login.git("rev-parse", "HEAD") == detached and login.git("show", f"{dropped}:dropped.py")


def test_with_reftable_a_namesake_is_restored_on_a_branch_of_its_own(tabled):
    tabled.new("login").commit({"form.py": "first\n"})
    tabled.woodlot("abandon", "login")
    tabled.new("login")
    tabled.woodlot("restore", "login", "--as", "old")
    old = tabled.feature("old")
    assert (old.git("branch", "--show-current"), old.status()) == ("worktree-old", "")


def test_with_reftable_a_cherry_pick_in_progress_stops_a_merge(tabled):
    tabled.approved("login", {"form.py": "v1\n"})
    earlier = tabled.commit({"README.md": "one\n"})
    tabled.commit({"README.md": "two\n"})
    tabled.git("cherry-pick", earlier, code=1)
    assert "cherry-pick is in progress" in tabled.refuses("merge", "login")


@pytest.mark.parametrize("command, runs", [("fetch", 2), ("push", 2), ("commit", 1)])
@pytest.mark.quick
def test_only_a_transfer_is_repeated_after_it_meets_a_half_made_worktree(world, command, runs):
    world.wrap_git(
        "echo >>runs; [ -e met ] && exit; : >met; echo 'bad object worktrees/half/HEAD' >&2; exit 128"
    )
    Git(world.root, world.env).run("-c", "core.fileMode=true", command, accept=(0, 128))
    assert (world.root / "runs").read_text() == "\n" * runs


@pytest.mark.quick
def test_a_failed_command_is_named_without_its_settings(project, world):
    with pytest.raises(External, match="`git read-tree --reset` failed"):
        Git(project.root, world.env).run("-c", "a.b=c", "-c", "d.e=f", "read-tree", "--reset", "nothing")


@pytest.mark.quick
def test_files_whose_names_git_quotes_keep_their_own_lines(project, world):
    names = ["ab", 'a"b', '"a b"', "a b", "a\\b", "é\tb"]
    project.commit({name: f"{name}\n" for name in names})
    files = diffs.file_diffs(Git(project.root, world.env), "HEAD~", "HEAD")
    shown = {file.change.path: [line.text for line in file.lines("+")] for file in files}
    assert shown == {name: [name] for name in names}


def test_looking_at_a_damaged_index_leaves_no_copies_behind(project, world):
    index, copies = project.root / ".git/index", world.root / "copies"
    index.write_bytes(bytes(10_000))
    os.utime(index, (0, 0))
    copies.mkdir()
    git = Git(project.root, world.env)
    assert with_refreshed_index(git, index, copies) is git and not list(copies.iterdir())
