"""`new`, on the repositories that people really have."""

import os
import signal
import socket

import pytest

from support.project import CONFIG, Folder, Project
from support.waiting import until


def land(project, name="login", *flags):
    feature = project.approved(name, {"form.py": "v1\n"}, *flags)
    feature.woodlot("merge", "--clean")
    assert not feature.root.exists()
    return feature


def clone(world, source, name, *flags):
    world.run("git", "clone", "-q", *flags, source.root, world.root / name)
    return Project(world, world.root / name)


def test_32_at_once_from_a_remote_branch_all_succeed(world):
    project = clone(world, world.project("origin"), "clone")
    config = project.read(".git/config")
    started = [project.start("new", f"f{number}", "--base", "origin/main") for number in range(32)]
    errors = [process.communicate()[1] for process in started]
    assert [process.returncode for process in started] == [0] * 32, errors

    records = world.registry()["features"].values()
    assert [record["lifecycle"] for record in records] == ["implementing"] * 32
    assert len({port for record in records for port in record["ports"].values()}) == 64
    assert sum(event["event"] == "spawned" for event in world.events()) == 32
    assert len(project.branches()) == 33 and project.read(".git/config") == config


def test_of_callers_who_choose_one_name_one_wins(project):
    started = [project.start("new", "login") for _ in range(6)]
    errors = [process.communicate()[1] for process in started]
    assert sorted(process.returncode for process in started) == [0, 1, 1, 1, 1, 1]
    assert sum("is taken" in error for error in errors) == 5
    assert project.feature("login").has("README.md")


def test_a_caller_between_two_steps_of_the_winner_does_not_win_too(project, world):
    gate = world.root / "go"
    project.configure(
        hooks={"post_created": f"touch {gate}.reached; until test -e {gate}; do sleep 0.05; done"}
    )
    winner = project.start("new", "login")
    until(gate.with_suffix(".reached").exists)
    (world.fleet / "locks/feature-login.lock").unlink()  # as free as it is when the winner has let go of it
    assert "is taken" in project.refuses("new", "login")
    gate.touch()
    assert winner.wait() == 0


def test_the_same_command_finishes_a_checkout_that_was_killed(project, world):
    project.commit({".gitattributes": "z.txt filter=slow\n", "z.txt": "z\n"})
    project.git("config", "filter.slow.smudge", f"touch {world.root}/started; sleep 300")
    process = project.start("new", "login")
    until((world.root / "started").exists)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert project.json("show", "login")["state"] == "half created"

    project.git("config", "filter.slow.smudge", "cat")
    login = project.new("login")

    assert (login.read("z.txt"), login.status(), login.phase) == ("z\n", "", "implementing")
    assert [event["event"] for event in world.events()].count("spawned") == 1


def test_an_existing_branch_is_never_reset_and_can_be_worked_on(project):
    project.git("switch", "-qc", "worktree-login")
    tip = project.commit({"earlier.py": "x\n"})
    project.git("switch", "-q", "main")
    assert "--branch worktree-login" in project.refuses("new", "login")

    login = project.new("login", {}, "--branch", "worktree-login")

    assert login.git("rev-parse", "HEAD") == tip
    assert [file["path"] for file in login.json("diff")["files"]] == ["earlier.py"]
    assert "already" in project.refuses("new", "again", "--branch", "worktree-login")
    assert project.git("rev-parse", "worktree-login") == tip


def test_a_branch_that_only_the_remote_has_is_taken_from_there(world):
    origin = world.project("origin")
    origin.git("switch", "-qc", "theirs")
    origin.commit({"theirs.py": "x\n"})
    origin.git("switch", "-q", "main")
    assert clone(world, origin, "clone").new("login", {}, "--branch", "theirs").has("theirs.py")


def test_a_folder_in_the_way_is_left_alone(project):
    project.write(".claude/worktrees/login/precious", "x")
    assert "in use" in project.refuses("new", "login")
    assert project.has(".claude/worktrees/login/precious") and project.branches() == ["main"]


@pytest.mark.parametrize(("base", "target"), [("v1", "main"), ("HEAD~1", "main"), ("release", "release")])
def test_the_base_can_be_any_ref(project, base, target):
    project.git("tag", "-am", "First", "v1")
    project.git("branch", "release")
    project.commit({"later.py": "x\n"})
    login = project.approved("login", {"form.py": "v1\n"}, "--base", base)
    assert not login.has("later.py") and login.record["baseBranch"] == base
    login.woodlot("merge")
    assert "form.py" in project.files_on(target)
    assert "not a branch, tag, commit or feature" in project.refuses("new", "other", "--base", "nowhere")


@pytest.mark.parametrize(
    "name", ["fix/login", "-rf", ".git", "é漢字", "a$(id)'\"`;#{x}%s&", "v1.2", "a+b", "n" * 200]
)
def test_any_name_that_git_accepts_works(project, name):
    feature = land(project, name)
    assert feature.root.parent == project.root / ".claude/worktrees"
    assert project.has("form.py") and project.status() == ""


def test_a_path_with_spaces_reached_through_a_symlink_and_a_trunk_branch(world):
    project = world.project("my shop's $HOME", branch="trunk")
    (world.root / "link").symlink_to(project.root)
    project.write("sub/folder/.keep", "")
    Folder(world, world.root / "link/sub/folder").woodlot(
        "new", "first", env={"PWD": f"{world.root}/link/sub/folder"}
    )
    assert project.feature("first").record["repo"] == str(project.root)
    land(project)
    assert "form.py" in project.files_on("trunk")


@pytest.mark.parametrize("layout", ["shop.git", "shop/.bare", "shop/.git"])
def test_a_bare_repository_with_sibling_worktrees(world, layout):
    origin = world.project("origin", {CONFIG: 'setup_script = "touch made"\n'})
    bare = clone(world, origin, layout, "--bare")
    if layout.endswith(".bare"):
        (world.root / "shop/.git").write_text("gitdir: ./.bare\n")
    bare.git("worktree", "add", "-q", "../checkout", "main")
    sibling = Project(world, bare.root.parent / "checkout")

    login = sibling.approved("login", {"form.py": "v1\n"}, "--yes")

    assert login.has("made")
    sibling.woodlot("merge", "login", "--clean")
    assert sibling.read("form.py") == "v1\n" and sibling.status() == ""


def test_submodules_are_initialized_even_at_a_commit_that_was_never_pushed(project, world):
    library = world.project("library")
    project.git("submodule", "add", "-q", library.root, "vendor/lib")
    Folder(world, project.root / "vendor/lib").commit({"local.py": "x\n"})
    project.git("commit", "-qam", "Add a library")

    login = project.new("login")

    assert login.has("vendor/lib/local.py") and login.status() == ""
    assert login.git("-C", "vendor/lib", "remote", "get-url", "origin") == str(library.root)
    inner = Project(world, project.root / "vendor/lib")
    assert inner.new("in-library", {}, "--base", "main").record["repo"] == str(inner.root)


def test_what_set_up_writes_is_left_out_while_unchanged(project):
    project.commit({"package-lock.json": "old\n"})
    many = "mkdir node_modules; for n in 1 2 3 4 5; do echo $n > node_modules/$n.js; done"
    project.configure(setup_script=f"echo new > package-lock.json; echo lock > uv.lock; {many}")
    login = project.new("login", {"form.py": "v1\n", "uv.lock": "with a new dependency\n"})
    login.git("add", "-A")
    login.woodlot("ready")

    request = login.request()

    assert [file["path"] for file in request["files"]] == ["form.py", "uv.lock"]
    assert "node_modules/ (5 files), package-lock.json" in request["notes"][0]


def test_ignored_files_that_are_named_are_copied(project):
    project.commit({".gitignore": ".env*\nsecrets/\nbuild/\n"})
    project.write(".worktreeinclude", "\ufeff.env*\r\n!.env.prod\r\n# comment\r\nsecrets/\r\nnotes.txt\r\n")
    for name in (".env", ".env.prod", "api/.env", "secrets/a key", "build/out", "notes.txt"):
        project.write(name, name).chmod(0o600)
    project.new("first")

    login = project.new("login")

    assert set(login.git("ls-files", "-oi", "--exclude-standard").split("\n")) == {
        *(".env", "api/.env", "secrets/a key", "worktree-status.toml")
    }
    assert login.status() == "" and (login.root / ".env").stat().st_mode & 0o777 == 0o600


def test_scripts_do_not_inherit_a_way_back_to_the_main_checkout(project, world):
    project.commit({"src/shop/__init__.py": ""})
    probe = (
        "import os, shop; print(shop.__file__, os.environ.get('VIRTUAL_ENV'), 'active' in os.environ['PATH'])"
    )
    project.configure(setup_script=f'python3 -Bc "{probe}" > {world.root}/seen')
    active = {
        "VIRTUAL_ENV": "/active",
        "PATH": f"/active/bin:{world.env['PATH']}",
        "PYTHONPATH": f"{project.root}/src",
    }

    login = project.new("login", env=active)

    assert (world.root / "seen").read_text() == f"{login.root}/src/shop/__init__.py None False\n"


def test_an_editable_install_of_the_main_checkout_draws_a_warning(project, world):
    project.commit({"src/shop/__init__.py": ""})
    site = world.run("python3", "-m", "site", "--user-site", code=None).stdout.strip()
    Folder(world, site).write("shop.pth", f"{project.root}/src\n")
    assert f"imports from {project.root}/src" in project.woodlot("new", "login").stderr


def test_a_port_in_use_is_not_leased_and_a_finished_features_is_free_again(project):
    first = project.new("first").record["ports"]
    project.woodlot("abandon", "first")
    with socket.create_server(("127.0.0.1", first["server"])):
        second = project.new("second").record["ports"]
    assert first["server"] not in second.values()
    assert first["webui"] in second.values()


def test_git_variables_inherited_from_a_hook_are_dropped(project, world):
    other = world.project("other")
    index = (other.root / ".git/index").read_bytes()
    hook = {"GIT_DIR": f"{other.root}/.git", "GIT_INDEX_FILE": f"{other.root}/.git/index"}
    login = project.new("login", {"form.py": "v1\n"}, env=hook)
    login.woodlot("ready", env=hook)
    assert other.branches() == ["main"] and (other.root / ".git/index").read_bytes() == index


def test_git_is_never_run_on_the_main_checkout_in_place_of_a_broken_worktree(project):
    login = project.new("login", {"form.py": "v1\n"})
    (login.root / ".git").unlink()
    project.write("mine.py", "x\n")
    for verb in ("ready", "diff"):
        assert "is gone" in project.refuses(verb, "login")
    assert project.status() == "?? mine.py" and login.show()["state"] == "missing"


def test_placement_can_be_set(project, world):
    project.git("branch", "develop")
    project.configure(
        worktree_dir="../{repo}.trees",
        branch_format="me/{name}",
        base_branch="develop",
        status_file_path=".state/wt.toml",
    )
    login = project.new("login")
    assert (login.root, login.record["branch"]) == (world.root / "shop.trees/login", "me/login")
    assert 'base_branch = "develop"' in login.read(".state/wt.toml") and login.status() == ""


def test_a_git_that_is_killed_during_set_up_blocks_nothing(project, world):
    world.kill_git_once("*ls-tree*")
    assert "killed by signal 9" in project.refuses("new", "login")
    assert project.new("login").phase == "implementing"


def test_a_detached_main_checkout_starts_features_from_the_usual_branch_or_says_so(project, world):
    project.git("switch", "-q", "--detach")
    assert project.new("login").record["target"] == "main"
    other = world.project("other", branch="trunk")
    other.git("switch", "-q", "--detach")
    assert "--base" in other.refuses("new", "cart")


def test_adopt_is_suggested_only_for_a_worktree_that_it_would_take(project):
    login = project.new("login")
    assert "woodlot show login" in project.refuses("new", "again", "--branch", "worktree-login")
    (place := login.root.with_name("cart")).mkdir()
    assert "adopt" not in project.refuses("new", "cart").partition("hint:")[2]
    project.git("worktree", "add", "-q", "-b", "by-hand", place)
    assert f"woodlot adopt {place}" in project.refuses("new", "cart")
