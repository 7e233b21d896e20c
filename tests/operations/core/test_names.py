"""A name belongs to a repository."""

import json

import pytest

from support.hook import HookSession
from support.project import Folder
from support.waiting import until


@pytest.fixture
def blog(world):
    return world.project("blog")


@pytest.fixture
def elsewhere(world):
    return Folder(world, world.home)


def make_fix(project, **options):
    root = project.woodlot("new", "fix", **options).stdout.strip()
    (folder := Folder(project.world, root)).write("fix.py", project.root.name)
    return folder


def approve(folder):
    folder.woodlot("ready")
    folder.woodlot("approve", "--request", folder.json("review")["request"])


def test_two_projects_each_have_a_fix(project, blog, elsewhere, world):
    ours, theirs = make_fix(project), make_fix(blog)
    assert list(world.registry()["features"]) == ["fix", "blog:fix"]
    assert theirs.root == blog.root / ".claude/worktrees/fix" and "worktree-fix" in blog.branches()
    for folder, name, meant in [
        (project, "fix", ours),
        (blog, "fix", theirs),
        (theirs, "fix", theirs),
        (blog, "shop:fix", ours),
        (elsewhere, "blog:fix", theirs),
    ]:
        assert folder.woodlot("path", name).stdout == f"{meant.root}\n"
        assert folder.json("show", name)["worktreePath"] == str(meant.root)
    for verb in ("path", "abandon", "history", "restore", "events"):
        assert "blog:fix, shop:fix" in elsewhere.refuses(verb, "fix")
    assert "is taken" in blog.refuses("new", "fix")

    approve(theirs)
    blog.woodlot("merge", "fix", "--clean")
    assert blog.read("fix.py") == "blog" and not project.has("fix.py")
    assert elsewhere.json("show", "fix")["repo"] == str(project.root)  # the only one that is left
    assert [deed["action"] for deed in blog.json("history", "fix")][-1] == "clean"
    assert {event["feature"] for event in blog.json("events", "fix")} == {"blog:fix"}


def test_a_hint_means_the_same_feature_from_any_folder(project, blog):
    make_fix(project), make_fix(blog)
    assert [row["next"] for row in blog.json("list")] == ["woodlot ready shop:fix", "woodlot ready blog:fix"]
    assert "woodlot restore shop:fix" in blog.output("abandon", "shop:fix")


def test_the_trash_and_the_history_keep_them_apart_when_one_is_finished(project, blog, world):
    make_fix(project)
    project.woodlot("abandon", "fix")
    make_fix(blog)
    assert [deed["action"] for deed in project.json("history", "fix")] == ["new", "abandon"]
    project.woodlot("abandon", "fix")  # again, which must not reach the other
    assert blog.json("show", "fix")["status"] == "active"
    assert "abandoned" not in blog.output("events", "fix")
    restored = project.json("restore", "fix")
    assert Folder(world, restored["worktreePath"]).read("fix.py") == "shop"


def test_repositories_with_one_folder_name_are_told_apart_by_path(project, world, elsewhere):
    projects = [project, world.project("second/shop"), world.project("third/shop")]
    fixes = [make_fix(each) for each in projects]
    assert str(projects[1].root) in elsewhere.refuses("path", "shop:fix")
    for each, fix, row in zip(projects, fixes, elsewhere.json("list"), strict=True):
        assert (
            each.woodlot("path", "fix").stdout
            == elsewhere.woodlot("path", row["address"]).stdout
            == f"{fix.root}\n"
        )


def test_two_repositories_that_want_a_name_at_once_both_get_it(project, blog, world):
    started = [each.start("new", "fix") for each in (project, blog, project, blog)]
    assert sorted(process.wait() for process in started) == [0, 0, 1, 1]
    assert {record["repo"] for record in world.registry()["features"].values()} == {
        str(project.root),
        str(blog.root),
    }


def test_repo_narrows_and_a_command_that_goes_further_says_so_first(project, blog, elsewhere):
    for each in (project, blog):
        approve(make_fix(each))
    assert [row["name"] for row in project.json("list", "--repo", blog.root)] == ["blog:fix"]
    assert elsewhere.json("conflicts", "--repo", project.root)["order"] == ["fix"]
    assert f"In {blog.root}: fix" in project.woodlot("merge", "--all", "--repo", "../blog").stderr
    assert blog.has("fix.py") and not project.has("fix.py")
    project.woodlot("merge", "--all")
    assert [row["name"] for row in blog.json("clean", "--all", "--repo", project.root)] == ["fix"]
    blog.woodlot("clean", "fix")
    assert [item["name"] for item in project.json("gc", "--all", "--repo", blog.root)] == ["blog:fix"]
    project.woodlot("restore", "fix")


def test_an_agent_holds_its_own_fix_and_not_the_other_projects(project, blog, world):
    ours = make_fix(project)
    theirs = make_fix(blog, env=(agent := {"CLAUDE_CODE_SESSION_ID": "session-1"}))
    hook = HookSession(blog)
    assert hook.denial("Bash", theirs.root, command="woodlot ready fix; touch $(woodlot path fix)/a") is None
    assert "not shop:fix" in hook.denial("Bash", theirs.root, command="woodlot ready shop:fix")
    assert hook.write(ours.root / "a")
    assert "not shop:fix" in project.refuses("ready", "fix", env=agent)
    theirs.woodlot("ready", "fix", env=agent)
    assert json.loads(blog.read(".claude/cat/locks/fix.lock"))["worktree"] == str(theirs.root)


def test_a_spawned_agent_submits_the_feature_that_it_was_spawned_for(project, blog, world):
    make_fix(project)
    blog.configure(agents={"sh": {"command": ["sh", "-c", "echo x > a; woodlot ready; cat"]}})
    blog.woodlot("spawn", "blog:fix", "--agent", "sh")
    until(lambda: blog.feature("blog:fix").phase == "human-manual-review")
    assert project.feature("fix").phase == "implementing"


def test_a_command_that_acts_in_another_repository_says_so(project, blog):
    make_fix(blog)
    assert f"(in {blog.root})" in project.output("abandon", "fix")


def test_bash_completes_a_name_after_its_colon(project, blog, world):
    make_fix(project), make_fix(blog)
    terminal = world.terminal("bash --norc", project.root)
    terminal.answer('eval "$(woodlot shell-init bash)"; echo loaded $?')
    terminal.shows("loaded 0")
    terminal.press("woodlot path blog:f", "Tab", "Enter")
    terminal.shows(f"{blog.root}/.claude/worktrees/fix")


def test_a_name_that_is_queued_cannot_be_adopted_or_restored(project, world):
    project.configure(agents={"idle": {"command": ["sleep", "60"]}})
    project.new("first")
    project.new("old").woodlot("abandon")
    project.woodlot("spawn", "next", "--agent", "idle", "--after", "first")
    project.git("worktree", "add", "-q", "-b", "by-hand", world.root / "next")
    assert "that is queued" in project.refuses("adopt", world.root / "next")
    assert "that is queued" in project.refuses("restore", "old", "--as", "next")
