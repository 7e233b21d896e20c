"""Checkouts that are made before they are wanted."""

import shutil

import pytest

from support.counting import CountedProject
from support.waiting import until


def spares(project):
    return [index.parent for index in project.root.glob(".git/woodlot/woodlot-shelf-*/index")]


def test_a_feature_takes_a_spare_at_its_own_base_and_the_pool_refills(project, world):
    project.commit({"old.py": "old", "same.py": "same"})
    counted = CountedProject(project, spares=1, validation_command="")
    assert project.json("warm") == {"spares": 1, "made": 1} and project.json("warm")["made"] == 0
    assert project.json("list", "--all") == project.json("doctor")["findings"] == []
    assert project.status() == "" and project.git("worktree", "list").count("\n") == 0
    inode = (spares(project)[0] / "files/same.py").stat().st_ino
    project.git("rm", "-q", "old.py")
    project.commit({"README.md": "newer"})

    login = project.new("login")
    assert (login.root / "same.py").stat().st_ino == inode and login.has(".deps/first")
    assert (login.has("old.py"), login.read("README.md"), login.status()) == (False, "newer", "")
    until(lambda: spares(project))
    assert counted.set_ups() == 1 and not (spares(project)[0] / "files/.deps").exists()
    login.write("form.py", "v1")
    login.submit_and_approve()
    assert login.notes() == ""
    project.woodlot("merge", "login", "--clean")


def test_a_spare_is_not_used_where_git_would_now_write_its_files_differently(project):
    project.configure(spares=1)
    project.woodlot("warm")
    project.commit({".gitattributes": "README.md text eol=crlf\n"})
    assert (project.new("login").root / "README.md").read_bytes() == b"# Shop\r\n"


@pytest.mark.parametrize("harm", ["deleted", "index", "edited"])
def test_a_damaged_spare_costs_only_time(project, harm):
    project.configure(spares=1)
    project.woodlot("warm")
    [spare] = spares(project)
    (spare / "files/planted").touch()
    if harm == "deleted":
        shutil.rmtree(spare / "files")
    else:
        (spare / ("index" if harm == "index" else "files/README.md")).write_text("# Junk\n")
    login = project.new("login")
    assert (login.read("README.md"), login.has("planted"), login.status()) == ("# Shop\n", False, "")


@pytest.mark.parametrize("verb", ["gc", "uninstall"])
def test_spares_can_be_removed(project, verb):
    assert "spares" in project.refuses("warm")
    project.configure(spares=2)
    project.woodlot("warm")
    assert "2 spare checkouts" in project.output(verb) and not list(project.root.glob(".git/woodlot/*shelf*"))
