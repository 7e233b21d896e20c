"""`list` advises `merge` only where it would be accepted, and otherwise the step that helps."""

import pytest

from support.dashboard import pilot_dashboard
from support.waiting import until
from support.web import Web, chromium, paired_page


def row_of(project, name):
    return next(row for row in project.json("list") if row["name"] == name)


def type_in(world, line, code=0):
    return world.run("sh", "-c", line, cwd=world.home, code=code)


def test_an_approved_feature_that_conflicts_is_sent_to_update(project, world):
    login = project.approved("login", {"README.md": "# Login\n"})
    project.approved("cart", {"cart.py": "v1\n"})
    project.commit({"README.md": "# Store\n"})

    row = row_of(project, "login")
    assert (row["state"], row["reason"]) == ("approved", "it conflicts with main in README.md")
    assert "merge" not in row["verbs"] and "update" in row["verbs"]
    assert login.show()["next"] == row["next"] == "woodlot update login"
    assert row_of(project, "cart")["next"] == "woodlot merge cart"

    type_in(world, row["next"], code=1)
    assert "<<<<<<<" in login.read("README.md")


@pytest.mark.parametrize("path", ["README.md", "new.py", "ignored.py"])
def test_your_uncommitted_change_in_the_way_is_named_and_the_advised_stash_clears_it(project, world, path):
    project.approved("login", {path: "the feature's\n"})
    project.write(".git/info/exclude", project.read(".git/info/exclude") + "ignored.py\n")
    project.write("notes.txt", "not in the way\n")
    project.write(path, "yours\n")

    row = row_of(project, "login")
    assert f"your changes to {path}" in row["reason"] and "merge" not in row["verbs"]
    assert f"{row['next']}\n  {row['reason']}" in project.woodlot("list").stdout
    type_in(world, row["next"])

    row = row_of(project, "login")
    assert row["next"] == "woodlot merge login"
    type_in(world, row["next"])
    assert project.read(path) == "the feature's\n" and project.has("notes.txt")


def test_the_advised_stash_works_beside_a_file_that_is_marked_to_be_added(project, world):
    project.approved("login", {"README.md": "the feature's\n"})
    project.write("README.md", "yours\n")
    project.write("notes.txt", "to be added\n")
    project.git("add", "--intent-to-add", "notes.txt")

    type_in(world, row_of(project, "login")["next"])
    project.woodlot("merge", "login")
    assert project.read("notes.txt") == "to be added\n"
    assert project.git("show", "stash:README.md") == "yours"


def test_a_feature_is_not_advised_to_merge_before_the_one_that_it_is_built_on(project, world):
    project.approved("login", {"form.py": "v1\n"})
    project.approved("logout", {"button.py": "v1\n"}, "--base", "login")

    row = row_of(project, "logout")
    assert row["reason"] == "it is built on login, which has to land first"
    type_in(world, row["next"])
    assert {"form.py", "button.py"} <= project.files_on("main")


def test_the_dashboard_offers_update_in_place_of_land_once_the_target_conflicts(project):
    login = project.approved("login", {"README.md": "# Login\n"})

    async def story(ui):
        await ui.sees("l Land")
        project.commit({"README.md": "# Store\n"})
        await ui.sees("it conflicts with main in README.md", "U Update")
        await ui.lacks("l Land")
        await ui.press("U", then="Bring the target into login?")
        await ui.press("y")
        await ui.told("has left conflicts")

    pilot_dashboard(project, story, size=(140, 24))
    assert "<<<<<<<" in login.read("README.md")


@pytest.mark.browser
@pytest.mark.thorough
def test_the_web_page_offers_update_in_place_of_merge(project, tmp_path_factory):
    login = project.approved("login", {"README.md": "# Login\n"})
    project.commit({"README.md": "# Store\n"})

    with chromium(tmp_path_factory.mktemp("browser")) as browser, paired_page(browser, Web(project)) as page:
        page.get_by_text("it conflicts with main in README.md").wait_for()
        assert page.get_by_role("button", name="Merge login").count() == 0
        page.get_by_role("button", name="Update login").click()
        page.get_by_role("dialog").get_by_role("button", name="Update").click()
        until(lambda: "<<<<<<<" in login.read("README.md"))
