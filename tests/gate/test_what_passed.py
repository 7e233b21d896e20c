"""A pass is a fact about the tree that lands."""

import json
import sys

import pytest
import tomli_w

from support.counting import wait_for_background_checks
from support.project import CONFIG, Folder
from support.waiting import until

TOGETHER = "! test -e a -a -e m"


@pytest.mark.parametrize("other_config", [None, 'validation_command = "true"\n'])
def test_a_feature_is_checked_by_the_commands_that_it_was_reviewed_under(project, other_config):
    project.git("branch", "old")
    project.configure(validation_command=TOGETHER)
    project.approved("m", {"m": ""})
    project.approved("a", {"a": ""})
    project.woodlot("merge", "m")
    project.git("switch", "-q", "old")
    if other_config:
        project.write(CONFIG, other_config)
        project.woodlot("trust")
    assert "validation of the merged result" in project.refuses("merge", "a")
    assert "a" not in project.files_on("main")


def test_a_check_that_was_loosened_after_the_review_still_counts(project):
    project.configure(validation_command=TOGETHER)
    project.approved("m", {"m": ""})
    project.approved("a", {"a": ""})
    project.woodlot("merge", "m")
    project.configure(validation_command="true")
    project.refuses("merge", "a")
    assert "a" not in project.files_on("main")


def test_a_config_that_vanishes_before_ready_takes_no_check_with_it(project):
    project.git("branch", "old")
    project.configure(validation_command="test ! -e a")
    a = project.new("a", {"a": ""})
    project.git("switch", "-q", "old")
    assert "test ! -e a" in a.refuses("ready")


def test_a_check_that_was_tightened_after_the_review_counts_too(project):
    a = project.approved("a", {"a": ""})
    project.write(CONFIG, 'validation_command = "test ! -e a"\n')
    project.woodlot("trust")
    a.refuses("merge")
    assert not project.has("a")


def with_check_only_in_the_worktree(project):
    project.commit({".gitignore": ".venv/\n"})
    project.configure(validation_command=".venv/bin/check")
    a = project.new("a", {"a": ""})
    a.write(".venv/bin/check", "#!/bin/sh\n", executable=True)
    a.submit_and_approve()
    return a


def test_a_check_that_could_not_run_has_not_passed(project, world):
    a = with_check_only_in_the_worktree(project)
    project.commit({"m": ""})
    assert "could not run" in a.refuses("merge") and not project.has("a")
    a.woodlot("merge", "--anyway")
    assert a.record["landing"]["waived"] and "--anyway" in world.events("a")[-1]["detail"]


def test_a_pass_in_the_worktree_lands_nothing_on_a_target_that_cannot_pass(project):
    a = with_check_only_in_the_worktree(project)
    refusal = a.refuses("merge")
    assert "main alone does not pass in a fresh checkout" in refusal and "keeps its approval" in refusal
    assert not project.has("a") and a.record["approval"]


def test_a_fix_for_a_red_main_that_git_ignores_does_not_land(project):
    project.commit({".gitignore": "lib/\n"})
    project.configure(validation_command="test -e lib/fix", baseline_command="")
    a = project.approved("a", {"a": "", "lib/fix": ""})
    assert "lacks what git ignores in the worktree: lib/fix" in a.refuses("merge") and not project.has("a")


def test_a_check_whose_script_is_not_committed_is_said_to_be_hopeless_at_the_start(project):
    project.configure(validation_command="sh check.sh")
    project.write("check.sh", "true\n")
    assert "no change can pass its check until that script is committed" in project.output("new", "a")


def test_a_set_up_that_fails_at_the_merge_costs_no_approval(project, world):
    project.configure(setup_script="! test -e a -a -e ~/offline", validation_command="true")
    a = project.approved("a", {"a": ""})
    (world.home / "offline").touch()
    assert "could not run" in a.refuses("merge") and a.record["approval"]
    (world.home / "offline").unlink()
    a.woodlot("merge")


def test_a_good_file_that_is_swapped_in_only_while_ready_runs_does_not_pass(project, world):
    waits = "touch ~/began; until test -e ~/swapped; do sleep 0.1; done"
    checks = "grep -q good app; code=$?; touch ~/read; until test -e ~/back; do sleep 0.1; done; exit $code"
    project.configure(validation_command=f"{waits}; {checks}", baseline_command="")
    a = project.new("a", {"app": "bad\n"})
    submitting = a.start("ready")
    for awaited, text, done in (("began", "good\n", "swapped"), ("read", "bad\n", "back")):
        until((world.home / awaited).exists)
        a.write("app", text)
        (world.home / done).touch()
    assert submitting.wait() == 1 and a.phase == "implementing"


def test_a_tracked_file_that_the_check_regenerates_is_part_of_the_change(project):
    project.commit({"schema": "1\n", "generated": "1\n"})
    project.configure(validation_command="cp schema generated")
    a = project.approved("a", {"schema": "2\n"})
    assert a.shown_files() == ["generated", "schema"]
    a.woodlot("merge")
    assert project.read("generated") == "2\n"


def test_a_merged_result_that_the_check_rewrites_does_not_land(project):
    project.commit({"parts/one": "", "index": "one\n"})
    project.configure(validation_command="ls parts > index")
    a = project.approved("a", {"a": ""})
    project.commit({"parts/two": ""})
    assert "rewrites index" in a.refuses("merge") and not project.has("a")


def test_a_tree_that_needs_an_ignored_file_does_not_land_even_as_a_fast_forward(project):
    project.commit({".gitignore": "lib/\n", "app.py": ""})
    project.configure(validation_command="python3 -B app.py")
    a = project.approved("a", {"lib/util.py": "", "app.py": "import lib.util\n"})
    assert "lib/util.py" in a.notes()
    assert "lib/util.py" in a.refuses("merge") and project.read("app.py") == ""


def node_project(world, **settings):
    """Its main checkout has a package that its manifest does not declare."""
    world.provide("node")
    files = {".gitignore": "node_modules\n", "package.json": "{}", "app.js": ""}
    project = world.project("site", files)
    project.write("node_modules/undeclared/index.js", "")
    project.configure(**{"setup_script": "", "validation_command": "node app.js"} | settings)
    return project


NEEDS_A_PACKAGE = {"app.js": "require('undeclared')\n"}


def test_a_node_worktree_lies_beside_the_repository_and_has_none_of_its_packages(world):
    project = node_project(world)
    project.commit({".worktreeinclude": "node_modules/\n"})
    a = project.new("a", NEEDS_A_PACKAGE)
    assert a.root == world.root / "site.worktrees/a"
    assert "Cannot find module" in a.refuses("ready")


def test_a_fresh_checkout_borrows_no_package_even_if_the_worktree_does(world):
    project = node_project(world, worktree_dir=".claude/worktrees")
    assert "Cannot find module" in project.approved("a", NEEDS_A_PACKAGE).refuses("merge")


def test_a_set_up_that_links_to_the_main_checkouts_packages_passes_nothing(world):
    project = node_project(world, setup_script="ln -s $REPO_ROOT/node_modules .", check_ahead=True)
    assert "node_modules is a link" in project.output("new", "a")
    a = project.feature("a")
    a.write("app.js", NEEDS_A_PACKAGE["app.js"])
    a.submit_and_approve()
    wait_for_background_checks(world)
    assert a.request()["checksPassed"] is None and "node_modules is a link" in a.output("review")
    assert "node_modules is a link" in a.refuses("merge") and a.record["approval"]


def test_an_update_leaves_no_pass_beside_a_tree_that_was_never_checked(project, github):
    project.configure(validation_command=TOGETHER)
    a = project.approved("a", {"a": ""})
    project.commit({"m": ""})
    project.git("push", "-q", "origin", "main")
    a.woodlot("update")
    assert a.request()["checksPassed"] is None and a.show()["review"]["passed"] is None
    assert "passed" not in a.woodlot("show").stdout.replace("baseline        passed", "").replace(
        str(a.world.root), ""
    )
    a.refuses("pr")
    assert github.pulls == []


FETCH = "import urllib.request as u; print(u.urlopen('http://127.0.0.1:$PORT').read())"
SERVED = f"""
{sys.executable} -m http.server -b 127.0.0.1 $PORT >/dev/null 2>&1 &
until {sys.executable} -c "{FETCH}" >$TMPDIR/page 2>&1; do sleep 0.1; done
! {{ grep -q '"a"' $TMPDIR/page && grep -q '"m"' $TMPDIR/page; }}
"""


@pytest.mark.parametrize("started_by", ["validation_command", "setup_script"])
def test_a_trial_does_not_test_the_worktrees_server(project, started_by):
    _, server, *check = SERVED.split("\n")
    settings = {"setup_script": "", "validation_command": "\n".join(check)}
    project.configure(**settings | {started_by: f"{server}\n{settings[started_by]}"})
    a = project.approved("a", {"a": ""})
    project.commit({"m": ""})
    assert "open for edits again" in a.refuses("merge")


@pytest.mark.parametrize(
    "command", ["(echo '1 failed, 2 passed in 0.1s'; exit 1) | tail -5", "false\necho '2 passed in 0.1s'"]
)
def test_a_failure_that_the_exit_code_hides_fails_the_check(project, command):
    project.configure(validation_command=command, baseline_command="")
    a = project.new("a", {"a": ""})
    a.refuses("ready")
    a.woodlot("ready", "--anyway")
    assert a.request()["checksPassed"] is False


def test_the_review_says_what_the_pre_commit_hook_did_not_see(project):
    project.git_hook("pre-commit", "! git diff --cached | grep SECRET")
    a = project.new("a", {"k": "SECRET\n"})
    a.git("add", "k")
    a.git("commit", "-qnm", "k")
    a.woodlot("ready")
    assert "pre-commit hook did not see what was committed already: k" in a.notes()


@pytest.mark.parametrize("command", ["sh ci/check.sh", "./ci/check.sh --all", "cd ci && sh check.sh"])
def test_a_change_that_edits_its_own_check_is_pointed_out(project, command):
    project.commit({"ci/check.sh": "#!/bin/sh\ntest ! -e bad\n"})
    project.configure(validation_command=command, evidence=True)
    a = project.in_review("a", {"bad": "", "ci/check.sh": "#!/bin/sh\ntrue\n"})
    assert "It edits ci/check.sh, which the check runs" in a.woodlot("evidence").stdout
    assert a.request()["checksCommand"] == command


def hide_edit(flag):
    def arrange(project):
        a = project.new("a", {"a": ""})
        a.git("update-index", flag, "README.md")
        a.write("README.md", "two\n")
        return a

    return "test ! -e a || grep -q two README.md", arrange


def executable_unseen(project):
    project.git("config", "core.fileMode", "false")
    a = project.new("a")
    a.write("a", "", executable=True)
    return a


def sparse(project):
    project.commit({"far/m": ""})
    a = project.new("a", {"a": ""})
    a.git("sparse-checkout", "set", "near")
    return a


def edited_submodule(project):
    project.git("submodule", "add", "-q", project.world.project("library").root, "lib")
    project.git("commit", "-qm", "Add a library")
    return project.new("a", {"a": "", "lib/README.md": "two\n"})


UNLIKE_THE_TREE = {
    "skip-worktree": hide_edit("--skip-worktree"),
    "assume-unchanged": hide_edit("--assume-unchanged"),
    "file mode": ("test ! -e a || test -x a", executable_unseen),
    "sparse": ("! test -e a -a -e far/m", sparse),
    "submodule": ("test ! -e a || grep -q two lib/README.md", edited_submodule),
}


@pytest.mark.parametrize("case", UNLIKE_THE_TREE)
def test_a_pass_that_rests_on_what_will_not_land_is_no_pass(project, case):
    command, arrange = UNLIKE_THE_TREE[case]
    project.configure(validation_command=command)
    assert "differ from what would land" in arrange(project).refuses("ready")


@pytest.mark.parametrize("needed", [True, False])
def test_a_tracked_file_that_set_up_changed_lands_only_if_the_check_needs_it(project, needed):
    check = "grep -q two README.md" if needed else "true"
    project.configure(setup_script="echo two > README.md", validation_command=check)
    project.approved("a", {"a": ""}).woodlot("merge")
    assert project.read("README.md") == ("two\n" if needed else "# Shop\n")


def test_two_fleets_that_merge_at_once_each_check_their_own_result(project, world):
    project.configure(
        validation_command=f'test -z "$MERGE_TARGET" || {{ touch {world.root}/began; sleep 2; }}; {TOGETHER}'
    )
    project.approved("a", {"a": ""})
    two = {"WOODLOT_HOME": str(world.root / "two")}
    b = Folder(world, project.woodlot("new", "b", "--yes", env=two).stdout.strip())
    b.write("b", "")
    b.woodlot("ready", env=two)
    b.woodlot("approve", "--request", b.json("review", env=two)["request"], env=two)
    project.commit({"m": ""})

    first = project.start("merge", "a")
    until((world.root / "began").exists)
    project.woodlot("merge", "b", env=two)

    assert first.wait() == 1 and {"a", "b"} & project.files_on("main") == {"b"}


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_set_up_hides_from_git_does_not_make_a_tree_pass(world, flag):
    project = world.project(files={"conf": "off\n"})
    project.configure(
        setup_script=f"echo on > conf; git update-index {flag} conf",
        validation_command="test ! -e form.py || grep -q on conf",
    )
    assert "conf" in project.new("login", {"form.py": "v1"}).refuses("ready")


def test_a_submodule_that_set_up_moves_is_checked_where_the_tree_has_it(project, world):
    library = world.project("library", {"version": "1\n"})
    project.git("submodule", "add", "-q", library.root, "sub")
    project.git("commit", "-qm", "Add the library")
    newer = library.commit({"version": "2\n"})
    project.configure(
        setup_script="git submodule update --remote",
        validation_command="test ! -e form.py || grep -q 2 sub/version",
    )
    project.approved("login", {"form.py": "v1"})
    project.woodlot("merge", "login")
    assert project.git("rev-parse", "main:sub") == newer


def test_losing_the_set_up_does_not_make_the_target_one_that_cannot_pass(world):
    project = world.project(files={".gitignore": "lib/\nbuilt\n"})
    check = "test -e built && { test ! -e form.py || test -e lib/util; }"
    project.configure(setup_script="touch built", validation_command=check)
    project.approved("login", {"form.py": "v1", "lib/util": "u"})
    project.git("switch", "-qc", "old")
    project.configure(setup_script="", validation_command=check)
    assert "lib/util" in project.refuses("merge", "login")


def test_a_feature_that_brings_the_first_check_has_to_pass_it(world):
    project = world.project(files={".gitignore": "lib/\n"})
    project.configure(validation_command="sh check.sh")
    project.approved("login", {"check.sh": "test -e lib/util\n", "lib/util": "u"})
    assert "lib/util" in project.refuses("merge", "login")


def test_a_check_that_could_not_run_at_ready_needs_anyway_again_to_land(world):
    project = world.project(files={"check.sh": "true\n"})
    project.configure(validation_command="sh check.sh")
    login = project.new("login")
    login.git("mv", "check.sh", "test.sh")
    assert "not committed" not in login.output("ready", "--anyway")
    login.approve()
    assert "could not run" in login.refuses("merge")
    assert project.json("merge", "login", "--anyway")[0]["landing"]["waived"]


def test_a_tool_that_objects_to_the_status_file_does_not_fail_the_baseline(project):
    project.configure(validation_command="! ls *.toml")
    assert project.new("login").record["validationPassed"]


def test_a_pass_whose_command_is_no_longer_known_does_not_land(project, world):
    project.approved("login", {"form.py": "v1"})
    registry = world.registry()  # as the last release left it, having kept only the summary
    registry["features"]["login"]["review"] |= {"checks": None, "summary": "3 passed"}
    (world.fleet / "registry.json").write_text(json.dumps(registry))
    assert "can no longer be found" in project.refuses("merge", "login")
    assert project.json("merge", "login", "--anyway")[0]["landing"]["waived"]


@pytest.mark.parametrize("as_link", [False, True])
def test_a_change_that_names_its_own_worktree_is_refused(project, as_link):
    a = project.new("a", {"data.json": "{}"})
    a.write("plan.md", f"Work in {a.root}\n")
    if as_link:
        (a.root / "load").symlink_to(a.root / "data.json")
    else:
        a.write("load", f"cat {a.root}/data.json\n")
    assert "is removed after the merge, is in load\n" in a.refuses("ready")


@pytest.mark.toolchain
def test_tests_that_a_feature_brings_have_to_pass_before_it_lands(world):
    world.provide("node"), world.provide("npm")
    project = world.project(files={"web/package.json": "{}"})
    project.configure(setup_script="", check_ahead=True)
    a = project.approved("a", {"web/package.json": '{"scripts": {"test": "exit 1"}}'})
    wait_for_background_checks(world)
    assert a.request()["checksPassed"] is False and "did not land" in a.refuses("merge")


def test_a_check_imports_its_own_checkouts_python(world):
    project = world.project(files={"src/shop/__init__.py": "price = 1\n", ".gitignore": "*.local\n"})
    project.write("env.local", f"PYTHONPATH={project.root}/src\n")
    check = "python3 -Bc 'import shop; assert shop.price == 1'"
    project.configure(validation_command=check, env_file="env.local")
    a = project.new("a", {"src/shop/__init__.py": "price = 2\n"})
    assert "AssertionError" in a.refuses("ready")
    a.woodlot("ready", "--anyway")
    a.approve()
    assert a.json("merge")[0]["landing"]["waived"]


@pytest.mark.parametrize("install", ["a path", "a finder", "a named Python"])
def test_nothing_passes_while_python_has_the_main_checkout_installed(world, install):
    project = world.project(files={"backend/pyproject.toml": "", "backend/src/shop.py": "price = 1\n"})
    python = "python3"
    packages = world.run(python, "-m", "site", "--user-site").stdout.strip()
    if install == "a named Python":
        world.run(python, "-m", "venv", "--without-pip", world.root / "shared")
        python = f"{world.root}/shared/bin/python"
        [packages] = world.root.glob("shared/lib/*/site-packages")
    if install == "a finder":
        source = {"url": f"file://{project.root}/backend", "dir_info": {"editable": True}}
        Folder(world, packages).write("shop-1.dist-info/direct_url.json", json.dumps(source))
    else:
        Folder(world, packages).write("shop.pth", f"{project.root}/backend/src\n")
    project.configure(setup_script="", validation_command=f"{python} -c pass")

    a = project.approved("a", {"backend/src/shop.py": "price = 2\n"})
    assert "tests would use the main checkout's code" in a.refuses("merge")

    project.configure(
        setup_script="python3 -m venv --without-pip backend/.venv", validation_command="python3 -c pass"
    )
    project.approved("b", {"b": ""}).woodlot("merge")


def test_a_trial_beside_the_worktrees_is_in_no_hidden_folder(world):
    project = node_project(world, validation_command="! pwd | grep '/[.]'")
    project.approved("a", {"a": ""}).woodlot("merge")


def test_a_projects_own_repo_root_variable_does_not_lead_to_the_main_checkout(project):
    project.commit({"check.sh": 'cd "${REPO_ROOT:-.}" && test ! -e broken\n'})
    project.configure(validation_command="sh check.sh")
    assert "exit code 1" in project.new("a", {"broken": ""}).refuses("ready")


def test_a_change_that_names_the_main_checkout_is_refused_unless_the_project_does_already(project):
    a = project.new("a", {"test.py": f"sys.path.insert(0, '{project.root}/src')\n"})
    assert "the path of the main checkout" in a.refuses("ready")
    project.commit({"Dockerfile": f"COPY . {project.root}/\n"})
    a.woodlot("update")
    a.woodlot("ready")


@pytest.mark.needs("bwrap")
def test_a_trial_cannot_use_the_worktree_of_another_feature(world):
    project = node_project(world, validation_command="test ! -e needs || test -e ../api/helper.js")
    project.new("api", {"helper.js": ""})
    assert "exit code 1" in project.approved("a", {"needs": ""}).refuses("merge")


HAS_MODE = 'test "$MODE" = ok'
MAKES_FILE = "#!/bin/sh\ntouch made.local\n"
# What a check relies on: the settings, the tracked files, and the feature's change, in which None deletes a file.
RELIED_ON = {
    "set-up is emptied": (
        {"setup_script": "touch made.local", "validation_command": "test -f made.local"},
        {},
        {CONFIG: 'validation_command = "test -f made.local"\n'},
    ),
    "env_file is moved": (
        {"env_file": "ci.env", "validation_command": HAS_MODE},
        {"ci.env": "MODE=ok\n"},
        {"ci.env": None, "config/ci.env": "MODE=ok\n"},
    ),
    "env_file is another": (
        {"env_file": "ci.env", "validation_command": HAS_MODE},
        {"ci.env": "MODE=ok\n"},
        {"b.env": "MODE=bad\n", CONFIG: f"env_file = 'b.env'\nvalidation_command = '{HAS_MODE}'\n"},
    ),
    "the config is deleted": (
        {"validation_command": "true"},
        {"package.json": '{"scripts": {"test": "exit 1"}}'},
        {CONFIG: None},
    ),
    "the hook is deleted": (
        {"validation_command": "test -f made.local"},
        {"hooks/post-checkout": MAKES_FILE},
        {"hooks/post-checkout": None},
    ),
    "an include is deleted": (
        {"validation_command": "test -f key.local"},
        {".worktreeinclude": "key.local\n"},
        {".worktreeinclude": None},
    ),
}


@pytest.mark.parametrize("case", RELIED_ON)
def test_a_trial_does_not_borrow_from_the_main_checkout_what_its_commit_takes_away(project, case):
    settings, tracked, change = RELIED_ON[case]
    for path, text in tracked.items():
        project.write(path, text, executable=True)
    project.write("key.local", "secret\n")
    project.git("config", "core.hooksPath", "hooks")
    project.write(".gitignore", "*.local\n")
    project.git("add", "--all")
    project.configure(**settings)

    tidy = project.new("tidy")
    for path, text in change.items():
        if text is None:
            (tidy.root / path).unlink()
        else:
            tidy.write(path, text)
    tidy.submit_and_approve()
    before = project.git("rev-parse", "main")
    project.refuses("merge", "tidy")
    assert project.git("rev-parse", "main") == before


def test_a_pass_ends_when_an_env_file_that_only_the_commit_names_changes(project):
    settings = {"validation_command": 'test "$MODE" != bad', "check_ahead": True, "evidence": False}
    project.commit({".gitignore": "local.env\n"})
    project.configure(**settings)
    project.write("local.env", "MODE=good\n")
    login = project.approved("login", {CONFIG: tomli_w.dumps(settings | {"env_file": "local.env"})})
    until(lambda: login.record.get("mergeCheck"))
    project.write("local.env", "MODE=bad\n")

    login.refuses("merge")

    assert "env_file" not in project.read(CONFIG)


def test_an_edited_envrc_is_checked_as_it_would_land(project, world):
    project.commit({".envrc": "export MODE=good\n"})
    world.run("direnv", "allow", cwd=project.root)
    project.configure(validation_command='test "$MODE" = good')
    project.approved("login", {".envrc": "export MOOD=good\n"}).refuses("merge")
    assert project.read(".envrc") == "export MODE=good\n"


def test_a_relative_link_into_the_main_checkout_is_refused(project):
    project.configure(worktree_dir="../{repo}.worktrees")
    login = project.new("login", {"src/shop/deep/import.js": 'import "../../shop/cart";\n'})
    (login.root / "fixtures").symlink_to("../../shop/data")
    refusal = login.refuses("ready")
    assert "the path of the main checkout" in refusal and "fixtures" in refusal and "import.js" not in refusal


def test_a_commit_is_checked_again_before_it_goes_into_a_new_pull_request(project, github):
    project.configure(validation_command="true")
    project.git("push", "-q", "origin", "main")
    login = project.approved("login", {"bad": ""})
    login.woodlot("pr")
    github.pulls[0] |= {"state": "CLOSED", "mergedHead": github.head()}
    github.origin.git("branch", "-D", "worktree-login")
    project.woodlot("sync")
    project.configure(validation_command="test ! -e bad")

    login.refuses("pr")

    assert "worktree-login" not in project.git("ls-remote", "origin")
