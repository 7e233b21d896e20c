"""A repository on a volume that ignores case and Unicode form, as a Mac's does by default."""

import unicodedata

import pytest

from support.case_folding import folder_that_ignores_case
from support.hook import HookSession

DISABLE = '{"disableAllHooks": true}'


@pytest.fixture
def project(world):
    with folder_that_ignores_case(world.root) as volume:
        yield world.project(f"{volume.name}/shop", {"button.py": "button\n", "docs/café.md": "page\n"})
        world.kill_everything()  # nothing may be using the volume as it goes


@pytest.mark.thorough  # the default suite has this story where only git ignores case
def test_a_rename_that_changes_only_case_is_reviewed_and_lands(project):
    assert project.git("config", "core.ignoreCase") == "true"
    login = project.new("login", {"app.py": "import Button\n"})
    (login.root / "button.py").rename(login.root / "Button.py")
    (login.root / "docs").rename(login.root / "Docs")
    login.woodlot("ready")
    assert sorted(login.shown_files()) == ["Button.py", "Docs/café.md", "app.py"]

    login.approve()
    project.woodlot("merge", "login")
    assert project.files_on("main") == {"README.md", "app.py", "Button.py", "Docs/café.md"}
    assert {"Button.py", "Docs"} <= {path.name for path in project.root.iterdir()}
    assert project.status() == ""


def test_the_guard_knows_each_spelling_of_what_it_protects(project):
    login = project.new("café")
    session = HookSession(project)
    for name in (".Claude/settings.local.json", ".claude/Settings.Local.JSON", ".CLAUDE/settings.json"):
        assert "hooks off" in session.write(project.root / name, DISABLE)
    assert "lock files" in session.write(project.root / ".claude/CAT/Locks/x.lock")
    assert "ties the worktree" in session.write(login.root / ".WOODLOT/request.json")

    assert (
        session.write(unicodedata.normalize("NFD", str(login.root / "form.py")).replace("shop", "SHOP"))
        is None
    )
    assert "main checkout" in session.write(project.root.with_name("SHOP") / "form.py")


@pytest.mark.thorough
def test_a_merge_does_not_overwrite_a_file_of_yours_that_is_spelled_differently(project):
    project.approved("login", {"notes.md": "theirs\n"})
    project.write("NOTES.md", "mine\n")
    assert "notes.md" in project.refuses("merge", "login").lower()
    assert project.read("NOTES.md") == "mine\n"
