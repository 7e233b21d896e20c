"""What a person is told stays true when the target, or their checkout of it, changes around a feature."""

import re

import pytest

LINES = "".join(f"{number}\n" for number in range(30))


@pytest.mark.parametrize("keeps_its_edit", [True, False])
def test_a_conflict_without_markers_shows_however_it_was_resolved(project, keeps_its_edit):
    project.commit({"old.txt": "old\n"})
    login = project.approved("login", {"old.txt": "fixed\n", "form.py": ""})
    project.git("rm", "-q", "old.txt")
    project.commit({"new.txt": "new\n"})
    login.woodlot("update", code=1)
    login.git(*(["add"] if keeps_its_edit else ["rm", "-qf"]), "old.txt")
    login.woodlot("ready")

    assert not login.request()["unchanged"]
    assert ("+fixed" if keeps_its_edit else "-fixed") in login.output("diff", "--since-review")


def test_a_reverted_feature_is_known_to_be_gone_though_a_line_beside_it_has_changed(project):
    project.commit({"lines": LINES})
    login = project.approved("login", {"lines": LINES.replace("\n5\n", "\nfive\n"), "form.py": ""})
    login.woodlot("merge")
    project.commit({"lines": project.read("lines").replace("\n4\n", "\nfour\n")})
    assert "already" in login.output("merge")

    project.git("reset", "-q", "--hard", "HEAD~")
    project.git("revert", "--no-edit", "HEAD")
    project.commit({"lines": LINES.replace("\n6\n", "\nsix\n")})
    assert "no longer" in login.output("merge", code=None)
    login.woodlot("revise")
    login.woodlot("ready")
    assert login.shown_files() == ["form.py", "lines"]


@pytest.mark.parametrize(
    "change",
    [
        "git mv old.txt new.txt",
        "git rm -q old.txt",
        "git update-index --skip-worktree old.txt && echo mine > old.txt",
        "git update-index --assume-unchanged old.txt && echo mine > old.txt",
    ],
)
def test_the_command_that_a_refused_merge_gives_clears_the_way(project, world, change):
    project.commit({"old.txt": "old\n"})
    login = project.approved("login", {"old.txt": "fixed\n"})
    world.run("sh", "-c", change, cwd=project.root)
    [command] = re.findall(r"`(git [^`]+)`", login.refuses("merge"))
    world.run("sh", "-c", command)
    login.woodlot("merge")
    assert project.read("old.txt") == "fixed\n" and len(project.git("stash", "list").splitlines()) == 1


def test_a_file_that_git_only_wants_other_line_ends_for_is_in_nobodys_way(project):
    project.commit({"old.txt": "old\r\n"})
    project.commit({".gitattributes": "*.txt text\n"})
    project.approved("login", {"old.txt": "new\n"}).woodlot("merge")
    assert project.read("old.txt") == "new\n"


def test_a_feature_that_was_merged_by_hand_and_reverted_is_not_cleaned_as_landed(project):
    login = project.approved("login", {"form.py": "v1\n"})
    project.git("merge", "-q", "--ff-only", "worktree-login")
    project.git("revert", "--no-edit", "HEAD")
    project.woodlot("clean", "--all", code=None)
    assert login.has("form.py")
    login.woodlot("merge")
    assert project.read("form.py") == "v1\n"


def test_a_merge_driver_that_keeps_one_side_needs_another_review(project):
    project.git("config", "merge.ours.driver", "true")
    project.commit({"lines": LINES, ".gitattributes": "lines merge=ours\n"})
    login = project.approved("login", {"lines": LINES.replace("\n5\n", "\nfive\n")})
    project.commit({"lines": LINES.replace("\n25\n", "\ntwenty-five\n")})

    assert "only one side" in login.refuses("merge")
    assert "only one side" in login.output("update")
    login.woodlot("ready")
    assert not login.record.get("approval") and "-twenty-five" in login.output("diff")


def test_a_file_added_to_a_folder_that_the_target_renamed_is_an_ordinary_conflict(project):
    project.commit({"old/a": "a\n", "old/b": "b\n"})
    login = project.new("login", {"old/new": "new\n"})
    project.git("mv", "old", "moved")
    project.git("commit", "-qm", "Move")
    assert "conflicts to resolve in moved/new" in login.refuses("update")
    assert "+new" in login.output("diff")
    login.git("add", "moved/new")
    login.woodlot("ready")
    assert login.shown_files() == ["moved/new"]


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_an_update_brings_a_change_to_a_file_that_git_is_told_to_skip(project, flag):
    project.commit({"old.txt": "old\n"})
    login = project.approved("login", {"form.py": ""})
    login.git("update-index", flag, "old.txt")
    project.commit({"old.txt": "newer\n"})
    assert "carries over" in login.output("update")
    assert login.read("old.txt") == "newer\n"
    login.woodlot("merge")


def test_a_conflicted_update_keeps_the_targets_files_that_are_named_like_an_editors(project):
    project.commit({"old.txt": "old\n"})
    login = project.approved("login", {"old.txt": "ours\n"})
    project.commit({"old.txt": "theirs\n", "desktop.ini": "", "._theme.scss": ""})
    login.woodlot("update", code=1)
    login.write("old.txt", "both\n")
    login.woodlot("ready")
    assert login.shown_files() == ["old.txt"]


def test_a_merge_during_git_am_gives_the_command_that_ends_it(project, world):
    login = project.approved("login", {"form.py": ""})
    patch = login.git("format-patch", "-1", "--stdout").replace("new file mode", "deleted file mode")
    (world.home / "bad.patch").write_text(patch + "\n")
    project.git("am", world.home / "bad.patch", code=None)
    [command] = re.findall(r"`(git [^`]+)`", login.refuses("merge"))
    world.run("sh", "-c", command)
    login.woodlot("merge")


@pytest.mark.parametrize("upkeep", [["rm", "-q", "creds.txt"], ["mv", "creds.txt", "moved.txt"]])
def test_what_the_target_has_removed_from_a_merged_feature_does_not_return_with_more_work(project, upkeep):
    login = project.approved("login", {"form.py": "v1\n", "creds.txt": "hunter2\n"})
    login.woodlot("merge")
    project.git(*upkeep)
    project.git("commit", "-qm", "Tidy")
    assert "already" in login.output("merge")

    login.woodlot("revise")
    login.write("more.py", "more\n")
    login.woodlot("ready")
    assert login.shown_files() == ["more.py"]
    login.approve()
    login.woodlot("merge")
    assert project.has("more.py") and not project.has("creds.txt")


def test_the_same_files_on_a_newer_base_show_what_they_undo(project):
    project.commit({"old.txt": "old\n"})
    login = project.approved("login", {"form.py": "v1\n"})
    project.commit({"old.txt": "fixed\n"})
    login.woodlot("revise")
    login.git("merge", "-q", "--strategy=ours", "main")
    login.woodlot("ready")
    assert [file["path"] for file in login.request()["sinceLastReview"]] == ["old.txt"]
    assert "-fixed" in login.output("diff", "--since-review")


def test_a_submodule_that_becomes_a_folder_lands_after_the_command_that_is_given(project, world):
    library = world.project("library")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    project.git("commit", "-qm", "Add a library")
    login = project.new("login")
    login.git("rm", "-qf", "lib")
    login.write("lib/README.md", "Vendored\n")
    login.woodlot("ready")
    login.approve()
    [command] = re.findall(r"`(git [^`]+)`", login.refuses("merge"))
    world.run("sh", "-c", command)
    login.woodlot("merge")
    assert project.read("lib/README.md") == "Vendored\n"
