"""What follows a merge on the forge: more rounds, children, and reverts. The local target is never pulled."""

import pytest

from support.waiting import until


@pytest.fixture
def stack(project, github):
    """A parent and its child, with pull requests 1 and 2."""
    parent = project.approved("parent", {"api.py": "v1\n", "debug.py": ""})
    parent.woodlot("pr")
    child = project.approved("child", {"ui.py": "v1\n"}, "--base", "parent")
    child.woodlot("pr")
    return parent, child


def files_on_origin(github, branch="main"):
    return set(github.origin.git("ls-tree", "--name-only", branch).split()) - {"README.md"}


def test_a_second_round_is_built_on_the_first(project, github):
    project.commit({"limit": "1\n"})
    project.git("push", "-q", "origin", "main")
    login = project.approved("login", {"limit": "2\n", "form.py": "v1\n"})
    login.woodlot("pr")
    github.squash_merge()
    project.woodlot("sync")

    login.woodlot("revise")
    login.write("limit", "1\n")
    login.woodlot("update")
    login.submit_and_approve()
    assert login.shown_files() == ["limit"]
    login.woodlot("pr")
    github.squash_merge(2)

    assert github.origin.git("show", "main:limit") == "1"


def test_a_child_is_not_offered_with_what_its_parent_has_dropped(project, github, stack):
    parent, child = stack
    child.woodlot("revise")
    project.woodlot("drop", "parent", "debug.py")
    parent.approve()
    parent.woodlot("pr")
    github.squash_merge(1)
    project.woodlot("sync")
    assert github.pull(2)["baseRefName"] == "worktree-parent"

    github.change_base(2, "main")  # as GitHub does when the parent's branch is deleted
    project.woodlot("sync")
    # The supervisor may be updating the child, which hides the reason for a moment.
    until(lambda: "do not merge pull request #2" in child.show()["reason"], child.explain)

    child.woodlot("update")
    child.submit_and_approve()
    child.woodlot("pr")
    assert files_on_origin(github, "worktree-child") == {"api.py", "ui.py"}
    assert "do not merge" not in child.show()["reason"]


def test_the_revert_of_a_child_leaves_its_parent(project, github, stack):
    _, child = stack
    child.woodlot("revise")
    github.squash_merge(1)
    project.woodlot("sync")
    child.woodlot("update")
    github.squash_merge(2)
    project.woodlot("sync")

    assert [file["path"] for file in project.json("revert", "child", "--dry-run")["files"]] == ["ui.py"]


def test_a_child_leaves_an_abandoned_parent_whose_branch_is_still_on_the_remote(project, github, stack):
    _, child = stack
    project.woodlot("abandon", "parent")

    child.woodlot("update")
    child.woodlot("pr")

    assert github.pull(2)["baseRefName"] == "main"
    assert files_on_origin(github, "worktree-child") == {"ui.py"}


def test_a_child_whose_parent_only_gained_more_is_moved_without_a_warning(project, github, stack):
    parent, child = stack
    child.woodlot("revise")
    parent.woodlot("revise")
    parent.write("more.py", "")
    parent.submit_and_approve()
    parent.woodlot("pr")
    github.squash_merge(1)

    project.woodlot("sync")

    assert github.pull(2)["baseRefName"] == "main" and not child.record["pr"]["stuck"]


def test_a_revert_leaves_a_line_that_another_pull_request_had_landed_first(project, github):
    for name in ("search", "login"):
        project.approved(name, {"requirements": "forms\n", f"{name}.py": ""}).woodlot("pr")
    github.squash_merge(1)
    github.squash_merge(2)
    project.woodlot("sync")

    assert [file["path"] for file in project.json("revert", "login", "--dry-run")["files"]] == ["login.py"]


def test_a_child_takes_the_local_target_once_that_has_its_parent(project, github):
    project.approved("parent", {"api.py": "v1\n"}).woodlot("pr")
    child = project.new("child", {"ui.py": "v1\n"}, "--base", "parent")
    github.squash_merge()
    project.woodlot("sync")
    project.git("pull", "-q", "origin", "main")
    project.commit({"local.py": ""})

    child.woodlot("update")

    assert child.has("local.py") and child.has("api.py")
