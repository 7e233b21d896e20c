"""Removal never discards work that has not landed."""

import pytest

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("how", ["new", "in_review", "approved"])
def test_clean_refuses_work_that_has_not_landed(project, how):
    login = getattr(project, how)("login", {"form.py": "v1\n"})
    assert "has not landed: form.py" in project.refuses("clean", "login")
    assert login.read("form.py") == "v1\n"


def test_clean_takes_a_feature_that_changed_nothing_as_abandoned(project):
    login = project.new("login")
    project.woodlot("clean", "login")
    assert (login.phase, login.record["status"]) == ("implementing", "abandoned")
    assert not login.root.exists() and project.branches() == ["main"]
    assert project.json("list") == [] and len(project.json("list", "--all")) == 1


def test_work_left_after_a_merge_is_named_and_kept(project):
    login = project.approved("login", {"form.py": "v1\n"})
    project.woodlot("merge", "login")
    login.write("afterthought.py", "x\n")

    assert "afterthought.py" in project.woodlot("clean", "login").stderr

    assert [path.read_text() for path in (project.root / ".git").rglob("afterthought.py")] == ["x\n"]


def test_a_merged_feature_is_cleaned_not_abandoned(project):
    project.approved("login", {"form.py": "v1\n"})
    project.woodlot("merge", "login")
    row = project.json("abandon", "login")
    assert (row["lifecycle"], row["status"]) == ("cleaned", "done")
