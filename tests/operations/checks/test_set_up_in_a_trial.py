"""What lands must pass as it would in a plain clone: set-up first, then the check."""

import json

import pytest

from support.project import CONFIG


def test_a_stale_file_that_set_up_regenerates_does_not_hide_a_failure(project):
    project.commit({"schema": "ok\n", "generated": "ok\n"})
    project.configure(setup_script="cp schema generated", validation_command="grep -qx ok generated")
    login = project.approved("login", {"schema": "broken\n"})
    assert "generated as set-up wrote it" in login.refuses("merge")
    assert project.read("schema") == "ok\n"


def test_a_feature_that_moves_the_set_up_script_does_not_pass(project):
    project.commit({"setup.sh": "true\n"})
    project.configure(setup_script="sh setup.sh", validation_command="true")
    login = project.new("login")
    login.git("mv", "setup.sh", "install.sh")
    assert "deletes setup.sh, the set-up script" in login.refuses("ready")

    login.woodlot("ready", "--anyway")
    login.approve()
    assert "setup.sh is gone" in login.refuses("merge")


@pytest.mark.parametrize("install", ["true", "false"])
def test_the_set_up_that_a_feature_brings_runs_though_the_check_is_configured(project, install):
    project.configure(validation_command="true")
    manifest = json.dumps({"scripts": {"preinstall": install}, "dependencies": {"part": "file:part"}})
    login = project.approved("login", {"package.json": manifest, "part/package.json": '{"name": "part"}'})
    login.woodlot("merge", code=None)
    assert project.has("package.json") == (install == "true")


def test_the_run_on_regenerated_files_leaves_nothing_for_the_run_on_the_commits_own(project):
    project.commit({"version": "0\n", ".gitignore": "test.db\n"})
    check = 'test -z "$MERGE_TARGET" || { test ! -e test.db && touch test.db; }'
    project.configure(setup_script="echo 1 > version", validation_command=check)
    project.approved("login", {"form.py": ""}).woodlot("merge")
    assert project.has("form.py") and project.read("version") == "0\n"


def test_every_line_of_a_set_up_script_must_succeed(project):
    project.configure(setup_script="test ! -e broken\necho done", validation_command="true")
    assert "set-up" in project.approved("login", {"broken": ""}).refuses("merge")


def test_a_set_up_script_that_the_target_has_lost_is_missed_even_after_an_update(project):
    project.commit({"setup.sh": "true\n"})
    project.configure(setup_script="sh setup.sh", validation_command="true")
    login = project.approved("login", {"form.py": ""})
    project.git("rm", "-q", "setup.sh")
    project.git("commit", "-qm", "Retire the script")
    login.woodlot("update")
    assert "setup.sh is gone" in login.refuses("merge")

    project.configure(setup_script="", validation_command="true")
    login.woodlot("merge")


def test_a_lock_file_that_set_up_rewrites_is_checked_as_set_up_left_it(project):
    project.commit({"version": "1\n", "uv.lock": "1\n"})
    check = 'test -z "$MERGE_TARGET" || git diff --quiet'
    project.configure(setup_script="cp version uv.lock", validation_command=check)
    assert "uv.lock as set-up wrote it" in project.approved("login", {"version": "2\n"}).refuses("merge")


@pytest.mark.parametrize(
    ("settings", "refusal"),
    [('validation_command = "true && false"', "true && false"), ("colour = 1", "settings broken")],
)
def test_the_settings_that_a_feature_brings_must_work_before_it_lands(project, settings, refusal):
    project.configure(validation_command="true")
    assert refusal in project.approved("login", {CONFIG: settings}).refuses("merge")


@pytest.mark.parametrize("path", ["test.env", "hooks/post-checkout"])
def test_a_tracked_env_file_or_hook_is_used_as_the_commit_has_it(project, path):
    project.write("hooks/post-checkout", "#!/bin/sh\necho good > made\n", executable=True)
    project.git("add", "hooks")
    project.commit({"test.env": "MODE=good\n", ".gitignore": "made\n"})
    project.git("config", "core.hooksPath", "hooks")
    project.configure(env_file="test.env", validation_command='test "$MODE $(cat made)" = "good good"')
    login = project.approved("login", {path: project.read(path).replace("good", "bad")})
    assert "validation of the merged result" in login.refuses("merge")


def test_the_targets_own_check_runs_though_the_main_checkout_is_on_an_older_branch(project):
    project.configure(validation_command="true")
    project.git("branch", "older")
    project.configure(validation_command="test ! -e bad")
    project.git("switch", "-q", "older")
    project.woodlot("trust")
    assert "test ! -e bad" in project.approved("login", {"bad": ""}, "--base", "main").refuses("merge")
