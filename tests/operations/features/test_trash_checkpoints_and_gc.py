"""The trash, checkpoints and gc."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

from support.project import Folder
from support.waiting import until


def age_trash(world, days):
    for file in (world.fleet / "trash").glob("*.json"):
        receipt = json.loads(file.read_text())
        file.write_text(json.dumps(receipt | {"removedAt": receipt["removedAt"] - days * 86400}))


@pytest.mark.quick
def test_everything_in_files_and_in_git_comes_back_even_after_a_prune(project):
    project.commit({".gitignore": ".env\n"})
    login = project.new("login", {".env": "secret\n", "untracked.py": "u\n"})
    dropped = login.commit({"dropped.py": "only in the reflog\n"})
    login.git("reset", "-q", "--hard", "HEAD~")
    tip = login.commit({"committed.py": "c\n"})
    login.write("staged.py", "only in the index\n")
    login.git("add", "staged.py")
    login.write("staged.py", "changed since\n")
    status = login.status()

    project.woodlot("abandon", "login")
    assert not login.root.exists() and project.branches() == ["main"] and project.status() == ""
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    project.git("clean", "-ffdxq")
    project.woodlot("restore", "login")

    assert (login.status(), login.git("rev-parse", "HEAD"), login.read(".env")) == (status, tip, "secret\n")
    assert login.git("show", ":staged.py") == "only in the index" and login.git(
        "show", f"{dropped}:dropped.py"
    )
    assert (login.phase, login.record["status"]) == ("implementing", "active")
    assert "locked" in project.git("worktree", "list")


def test_an_older_namesake_is_restored_under_another_name_with_its_submodule(project, world):
    project.git("submodule", "add", "-q", world.project("library").root, "lib")
    project.git("commit", "-qm", "Add a library")
    project.new("login", {"lib/work.py": "first\n"})
    project.woodlot("abandon", "login")
    second = project.new("login", {"form.py": "second\n"})
    assert "--as NEW_NAME" in project.refuses("restore", "login")

    project.woodlot("restore", "login", "--as", "old-login")

    old = project.feature("old-login")
    assert old.git("-C", "lib", "status", "--porcelain") == "?? work.py"
    assert old.git("branch", "--show-current") == "worktree-old-login" and second.status() == "?? form.py"


def test_a_worktree_on_another_file_system_just_works(project):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as elsewhere:
        assert Path(elsewhere).stat().st_dev != project.root.stat().st_dev
        project.configure(worktree_dir=elsewhere)
        login = project.new("login", {"form.py": "v1\n"})
        project.woodlot("abandon", "login")
        project.woodlot("restore", "login")
        assert login.read("form.py") == "v1\n"
        project.woodlot("abandon", "login")
        project.woodlot("gc", "--all")
        assert not list(Path(elsewhere).rglob("form.py"))


def test_a_repository_on_another_file_system_than_the_fleet_just_works(world):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as elsewhere:
        project = world.project(f"{elsewhere}/shop")
        login = project.approved("login", {"form.py": "v1\n"})
        project.woodlot("merge", "login", "--clean")
        project.woodlot("restore", "login")
        assert login.read("form.py") == project.read("form.py") == "v1\n"


def test_what_woodlot_started_is_stopped_and_the_rest_is_named(project, world):
    project.configure(setup_script="sleep 601 &")
    login = project.new("login")
    theirs = world.start("sleep", "602", cwd=login.root)

    said = world.run("sh", "-c", "woodlot abandon; true", cwd=login.root).stderr

    assert f"sleep (pid {theirs.pid})" in said and f"cd {project.root}" in said
    assert [words for words in world.command_lines().values() if words[:1] == ["sleep"]] == [["sleep", "602"]]


@pytest.mark.parametrize("how", ["rm", "git clean", "git worktree remove"])
def test_a_folder_deleted_by_hand_is_rebuilt_from_the_last_checkpoint(project, how):
    login = project.in_review("login", {"form.py": "v1\n"})
    if how == "rm":
        shutil.rmtree(login.root)
    else:
        project.git(
            *(["clean", "-ffdxq"] if how == "git clean" else ["worktree", "remove", "-ff", login.root])
        )
    assert (login.show()["state"], login.show()["next"]) == ("missing", "woodlot restore login")
    assert "has not landed: form.py" in project.refuses("clean", "login")

    project.woodlot("restore", "login")

    assert login.read("form.py") == "v1\n" and login.has("README.md")
    login.approve()
    login.woodlot("merge")


def test_going_back_to_a_checkpoint_can_itself_be_undone(project):
    login = project.new("login", {"form.py": "v1\n", "gone.py": "x\n"})
    login.git("add", "form.py")
    status, head = login.status(), login.git("rev-parse", "HEAD")
    login.woodlot("stop")
    assert (login.status(), login.git("rev-parse", "HEAD")) == (status, head)
    login.write("form.py", "v2\n")
    login.write("later.py", "y\n")
    (login.root / "gone.py").unlink()

    assert "--checkpoint 2" in login.woodlot("restore", "--checkpoint", "1").stderr
    assert (login.read("form.py"), login.status()) == ("v1\n", status)

    login.woodlot("restore", "--checkpoint", "2")
    assert login.read("form.py") == "v2\n" and login.has("later.py") and not login.has("gone.py")
    assert [saved["number"] for saved in login.json("checkpoints")] == [1, 2, 3]
    assert "no checkpoint 9" in login.refuses("restore", "--checkpoint", "9")


def test_a_checkpoint_from_before_an_update_does_not_undo_the_base(project):
    login = project.new("login", {"form.py": "v1\n"})
    project.commit({"upstream.py": "x\n"})
    login.woodlot("update")
    login.write("form.py", "v2\n")
    assert "plus the base's commits" in login.woodlot("restore", "--checkpoint", "1").stdout
    assert login.read("form.py") == "v1\n" and login.has("upstream.py")


def test_a_checkpoint_brings_back_nothing_that_was_taken_off_the_base(project):
    project.commit({"secret": "x\n"})
    login = project.in_review("login", {"form.py": "v1\n"})
    project.git("reset", "-q", "--hard", "HEAD~")
    project.commit({"upstream.py": "x\n"})
    login.woodlot("update")
    login.woodlot("restore", "--checkpoint", "1")
    assert login.has("form.py") and login.has("upstream.py") and not login.has("secret")


def test_checkpoints_skip_large_files_and_say_so(project):
    login = project.new("login", {"form.py": "v1\n", "dump.bin": bytes(20_000_001)})
    assert "over 20.0 MB: dump.bin" in login.woodlot("stop").stderr
    [saved] = login.json("checkpoints")
    assert saved["skipped"] == ["dump.bin"] and project.files_on(saved["tree"]) == {"README.md", "form.py"}
    login.woodlot("restore", "--checkpoint", "1")
    assert login.has("dump.bin")


def test_gc_frees_only_what_is_old_and_provably_ours(project, world):
    project.new("old", {"form.py": "x" * 100_000}).woodlot("stop")
    project.woodlot("abandon", "old")
    age_trash(world, 2)
    project.new("recent", {"form.py": "y\n"})
    project.woodlot("abandon", "recent")
    age_trash(world, 13)
    stranger = project.write(".git/woodlot/trash/no-receipt/file", "x")

    items = {item["name"]: item for item in project.json("gc")}

    assert (items["old"]["deleted"], items["recent"]["deleted"]) == (True, False) and items["old"][
        "size"
    ] > 100_000
    assert "refs/woodlot/old" not in project.git("for-each-ref")
    assert "trash has no feature called old" in project.refuses("restore", "old")
    project.woodlot("restore", "recent")
    assert project.json("gc", "--all") == [] and stranger.exists()


def test_gc_names_what_it_cannot_delete(project, world):
    project.new("login", {"cache/held": "x", "form.py": "y"})
    project.woodlot("abandon", "login")
    [cache] = project.root.glob(".git/woodlot/trash/*/worktree/cache")
    said = world.run(
        "bwrap", "--dev-bind", "/", "/", "--ro-bind", cache, cache, "woodlot", "gc", "--all", code=1
    ).stderr
    assert f"could not delete {cache}/held" in said
    assert project.json("gc")[0]["deleted"]


def test_list_mentions_a_large_trash_and_an_expired_one_empties_itself(project, world):
    project.new("login")
    project.woodlot("abandon", "login")
    [receipt] = (world.fleet / "trash").glob("*.json")
    until(lambda: project.woodlot("list") and json.loads(receipt.read_text())["size"])
    receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"size": 230 * 10**9}))
    assert "230.0 GB" in project.woodlot("list").stderr

    project.new("later").woodlot("abandon")
    [later] = set((world.fleet / "trash").glob("*.json")) - {receipt}
    until(lambda: project.woodlot("list") and json.loads(later.read_text())["size"])
    assert "230.0 GB" in project.woodlot("list").stderr  # what was measured is not walked again

    age_trash(world, 15)
    (world.fleet / "trash/swept").unlink()
    until(lambda: project.woodlot("list") and not receipt.exists())


def test_clean_merged_sees_merges_by_hand_and_is_not_fooled(project):
    features = {
        name: project.new(name) for name in ("merged", "squashed", "picked", "more-to-do", "unmerged")
    }
    for name, feature in features.items():
        feature.commit({f"{name}.py": "one\n"})
        feature.commit({f"{name}.py": "one\ntwo\n"})
    project.new("empty")
    follower = project.new("follower")
    project.git("merge", "-q", "worktree-merged", "worktree-more-to-do")
    features["more-to-do"].write("later.py", "x\n")
    project.git("merge", "-q", "--squash", "worktree-squashed")
    project.git("commit", "-qm", "Squashed")
    project.git("cherry-pick", "main..worktree-picked")
    project.commit({"squashed.py": "rewritten\n", "picked.py": "rewritten\n"})
    follower.git("merge", "-q", "--ff-only", "main")

    rows = project.json("clean", "--all")

    assert {row["name"]: row["lifecycle"] for row in rows} == dict.fromkeys(
        ["merged", "squashed", "picked"], "cleaned"
    )
    project.new("merged")
    assert project.json("clean", "--all") == []


@pytest.mark.parametrize("place", ["submodule", "nested repository", "renamed branch"])
def test_clean_finds_work_wherever_it_is(project, world, place):
    project.git("submodule", "add", "-q", world.project("library").root, "lib")
    project.git("commit", "-qm", "Add a library")
    login = project.new("login")
    if place == "nested repository":
        login.git("init", "-q", "nested")
    if place == "renamed branch":
        login.git("branch", "-m", "better")
    Folder(world, login.root / {"submodule": "lib", "nested repository": "nested"}.get(place, ".")).write(
        "work.py", "x\n"
    )
    assert "has not landed" in project.refuses("clean", "login")


def test_a_branch_that_was_there_before_is_kept(project):
    project.git("branch", "develop")
    project.approved("login", {"form.py": "v1\n"}, "--branch", "develop")
    project.woodlot("merge", "login", "--clean")
    assert project.branches() == ["develop", "main"]


def test_a_rebuild_keeps_uncommitted_work_when_the_branch_has_moved_since_the_checkpoint(project):
    login = project.new("login", {"one.py": "1\n", "two.py": "2\n"})
    login.woodlot("stop")
    login.commit({"one.py": "1\n"})
    shutil.rmtree(login.root)
    project.woodlot("restore", "login")
    assert login.status() == "?? two.py"


def test_a_restore_under_a_name_or_onto_a_branch_that_is_in_use_loses_nothing(project):
    removed = project.new("login", {"form.py": "v1\n"})
    removed.woodlot("abandon")
    project.new("cart")
    assert "in use again" in project.refuses("restore", "login", "--as", "cart")
    assert "only by case" in project.refuses("restore", "login", "--as", "Cart")
    project.git("branch", "worktree-login", project.commit({"later": ""}))
    assert "has moved on" in project.refuses("restore", "login")
    project.woodlot("restore", "login", "--as", "older")
    assert project.feature("older").read("form.py") == "v1\n"


def test_a_clean_up_script_that_deletes_the_whole_worktree_loses_no_ignored_or_large_file(project):
    project.commit({".gitignore": "notes.txt\n", "data.bin": "small\n"})
    project.configure(cleanup_script='rm -rf "$WORKTREE_PATH"')
    login = project.new("login", {"form.py": "v1\n", "notes.txt": "mine\n", "data.bin": bytes(25_000_000)})
    project.woodlot("abandon", "login")
    project.woodlot("restore", "login")
    assert (login.read("form.py"), login.read("notes.txt")) == ("v1\n", "mine\n")
    assert (login.root / "data.bin").stat().st_size == 25_000_000
