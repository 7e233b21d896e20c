"""`--base FEATURE`."""

import pytest

from support.thorough import cases
from support.waiting import until
from support.workers import Workers
from woodlot.system import locks


def resubmit(feature, files, remove=()):
    feature.woodlot("revise")
    for path, text in files.items():
        feature.write(path, text)
    for path in remove:
        (feature.root / path).unlink()
    feature.woodlot("ready", "-m", "Add the api")


def has_followed(child, path, text):
    def followed():
        return (
            child.has(path)
            and child.read(path) == text
            and child.show()["state"] in ("needs review", "approved")
        )

    until(followed, child.explain)


@pytest.mark.parametrize("strategy", cases("squash", also=["merge", "rebase"]))
def test_a_child_shows_its_own_change_follows_its_parent_and_lands_after_it(project, strategy):
    project.configure(merge_strategy=strategy, validation_command="test ! -e ui.py || test -e api.py")
    api = project.in_review("api", {"api.py": "v1\n", "secret": "never approved\n"})
    ui = project.in_review("ui", {"ui.py": "v1\n"}, "--base", "api")
    assert ui.read("api.py") == "v1\n" and ui.shown_files() == ["ui.py"] and "Built on api" in ui.notes()
    ui.approve()
    assert "api, which has not landed" in project.refuses("merge", "ui")
    assert "api, which has not landed" in project.refuses("merge", "ui", "--into", "main")

    resubmit(api, {"api.py": "v2\n"}, remove=["secret"])
    has_followed(ui, "api.py", "v2\n")
    assert ui.shown_files() == ["ui.py"] and not ui.has("secret")
    api.approve()
    assert [row["name"] for row in project.json("merge", "--all")] == ["api", "ui"]

    assert project.read("api.py") == "v2\n" and project.has("ui.py")
    history = project.git("log", "--name-only", "--format=%an %s", "main")
    assert "secret" not in history and "submitted" not in history


def test_what_the_parent_lost_does_not_land_with_a_child_that_never_followed(project, world):
    api = project.in_review("api", {"api.py": "v1\n", "secret": "never approved\n"})
    ui = project.approved("ui", {"ui.py": "v1\n"}, "--base", "api")
    with locks.lock(ui.folder / "follow-parent.lock", "kept away"):
        resubmit(api, {"api.py": "v2\n"}, remove=["secret"])
        api.approve()
        project.woodlot("merge", "api", "ui")
        assert ui.has("secret") and project.has("ui.py")
    assert project.read("api.py") == "v2\n" and "secret" not in project.git("log", "--name-only", "main")


def test_a_child_of_an_abandoned_parent_takes_none_of_it_along(project):
    project.in_review("api", {"api.py": "v1\n"})
    ui = project.approved("ui", {"ui.py": "v1\n"}, "--base", "api")
    project.woodlot("abandon", "api")
    assert "woodlot update ui" in project.refuses("merge", "ui")
    ui.woodlot("update")
    project.woodlot("merge", "ui")
    assert project.has("ui.py") and "api.py" not in project.git("log", "--name-only", "main")


def test_a_childs_own_commits_survive_and_a_conflict_comes_back_to_it(project):
    project.configure(commits="free")
    api = project.in_review("api", {"api.py": "v1\n"})
    ui = project.new("ui", {}, "--base", "api")
    ui.commit({"one.py": "1\n"}, "One"), ui.commit({"two.py": "2\n"}, "Two")
    ui.woodlot("ready")
    resubmit(api, {"api.py": "v2\n"})
    has_followed(ui, "api.py", "v2\n")
    assert [commit["subject"] for commit in ui.request()["commits"]] in (["One", "Two"], ["Two", "One"])

    resubmit(ui, {"api.py": "the child's\n"})
    resubmit(api, {"api.py": "v3\n"})
    until(lambda: ui.record["conflicts"] == ["api.py"], ui.explain)
    assert ui.phase == "implementing" and "the child's" in ui.read("api.py")


def test_spawn_waits_for_the_parents_first_request_and_a_ref_of_that_name_wins(project):
    workers = Workers(project)
    api = project.new("api", {"api.py": "v1\n"})
    assert "no submitted tree" in project.refuses("new", "early", "--base", "api")
    assert workers.spawn("ui", "A task", "--base", "api")["reason"] == "waits for api to be submitted"
    api.woodlot("ready")
    assert "api.py" in workers.submitted("ui").read("ui.txt")
    project.git("tag", "api")
    assert not project.new("plain", {}, "--base", "api").has("api.py")


def test_a_childs_pull_request_holds_no_stand_in(project, github):
    api = project.in_review("api", {"api.py": "v1\n"})
    ui = project.approved("ui", {"ui.py": "v1\n"}, "--base", "api")
    assert "woodlot pr api" in ui.refuses("pr")
    api.approve()
    api.woodlot("pr"), ui.woodlot("pr")
    assert project.git("log", "--format=%s", "origin/main..origin/worktree-ui").splitlines() == [
        "Add ui",
        "Add api",
    ]


def test_a_child_that_was_in_the_trash_while_its_parent_landed_gets_the_parents_target(project):
    parent = project.in_review("a", {"a": ""})
    project.woodlot("new", "b", "--base", "a")
    child = project.feature("b")
    child.write("b", "")
    child.woodlot("ready")
    child.approve()
    project.woodlot("abandon", "b")
    parent.approve()
    project.woodlot("merge", "a")

    assert "woodlot merge b" in project.output("restore", "b")
    project.woodlot("merge", "b")
    assert project.has("a") and project.has("b")
