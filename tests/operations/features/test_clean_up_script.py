"""A script that runs before a removal takes no work with it, and never runs in the wrong folder."""

import os
import shutil
import signal

import pytest

from support.project import Folder
from support.waiting import until

OLDER = ".woodlot/before-clean-up"
HANG_ONCE = 'if mkdir "$TMPDIR/began" 2>/dev/null; then sleep 60; fi'


def remove_and_restore(feature):
    output = feature.project.output("abandon", feature.name)
    feature.project.woodlot("restore", feature.name)
    return output


def kill_during_clean_up(feature):
    abandoning = feature.project.start("abandon", feature.name)
    until((feature.world.scratch / "began").exists)
    os.killpg(abandoning.pid, signal.SIGKILL)
    abandoning.communicate()


def test_ignored_work_survives_wherever_it_lies(project):
    project.commit({".gitignore": ".env\ndata/\n.claude/\nnotes.txt\n"})
    project.configure(
        setup_script="mkdir data && touch data/seed && echo A=1 > .env",
        cleanup_script="git clean -fdxq",
    )
    work = dict.fromkeys([".env", "data/labels.csv", ".claude/plan.md", "notes.txt"], "mine\n")
    login = project.new("login", work)

    remove_and_restore(login)

    assert {path: login.read(path) for path in work} == work


def test_both_versions_stay_of_an_ignored_file_that_the_script_writes(project):
    project.commit({".gitignore": "dump.sql\n"})
    project.configure(cleanup_script="echo new > dump.sql")
    login = project.new("login", {"dump.sql": "old\n"})

    assert OLDER in remove_and_restore(login)

    assert (login.read("dump.sql"), login.read(f"{OLDER}/dump.sql")) == ("new\n", "old\n")
    assert login.status() == ""


def test_a_file_that_the_script_leaves_alone_stays_the_same_file(project):
    project.commit({".gitignore": "data/\n"})
    project.configure(hooks={"pre_cleaned": "false"})
    login = project.approved("login", {"form.py": "v1\n", "data/db": "one\n"})
    login.woodlot("merge")

    with (login.root / "data/db").open("a") as database:
        project.refuses("clean", "login")
        database.write("two\n")

    assert login.read("data/db") == "one\ntwo\n"


def test_a_submodule_keeps_its_commit_and_a_source_folder_named_like_a_build(project, world):
    project.git("submodule", "add", world.project("library").root, "lib")
    project.git("commit", "-qm", "Add the library")
    project.configure(cleanup_script="git submodule update --force; git submodule foreach git clean -fdq")
    login = project.new("login", {"lib/src/target/arm.c": "mine\n"})
    library = Folder(world, login.root / "lib")
    commit = library.commit({"mine": "1\n"})

    remove_and_restore(login)

    assert (library.git("rev-parse", "HEAD"), library.status()) == (commit, "?? src/target/arm.c")


def test_a_killed_clean_up_loses_neither_the_earlier_work_nor_the_later(project):
    project.commit({".gitignore": "*.txt\n"})
    project.configure(cleanup_script=f"rm -f form.py plan.txt; git checkout -q README.md; {HANG_ONCE}")
    login = project.new("login", dict.fromkeys(["form.py", "README.md", "plan.txt", "notes.txt"], "old\n"))
    kill_during_clean_up(login)
    login.write("notes.txt", "new\n")

    output = remove_and_restore(login)

    assert login.read("form.py") == login.read("plan.txt") == "old\n"
    assert (login.read("notes.txt"), login.read(f"{OLDER}/notes.txt")) == ("new\n", "old\n")
    assert "has README.md from before it" in output and "old" in login.checkpointed_versions("README.md")


@pytest.mark.parametrize(
    ("hook", "verb", "code"), [("pre_cleaned", "clean", 0), ("pre_implementing", "revise", 1)]
)
def test_the_hook_of_a_missing_worktree_does_not_run_in_the_main_checkout(project, hook, verb, code):
    project.configure(hooks={hook: "git clean -fdq"})
    login = project.approved("login", {"form.py": "v1\n"})
    if verb == "clean":
        login.woodlot("merge")
    project.write("notes.txt", "mine\n")
    shutil.rmtree(login.root)

    assert "is gone" in project.output(verb, "login", code=code)
    assert project.has("notes.txt")
