"""A feature that has more of the upstream than the local target does."""

import pytest

from support.project import Folder

LINES = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture
def colleague_pushes(project, world):
    project.commit({"long.txt": LINES})
    bare = project.remote("origin")
    project.git("branch", "-u", "origin/main")
    world.run("git", "clone", "-q", bare.root, world.root / "other")
    other = Folder(world, world.root / "other")

    def push(files):
        other.commit(files, "Upstream work")
        other.git("push", "-q")
        project.git("fetch", "-q", "origin")

    return push


@pytest.mark.parametrize("local_commits", [0, 1, 2])
def test_update_keeps_what_was_pulled(project, colleague_pushes, local_commits):
    login = project.new("login")
    colleague_pushes({"up.py": "u\n"})
    login.git("pull", "-q", "origin", "main")
    login.write("form.py", "import up\n")
    login.submit_and_approve()
    login.woodlot("update")
    for number in range(local_commits):
        project.commit({f"local{number}": "x\n"})
        login.woodlot("update")
    assert login.has("up.py") and login.shown_files() == ["form.py"]
    assert "Upstream work" in project.output("merge", "login")
    assert {"up.py", "form.py"} <= project.files_on("main")


def test_an_upstream_edit_follows_a_local_rename(project, colleague_pushes):
    colleague_pushes({"long.txt": LINES + "more\n"})
    project.git("mv", "long.txt", "renamed.txt")
    project.git("commit", "-qm", "Rename")
    project.approved("login", {"form.py": "v1\n"}, "--base", "origin/main")
    project.woodlot("merge", "login")
    assert project.read("renamed.txt") == LINES + "more\n" and project.has("form.py")


def test_merge_names_upstream_commits_that_came_in_after_the_approval(project, colleague_pushes):
    login = project.approved("login", {"form.py": "v1\n"}, "--base", "origin/main")
    colleague_pushes({"up.py": "u\n"})
    login.woodlot("update")
    assert "Upstream work" in project.output("merge", "login")
