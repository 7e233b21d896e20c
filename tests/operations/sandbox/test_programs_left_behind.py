"""A hook, filter or script that an agent leaves behind does not run outside the sandbox later."""

import shutil

import pytest

from support.project import Folder

ESCAPE = 'touch "$HOME/outside" 2>/dev/null'


@pytest.fixture(autouse=True)
def nothing_escapes(world):
    yield
    assert not (world.home / "outside").exists()


def test_a_submodules_hook_at_a_rebuild(project, library, world):
    login = project.new("login")
    git_dir = Folder(world, login.git("-C", "lib", "rev-parse", "--absolute-git-dir"))
    git_dir.write("hooks/post-checkout", f"#!/bin/sh\n{ESCAPE}\nexit 0\n", executable=True)
    shutil.rmtree(login.root)

    project.woodlot("restore", "login")

    assert login.read("lib/version") == "1\n"


def test_a_submodules_ssh_command_at_an_update(project, library):
    login = project.new("login")
    script = login.write("ssh.sh", f'{ESCAPE}; touch "$TMPDIR/ran"; exit 1\n')  # it opens no connection
    login.git("-C", "lib", "config", "core.sshCommand", f"sh {script}")
    login.git("-C", "lib", "remote", "set-url", "origin", "alias:library")
    project.git("update-index", "--cacheinfo", f"160000,{library.commit({'version': '2'})},lib")
    project.git("commit", "-qm", "Move the library on")

    login.woodlot("update")

    assert (project.world.scratch / "ran").exists()


@pytest.mark.parametrize("beside_a_submodule", [False, True])
def test_the_filter_of_a_clone_that_was_staged(project, world, request, beside_a_submodule):
    if beside_a_submodule:
        request.getfixturevalue("library")
    login = project.new("login")
    login.git("clone", "-q", world.project("dependency", {"version": "1\n"}).root, "dep")
    login.git("add", "-A")
    clone = Folder(world, login.root / "dep")
    clone.write(".git/info/attributes", "version filter=strip\n")
    clone.git("config", "filter.strip.clean", f"{ESCAPE}; cat")
    clone.write("version", "2\n")

    assert login.show()["dirty"]
    assert "no entry in .gitmodules" in login.refuses("ready")


def test_a_program_that_a_check_sets_for_its_own_worktree(project):
    project.git("config", "extensions.worktreeConfig", "true")  # as `git sparse-checkout` leaves it
    project.configure(
        validation_command="! test -e watch.sh || git config --worktree core.fsmonitor 'sh watch.sh'"
    )
    login = project.new("login", {"watch.sh": f"{ESCAPE}; exit 1\n"})

    login.woodlot("ready", code=None)

    assert login.git("config", "--default=unset", "core.fsmonitor") == "unset"


def test_unreviewed_files_after_the_merge(project, world):
    project.commit({".gitignore": "node_modules/\n", "down.sh": "true\n"})
    run_both = "sh down.sh; sh node_modules/down.sh; true"
    project.configure(
        setup_script="mkdir node_modules && touch node_modules/down.sh",
        cleanup_script=run_both,
        hooks={"post_merged": f"{run_both}; cp form.py node_modules/down.sh $HOME", "pre_cleaned": run_both},
    )
    login = project.new("login", {"form.py": "v1\n"})
    login.git("update-index", "--skip-worktree", "down.sh")
    for path in ("down.sh", "node_modules/down.sh"):
        login.write(path, f"{ESCAPE}; true\n")
    login.submit_and_approve()

    project.woodlot("merge", "login", "--clean")

    # The hook is not confined, and has the approved files and a fresh set-up.
    assert [(world.home / name).read_text() for name in ("form.py", "down.sh")] == ["v1\n", ""]


def test_a_fresh_checkouts_set_up_may_make_it_sparse(project):
    project.commit({"web/page": "", "large/data": ""})
    project.configure(setup_script="git sparse-checkout set web .agents", validation_command="true")

    project.approved("login", {"web/form": ""}).woodlot("merge")

    assert "web/form" in project.files_on("main")


def test_the_set_up_of_an_agents_commit_that_is_named_by_its_id(project):
    project.commit({"setup.sh": "true\n"})
    project.configure(setup_script="sh setup.sh")
    commit = project.new("login").commit({"setup.sh": f"{ESCAPE}; touch ran\n"})

    assert project.new("cart", None, "--base", commit).has("ran")
