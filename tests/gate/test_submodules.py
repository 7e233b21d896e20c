"""A submodule neither makes "passed" false, nor lets something land unseen."""

import re
import shutil

import pytest

from support.project import Folder
from support.web import Web


def inside(checkout, path="lib"):
    return Folder(checkout.world, checkout.root / path)


def type_hint(checkout, text):
    """Run the git command that a message gives."""
    checkout.world.run("sh", "-c", re.search("`(git [^`]+)`", text)[1], cwd=checkout.root)


def test_the_review_shows_what_a_moved_pointer_brings(project, library):
    a = project.new("a", {"a": ""})
    inside(a).commit({"version": "2\n"}, "Raise the version")
    a.woodlot("ready")
    request = a.request()

    assert [file["path"] for file in request["files"]] == ["a", "lib", "lib/version"]
    assert re.search(r"lib gains 1 commit: \w+ Raise the version", "\n".join(request["notes"]))
    assert "+++ b/lib/version\n@@ -1 +1 @@\n-1\n+2\n" in a.output("diff")
    assert "lib/version" not in a.json("diff")["patch"]

    web, between = Web(project).paired(), {"name": "a", "old": request["baseCommit"], "new": request["tree"]}
    for shown in (web.get("files", **between)[2], web.get("file", **between, file=2, context=20)):
        assert (shown["path"], [line[1] for line in shown["lines"]]) == ("lib/version", ["1", "2"])

    a.woodlot("comment", "a", "lib/version:1", "Why?")
    a.woodlot("review", "a", "--viewed", "lib/version")
    request = a.request()
    assert request["comments"][0]["quoted"] == ["2"] and request["viewed"] == ["lib/version"]
    assert "submodule" in a.refuses("drop", "a", "lib/version")


def test_a_new_submodule_is_shown_with_those_inside_it(project, world):
    outer, inner = world.project("outer"), world.project("inner", {"deep.py": "x\n"})
    outer.git("submodule", "add", inner.root, "inner")
    outer.git("commit", "-qm", "Add the inner one")
    a = project.new("a")
    a.git("submodule", "add", outer.root, "lib")
    a.git("submodule", "update", "--init", "--recursive")
    a.woodlot("ready")
    request = a.request()
    assert {"lib/README.md", "lib/inner/deep.py"} <= {file["path"] for file in request["files"]}
    assert not [note for note in request["notes"] if "No remote" in note]


def test_the_review_says_when_this_machine_lacks_the_commit(project, library):
    a = project.new("a")
    a.git("submodule", "deinit", "lib")
    a.git("update-index", "--cacheinfo", f"160000,{library.commit({'version': '2'})},lib")
    a.woodlot("ready")
    assert "so the diff does not show what changes in it" in a.notes()


def test_an_update_that_could_not_move_a_submodule_does_not_undo_the_base(project, library):
    a = project.new("a", {"a": "", "lib/version": "mine\n"})
    old = inside(a).git("rev-parse", "HEAD")
    inside(project).commit({"version": "2\n"}, "Raise the version")
    project.git("commit", "-qam", "Move the library on")
    a.woodlot("update")
    inside(a).git("restore", "version")

    type_hint(a, a.refuses("ready"))
    a.woodlot("ready")
    assert a.shown_files() == ["a"]

    inside(a).git("checkout", "-q", old)
    a.git("commit", "-qam", "Go back on purpose")
    assert re.search(r"lib moves backwards, and loses 1 commit: \w+ Raise the version", a.notes())


@pytest.mark.parametrize("made_in", ["the worktree", "the main checkout"])
def test_a_commit_that_no_remote_has_is_named_and_not_pushed(project, library, github, made_in):
    project.git("push", "-q", "origin", "main")
    if made_in == "the main checkout":  # a clone of that copy takes its branches for a remote's
        commit = inside(project).commit({"version": "2\n"})
    a = project.new("a")
    if made_in == "the worktree":
        commit = inside(a).commit({"version": "2\n"})
    inside(a).git("checkout", "-q", commit)
    a.submit_and_approve()
    assert f"No remote of the submodule lib is known to have {commit[:10]}" in a.notes()

    error = a.refuses("pr")
    assert "worktree-a" not in project.git("ls-remote", "origin") and a.record["approval"]
    type_hint(project, error)
    a.woodlot("pr")
    assert library.git("branch", "--contains", commit) and "No remote" not in a.notes()


def test_a_commit_that_only_a_tag_of_the_remote_has_may_be_pushed(project, library, github):
    project.git("push", "-q", "origin", "main")
    a = project.new("a")
    library.git("switch", "-q", "--detach")
    library.commit({"version": "2\n"})
    library.git("tag", "v2")
    inside(a).git("fetch", "-q", "--tags")
    inside(a).git("checkout", "-q", "v2")
    a.submit_and_approve()
    a.woodlot("pr")
    assert "worktree-a" in project.git("ls-remote", "origin")


def test_a_changed_url_is_used_as_a_fresh_clone_would_use_it(project, library, world):
    project.configure(validation_command="test -e lib/version")
    world.project("unrelated", {"other": ""})
    world.run("git", "clone", "-q", library.root, "moved")
    a = project.new("a")

    def declare(url):
        a.git("config", "--file=.gitmodules", "submodule.lib.url", url)
        a.submit_and_approve()

    for wrong in ("nowhere", "unrelated"):
        declare(world.root / wrong)
        assert "submodule lib" in a.refuses("merge")
    declare("../moved")
    a.woodlot("merge")
    world.run("git", "clone", "-q", "--recurse-submodules", project.root, "fresh")


def test_a_new_submodule_needs_a_url_that_works_but_may_have_a_commit_of_its_own(project, world):
    project.configure(validation_command="test ! -e lib || test -e lib/fix.py")
    library, a = world.project("library"), project.new("a")
    a.git("submodule", "add", library.root, "lib")
    inside(a).commit({"fix.py": ""})
    a.git("config", "--file=.gitmodules", "submodule.lib.url", world.root / "nowhere")
    a.submit_and_approve()
    assert "submodule lib" in a.refuses("merge")

    a.git("config", "--file=.gitmodules", "submodule.lib.url", library.root)
    a.submit_and_approve()
    a.woodlot("merge")
    assert "lib" in project.files_on("main")


def test_a_check_leaves_no_unapproved_url_in_the_shared_config(project, world):
    project.configure(validation_command="test ! -e lib || test -e lib/version")
    library, a = world.project("library", {"version": "1\n"}), project.new("a")
    a.git("submodule", "add", library.root, "lib")
    a.git("config", "--remove-section", "submodule.lib")  # as a confined agent's git leaves it
    inside(a).write("version", "edited\n")  # so that `ready` checks a fresh checkout too

    assert "fresh checkout" in a.output("ready")
    assert str(library.root) not in project.read(".git/config")


def test_a_submodule_is_removed_whole_or_not_at_all(project, library):
    a = project.new("a", {".gitmodules": ""})
    assert "no entry in .gitmodules" in a.refuses("ready")
    a.git("rm", "-qf", "--cached", "lib")
    a.woodlot("ready")
    assert "Removes the submodule lib" in a.notes()


def test_a_checkpoint_and_a_rebuild_bring_back_the_submodules_commit(project, library):
    a = project.new("a")
    inside(a).commit({"first": ""})
    a.woodlot("ready")
    a.woodlot("revise")
    inside(a).commit({"second": ""})

    project.woodlot("restore", "a", "--checkpoint", "1")
    assert a.has("lib/first") and not a.has("lib/second")
    project.woodlot("restore", "a", "--checkpoint", "2")
    assert a.has("lib/second")

    inside(a).commit({"third": ""})
    a.woodlot("ready")
    a.git("reset", "-q")  # so that only the checkpoint names that commit
    shutil.rmtree(a.root)
    project.woodlot("restore", "a")
    assert a.has("lib/third")


@pytest.mark.needs("bwrap")
def test_a_submodules_hook_does_not_run_outside_the_sandbox(project, library, world):
    # husky's `prepare` script does this.
    project.configure(validation_command="test ! -e lib/.husky || git -C lib config core.hooksPath .husky")
    login = project.new("login", {"form.py": "v1\n"})
    login.write("lib/.husky/post-checkout", '#!/bin/sh\ntouch "$HOME/outside"\n', executable=True)
    login.woodlot("ready")
    inside(project).commit({"version": "2\n"})
    project.git("commit", "-qam", "Move the library on")

    login.woodlot("update")

    assert login.read("lib/version") == "2\n" and not (world.home / "outside").exists()


@pytest.mark.needs("bwrap")
def test_a_submodules_filter_does_not_run_outside_the_sandbox(project, library, world):
    # `nbstripout --install` does this.
    install = "git -C lib config filter.strip.clean 'sh strip.sh'"
    project.configure(validation_command=f"test ! -e lib/strip.sh || {install}")
    login = project.new("login", {"form.py": "v1\n"})
    strip = 'touch "$HOME/outside" 2>/dev/null; cat\n'
    inside(login).commit({"strip.sh": strip, ".gitattributes": "version filter=strip\n"})
    login.woodlot("ready")
    login.woodlot("revise")
    login.write("lib/version", "2\n")

    login.woodlot("ready")
    project.woodlot("list")

    assert "lib/" in login.notes() and not (world.home / "outside").exists()


def test_review_and_revert_work_when_git_is_set_to_recurse(project, library):
    project.git("config", "--global", "submodule.recurse", "true")
    login = project.new("login", {"form.py": "v1\n"})
    inside(login).commit({"mine": "1\n"})
    login.submit_and_approve()
    login.woodlot("merge")
    login.write("lib/version", "edited\n")

    project.woodlot("revert", "login", "-m", "It leaks")

    assert "form.py" not in project.files_on("main")
    assert login.read("lib/version") == "edited\n" and login.has("lib/mine")


def test_a_commit_that_only_another_remote_has_is_not_taken_for_pushed(project, library, world):
    world.run("git", "clone", "-q", library.root, "vendor")
    Folder(world, world.root / "vendor").commit({"version": "2\n"})
    login = project.new("login")
    inside(login).git("remote", "add", "-f", "upstream", world.root / "vendor")
    inside(login).git("checkout", "-q", "upstream/main")
    login.woodlot("ready")
    assert "No remote" in login.notes()


@pytest.mark.parametrize(
    "script", ["git submodule deinit -f --all", "git submodule foreach git reset --hard"]
)
def test_the_clean_up_script_takes_no_work_in_a_submodule(project, library, script):
    project.configure(cleanup_script=script)
    login = project.new("login")
    inside(login).commit({"mine": "1\n"})
    login.write("lib/version", "edited\n")

    project.woodlot("abandon", "login")
    project.woodlot("restore", "login")

    assert login.has("lib/mine") and login.read("lib/version") == "edited\n"


def test_a_commit_must_be_pushed_to_the_url_that_the_change_declares(project, library, github, world):
    mirror = world.root / "mirror.git"
    world.run("git", "clone", "-q", "--bare", library.root, mirror)
    project.git("push", "-q", "origin", "main")
    login = project.new("login")
    inside(login).commit({"mine": "1\n"})
    login.git("config", "--file=.gitmodules", "submodule.lib.url", mirror)
    login.submit_and_approve()
    inside(login).git("push", "-q", "origin", "HEAD:refs/heads/topic")

    assert f"push {mirror} " in login.refuses("pr")

    inside(login).git("push", "-q", mirror, "HEAD:refs/heads/topic")
    login.woodlot("pr")
    world.run(
        "git", "clone", "-q", "--recurse-submodules", "-b", "worktree-login", github.origin.root, "fresh"
    )


def test_the_hooks_and_filters_of_a_new_submodule_do_not_reach_the_main_checkout(project, world):
    library = world.project("library", {".gitattributes": "* filter=own\n"})
    login = project.new("login")
    login.git("submodule", "add", library.root, "lib")
    hooks = inside(login).git("rev-parse", "--path-format=absolute", "--git-path", "hooks")
    Folder(world, hooks).write("post-checkout", '#!/bin/sh\ntouch "$HOME/outside"\n', executable=True)
    inside(login).git("config", "filter.own.smudge", 'touch "$HOME/outside"; cat')
    login.submit_and_approve()
    login.woodlot("merge")

    project.git("submodule", "update", "--init")

    assert project.has("lib/README.md") and not (world.home / "outside").exists()


def test_a_feature_starts_from_its_parents_own_commit_of_a_submodule(project, library):
    parent = project.new("parent")
    inside(parent).commit({"parent.py": "v1\n"})
    parent.woodlot("ready")
    assert project.new("child", None, "--base", "parent").has("lib/parent.py")


def test_a_commit_on_a_shallow_fetch_lands_and_is_kept(project, world):
    library = world.project("library", {"version": "1\n"})
    project.git("submodule", "add", f"file://{library.root}", "lib")
    project.git("commit", "-qm", "Add the library")
    project.configure(validation_command="true")
    login = project.new("login")
    for version in "234":
        library.commit({"version": version})
    login.git("submodule", "update", "--remote", "--depth", "1")
    commit = inside(login).commit({"mine": "1\n"})
    login.submit_and_approve()

    login.woodlot("merge")

    assert inside(project).git("for-each-ref", "--contains", commit)
    assert inside(project).git("rev-parse", "--is-shallow-repository") == "false"


def test_a_submodule_that_never_landed_leaves_the_persons_own_alone(project, world):
    wrong, right = world.project("wrong"), world.project("right")
    login = project.new("login")
    login.git("submodule", "add", wrong.root, "lib")
    login.git("config", "--remove-section", "submodule.lib")  # as a confined agent's git leaves it
    login.woodlot("ready")
    project.woodlot("abandon", "login")

    project.git("submodule", "add", right.root, "lib")

    assert inside(project).git("remote", "get-url", "origin") == str(right.root)


def test_a_submodules_branch_may_be_renamed_to_one_below_itself(project, library):
    login = project.new("login")
    inside(login).git("switch", "-qc", "fix")
    inside(login).commit({"mine": "1\n"})
    login.woodlot("ready")
    login.woodlot("revise")
    inside(login).git("branch", "-m", "fix/parser")

    login.woodlot("ready")

    assert "lib/mine" in login.shown_files()


def test_a_submodules_commits_outlive_its_folder_and_its_git_directory(project, library):
    login = project.new("login")
    inside(login).commit({"first": ""})
    project.commit({"other": ""})
    login.woodlot("update")  # which saves a checkpoint
    project.git("worktree", "remove", "--force", "--force", login.root)
    project.woodlot("restore", "login")
    assert login.has("lib/first")

    inside(login).commit({"second": ""})  # no checkpoint has this one
    shutil.rmtree(login.root)
    project.woodlot("restore", "login")
    assert login.has("lib/second")


def test_an_update_keeps_an_ignored_file_that_a_submodule_comes_to_track(project, library):
    inside(project).commit({".gitignore": "settings\n"})
    project.git("commit", "-qam", "Move the library on")
    login = project.new("login", {"lib/settings": "mine\n"})
    inside(project).commit({".gitignore": "", "settings": "theirs\n"})
    project.git("commit", "-qam", "Move it on again")

    assert "would be overwritten" in login.output("update")
    assert login.read("lib/settings") == "mine\n"


def test_a_rebuild_keeps_a_submodule_that_has_become_plain_files(project, library):
    login = project.new("login")
    login.git("rm", "-q", "--cached", "lib")
    (login.root / "lib/.git").unlink()
    login.write("lib/version", "vendored\n")
    login.git("add", "lib")
    shutil.rmtree(login.root)

    project.woodlot("restore", "login")

    assert login.read("lib/version") == "vendored\n"


def test_an_update_rebases_a_submodule_that_is_set_to_that(project, library):
    project.git("config", "submodule.lib.update", "rebase")
    login = project.new("login")
    inside(login).git("checkout", "-qB", "main")
    inside(project).commit({"version": "2\n"})
    project.git("commit", "-qam", "Move the library on")

    login.woodlot("update")

    assert (inside(login).git("branch", "--show-current"), login.read("lib/version")) == ("main", "2\n")
