"""Only what a person approved lands."""

import pytest


@pytest.mark.quick
def test_an_approved_feature_lands_and_is_cleaned(project):
    login = project.approved("login", {"form.py": "v1\n"})
    tree = login.show()["reviewTree"]

    [row] = project.json("merge", "login", "--clean")

    assert (row["lifecycle"], row["status"], row["phase"]) == ("cleaned", "done", "done")
    assert project.git("rev-parse", "main^{tree}") == tree
    assert project.read("form.py") == "v1\n" and project.status() == ""
    assert project.branches() == ["main"] and project.git("worktree", "list").count("\n") == 0
    assert "`woodlot restore login`" in project.refuses("revise", "login")


@pytest.mark.parametrize("change", ["edit", "add", "delete", "commit", "chmod"])
@pytest.mark.quick
def test_a_change_after_approval_does_not_land(project, change):
    login = project.approved("login", {"form.py": "v1\n"})
    before = project.git("rev-parse", "main")
    {
        "edit": lambda: login.write("form.py", "v2\n"),
        "add": lambda: login.write("form.py.new", "x\n"),
        "delete": (login.root / "form.py").unlink,
        "commit": lambda: (login.commit({"form.py": "v2\n"}), login.write("form.py", "v1\n")),
        "chmod": lambda: (login.root / "form.py").chmod(0o755),
    }[change]()

    assert "changed after you approved it: form.py" in project.refuses("merge", "login")
    assert project.git("rev-parse", "main") == before


def test_history_added_after_approval_stays_behind(project):
    login = project.approved("login", {"form.py": "v1\n"})
    login.commit({"secret.key": "x\n"})
    login.git("revert", "--no-edit", "HEAD")
    assert "stay behind" in project.woodlot("merge", "login").stderr
    assert "secret.key" not in project.git("log", "--name-only", "main") and project.has("form.py")


@pytest.mark.quick
def test_nothing_lands_without_approval(project):
    project.in_review("login", {"form.py": "v1\n"})
    assert "not approved" in project.refuses("merge", "login")
    assert "form.py" not in project.files_on("main")


@pytest.mark.quick
def test_when_the_target_has_moved_the_merged_result_is_validated(project):
    project.configure(validation_command="! test -f form.py -a -f clash.py")
    login, cache = (
        project.approved("login", {"form.py": "v1\n"}),
        project.approved("cache", {"cache.py": "v1\n"}),
    )
    project.commit({"clash.py": "x\n"})

    assert "validation of the merged result" in project.refuses("merge", "login", "cache")

    assert (login.phase, cache.phase) == ("implementing", "merged")
    assert {"cache.py", "form.py"} & project.files_on("main") == {"cache.py"}
    assert project.status() == "" and "trial" not in project.git("worktree", "list")


@pytest.mark.quick
def test_a_conflict_sends_the_feature_back(project):
    login = project.approved("login", {"README.md": "ours\n"})
    before = project.commit({"README.md": "theirs\n"})
    assert "conflicts with main in README.md" in project.refuses("merge", "login")
    assert (login.phase, project.git("rev-parse", "main"), project.status()) == ("implementing", before, "")


def test_a_second_merge_changes_nothing(project, world):
    project.approved("login", {"form.py": "v1\n"})
    project.woodlot("merge", "login")
    state = project.git("rev-parse", "main"), world.events()
    project.woodlot("merge", "login")
    assert (project.git("rev-parse", "main"), world.events()) == state


def test_free_commits_still_land_only_by_approval(project, world):
    project.configure(commits="free")
    login = project.new("login")
    login.commit({"form.py": "v1\n"}, "Begin")
    login.woodlot("ready")
    assert "not approved" in project.refuses("merge", "login")
    login.approve()
    project.woodlot("merge", "login")
    assert project.git("log", "-1", "--format=%s") == "Begin" and project.has("form.py")


def test_a_rewording_during_the_merge_does_not_land(project):
    project.configure(hooks={"pre_merged": "git commit -q --amend -m Reworded"}, confine="never")
    assert "rewritten" in project.approved("login", {"form.py": "v1\n"}).refuses("merge")
    assert not project.has("form.py")
