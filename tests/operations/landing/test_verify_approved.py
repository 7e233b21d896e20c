"""Whatever builds the result, nothing moves unless an approved request accounts for it."""

import pytest

from support.sabotage import BREAKS

LINES = "".join(f"line {number}\n" for number in range(30))


@pytest.mark.parametrize("strategy", ["merge", "squash"])
def test_a_broken_builder_moves_nothing(project, world, strategy):
    project.configure(merge_strategy=strategy)
    project.approved("login", {"form.py": "v1\n", "other.py": "x\n"})
    before = project.commit({"upstream.py": "x\n"})
    for how in BREAKS:
        said = world.run("sabotaged", how, "merge", "login", cwd=project.root, code=1).stderr
        assert "not what you approved" in said, how
        assert (project.git("rev-parse", "main"), project.status()) == (before, "")
    project.woodlot("merge", "login")


def test_a_broken_builder_pushes_nothing(project, world, github):
    project.approved("login", {"form.py": "v1\n", "other.py": "x\n"})
    for how in BREAKS:
        assert (
            "not what you approved"
            in world.run("sabotaged", how, "pr", "login", cwd=project.root, code=1).stderr
        )
    assert github.origin.git("branch", "--format=%(refname:short)") == "main"


@pytest.mark.parametrize("strategy", ["merge", "squash", "rebase"])
@pytest.mark.parametrize("update", [False, True])
def test_an_edit_follows_a_rename_by_either_side(project, strategy, update):
    project.configure(merge_strategy=strategy)
    project.commit({"ours.py": LINES, "theirs.py": LINES.upper()})
    login = project.new("login", {"theirs.py": f"mine\n{LINES.upper()}"})
    login.git("mv", "ours.py", "ours-moved.py")
    login.submit_and_approve()
    project.git("mv", "theirs.py", "theirs-moved.py")
    project.commit({"ours.py": f"{LINES}theirs\n"})
    if update:
        login.woodlot("update")
    login.woodlot("merge")
    assert project.read("ours-moved.py").endswith("theirs\n") and project.read("theirs-moved.py").startswith(
        "mine"
    )


def test_a_file_that_the_target_added_may_follow_its_folder(world):
    project = world.project(files={"src/a": "one\n" * 20, "src/b": "two\n" * 20})
    project.git("config", "merge.directoryRenames", "true")
    login = project.new("login")
    login.git("mv", "src", "lib")
    login.submit_and_approve()
    project.commit({"src/new": "n\n"})
    project.woodlot("merge", "login")
    assert project.files_on("main") == {"README.md", "lib/a", "lib/b", "lib/new"}


def test_the_encoding_of_gits_log_changes_no_message(project):
    project.git("config", "i18n.logOutputEncoding", "latin1")
    project.configure(merge_strategy="squash")
    login = project.new("login", {"form.py": "v1\n"})
    login.woodlot("ready", "-m", "Caf\xe9")
    login.approve()
    project.woodlot("merge", "login")
    assert project.git("log", "-1", "--encoding=UTF-8", "--format=%s") == "Caf\xe9"
