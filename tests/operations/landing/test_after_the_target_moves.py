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
    assert ("+fixed" if keeps_its_edit else "-fixed") in login.said("diff", "--since-review")


def test_a_reverted_feature_is_known_to_be_gone_though_a_line_beside_it_has_changed(project):
    project.commit({"lines": LINES})
    login = project.approved("login", {"lines": LINES.replace("\n5\n", "\nfive\n"), "form.py": ""})
    login.woodlot("merge")
    project.commit({"lines": project.read("lines").replace("\n4\n", "\nfour\n")})
    assert "already" in login.said("merge")

    project.git("reset", "-q", "--hard", "HEAD~")
    project.git("revert", "--no-edit", "HEAD")
    project.commit({"lines": LINES.replace("\n6\n", "\nsix\n")})
    assert "no longer" in login.said("merge", code=None)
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
