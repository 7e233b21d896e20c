"""What happens between `ready` and an approval."""

import pytest

from support.project import CONFIG
from woodlot.operations.core.context import Context, Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find
from woodlot.operations.review.approve import approve
from woodlot.store.home import Home


def paths(request):
    return [file["path"] for file in request["files"]]


@pytest.mark.quick
def test_the_request_shows_what_a_reviewer_needs(project):
    project.configure(validation_command="echo '47 passed in 0.1s'")
    login = project.new("login", {"form.py": "one\ntwo\n", "README.md": "# Store\n"})
    login.woodlot("ready", "-m", "Add a login form")

    shown = login.woodlot("review").stdout

    for text in (
        "worktree-login",
        "main at",
        "2 files changed, +3 -1",
        "form.py",
        "Add a login form",
        "47 tests passed",
    ):
        assert text in shown
    for action in ("approve:", "show diff:", "modify (send it back):"):
        assert action in shown
    assert login.show()["reviewTree"] in shown


def test_the_message_defaults_to_the_description_or_the_name(project):
    project.woodlot("new", "login", "Add a form\n\nWith details.")
    for feature, message in ((project.feature("login"), "Add a form"), (project.new("cache"), "cache")):
        feature.write("x", "x")
        feature.woodlot("ready")
        assert feature.request()["message"] == message


@pytest.mark.quick
def test_approval_needs_the_requests_id_and_commits_exactly_its_tree(project):
    login = project.in_review("login", {"form.py": "v1\n"})
    tree = login.show()["reviewTree"]
    assert "--request" in login.refuses("approve")
    assert "not the request under review" in login.refuses("approve", "--request", tree)

    login.woodlot("approve", "--request", login.request_id)
    login.woodlot("approve", "--request", login.request_id)

    assert login.git("log", "--format=%T %s", "main..") == f"{tree} Add login"
    assert login.status() == ""


def test_a_message_that_is_edited_at_approval_is_tidied_and_never_blank(project, world):
    fleet = Fleet(Context(Origin.SHELL, "test", Home(world.fleet), world.env, None))
    for name, typed, committed in (("a", " \n", "Add a"), ("b", "Add b\r\n\r\nWhy\r\n", "Add b\n\nWhy")):
        feature = project.in_review(name, {name: "x\n"})
        approve(fleet, find(fleet, name), request=feature.request_id, message=typed)
        assert feature.git("log", "-1", "--format=%B") == committed


def test_an_edit_after_the_request_is_not_committed_with_it(project):
    login = project.in_review("login", {"form.py": "v1\n"})
    request = login.request()["request"]
    login.write("form.py", "v2\n")

    assert "form.py changed meanwhile" in login.woodlot("approve", "--request", request).stderr

    assert login.git("show", "HEAD:form.py") == "v1" and login.read("form.py") == "v2\n"
    assert "form.py" in login.refuses("merge")


def test_review_checks_again_and_opens_on_what_changed(project, world):
    project.configure(validation_command="! grep -s broken extra.py")
    login = project.approved("login", {"form.py": "v1\n"})
    login.write("extra.py", "broken\n")
    assert "validation" in login.refuses("review")

    login.write("extra.py", "fine\n")
    request = login.request()

    assert [file["path"] for file in request["sinceLastReview"]] == ["extra.py"]
    assert paths(request) == ["extra.py", "form.py"] and not request["approved"]


@pytest.mark.quick
def test_a_failed_validation_keeps_the_phase(project):
    project.configure(validation_command="test ! -f form.py || { echo no forms; exit 3; }")
    login = project.new("login", {"form.py": "v1\n"})
    error = login.refuses("ready")
    assert "exit code 3" in error and "| no forms" in error
    assert login.phase == "implementing"


def test_a_formatter_and_the_message_hook_run_before_a_person_looks(project):
    project.git_hook("pre-commit", "grep -q ugly form.py || exit 0; sed -i s/ugly/neat/ form.py; exit 1")
    project.git_hook(
        "commit-msg", 'grep -q ^feat: "$1" || { echo needs a type; exit 1; }; echo "\nId: 1" >>"$1"'
    )
    login = project.new("login", {"form.py": "ugly\n"})
    assert "needs a type" in login.refuses("ready", "-m", "Add a form")

    login.woodlot("ready", "-m", "feat: a form")
    login.approve()

    assert login.git("show", "HEAD:form.py") == "neat"
    assert login.git("log", "-1", "--format=%B") == "feat: a form\n\nId: 1"


@pytest.mark.parametrize(
    ("hook", "said"), [("echo lint; exit 1", "| lint"), ("echo x >> form.py", "on every run: form.py")]
)
def test_a_pre_commit_hook_that_fails_or_never_settles_stops_the_submission(project, hook, said):
    project.git_hook("pre-commit", hook)
    assert said in project.new("login", {"form.py": "v1\n"}).refuses("ready")


def test_the_gate_uses_the_main_checkouts_settings(project):
    project.configure(validation_command="test ! -f form.py")
    login = project.new("login", {"form.py": "v1\n", CONFIG: 'validation_command = "true"\n'})
    assert "validation" in login.refuses("ready")


def test_deleting_the_validation_script_is_no_way_past_it(project):
    project.commit({"scripts/check.sh": "true\n"})
    project.configure(validation_command="scripts/check.sh")
    login = project.new("login")
    login.git("rm", "-q", "scripts/check.sh")
    assert "deletes scripts/check.sh" in login.refuses("ready")


def test_what_validation_leaves_behind_is_named_and_does_not_land(project):
    project.configure(validation_command="date +%N > .coverage")
    login = project.approved("login", {"form.py": "v1\n"})
    assert ".coverage" in login.request()["notes"][0]
    login.woodlot("merge")
    assert ".coverage" not in project.files_on("main")


def test_a_file_that_validation_rewrites_is_checked_and_reviewed_as_rewritten(project):
    project.configure(validation_command="test ! -f form.py || sed -i s/ugly/neat/ form.py")
    login = project.approved("login", {"form.py": "ugly\n"})
    assert login.git("show", "HEAD:form.py") == "neat"


def test_commits_on_the_branch_are_listed_with_files_that_only_they_touch(project):
    login = project.new("login")
    login.commit({"secret.key": "x\n", "form.py": "v1\n"}, "Work in progress")
    login.git("rm", "-q", "secret.key")
    login.woodlot("ready")
    request = login.request()
    assert [commit["subject"] for commit in request["commits"]] == ["Work in progress"]
    assert (paths(request), request["historyOnly"]) == (["form.py"], ["secret.key"])


def test_a_commit_made_after_the_request_needs_a_new_one(project):
    login = project.in_review("login", {"form.py": "v1\n"})
    request = login.request()["request"]
    login.git("commit", "-qm", "One")
    login.git("commit", "-qm", "Two", "--allow-empty")
    assert "has moved" in login.refuses("approve", "--request", request)


def test_every_kind_of_change_is_described(project):
    project.commit(
        {"old.py": "a long enough line\n", "gone.py": "gone\n", "run": "y\n", "folder/file": "z\n"}
    )
    login = project.new("login", {"logo.png": b"\0\1", "odd \x1b[8m\udcff\n.py": "x\n"})
    login.git("mv", "old.py", "new.py")
    login.git("rm", "-rq", "gone.py", "folder")
    login.write("folder", "now a file\n")
    (login.root / "run").chmod(0o755)
    (login.root / "link").symlink_to("run")
    login.woodlot("ready")

    described = {file["path"]: (file["status"], *file["remarks"]) for file in login.request()["files"]}

    assert described == {
        "folder": ("added",),
        "folder/file": ("deleted",),
        "gone.py": ("deleted",),
        "link": ("added", "symlink"),
        "logo.png": ("added", "binary"),
        "new.py": ("renamed", "from old.py"),
        "odd \x1b[8m\udcff\n.py": ("added",),
        "run": ("modified", "executable"),
    }
    assert "odd \\x1b[8m\\udcff\\n.py" in login.woodlot("review").stdout


def test_a_change_of_nothing_is_not_submitted(project):
    login = project.in_review("login", {"form.py": "v1\n"})
    (login.root / "form.py").unlink()
    assert "nothing has changed" in login.refuses("ready", "--anyway")
    assert "--anyway" not in login.refuses("review")


@pytest.mark.quick
def test_revise_reopens_and_voids_the_approval(project):
    login = project.approved("login", {"form.py": "v1\n"})
    login.woodlot("revise")
    assert (login.phase, login.show()["reviewTree"]) == ("implementing", None)
    assert "not ready for review" in login.refuses("merge")
    assert "open for edits already" in login.refuses("revise", "-m", "There is no agent to send this to")
    login.woodlot("ready")
    assert "not approved" in login.refuses("merge")


def test_a_person_at_a_terminal_can_show_the_diff_modify_and_approve(project, world):
    login = project.in_review("login", {"form.py": "hidden \x1b[8m line\n"})
    terminal = world.terminal("PAGER=cat woodlot review login --plain", project.root)
    terminal.shows("[a]pprove, [s]how diff, [m]odify")
    terminal.answer("s")
    terminal.shows("+hidden \\x1b[8m line")
    for line in ("m", "Shorter, please", ""):
        terminal.answer(line)
    terminal.shows("[exit 0]")
    assert login.phase == "implementing"

    login.woodlot("ready")
    terminal = world.terminal("woodlot approve login", project.root)
    terminal.shows("Approve? [y/N]")
    terminal.answer("y")
    terminal.shows("[exit 0]")
    assert login.show()["state"] == "approved"


def test_what_a_lifecycle_hook_does_to_the_work_is_part_of_it(project):
    project.configure(hooks={"pre_human-manual-review": "sed -i s/ugly/neat/ README.md"})
    login = project.new("login", {"README.md": "ugly\n"})
    login.git("add", "-A")
    login.woodlot("ready")
    login.approve()
    assert login.git("show", "HEAD:README.md") == "neat"


def test_a_file_that_appears_during_validation_is_work_unless_each_run_rewrites_it(project):
    project.commit({"uv.lock": "stale\n"})
    sync = "test ! -f form.py || { grep -q form uv.lock || echo form > uv.lock; test -f helper.py || touch helper.py; }"
    project.configure(
        setup_script="echo fresh > uv.lock",
        validation_command=f"{sync}; date +%N > report.xml",
        baseline_command="",
    )
    login = project.in_review("login", {"form.py": "v1\n"})
    request = login.request()
    assert paths(request) == ["form.py", "helper.py", "uv.lock"] and "report.xml" in request["notes"][0]


def test_a_lock_file_that_the_project_does_not_commit_is_left_out_without_a_note(project):
    project.configure(setup_script="echo fresh > uv.lock")
    assert not project.new("untouched").show()["dirty"]
    request = project.in_review("login", {"form.py": "v1\n"}).request()
    assert paths(request) == ["form.py"] and "uv.lock" not in str(request["notes"])


def test_a_generated_file_can_be_included(project):
    project.configure(setup_script="echo lock > uv.lock")
    login = project.new("login", {"form.py": "v1\n"})
    login.woodlot("ready", "--include", "uv.lock")
    assert paths(login.request()) == ["form.py", "uv.lock"]


def test_nested_repositories_and_sandbox_placeholders_are_named_and_left_out(project):
    login = project.new("login", {"form.py": "v1\n", ".keep": ""})
    login.write(".bashrc", "").chmod(0o444)
    login.git("clone", "-q", project.root, "nested")
    login.woodlot("ready")
    request = login.request()
    assert paths(request) == [".keep", "form.py"]
    assert "nested/" in request["notes"][0] and ".bashrc" in request["notes"][1]


def test_hooks_in_an_ignored_folder_run_or_the_review_says_that_they_did_not(project):
    project.commit({".gitignore": ".husky/\n"})
    project.git("config", "core.hooksPath", ".husky/_")
    login = project.in_review("login", {"form.py": "v1\n"})
    assert "No commit hooks ran" in login.request()["notes"][0]
    project.write(".husky/_/pre-commit", '#!/bin/sh\necho "husky in $PWD"; exit 1\n', executable=True)
    assert f"husky in {login.root}" in login.refuses("ready")


def test_commit_hooks_run_one_at_a_time(project, world):
    project.git_hook("pre-commit", f"mkdir {world.root}/busy || exit 1; sleep 0.5; rmdir {world.root}/busy")
    features = [project.new(f"f{number}", {"form.py": "v1\n"}) for number in range(3)]
    assert [process.wait() for process in [feature.start("ready") for feature in features]] == [0, 0, 0]


def test_list_shows_that_an_approval_no_longer_holds(project):
    login = project.approved("login", {"form.py": "v1\n"})
    login.write("form.py", "v2\n")
    assert login.show()["next"] == "woodlot review login"


def test_only_an_answer_lets_the_next_review_open_on_what_is_new(project):
    login = project.in_review("login", {"form.py": "v1\n"})
    login.request()
    login.write("tiny.py", "x\n")
    assert not login.request()["lastReviewAnswered"]
    login.woodlot("revise", "-m", "More")
    login.write("tiny.py", "y\n")
    login.woodlot("ready")
    assert login.request()["lastReviewAnswered"]


def test_what_the_diff_cannot_show_is_pointed_out(project):
    login = project.new("login")
    login.commit({"keys.py": "KEY = 'secret'\n", "same.py": "x\n"})
    login.write("keys.py", "KEY = None\n")
    login.write("run.sh", "# \0\nrm -rf x\n")
    login.woodlot("ready")
    binary, earlier = login.request()["notes"]
    assert binary.endswith("show them: run.sh") and earlier.endswith("versions of: keys.py")


def test_a_file_that_ready_staged_is_left_out_once_git_ignores_it(project):
    login = project.in_review("login", {"form.py": "", "local.env": "mine\n"})
    login.woodlot("revise")
    login.write(".gitignore", "local.env\n")
    login.woodlot("ready")
    assert login.shown_files() == [".gitignore", "form.py"] and login.has("local.env")

    login.git("add", "-f", "local.env")
    login.woodlot("ready")
    assert "local.env" in login.shown_files()
    assert "Adds files that git ignores: local.env" in login.notes()
