"""Many features at once, the strategies, and the user's own checkout."""

import sys

import pytest

from support.project import Folder, Project
from support.waiting import until


def subjects(project, revisions="main"):
    return project.git("log", "--first-parent", "--format=%s", revisions).split("\n")


def test_8_merges_at_once_all_land_around_an_unrelated_edit(project):
    project.configure(validation_command="true")
    names = [project.approved(f"f{number}", {f"f{number}.py": "x\n"}).name for number in range(8)]
    project.write("README.md", "my edit\n")
    project.write("staged.py", "mine\n")
    project.git("add", "staged.py")

    started = [project.start("merge", name) for name in names]
    errors = [process.communicate()[1] for process in started]

    assert [process.returncode for process in started] == [0] * 8, errors
    assert {f"{name}.py" for name in names} <= project.files_on("main")
    assert project.status() == " M README.md\nA  staged.py" and project.read("README.md") == "my edit\n"
    assert project.git("stash", "list") == ""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is known to serve a lock's waiters in order")
def test_waiting_merges_land_in_order_of_arrival(project, world):
    gate = world.root / "go"
    project.configure(
        hooks={"pre_merged": f"touch {gate}.reached; until test -e {gate}; do sleep 0.05; done"}
    )
    names = [project.approved(f"f{number}", {f"f{number}.py": "x\n"}).name for number in range(5)]
    started = [project.start("merge", names[0])]
    until(gate.with_suffix(".reached").exists)
    for name in names[1:]:
        started.append(project.start("merge", name))
        assert "(merging f0)" in started[-1].stderr.readline()
    gate.touch()

    assert [process.wait() for process in started] == [0] * 5
    assert [event["feature"] for event in world.events() if event["event"] == "done"] == names


def test_of_two_that_fail_together_exactly_one_lands(project):
    project.configure(validation_command="! test -f a.py -a -f b.py")
    features = [project.approved(name, {f"{name}.py": "x\n"}) for name in "ab"]
    started = [project.start("merge", name) for name in "ab"]
    assert sorted(process.wait() for process in started) == [0, 1]
    assert sorted(feature.phase for feature in features) == ["implementing", "merged"]
    assert len({"a.py", "b.py"} & project.files_on("main")) == 1


def test_a_commit_that_lands_during_validation_is_not_overwritten(project):
    commit = f"cd {project.root} && touch race.py && git add . && git commit -qm Race"
    racing = f'test -z "$MERGE_TARGET" -o -f race.py || ({commit})'
    project.configure(validation_command=racing, confine="never")  # the check plays a person
    project.approved("login", {"form.py": "v1\n"})
    project.commit({"upstream.py": "x\n"})
    project.woodlot("merge", "login")
    assert {"form.py", "race.py"} <= project.files_on("main") and project.status() == ""


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("merge", ["Merge branch 'worktree-login' into main", "Upstream"]),
        ("squash", ["Finish", "Upstream"]),
        ("rebase", ["Finish", "Begin", "Upstream"]),
    ],
)
def test_each_strategy_signs_with_the_users_identity(project, world, strategy, expected):
    world.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", world.root / "key")
    project.configure(merge_strategy=strategy)
    for key, value in {
        "gpg.format": "ssh",
        "user.signingKey": world.root / "key",
        "commit.gpgSign": "true",
    }.items():
        project.git("config", key, value)
    login = project.new("login")
    login.commit({"one.py": "1\n"}, "Begin")
    login.write("two.py", "2\n")
    login.woodlot("ready", "-m", "Finish")
    login.approve()
    before = project.commit({"upstream.py": "x\n"}, "Upstream")

    project.woodlot("merge", "login", "--clean")

    assert subjects(project)[: len(expected)] == expected
    for commit in project.git("rev-list", f"{before}..main").split():
        raw = project.git("cat-file", "commit", commit)
        assert "SSH SIGNATURE" in raw and "committer Test User" in raw
    assert project.has("one.py") and project.has("two.py") and project.branches() == ["main"]


def test_a_failing_signer_changes_nothing(project):
    approved, pending = (
        project.approved("login", {"form.py": "v1\n"}),
        project.in_review("cache", {"cache.py": "x\n"}),
    )
    before = project.commit({"upstream.py": "x\n"})
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", "false")
    assert "signing" in approved.refuses("merge")
    assert "signing" in pending.refuses("approve", "--request", pending.request()["request"])
    assert (approved.show()["state"], pending.show()["state"]) == ("approved", "needs review")
    assert project.git("rev-parse", "main") == before


OBSTACLES = {
    "edit": ("README.md", lambda project: project.write("README.md", "mine\n")),
    "staged": (
        "README.md",
        lambda project: (
            project.write("README.md", "mine\n"),
            project.git("add", "."),
            project.write("README.md", "# Shop\n"),
        ),
    ),
    "hidden edit": (
        "README.md",
        lambda project: (
            project.git("update-index", "--assume-unchanged", "README.md"),
            project.write("README.md", "mine\n"),
        ),
    ),
    "untracked": ("src/form.py", lambda project: project.write("src/form.py", "mine\n")),
    "ignored": (
        "src/form.py",
        lambda project: (project.write("src/.gitignore", "*\n"), project.write("src/form.py", "mine\n")),
    ),
    "file for a folder": ("src", lambda project: project.write("src", "mine\n")),
    "folder for a file": ("src/form.py/notes", lambda project: project.write("src/form.py/notes", "mine\n")),
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_a_merge_names_what_it_would_overwrite_and_leaves_it(project, obstacle):
    login = project.approved("login", {"README.md": "theirs\n", "src/form.py": "v1\n"})
    path, arrange = OBSTACLES[obstacle]
    arrange(project)
    before = project.status(), project.read(path), project.git("rev-parse", "main")

    assert f"your changes in {project.root}: {path}" in login.refuses("merge")

    assert (project.status(), project.read(path), project.git("rev-parse", "main")) == before
    assert login.show()["state"] == "approved" and not project.has(".git/index.lock")


def test_files_and_folders_can_trade_places(project):
    project.commit({"was-file": "x\n", "was-folder/inner": "y\n"})
    login = project.new("login")
    login.git("rm", "-rq", "was-file", "was-folder")
    login.write("was-file/inner", "1\n")
    login.write("was-folder", "2\n", executable=True)
    (login.root / "link").symlink_to("was-file")
    login.woodlot("ready")
    login.approve()
    login.woodlot("merge")
    assert (project.read("link/inner"), project.read("was-folder"), project.status()) == ("1\n", "2\n", "")


def test_a_checkout_on_another_branch_is_not_touched(project):
    project.approved("login", {"README.md": "theirs\n"})
    project.git("switch", "-qc", "mine")
    project.write("README.md", "mine\n")
    project.woodlot("merge", "login")
    assert (project.git("show", "main:README.md"), project.read("README.md")) == ("theirs", "mine\n")


def test_a_rebase_in_progress_a_foreign_lock_and_a_missing_target_are_refused(project):
    project.git("branch", "release")
    login = project.approved("login", {"form.py": "v1\n"})
    project.git("-c", "sequence.editor=sed -i s/pick/edit/", "rebase", "-i", "--root")
    assert "rebase of main is in progress" in login.refuses("merge")
    project.git("rebase", "--abort")
    project.write(".git/index.lock", "")
    assert "another git command" in login.refuses("merge") and project.has(".git/index.lock")
    (project.root / ".git/index.lock").unlink()
    project.git("branch", "-m", "main", "trunk")
    assert "--into" in login.refuses("merge")
    project.write("form.py", "mine\n")
    assert "`woodlot merge login --into trunk`" in login.refuses("merge", "--into", "trunk")
    (project.root / "form.py").unlink()
    login.woodlot("merge", "--into", "trunk")
    assert project.has("form.py")


def test_a_read_only_folder_in_the_checkout_changes_nothing(project, world):
    project.commit({"src/old.py": "x\n"})
    login = project.approved("login", {"README.md": "theirs\n", "src/form.py": "v1\n"})
    before = project.git("rev-parse", "main")
    # Root ignores file modes, but not a read-only mount.
    read_only = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", project.root / "src", project.root / "src"]
    assert "src is read-only" in world.run(*read_only, "woodlot", "merge", cwd=login.root, code=1).stderr
    assert (project.git("rev-parse", "main"), project.status(), login.show()["state"]) == (
        before,
        "",
        "approved",
    )


@pytest.mark.parametrize("route", ["reset", "into", "stacked"])
def test_commits_that_only_lay_under_the_feature_do_not_land_with_it(project, route):
    project.git("branch", "release")
    under = project.new("under") if route == "stacked" else project
    under.commit({"unreviewed.py": "x\n"})
    login = project.approved("login", {"form.py": "v1\n"}, "--base", under.git("branch", "--show-current"))
    if route == "reset":
        project.git("reset", "-q", "--hard", "HEAD~")
    target = "release" if route == "into" else "main"

    login.woodlot("merge", "--into", target)

    assert project.files_on(target) == {"README.md", "form.py"}
    assert "unreviewed.py" not in project.git("log", "--name-only", target)


@pytest.mark.parametrize("strategy", ["merge", "squash"])
def test_a_feature_built_on_another_moves_to_its_target(project, strategy):
    project.configure(merge_strategy=strategy)
    project.approved("api", {"api.py": "v1\n"})
    client = project.approved("client", {"api.py": "v2\n"}, "--base", "worktree-api")
    assert "merge api first" in client.refuses("merge")

    assert [row["name"] for row in project.json("merge", "--all", "--clean")] == ["api", "client"]

    assert project.read("api.py") == "v2\n" and client.record["baseBranch"] == "main"


def test_a_squash_does_not_swallow_commits_that_local_main_is_behind_by(world):
    origin = world.project("origin")
    world.run("git", "clone", "-q", origin.root, world.root / "clone")
    project = Project(world, world.root / "clone")
    origin.commit({"upstream.py": "x\n"}, "Upstream")
    project.git("fetch", "-q")
    project.write(".agents/.worktree-config.toml", 'merge_strategy = "squash"\n')
    login = project.approved("login", {"form.py": "v1\n"}, "--base", "origin/main")
    assert [file["path"] for file in login.request()["files"]] == ["form.py"]

    login.woodlot("merge")

    assert subjects(project) == ["Add login", "Upstream", "Start"]
    assert project.git("show", "--name-only", "--format=") == "form.py"


def test_a_change_that_was_approved_failing_keeps_its_approval_and_lands_with_anyway(project):
    project.configure(validation_command="false", baseline_command="")
    login = project.new("login", {"form.py": "v1\n"})
    login.woodlot("ready", "--anyway")
    login.approve()
    project.commit({"upstream.py": "x\n"})
    project.git("branch", "release")
    assert "merge login --into release --anyway" in login.refuses("merge", "--into", "release")
    assert "merge login --anyway" in login.refuses("merge")
    login.woodlot("merge", "--anyway")
    assert project.has("form.py")


@pytest.mark.parametrize("known_to_main", [True, False])
def test_an_unpushed_submodule_commit_outlives_the_worktree(project, world, known_to_main):
    library = world.project("library")
    if known_to_main:
        project.git("submodule", "add", "-q", library.root, "lib")
        project.git("commit", "-qm", "Add a library")
    login = project.new("login")
    if not known_to_main:
        login.git("submodule", "add", "-q", library.root, "lib")
    Folder(world, login.root / "lib").commit({"fix.py": "x\n"})
    login.woodlot("ready")
    login.approve()

    project.woodlot("merge", "login", "--clean")
    project.woodlot("gc", "--all")

    project.git("submodule", "update", "--init", "--no-fetch")
    assert project.has("lib/fix.py") and project.has("lib/README.md") and project.status() == ""


def test_a_change_that_was_merged_by_hand_and_reverted_lands_again(project):
    login = project.approved("login", {"form.py": "v1\n"})
    project.git("merge", "-q", "worktree-login")
    project.git("revert", "--no-edit", "HEAD")
    login.woodlot("merge")
    assert project.read("form.py") == "v1\n"


def test_a_file_that_the_user_deleted_is_not_brought_back(project):
    login = project.approved("login", {"README.md": "theirs\n"})
    (project.root / "README.md").unlink()
    assert "README.md" in login.refuses("merge") and not project.has("README.md")


def test_a_sparse_checkout_stays_sparse(project):
    project.commit({"src/a.py": "1\n", "docs/a.md": "1\n"})
    login = project.approved("login", {"src/a.py": "2\n", "docs/a.md": "2\n"})
    project.git("sparse-checkout", "set", "src")
    login.woodlot("merge")
    assert project.read("src/a.py") == "2\n" and not project.has("docs") and project.status() == ""


def test_a_post_merged_hook_that_was_killed_is_run_by_the_repeat(project, world):
    project.configure(
        hooks={
            "post_merged": f"mkdir {world.root}/once && kill -9 ${{WOODLOT_PARENT%:*}} $$ || touch {world.root}/ran"
        }
    )
    login = project.approved("login", {"form.py": "v1\n"})
    login.woodlot("merge", code=-9)
    login.woodlot("merge")
    assert (world.root / "ran").exists()
