"""No work is lost, and no command reports a thing that it did not do."""

import shutil

import pytest

from support.project import Folder
from support.scripted_model import write
from support.thorough import cases
from support.waiting import until

LARGE = 20_000_001


def test_a_branch_that_woodlot_did_not_make_stays(project, world):
    project.git("switch", "-qc", "develop")
    project.git("worktree", "add", "-q", world.root / "main", "main")
    Folder(world, world.root / "main").commit({"fix": ""})
    project.woodlot("adopt", "--all")
    project.git("merge", "-q", "main")
    project.woodlot("clean", "--all")
    assert project.branches() == ["develop", "main"]


def test_a_nested_worktrees_commit_survives_the_removal(project, world):
    a = project.new("a")
    a.git("worktree", "add", "-q", "--detach", ".claude/worktrees/inner")
    inner = Folder(world, a.root / ".claude/worktrees/inner")
    commit = inner.commit({"work": "x\n"})
    project.woodlot("clean", "a")
    project.git("worktree", "prune")
    project.git("gc", "-q", "--prune=now")
    project.woodlot("restore", "a")
    assert inner.git("rev-parse", "HEAD") == commit and inner.git("show", "HEAD:work") == "x"


@pytest.mark.parametrize("stray", ["tmp/server.pid", ".DS_Store"])
def test_a_deleted_folder_comes_back_around_what_was_written_there_since(project, stray):
    a = project.in_review("a", {"form.py": "v1\n"})
    shutil.rmtree(a.root)
    a.write(stray, "1")
    project.woodlot("restore", "a")
    assert (a.read("form.py"), a.read("README.md"), a.read(stray)) == ("v1\n", "# Shop\n", "1")


def test_a_merge_on_the_remote_called_upstream_is_seen(project):
    project.remote("origin")
    project.remote("upstream")
    project.approved("a", {"a": ""}).git("push", "-q", "upstream", "HEAD:main")
    assert [row["lifecycle"] for row in project.json("clean", "--all")] == ["cleaned"]


def test_a_checkout_that_git_takes_for_bare_is_not_left_behind(project):
    a = project.approved("a", {"a": ""})
    project.git("config", "core.bare", "true")
    assert (
        "core.bare" in project.refuses("merge", "a")
        and "core.bare" in project.woodlot("doctor", code=1).stdout
    )
    project.woodlot("doctor", "--fix", "--yes")
    a.woodlot("merge")
    assert project.has("a") and project.status() == ""


def test_a_merge_that_main_has_lost_is_not_reported_as_done(project):
    a = project.approved("a", {"a": ""})
    a.woodlot("merge")
    assert a.woodlot("merge").stdout == "a is in main already\n"
    project.git("reset", "-q", "--hard", "HEAD~")
    for verb in ("merge", "clean"):
        assert "main no longer has it" in a.refuses(verb)
    assert "no longer has it" in a.show()["reason"]
    a.woodlot("revise")
    a.submit_and_approve()
    a.woodlot("merge")
    assert project.has("a")


@pytest.mark.parametrize("during", ["validation_command", "setup_script"])
def test_an_edit_made_while_a_script_ran_is_never_just_overwritten(project, world, during):
    began, go = world.root / "began", world.root / "go"
    project.configure(**{during: f"touch {began}; until test -e {go}; do sleep 0.05; done"})
    making = project.start("new", "a")
    until(began.exists)
    a = project.feature("a")
    a.write("README.md", "my edit\n")
    go.touch()
    assert making.wait() == 0
    project.commit({"README.md": "theirs\n"})
    said = a.output("update", code=None)
    assert "README.md" in said and "my edit" in a.checkpointed_versions("README.md")
    assert ("my edit" in a.read("README.md")) == (during == "validation_command")


@pytest.mark.parametrize("script", ["git clean -fdx", "git reset -q --hard; git clean -fd"])
def test_restore_undoes_a_removal_whatever_the_clean_up_script_did(project, script):
    project.configure(cleanup_script=script)
    a = project.new("a", {"work": "x\n", "README.md": "edited\n", "big": bytes(LARGE)})
    project.woodlot("abandon", "a")
    project.woodlot("restore", "a")
    assert (a.read("work"), a.read("README.md"), (a.root / "big").stat().st_size) == (
        "x\n",
        "edited\n",
        LARGE,
    )


def test_the_work_is_saved_before_a_check_can_destroy_it(project):
    project.configure(validation_command="git reset -q --hard; false", baseline_command="")
    a = project.new("a", {"work": "x\n"})
    a.refuses("ready")
    assert "x" in a.checkpointed_versions("work")


def test_a_pointer_to_a_repository_that_is_no_submodule_is_refused(project, world):
    a = project.new("a")
    a.git("init", "-q", "web")
    Folder(world, a.root / "web").commit({"app.js": ""})
    a.git("add", "-A")
    assert "web is a repository of its own" in a.refuses("ready")
    a.git("rm", "-q", "--cached", "-f", "web")
    shutil.move(a.root / "web/.git", world.root / "away")
    a.woodlot("ready")
    assert a.shown_files() == ["web/app.js"]


def test_clean_merged_passes_over_an_agent_that_is_still_at_work(project):
    b = project.agent("b", "echo line > shared; sleep 60")
    until(lambda: b.has("shared"))
    project.approved("a", {"shared": "line\n"}).woodlot("merge")
    assert [row["name"] for row in project.json("clean", "--all")] == ["a"]
    assert b.show()["state"] == "running"


def test_what_a_checkpoint_lacks_is_named(project):
    a = project.new("a", {"web/app.js": "x\n", "big": bytes(LARGE)})
    a.git("init", "-q", "web")
    a.woodlot("stop")
    assert "big, web/" in a.woodlot("checkpoints").stdout
    shutil.rmtree(a.root)
    assert "not brought back: big, web/" in project.output("restore", "a")


def test_a_large_file_comes_back_from_the_frozen_tree(project):
    a = project.in_review("a", {"big": bytes(LARGE)})
    project.git("worktree", "remove", "-ff", a.root)
    project.woodlot("restore", "a")
    assert (a.root / "big").stat().st_size == LARGE


@pytest.mark.parametrize("verb", ["update", "ready"])
def test_a_version_that_only_the_index_has_is_saved_before_it_is_replaced(project, verb):
    a = project.new("a", {"f": "good\n"})
    a.git("add", "f")
    a.write("f", "bad\n")
    project.commit({"m": ""})
    a.woodlot(verb)
    assert {"good", "bad"} <= a.checkpointed_versions("f")


def test_a_checkpoint_that_fails_is_shown_until_one_succeeds(project):
    project.git("config", "filter.gone.clean", "no-such-program")
    project.git("config", "filter.gone.required", "true")
    a = project.agent("a", "echo '*.bin filter=gone' > .gitattributes; echo x > x.bin")
    until(lambda: "not being saved" in project.woodlot("list").stdout, a.explain, timeout=20)
    assert (
        "no-such-program" in a.show()["reason"]
        and "not being saved" in project.woodlot("doctor", code=1).stdout
    )
    project.git("config", "filter.gone.clean", "cat")
    a.woodlot("stop")
    assert "saved" not in a.show()["reason"] and "x" in a.checkpointed_versions("x.bin")


def test_staged_files_come_back(project):
    a = project.new("a", {"work": "x\n"})
    a.git("add", "work")
    project.git("clean", "-ffdxq")
    assert "not brought back" in project.output("restore", "a")
    assert (a.read("work"), a.status()) == ("x\n", "A  work")


def test_the_agent_is_told_when_its_files_are_put_back(project, model):
    file = project.root / ".claude/worktrees/a/form.py"
    a = project.spawn("a", model.cue(write(file, "v1\n")), "--unattended")
    until(lambda: a.checkpointed_versions("form.py") == {"v1"}, a.explain)
    file.write_text("v2\n")
    a.woodlot("restore", "--checkpoint", "1")
    a.woodlot("send", "a", "carry on")
    until(lambda: model.times_received("carry on"), a.explain)
    assert model.times_received("not as you left them: form.py")


def test_a_command_that_reaches_into_another_repository_names_it(project, world):
    other = world.project("other")
    project.approved("a", {"a": ""})
    other.approved("b", {"b": ""})
    for args in (["merge", "--all"], ["clean", "--all"]):
        done = project.woodlot(*args)
        assert f"In {other.root}: b" in done.stderr and f"(in {other.root})" in done.stdout


def test_a_merged_feature_whose_pre_cleaned_hook_fails_can_be_removed(project):
    project.configure(hooks={"pre_cleaned": "false"})
    for name in "ab":
        project.approved(name, {name: ""}).woodlot("merge")
    assert "woodlot clean a --anyway" in project.refuses("clean", "a")
    project.woodlot("clean", "a", "--anyway")
    project.woodlot("abandon", "b")
    assert project.json("list") == []


@pytest.mark.parametrize("strategy", ["merge", "squash", "rebase"])
@pytest.mark.parametrize("update", [False, True])
def test_a_feature_that_is_restored_after_a_revert_has_its_change_again(project, strategy, update):
    project.configure(merge_strategy=strategy)
    a = project.approved("a", {"a": "original\n"})
    project.woodlot("merge", "a", "--clean")
    project.git("revert", "--no-edit", "HEAD")
    project.woodlot("restore", "a")
    a.write("fix", "")
    if update:
        a.woodlot("update")
    a.submit_and_approve()
    assert a.shown_files() == ["a", "fix"]
    a.woodlot("merge")
    assert project.has("a") and project.has("fix")


def test_a_feature_whose_set_up_had_failed_is_restored_as_failed(project):
    project.configure(setup_script="false")
    project.refuses("new", "a")
    project.woodlot("abandon", "a")
    row = project.json("restore", "a")
    assert (row["state"], row["next"]) == ("set-up failed", "woodlot advance a")


def test_a_status_file_that_says_merged_is_not_taken_at_its_word(project, world):
    project.git("worktree", "add", "-q", "-b", "mine", world.root / "mine")
    mine = Folder(world, world.root / "mine")
    mine.commit({"work": ""})
    mine.write("worktree-status.toml", 'current_phase = "merged"\n')
    assert project.json("adopt", mine.root)["lifecycle"] == "implementing"
    assert project.json("clean", "--all") == [] and mine.has("work")


def test_in_a_new_clone_abandon_promises_no_restore_and_deletes_no_branch(project, world):
    origin = project.remote("origin")
    project.new("a").commit({"a": ""})
    shutil.rmtree(project.root)
    world.run("git", "clone", "-q", origin.root, project.root)
    project.git("branch", "worktree-a")
    said = project.output("abandon", "a")
    assert "only the record" in said and "restore" not in said.replace(str(world.root), "")
    assert "worktree-a" in project.branches()


def test_a_clean_up_script_takes_nothing_that_no_checkpoint_has(world):
    project = world.project(files={".gitignore": "lib/\n"})
    project.configure(cleanup_script="git clean -ffdx")
    login = project.new("login", {"lib/util.py": "u", "web/app.js": "x"})
    login.git("init", "-q", "web")
    project.woodlot("abandon", "login")
    project.woodlot("restore", "login")
    assert (login.read("lib/util.py"), login.read("web/app.js")) == ("u", "x")


@pytest.mark.parametrize("strategy", ["merge", "squash"])
@pytest.mark.parametrize("is_reset", [True, False])
def test_an_update_keeps_a_reopened_features_first_round(project, strategy, is_reset):
    project.configure(merge_strategy=strategy)
    a = project.approved("a", {"one": "1\n"})
    a.woodlot("merge")
    a.woodlot("revise")
    a.write("two", "2\n")
    if is_reset:
        project.git("reset", "-q", "--hard", "HEAD~")
    project.commit({"other": ""})
    a.woodlot("update")
    a.woodlot("ready")
    assert a.read("one") == "1\n"
    assert a.shown_files() == (["one", "two"] if is_reset else ["two"])
    assert not (is_reset and a.request()["sinceTree"])  # or the screen would open without the first round


def test_an_update_onto_an_amended_target_keeps_each_commit(project):
    project.commit({"x": "x\n"}, "Typo")
    a = project.new("a")
    a.commit({"one": ""}, "First")
    a.commit({"two": ""}, "Second")
    project.git("commit", "-q", "--amend", "-m", "Fixed")
    a.woodlot("update")
    assert a.git("log", "-3", "--format=%s").split() == ["Second", "First", "Fixed"]


def test_aborting_the_merge_of_an_update_keeps_uncommitted_work(project):
    project.commit({"clash": "base\n", "edited": "base\n"})
    a = project.new("a")
    a.commit({"clash": "ours\n"})
    a.write("edited", "uncommitted\n")
    a.write("new", "untracked\n")
    project.commit({"clash": "theirs\n"})
    a.refuses("update")
    a.git("merge", "--abort")
    assert (a.read("clash"), a.read("edited"), a.read("new")) == ("ours\n", "uncommitted\n", "untracked\n")


def test_adopt_keeps_the_ignored_file_that_set_up_overwrites(project, world):
    project.commit({".gitignore": ".env\nnotes\n", ".env.example": "KEY=\n"})
    project.configure(setup_script="cp .env.example .env")
    by_hand = world.root / "by-hand"
    project.git("worktree", "add", "-q", by_hand)
    (by_hand / ".env").write_text("KEY=mine\n")
    (by_hand / "notes").write_text("untouched\n")

    assert "set-up changed .env;" in project.output("adopt", by_hand)
    kept = project.feature("by-hand").folder / "before-set-up"
    assert {file.name: file.read_text() for file in kept.iterdir()} == {".env": "KEY=mine\n"}


def test_a_rebuild_saves_a_staged_version_that_is_newer_than_the_checkpoint(project):
    login = project.in_review("login", {"form.py": "v1\n"})
    login.woodlot("revise")
    login.write("form.py", "v2\n")
    login.git("add", "form.py")
    shutil.rmtree(login.root)
    assert "another version of form.py is staged" in project.output("restore", "login")
    assert login.checkpointed_versions("form.py") == {"v1", "v2"}


@pytest.mark.needs("git-lfs")
def test_lfs_files_of_a_removed_feature_and_its_checkpoints_outlive_a_prune(project):
    project.git("lfs", "install")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    login = project.in_review("login", {"draft.bin": "only in a checkpoint\n"})
    login.woodlot("revise")
    login.git("rm", "-qf", "draft.bin")
    first = login.commit({"logo.bin": "first\n"})
    login.commit({"logo.bin": "second\n"})
    project.woodlot("abandon", "login")
    project.git("lfs", "prune", "--recent")
    assert not any(path.is_file() for path in (project.root / ".git/lfs/objects").rglob("*"))

    project.woodlot("restore", "login")
    assert project.git("cat-file", "--filters", f"{first}:logo.bin") == "first"
    project.git("lfs", "prune", "--recent")
    project.woodlot("restore", "login", "--checkpoint", "1")
    assert login.read("draft.bin") == "only in a checkpoint\n"


@pytest.mark.parametrize("strategy", cases("squash", also=["merge"]))
def test_a_landed_round_comes_back_when_the_target_is_reset_after_an_update(project, strategy):
    project.configure(merge_strategy=strategy)
    start = project.git("rev-parse", "main")
    login = project.approved("login", {"one": "1\n"})
    login.woodlot("merge")
    login.woodlot("revise")
    login.write("two", "2\n")
    project.commit({"other": ""})
    login.woodlot("update")
    project.git("reset", "-q", "--hard", start)

    assert "no longer has what login merged" in login.output("update")

    login.submit_and_approve()
    login.woodlot("merge")
    assert project.has("one") and project.has("two") and not project.has("other")


def test_a_second_revert_leaves_the_work_in_the_first_ones_pull_request(project, github):
    project.approved("login", {"form.py": "v1\n"}).woodlot("pr")
    github.squash_merge()
    project.woodlot("sync")
    project.woodlot("revert", "login", "-m", "It leaks")
    undoing = project.feature("revert-login")
    undoing.woodlot("revise")
    undoing.write("fix.py", "by hand\n")

    assert "reverting login already" in project.refuses("revert", "login", "-m", "It leaks")
    assert undoing.has("fix.py")


def test_a_landed_round_comes_back_when_it_is_reverted_by_hand_during_the_next(project):
    login = project.approved("login", {"one": "1\n"})
    login.woodlot("merge")
    login.woodlot("revise")
    login.write("two", "2\n")
    project.git("revert", "--no-edit", "HEAD")

    assert "no longer has what login merged" in login.output("update")
    assert login.has("one") and login.has("two")


def test_a_pull_request_that_is_merged_at_an_earlier_round_leaves_the_later_one(project, github):
    login = project.approved("login", {"one": "1\n"})
    login.woodlot("pr")
    first_round = github.head()
    login.woodlot("revise")
    login.write("two", "2\n")
    login.submit_and_approve()
    login.woodlot("pr")
    github.origin.git("update-ref", "refs/heads/worktree-login", first_round)
    github.squash_merge()
    project.woodlot("sync")

    assert "changes that were not in the pull request" in project.output("list")


@pytest.mark.parametrize("is_staged", [False, True], ids=["edited", "staged"])
def test_approval_saves_what_was_changed_during_the_review(project, is_staged):
    login = project.in_review("login", {"form.py": "v1\n"})
    login.write("form.py", "v2\n")
    if is_staged:
        login.git("add", "form.py")
        login.write("form.py", "v1\n")

    login.woodlot("approve", "--request", login.request_id)

    assert login.checkpointed_versions("form.py") == {"v1", "v2"}
