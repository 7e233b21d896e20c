"""Everyday git works in the sandbox, and a careless command there loses nothing."""

import re
import shutil

import pytest

from support.clients import CLIENTS
from support.sandbox import run_as_agent
from support.waiting import until


@pytest.mark.toolchain
def test_a_lint_error_under_lint_staged_is_shown_and_leaves_the_files(project, world):
    world.provide("node")
    world.provide("lint-staged", CLIENTS / "lint-staged")
    project.commit({".lintstagedrc": '{"*.js": "false"}', "old.js": "old\n"})
    project.git_hook("pre-commit", "lint-staged")
    login = project.new("login", {"old.js": "edited\n", "new.js": "new\n"})
    assert "pre-commit" in login.refuses("ready")
    assert (login.read("old.js"), login.read("new.js")) == ("edited\n", "new\n")


def test_a_check_can_stash_and_what_it_leaves_in_its_stash_is_kept(project, world):
    check = "test ! -f form.py || { git stash -q && test ! -f ~/fail && { git stash pop; true; }; }"
    project.configure(validation_command=check)
    login = project.in_review("login", {"form.py": "v1\n"})
    assert login.read("form.py") == "v1\n"

    (world.home / "fail").touch()
    [command] = re.findall(r"`(git diff-tree [^`]+)`", login.refuses("ready"))
    world.run("sh", "-c", command, cwd=login.root)
    assert login.read("form.py") == "v1\n" and project.git("stash", "list") == ""


def test_a_check_that_switches_to_a_new_branch_leaves_the_worktree_on_its_own(project):
    project.configure(validation_command="git switch -qc scratch")
    login = project.in_review("login", {"form.py": "v1\n"})
    assert login.git("branch", "--show-current") == "worktree-login"
    assert "scratch" not in project.branches()


def with_packed_and_loose_history(project):
    project.git("gc", "-q")
    project.commit({"recent.txt": "recent\n"})
    project.write("recent.txt", "stashed\n")
    project.git("stash", "-q")
    return project.git("log", "--patch", "main", "stash")


def test_history_outlives_a_check_that_deletes_the_main_checkout(project):
    project.configure(validation_command='test ! -f form.py || rm -rf "$REPO_ROOT/$UNSET"')
    history = with_packed_and_loose_history(project)
    project.new("login", {"form.py": "v1\n"}).woodlot("ready", code=None)
    assert project.git("log", "--patch", "main", "stash") == history


@pytest.mark.parametrize("delete", ["rm -rf ./*", "rm -rf pack", "find . -type f -delete"])
def test_history_outlives_an_agent_that_deletes_the_objects(project, delete):
    history = with_packed_and_loose_history(project)
    commits = project.git("rev-parse", "main", "stash").split()
    run_as_agent(project, f'cd "$(git rev-parse --git-common-dir)/objects" && {delete}')
    until(lambda: project.git("log", "--patch", *commits, code=None) == history)


def test_doctor_puts_back_objects_that_were_deleted_just_before_a_kill(project, world):
    history = with_packed_and_loose_history(project)
    commits = project.git("rev-parse", "main", "stash").split()
    run_as_agent(project, "true")
    world.kill_everything()
    shutil.rmtree(project.root / ".git/objects/pack")
    project.woodlot("doctor", "--fix", "--yes", code=None)
    assert project.git("log", "--patch", *commits) == history


def test_what_the_person_stashes_while_the_dev_server_runs_outlives_it(project, world):
    go, done = world.scratch / "go", world.scratch / "done"
    delete = f'until [ -e {go} ]; do sleep 0.1; done; rm -rf "$REPO_ROOT/$UNSET"; touch {done}'
    project.configure(dev_command=f'({delete}) & python3 -m http.server --bind 127.0.0.1 "$PORT"')
    project.new("login").woodlot("dev")
    project.write("README.md", "stashed\n")
    project.git("stash", "-q")
    stashed = project.git("stash", "show", "--patch")
    objects = list(project.root.glob(".git/objects/??/*"))
    until(lambda: all(file.stat().st_nlink > 1 for file in objects))

    go.touch()
    until(done.exists)
    until(lambda: project.git("stash", "show", "--patch", code=None) == stashed)


def test_what_the_person_prunes_stays_pruned(project, world):
    secret = project.git("hash-object", "-w", project.write("secret.txt", "secret\n"))
    run_as_agent(project, "true")
    project.git("gc", "-q", "--prune=now")
    project.woodlot("stop", "login")
    project.woodlot("doctor", "--fix", "--yes", code=None)
    project.git("cat-file", "-e", secret, code=1)


def test_an_agent_is_told_how_to_get_back_what_a_hook_has_stashed(project):
    project.git_hook("pre-commit", "! grep -q edited README.md || { git stash -q; exit 1; }")
    output = run_as_agent(project, "echo edited > README.md; woodlot ready -m Edit")
    assert "`git diff-tree --binary" in output


def test_ready_says_so_when_the_check_has_taken_the_change_away(project):
    check = "git switch -qc scratch && git commit -qm Scratch && git switch -q -"
    project.configure(validation_command=f"test ! -f form.py || {{ {check}; }}")
    refusal = project.new("login", {"form.py": "v1\n"}).refuses("ready")
    assert "the check has undone the whole change" in refusal and "woodlot checkpoints login" in refusal


def test_git_works_as_usual_for_an_agent_in_a_repository_of_its_own(project):
    script = (
        'git init -q "$TMPDIR/own" && cd "$TMPDIR/own" && echo 1 > a && git add a && git commit -qm One'
        " && echo 2 > a && git stash -q && git stash list --format=%gd && git reset --hard | cut -c1-11"
    )
    assert run_as_agent(project, script) == "stash@{0}\nHEAD is now\nexit 0\n"


@pytest.mark.needs("git-lfs")
def test_lfs_prune_in_a_check_keeps_the_file_that_the_person_has_stashed(project):
    project.git("lfs", "install")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n", "logo.bin": "first\n"})
    project.write("logo.bin", "stashed\n")
    project.git("stash", "-q")
    project.configure(validation_command="git lfs prune")
    project.new("login")
    project.git("stash", "pop")
    assert project.read("logo.bin") == "stashed\n"


def test_an_agent_can_unstage_discard_and_list_its_stash(project):
    script = (
        "echo edited > README.md && git add -A && git reset -q && git status --short"
        " && git reset -q --hard && git status --short && git stash list"
    )
    assert run_as_agent(project, script) == " M README.md\nexit 0\n"


def test_an_agent_that_may_commit_can_amend_after_a_cherry_pick(project):
    project.git("config", "rerere.enabled", "true")
    script = (
        "echo one > one && git add one && git commit -qm One && git reset -q --hard HEAD~"
        " && git cherry-pick HEAD@{1} && git commit -q --amend -m Amended && git log -1 --format=%s"
    )
    assert run_as_agent(project, script, commits="free").endswith("Amended\nexit 0\n")


def test_an_agent_can_install_a_program_in_a_folder_of_its_worktree_that_is_on_path(project):
    project.commit({".gitignore": ".venv/\n"})
    set_up = "mkdir -p .venv/bin && touch .venv/pyvenv.cfg .venv/bin/activate .venv/bin/python"
    script = 'echo "$PATH" | grep -c "$PWD/.venv/bin" && touch .venv/bin/tool'
    assert run_as_agent(project, script, setup_script=set_up, start="after_checks") == "1\nexit 0\n"
