"""`revert`: the way back from a landing."""

import itertools
import shutil

import pytest

from support import faults
from support.thorough import THOROUGH, cases
from support.waiting import until
from support.workers import Workers

FILES = {"form.py": "v1\n", "README.md": "# Shop, with a form\n"}


def landed(project, *flags, files=FILES):
    login = project.approved("login", files)
    login.woodlot("merge", *flags)
    return login


@pytest.mark.parametrize("strategy", cases("merge", "squash", also=["rebase"]))
def test_a_revert_reopens_the_feature_and_landing_it_again_brings_all_of_it(project, strategy):
    project.configure(merge_strategy=strategy)
    landed(project, "--clean")
    commit = project.git("rev-parse", "main")
    assert project.json("show", "login")["landedCommit"] == commit
    project.commit({"later.py": "x\n"})

    said = project.output("revert", "login", "-m", "It leaks")
    assert commit[:10] in said and "form.py" in said
    assert not project.has("form.py") and project.read("README.md") == "# Shop\n" and project.has("later.py")
    assert project.git("log", "-1", "--format=%B").startswith('Revert "Add login"\n\nIt leaks')
    assert [(row["name"], row["reason"]) for row in project.json("list")] == [
        ("login", "it was reverted: It leaks")
    ]

    login = project.feature("login")
    login.woodlot("ready")
    assert "the same files that landed before" in login.notes()
    login.write("fix.py", "x\n")
    assert login.shown_files() == ["README.md", "fix.py", "form.py"] and "It leaks" in login.notes()
    login.approve()
    login.woodlot("merge")
    assert all(project.read(path) == text for path, text in FILES.items()) and project.has("fix.py")
    commits = [entry["commit"] for entry in project.json("history", "login") if "commit" in entry]
    assert len(set(commits)) == 3 and commits[0] == commit


def test_its_agent_is_told_why_and_what_was_built_on_it_is_named(project):
    workers = Workers(project)
    workers.spawn("login", "A task")
    workers.spawn("next", "A task", "--after", "login")
    workers.land("login")
    workers.submitted("next")

    assert project.json("revert", "login", "--dry-run")["builtOnIt"] == ["next"] and project.has("login.txt")
    assert "needs a person" in project.refuses("revert", "login", "-m", "Why", env={"CLAUDECODE": "1"})
    project.woodlot("revert", "login", "-m", "It leaks")
    until(lambda: "It leaks" in workers.prompt("login"), workers.explain)


def test_it_works_after_the_trash_has_been_emptied(project):
    landed(project, "--clean")
    project.woodlot("gc", "--all")
    project.git("gc", "-q", "--prune=now")
    project.woodlot("revert", "login", "-m", "It leaks")
    assert not project.has("form.py") and project.feature("login").read("form.py") == "v1\n"


@pytest.mark.parametrize(
    ("later", "said"),
    [({"form.py": "v2\n"}, "conflict in form.py"), ({"needs-form": ""}, "--anyway")],
    ids=["a conflict", "a failing check"],
)
def test_a_revert_that_cannot_land_changes_nothing(project, later, said):
    project.configure(validation_command="test ! -e needs-form || test -e form.py")
    landed(project)
    tip = project.commit(later)
    assert said in project.refuses("revert", "login", "-m", "It leaks")
    assert project.git("rev-parse", "main") == tip and project.branches() == ["main", "worktree-login"]
    assert [(row["name"], row["state"]) for row in project.json("list")] == [("login", "merged")]


def test_a_feature_that_landed_by_pull_request_is_reverted_by_one(project, github):
    project.approved("login", FILES).woodlot("pr")
    github.squash_merge()
    project.woodlot("sync")
    assert project.json("show", "login")["landedCommit"] == project.git("rev-parse", "origin/main")

    project.woodlot("revert", "login", "-m", "It leaks")
    assert project.feature("login").phase == "merged" and "form.py" in project.files_on("origin/main")
    github.squash_merge(2)
    project.woodlot("sync")
    until(lambda: [row["lifecycle"] for row in project.json("list")] == ["implementing"])
    assert "form.py" not in project.files_on("origin/main") and project.feature("login").has("form.py")


@pytest.mark.quick
def test_a_feature_that_was_reverted_by_hand_is_shown_so(project):
    landed(project)
    project.git("revert", "--no-edit", "HEAD")
    assert project.json("show", "login")["state"] == "reverted"
    assert "and now reverted" in project.output("history", "--unseen")
    assert "no longer has the change" in project.refuses("revert", "login", "-m", "Again")
    project.woodlot("clean", "login", code=None)
    assert project.json("show", "login")["state"] == "reverted"


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_what_a_hand_merged_branch_took_from_its_target_is_not_reverted(project, how):
    login = project.approved("login", FILES)
    project.commit({"colleague.py": "x\n"})
    login.git(how, "main")
    project.git("merge", "worktree-login")
    project.woodlot("clean", "login")
    project.woodlot("revert", "login", "-m", "It leaks")
    assert project.has("colleague.py") and not project.has("form.py")


def test_earlier_landings_stay_and_are_named(project):
    login = landed(project)
    first = project.git("rev-parse", "main")
    login.woodlot("revise")
    login.write("more.py", "x\n")
    login.submit_and_approve()
    login.woodlot("merge")
    assert f"stays, unless you `git revert` it: {first[:10]}" in project.output(
        "revert", "login", "-m", "Why"
    )
    assert project.has("form.py") and not project.has("more.py")


@pytest.mark.thorough
def test_after_a_kill_at_any_step_a_repeat_finishes_it(project, world):
    landed(project)
    saved = shutil.copytree(world.root, world.scratch / "saved", symlinks=True)
    revert = ("revert", "login", "-m", "It leaks")
    for step in itertools.count(2, 1 if THOROUGH else 13):
        world.kill_everything()
        shutil.rmtree(world.root)
        shutil.copytree(saved, world.root, symlinks=True)
        killed = world.run("faults", "kill", step, *revert, cwd=project.root, code=None)
        if killed.returncode == faults.PAST_THE_END:
            break
        again = project.output(*revert, code=None)  # the supervisor may have finished it meanwhile
        rows = [(row["name"], row["lifecycle"]) for row in project.json("list")]
        assert rows == [("login", "implementing")], (step, again)
        assert project.git("log", "--format=%s").count("Revert") == 1 and project.status() == ""
        assert not project.has("form.py") and project.feature("login").read("form.py") == "v1\n"
    assert step > 20


def test_the_revert_of_a_pull_request_ignores_an_update_since_its_push(project, github):
    project.git("fetch", "-q")
    login = project.approved("login", {"form.py": "v1\n"}, "--base", "origin/main")
    login.woodlot("pr")
    colleague = github.colleague()
    colleague.commit({"secret.env": "oops\n"})
    colleague.git("push", "-q")
    login.woodlot("update")
    colleague.git("rm", "-q", "secret.env")
    colleague.git("commit", "-qm", "Remove it")
    colleague.git("push", "-q")
    github.squash_merge()
    project.woodlot("sync")

    preview = project.json("revert", "login", "--dry-run")

    assert [file["path"] for file in preview["files"]] == ["form.py"]


def test_a_line_that_another_feature_had_landed_first_stays(project):
    for name in ("search", "login"):
        project.approved(name, {"requirements": "forms\n", f"{name}.py": ""})
    project.woodlot("merge", "search", "login")

    project.woodlot("revert", "login", "-m", "It leaks")

    assert project.files_on("main") == {"README.md", "requirements", "search.py"}


def test_a_commit_that_was_merged_by_hand_first_is_reverted_with_the_rest(project):
    login = project.new("login")
    first = login.commit({"first.py": ""})
    login.write("second.py", "")
    login.submit_and_approve()
    project.git("merge", "-q", first)
    login.woodlot("merge")

    preview = project.json("revert", "login", "--dry-run")

    assert [file["path"] for file in preview["files"]] == ["first.py", "second.py"]
