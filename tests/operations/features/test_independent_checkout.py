"""A new worktree is a checkout of its own, with all that it was meant to get."""

import pytest

from support.project import Folder


@pytest.mark.parametrize("key", ["core.worktree", "core.bare"])
def test_a_setting_that_would_misdirect_git_in_every_worktree_is_refused_and_mended(world, key):
    project = world.project()
    project.new("earlier")
    if key == "core.bare":
        project.git("clone", "-q", "--bare", ".", world.root / "bare.git")
        project.root = world.root / "bare.git"
        project.new("first")
    else:
        project.git("config", "core.worktree", project.root)
    project.git("config", "extensions.worktreeConfig", "true")

    said = project.refuses("new", "a")
    assert key in said and "woodlot doctor --fix" in said and "worktree-a" not in project.branches()
    assert key in project.refuses("run", "first" if key == "core.bare" else "earlier", "--", "git", "clean")

    project.woodlot("doctor", "--fix", "--yes")
    a = project.new("a", {"mine": ""})
    assert a.git("rev-parse", "--show-toplevel") == str(a.root) and a.status() == "?? mine"
    assert project.git("config", key) == ("true" if key == "core.bare" else str(project.root))


def test_core_worktree_is_no_obstacle_where_git_applies_it_only_to_the_main_checkout(project):
    project.git("config", "core.worktree", project.root)
    a = project.new("a")
    assert a.git("rev-parse", "--show-toplevel") == str(a.root)


def test_a_clone_in_an_included_folder_is_copied_and_a_worktree_is_named(project, world):
    library = world.project("library", {"lib.py": "v1\n"})
    project.commit({".gitignore": "vendor/\n", ".worktreeinclude": "vendor/\n.claude/worktrees/\n"})
    project.git("clone", "-q", library.root, "vendor/library")
    original = Folder(world, project.root / "vendor/library")
    original.git("gc", "-q")  # which leaves only empty folders in .git/refs
    original.git("worktree", "add", "-q", "--detach", "../linked")
    original.write("lib.py", "patched\n")
    project.configure(validation_command="grep patched vendor/library/lib.py")
    project.new("other")

    said = project.output("new", "a")

    a = project.feature("a")
    copy = Folder(world, a.root / "vendor/library")
    assert copy.git("rev-parse", "--show-toplevel") == str(copy.root) and copy.status() == " M lib.py"
    assert len(copy.git("worktree", "list").splitlines()) == 1
    assert "warning: vendor/linked/ was not copied" in said
    assert not a.has(".claude/worktrees") and a.status() == ""
    a.write("form.py", "")
    a.submit_and_approve()
    project.woodlot("merge", "a")
