"""`update` and `conflicts`."""

import pytest

from support.project import Folder

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.mark.quick
def test_uncommitted_work_moves_onto_the_new_base(project):
    project.commit({"shared.py": LINES})
    login = project.new("login", {"shared.py": f"mine\n{LINES}", "new.py": "x\n"})
    tip = project.commit({"shared.py": f"{LINES}theirs\n"})

    login.woodlot("update")

    assert login.read("shared.py") == f"mine\n{LINES}theirs\n" and login.git("rev-parse", "HEAD") == tip
    assert "theirs" not in login.woodlot("diff").stdout
    assert "has everything" in login.woodlot("update").stdout


def test_an_approval_carries_over_but_the_result_is_still_validated(project):
    project.configure(validation_command="! test -f form.py -a -f clash.py")
    login = project.approved("login", {"form.py": "v1\n"})
    project.commit({"clash.py": "x\n"})

    assert "carries over" in login.woodlot("update").stdout

    assert login.show()["state"] == "approved" and login.has("clash.py") and login.status() == ""
    assert "validation of the merged result" in login.refuses("merge")


def test_update_does_not_launder_an_edit_made_after_approval(project):
    login = project.approved("login", {"form.py": "v1\n"})
    login.write("form.py", "v2\n")
    project.commit({"upstream.py": "x\n"})
    login.woodlot("update")
    assert "not approved" in login.refuses("merge") and login.read("form.py") == "v2\n"


@pytest.mark.parametrize("how", ["new", "approved"])
def test_a_conflict_is_resolved_in_the_worktree_and_reviewed_again(project, how):
    login = getattr(project, how)("login", {"README.md": "mine\n"})
    project.commit({"README.md": "theirs\n", "upstream.py": "x\n"})

    assert "conflicts to resolve in README.md" in login.refuses("update")
    assert login.phase == "implementing" and "UU README.md" in login.status()
    assert "conflict markers in README.md" in login.refuses("ready")

    login.write("README.md", "both\n")
    login.woodlot("ready")
    assert [file["path"] for file in login.request()["files"]] == ["README.md"]
    login.approve()
    assert login.status() == ""
    login.woodlot("merge")
    assert project.read("README.md") == "both\n" and project.has("upstream.py")


def test_update_never_overwrites_an_ignored_file(project):
    login = project.new("login", {"form.py": "v1\n", ".gitignore": ".env\n", ".env": "mine\n"})
    project.commit({".env": "theirs\n"})
    assert "overwrite .env" in login.refuses("update") and login.read(".env") == "mine\n"


def test_a_submodule_follows_the_base(project, world):
    project.git("submodule", "add", "-q", world.project("library").root, "lib")
    project.git("commit", "-qm", "Add a library")
    login = project.new("login", {"form.py": "v1\n"})
    Folder(world, project.root / "lib").commit({"newer.py": "x\n"})
    project.git("commit", "-qam", "Move the library on")
    login.woodlot("update")
    assert login.has("lib/newer.py") and [file["path"] for file in login.json("diff")["files"]] == ["form.py"]


def test_conflicts_are_forecast_without_a_trace_and_merge_all_follows_the_order(project):
    project.commit({"a.py": LINES, "b.py": LINES, "c.py": LINES})
    project.approved("hub", {"a.py": "hub\n", "b.py": "hub\n"})
    project.approved("left", {"a.py": "left\n", "c.py": f"top\n{LINES}"})
    project.approved("right", {"b.py": "right\n", "c.py": f"{LINES}bottom\n"})
    draft = project.new("draft", {"README.md": "uncommitted\n"})
    project.commit({"README.md": "upstream\n"})

    found = project.json("conflicts")

    clashes = {entry["name"]: (entry["withBase"], entry["withFeatures"]) for entry in found["features"]}
    assert clashes == {
        "hub": ([], {"left": ["a.py"], "right": ["b.py"]}),
        "left": ([], {"hub": ["a.py"]}),
        "right": ([], {"hub": ["b.py"]}),
        "draft": (["README.md"], {}),
    }
    assert found["order"][:2] == ["left", "right"] and draft.status() == " M README.md"
    assert "with main in README.md" in project.woodlot("conflicts").stdout
    rows = project.json("merge", "--all", code=1)
    assert [(row["name"], "error" in row) for row in rows] == [
        ("left", False),
        ("right", False),
        ("hub", True),
    ]


def test_a_feature_whose_base_is_gone_moves_to_the_usual_one(project):
    project.approved("api", {"api.py": "x\n"})
    client = project.new("client", {"client.py": "x\n"}, "--base", "worktree-api")
    project.woodlot("abandon", "api")
    assert "now builds on main" in client.woodlot("update").stderr
    assert not client.has("api.py") and client.status() == "A  client.py"


def test_after_a_failed_merge_into_another_branch_update_brings_that_one_in(project):
    project.git("switch", "-qc", "release")
    project.commit({"README.md": "released\n"})
    project.git("switch", "-q", "main")
    login = project.approved("login", {"README.md": "mine\n"})
    project.refuses("merge", "login", "--into", "release")
    assert "now builds on release" in login.refuses("update") and "released" in login.read("README.md")


def test_a_remote_that_cannot_be_reached_is_used_as_it_was_last_fetched(project):
    origin = project.remote("origin")
    login = project.new("login", None, "--base", "origin/main")
    origin.root.rename(origin.root.with_name("away"))
    assert "as it was last fetched" in login.output("update")


def test_a_fetch_outlasts_another_of_the_same_branch(project):
    origin = project.remote("origin")
    login = project.new("login", None, "--base", "origin/main")
    between = project.git("commit-tree", "main^{tree}", "-p", "main", "-m", "Between")
    project.git("push", "-q", origin.root, f"{between}:main")
    newest = origin.git("commit-tree", "main^{tree}", "-p", "main", "-m", "Newest")
    origin.git("update-ref", "refs/heads/main", newest)
    # An editor's fetch ends while the remote is packing for ours.
    other = f"git --git-dir={project.root}/.git update-ref refs/remotes/origin/main {between}"
    project.git("config", "--global", "uploadpack.packObjectsHook", f"{other} && exec")
    assert "warning" not in login.output("update")
    assert project.git("log", "-g", "-2", "--format=%H", "origin/main").split() == [newest, between]


def test_the_rest_of_a_killed_update_saves_what_was_staged_meanwhile(project, world):
    login = project.new("login", {"form.py": "v1\n"})
    project.commit({"other": ""})
    world.kill_git_once('*"woodlot: update"*')
    login.woodlot("update", code=1)
    login.write("form.py", "staged\n")
    login.git("add", "form.py")
    login.write("form.py", "later\n")

    login.woodlot("update")

    assert login.read("form.py") == "later\n" and "staged" in login.checkpointed_versions("form.py")


def test_a_lost_round_that_conflicts_is_a_conflict_of_the_update(project):
    project.commit({"form.py": "a\n"})
    login = project.approved("login", {"form.py": "b\n"})
    login.woodlot("merge")
    login.woodlot("revise")
    login.woodlot("update")
    project.git("revert", "--no-edit", "HEAD")
    project.commit({"form.py": "c\n"})

    assert "conflicts to resolve in form.py" in login.refuses("update")
