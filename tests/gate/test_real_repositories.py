"""Repositories as people have them, and woodlot staying out of their way."""

import json
import os
import shutil
import time

import pytest

from support.project import CONFIG, Folder, Project
from support.scripted_model import bash
from support.waiting import until

NOT_UTF8 = "d\udce9v"


def test_woodlot_keeps_nothing_in_the_worktree_for_a_crawler_to_trip_over(project):
    crawl = (
        "! find . -type f ! -name .git ! -name worktree-status.toml | grep -v -e README.md -e /a$ -e .agents"
    )
    a = project.agent("a", "touch a; woodlot ready", settings={"validation_command": crawl})
    until(lambda: a.record["answer"], a.explain)
    assert a.phase == "human-manual-review" and not a.has(".woodlot")
    assert "clean checkout" not in (project.world.fleet / "supervisor.log").read_text()


def test_a_check_that_objects_to_the_status_file_is_run_where_there_is_none(project):
    project.configure(validation_command="! ls *.toml", baseline_command="")
    assert project.in_review("a", {"a": ""}).request()["checksPassed"]


@pytest.mark.parametrize("direction", ["to a link", "to a folder"])
def test_a_folder_and_a_link_can_trade_places(project, direction):
    project.commit({"docs/page.md": "1\n", "docs/deep/er.md": "2\n"})

    def to_a_link(folder):
        (folder.root / "docs").rename(folder.root / "site")
        (folder.root / "docs").symlink_to("site")

    if direction == "to a folder":
        to_a_link(project)
        project.git("add", "-A")
        project.git("commit", "-qm", "Link")
    a = project.new("a")
    if direction == "to a link":
        to_a_link(a)
    else:
        (a.root / "docs").unlink()
        (a.root / "site").rename(a.root / "docs")
    a.write("docs/page.md", "edited\n")
    a.woodlot("stop")
    assert len(a.json("checkpoints")) == 1
    a.submit_and_approve()
    a.woodlot("merge")
    assert (project.root / "docs").is_symlink() == (direction == "to a link")
    assert (project.read("docs/page.md"), project.read("docs/deep/er.md"), project.status()) == (
        "edited\n",
        "2\n",
        "",
    )


def test_with_git_crypt_files_are_plain_in_the_worktree_and_encrypted_in_every_ref(project, world):
    world.run("git-crypt", "init", cwd=project.root)
    project.commit({".gitattributes": "*.key filter=git-crypt diff=git-crypt\n", "old.key": "hush one\n"})
    project.configure(validation_command="grep -q hush old.key")
    a = project.in_review("a", {"new.key": "hush two\n"})
    shutil.rmtree(a.root)
    project.woodlot("restore", "a")
    assert (a.read("old.key"), a.read("new.key")) == ("hush one\n", "hush two\n")
    a.approve()
    project.commit({"m": ""})
    project.woodlot("merge", "a", "--clean")
    assert project.read("new.key") == "hush two\n" and project.status() == ""
    everything = project.git("cat-file", "--batch-all-objects", "--batch")
    assert "hush one" not in everything and "hush two" not in everything


def test_a_prepare_commit_msg_hook_runs_once_before_the_review(project):
    project.git_hook("prepare-commit-msg", 'test "$2" = message && printf "\\nTicket: 7\\n" >> "$1"')
    a = project.in_review("a", {"a": ""})
    a.write("b", "")
    assert a.request()["message"] == "Add a\n\nTicket: 7"
    a.approve()
    assert a.git("log", "-1", "--format=%B") == "Add a\n\nTicket: 7"


@pytest.mark.parametrize("there_before", [True, False])
def test_no_shared_hook_is_left_dangling(project, there_before):
    project.commit({"hook.sh": "#!/bin/sh\n"})
    hook = project.root / ".git/hooks/pre-push"
    if there_before:
        hook.symlink_to("../../hook.sh")
    project.configure(setup_script=f'ln -sf "$PWD/hook.sh" {hook}', validation_command="true")
    project.approved("a", {"a": ""})
    project.woodlot("merge", "a", "--clean")
    assert hook.resolve() == project.root / "hook.sh"


def test_a_shared_hook_that_cannot_be_put_back_is_named(project):
    project.configure(setup_script='echo "$PWD/.venv/bin/python" > "$REPO_ROOT/.git/hooks/pre-push"')
    project.new("a")
    assert "hooks/pre-push leads into the removed worktree" in project.output("clean", "a")


@pytest.mark.parametrize("conflict", [True, False])
def test_mains_first_parents_stay_mains(project, conflict):
    b = project.approved("b", {"README.md": "mine\n"})
    before = project.commit({"README.md" if conflict else "m": "theirs\n"})
    b.woodlot("update", code=int(conflict))
    if conflict:
        b.write("README.md", "both\n")
        b.submit_and_approve()
    b.woodlot("merge")
    assert project.git("rev-parse", "main^") == before


def test_a_branch_that_another_worktree_has_is_named_with_a_way_on(project, world):
    project.git("worktree", "add", "-q", "-b", "x", world.root / "by-hand")
    assert f"woodlot adopt {world.root}/by-hand" in project.refuses("new", "a", "--branch", "x")


def test_an_agent_is_told_the_folder_that_it_was_spawned_from_and_gets_its_instructions(
    project, model, world
):
    project.commit({"services/billing/CLAUDE.md": "Money is in cents.\n"})
    Folder(world, project.root / "services/billing").woodlot("spawn", "a", model.cue(bash("true")))
    until(lambda: model.turns, project.feature("a").explain)
    asked = json.dumps(model.turns[0])
    assert "from services/billing/" in asked and "Money is in cents." in asked


def test_ignored_instructions_reach_a_worktree_beside_the_repository(project, model):
    project.commit({".gitignore": "CLAUDE.local.md\n"})
    project.write("CLAUDE.local.md", "Call me Captain.\n")
    project.configure(worktree_dir="../{repo}.worktrees")
    a = project.spawn("a", model.cue(bash("true")))
    until(lambda: model.turns, a.explain)
    assert "Call me Captain." in json.dumps(model.turns[0]) and a.status() == ""


def test_the_index_lock_of_a_git_that_crashed_is_cleared(project):
    a = project.new("a", {"a": ""})
    lock = project.write(".git/worktrees/a/index.lock", "")
    os.utime(lock, (time.time() - 3600,) * 2)
    assert "index.lock" in project.woodlot("doctor", code=1).stdout
    with lock.open():
        a.refuses("ready")
    a.woodlot("ready")


def test_the_base_is_named_and_a_missing_neighbour_points_at_worktree_dir(project, world):
    (world.root / "lib").mkdir()
    other = project.new("other")
    project.configure(validation_command="test -d ../lib")
    said = other.refuses("new", "a")
    assert "Starting from main at" in said and 'worktree_dir = ".."' in said
    project.configure(validation_command="test -d ../lib", worktree_dir="..")
    assert "warning" not in project.approved("b", {"b": ""}).output("merge")


def test_a_config_of_worktree_flows_is_refused_with_the_key_for_each(project):
    project.write(
        CONFIG,
        '[validation]\nlint_command = "x"\ntimeout = 3\n[lifecycle.hooks]\npost_init = "y"\npre_review = "z"\n',
    )
    error = project.refuses("new", "a")
    for pair in (
        "validation.lint_command: use validation_command",
        "validation.timeout: use script_timeout",
        "post_init: use hooks.post_initialized",
        "pre_review: use hooks.pre_human-manual-review",
    ):
        assert pair in error


def test_a_conflict_in_a_file_whose_name_is_not_utf8_is_like_any_other(project):
    a = project.new("a", {NOT_UTF8: "mine\n"})
    project.commit({NOT_UTF8: "theirs\n"})
    assert "conflicts to resolve in d\\udce9v" in a.refuses("update")
    assert "conflict markers" in a.refuses("ready")
    a.write(NOT_UTF8, "both\n")
    a.submit_and_approve()
    a.woodlot("merge")
    assert project.read(NOT_UTF8) == "both\n"


def test_a_branch_or_a_path_that_is_not_utf8_is_refused_in_one_line(project, world):
    project.approved("ok", {"a": ""})
    project.git("branch", NOT_UTF8)
    project.git("worktree", "add", "-q", "-b", f"{NOT_UTF8}2", world.root / "by-hand")
    for args in (
        ["new", "a", "--branch", NOT_UTF8],
        ["new", "a", "--base", NOT_UTF8],
        ["merge", "ok", "--into", NOT_UTF8],
        ["adopt", "--all"],
    ):
        assert "not valid UTF-8" in project.refuses(*args)
    project.git("switch", "-q", NOT_UTF8)
    assert "not valid UTF-8" in project.refuses("new", "a")
    assert "not valid UTF-8" in world.project(NOT_UTF8).refuses("new", "a")
    assert list(world.registry()["features"]) == ["ok"]


def test_text_is_utf8_whatever_the_locale(project):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    project.configure(validation_command="printf '✓ \\351'")
    project.woodlot("new", "ü", "Café", env=ascii_only)
    feature = project.feature("ü")
    feature.write("é", "")
    feature.woodlot("ready", "-m", "é", env=ascii_only)
    feature.woodlot("approve", "--request", feature.request()["request"], env=ascii_only)
    assert (
        "Café" in project.woodlot("list", env=ascii_only).stdout
        and feature.git("log", "-1", "--format=%s") == "é"
    )


def test_a_file_managers_litter_is_no_change_unless_it_is_tracked(project):
    project.commit({"kept/.DS_Store": "old"})
    a = project.approved("a", {"a": "", "kept/.DS_Store": "new", "Thumbs.db": "x"})
    assert a.shown_files() == ["a", "kept/.DS_Store"]
    a.write(".DS_Store", b"Bud1\0")
    a.woodlot("merge")
    project.new("b", {"docs/.DS_Store": b"Bud1\0"})
    assert "warning" not in project.output("clean", "a", "b")


@pytest.mark.parametrize("diverged", [False, True])
def test_after_a_conflict_with_the_local_target_update_brings_that_in(world, diverged):
    origin = world.project("origin")
    world.run("git", "clone", "-q", origin.root, world.root / "clone")
    project = Project(world, world.root / "clone")
    if diverged:
        origin.commit({"upstream": "x\n"})
        project.git("fetch", "-q")
    a = project.approved("a", {"README.md": "mine\n"}, "--base", "origin/main")
    project.commit({"README.md": "local\n"})
    assert "woodlot update a" in a.refuses("merge")
    assert "conflicts to resolve in README.md" in a.refuses("update")
    a.write("README.md", "both\n")
    a.submit_and_approve()
    assert a.shown_files() == ["README.md"] and "has everything" in a.output("update")
    a.woodlot("merge")
    assert project.read("README.md") == "both\n" and project.has("upstream") == diverged


@pytest.mark.parametrize("forks_jobs", [False])  # the script must descend from its command
def test_a_hook_that_would_wait_for_its_own_command_fails_at_once(project):
    project.configure(hooks={"post_merged": "woodlot clean a"}, script_timeout=8)
    assert "would wait for it for ever" in project.approved("a", {"a": ""}).output("merge")


@pytest.mark.parametrize("strategy", ["merge", "squash"])
def test_work_after_a_merge_is_shown_with_a_way_on(project, strategy):
    project.configure(merge_strategy=strategy)
    a = project.approved("a", {"a": "1\n"})
    project.commit({"m": ""})
    a.woodlot("merge")
    a.write("a", "2\n")
    [row] = project.json("list")
    assert (row["needsPerson"], row["next"]) == (True, "woodlot revise a") and "since the merge: a" in row[
        "reason"
    ]
    assert "woodlot revise a" in a.refuses("ready") and "has not landed: a" in a.refuses("merge")
    a.woodlot("revise")
    a.submit_and_approve()
    assert [file["status"] for file in a.request()["files"]] == ["modified"]
    a.woodlot("merge")
    assert project.read("a") == "2\n"


def test_a_folder_that_cannot_be_read_is_named_in_the_review(project):
    a = project.new("a", {"a": "", "closed/work.py": ""})
    (a.root / "closed").chmod(0)
    a.without_root("ready")
    (a.root / "closed").chmod(0o755)
    assert any("cannot be read: closed/" in note for note in a.record["review"]["notes"])
