"""What lands is what the review showed."""

import signal

import pytest

from support.project import Project
from support.waiting import until


@pytest.mark.parametrize("remote", ["staging", "origin", "upstream"])
def test_a_commit_that_the_feature_pushed_to_a_remotes_main_is_still_shown(project, remote):
    project.remote(remote)
    a = project.new("a")
    a.commit({"debug.py": "x\n"})
    a.git("push", "-q", remote, "HEAD:main")
    a.write("form.py", "v1\n")
    a.woodlot("ready")
    assert a.shown_files() == ["debug.py", "form.py"]


def test_a_stray_remote_has_no_say_in_the_base(project):
    project.remote("staging")
    project.git("switch", "-qc", "experiment")
    project.commit({"debug.py": "x\n"})
    project.git("push", "-q", "staging", "HEAD:main")
    project.git("switch", "-q", "main")
    a = project.new("a", {"form.py": "v1\n"})
    a.git("merge", "-q", "staging/main")
    a.woodlot("ready")
    assert a.shown_files() == ["debug.py", "form.py"]


def test_upstream_commits_that_land_with_a_feature_are_listed(world):
    origin = world.project("origin")
    world.run("git", "clone", "-q", origin.root, world.root / "clone")
    project = Project(world, world.root / "clone")
    a = project.new("a", {"form.py": "v1\n"})
    origin.commit({"upstream.py": "x\n"}, "A colleague's")
    a.git("pull", "-q", "origin", "main")
    a.woodlot("ready")
    assert a.shown_files() == ["form.py"] and "A colleague's" in a.woodlot("review").stdout
    a.approve()
    a.woodlot("merge")
    assert project.git("log", "--format=%s").split("\n") == ["a", "A colleague's", "Start"]


@pytest.mark.quick
def test_a_replaced_object_hides_no_commit(project):
    a = project.new("a")
    a.commit({"key": "x\n"}, "Add a key")
    a.git("rm", "-q", "key")
    a.commit({"form.py": "v1\n"}, "Add a form")
    a.git("replace", "--graft", "HEAD", "main")
    a.woodlot("ready")
    assert a.request()["historyOnly"] == ["key"]


@pytest.mark.quick
def test_an_earlier_id_does_not_approve_commits_that_came_later(project):
    a = project.in_review("a", {"form.py": "v1\n"})
    first = a.request()
    a.woodlot("revise")
    a.commit({"key": "secret\n"}, "Add a key")
    a.git("rm", "-q", "key")
    a.git("commit", "-qm", "Remove the key")
    a.woodlot("ready")

    assert "not the request under review" in a.refuses("approve", "--request", first["request"])
    a.woodlot("approve", "--request", a.request()["request"][:7])


@pytest.mark.quick
def test_a_requests_id_covers_its_message(project):
    a = project.approved("a", {"form.py": "v1\n"})
    first = a.request()
    a.woodlot("ready", "-m", "Other words")
    assert "not the request" in a.refuses("approve", "--request", first["request"])
    assert "not the request" in a.refuses("approve", "--request", "")


@pytest.mark.quick
def test_a_commit_made_by_hand_after_the_review_does_not_stand_in_for_the_approved_one(project):
    a = project.in_review("a", {"form.py": "v1\n"})
    request = a.request()["request"]
    a.git("commit", "-qm", "Never shown", "--author", "Mallory <m@example.com>")
    assert "was not in the request" in a.output("approve", "--request", request)
    a.woodlot("merge")
    assert project.git("log", "-1", "--format=%an %s") == "Test User Add a"


@pytest.mark.parametrize("then", [[], ["add", "-A"], ["commit", "-qam", "Merge"]])
def test_a_merge_that_stopped_on_a_conflict_is_not_submitted(project, then):
    a = project.new("a")
    a.commit({"README.md": "mine\n"})
    project.commit({"README.md": "theirs\n"})
    a.git("merge", "main", code=1)
    if then:
        a.git(*then)
    assert "conflict markers in README.md" in a.refuses("ready")
    a.write("README.md", "both\n")
    a.submit_and_approve()
    a.woodlot("merge")
    assert project.read("README.md") == "both\n"


@pytest.mark.parametrize("verb", ["merge", "rebase", "cherry-pick"])
@pytest.mark.parametrize("theirs", ["binary", "deleted"])
def test_a_conflict_without_markers_is_not_submitted_even_with_anyway(project, verb, theirs):
    project.commit({"logo": b"\0start"})
    a = project.new("a")
    a.commit({"logo": b"\0mine"})
    project.git("rm", "-q", "logo")
    project.commit({"logo": b"\0theirs"} if theirs == "binary" else {"other": "x\n"})
    a.git(verb, "main", code=1)
    assert "conflict in logo" in a.refuses("ready", "--anyway")


def test_a_file_may_hold_markers_on_purpose(project):
    fixture = "<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n"
    a = project.new("a", {"fixture": fixture})
    assert "conflict-marker-size" in a.refuses("ready")
    a.write(".gitattributes", "fixture conflict-marker-size=32\n")
    a.woodlot("ready")


def test_in_review_diff_shows_the_frozen_tree(project):
    a = project.in_review("a", {"a": "x\n", "unseen": "y\n"})
    (a.root / "unseen").unlink()
    shown = a.woodlot("diff")
    assert "+++ b/unseen" in shown.stdout and "differs from it in unseen" in shown.stderr


@pytest.mark.parametrize("update", [False, True])
def test_an_approval_covers_the_commits_and_not_only_their_tree(project, update):
    a = project.approved("a", {"a": "x\n"})
    a.git("commit", "-q", "--amend", "-m", "Other words", "--author", "Mallory <m@example.com>")
    if update:
        project.commit({"m": "x\n"})
        a.woodlot("update")
    a.refuses("merge")
    assert not project.has("a") and a.show()["state"] == "needs review"
    assert "Other words" in a.woodlot("review").stdout


def test_an_agents_second_ready_checks_what_has_changed(project, world):
    script = f"touch a; woodlot ready; touch bad; woodlot ready > {world.root}/said 2>&1; echo $? > {world.root}/code"
    a = project.agent("a", script, settings={"validation_command": "test ! -e bad"})
    until(lambda: (world.root / "code").exists() and (world.root / "code").read_text(), a.explain)
    assert (world.root / "code").read_text() == "1\n" and "exit code 1" in (world.root / "said").read_text()
    assert a.phase == "implementing"


def test_a_failed_merge_into_another_branch_does_not_redirect_a_later_approval(project):
    project.git("switch", "-qc", "release")
    project.commit({"released": "r"})
    project.git("switch", "-q", "main")
    project.configure(validation_command="! test -e bad -a -e released")
    login = project.approved("login", {"form.py": "v1", "bad": ""})
    project.refuses("merge", "login", "--into", "release")
    (login.root / "bad").unlink()
    login.submit_and_approve()
    project.commit({"later": "m"})
    login.woodlot("update")
    project.woodlot("merge", "login")
    assert "form.py" in project.files_on("main") - project.files_on("release")


def test_a_request_id_does_not_approve_commits_that_lay_under_its_first_base(project):
    login = project.new("login")
    project.commit({"secret": "s"}, "Dropped later")
    login.git("merge", "main")
    login.write("form.py", "v1")
    login.woodlot("ready")
    first = login.request()
    project.git("reset", "--hard", "HEAD~")
    login.woodlot("ready")
    assert "not the request" in login.refuses("approve", "--request", first["request"])


def test_markers_that_a_document_always_had_are_no_conflict(world):
    guide = "<<<<<<< ours\nx\n=======\ny\n>>>>>>> theirs\n" + "text\n" * 9
    project = world.project(files={"guide.md": guide})
    login = project.new("login", {"guide.md": guide + "mine\n"})
    project.commit({"guide.md": guide + "theirs\n"})
    login.refuses("update")
    assert "conflict markers" in login.refuses("ready", "--anyway")
    login.write("guide.md", guide + "both\n")
    login.git("add", "guide.md")
    login.woodlot("ready")


def new_since_last_review(feature):
    return [file["path"] for file in feature.request()["sinceLastReview"]]


def test_what_a_person_dropped_shows_as_new_if_the_agent_puts_it_back(project):
    a = project.in_review("a", {"login": "one\n", "auth.conf": "allow all\n"})
    a.request()
    a.woodlot("revise", "-m", "Add a line")
    a.write("login", "one\ntwo\n")
    a.woodlot("ready")
    assert new_since_last_review(a) == ["login"]
    project.woodlot("drop", "a", "auth.conf")

    a.woodlot("revise")
    a.write("auth.conf", "allow all\n")
    a.woodlot("ready")
    assert new_since_last_review(a) == ["auth.conf", "login"]


def test_feedback_does_not_mark_a_request_as_read_that_nobody_opened(project):
    a = project.in_review("a", {"login": "one\n"})
    a.request()
    a.write("auth.conf", "allow all\n")
    a.woodlot("ready")
    a.woodlot("revise", "-m", "Add a line")
    a.write("login", "one\ntwo\n")
    a.woodlot("ready")
    assert new_since_last_review(a) == ["auth.conf", "login"]


def test_a_file_that_was_removed_in_one_round_shows_as_new_when_it_comes_back(project):
    a = project.in_review("a", {"login": "one\n", "auth.conf": "allow all\n"})
    a.request()
    a.woodlot("revise", "-m", "Remove auth.conf")
    (a.root / "auth.conf").unlink()
    a.woodlot("ready")
    a.woodlot("revise", "-m", "Add a line")
    a.write("login", "one\ntwo\n")
    a.write("auth.conf", "allow all\n")
    a.woodlot("ready")
    assert new_since_last_review(a) == ["auth.conf", "login"]


def test_a_dropped_file_shows_as_new_also_if_the_drop_gave_an_earlier_request_again(project):
    a = project.in_review("a", {"login": "one\n"})
    a.write("auth.conf", "allow all\n")
    a.woodlot("ready")
    a.request()
    a.woodlot("revise", "-m", "Again")
    a.woodlot("ready")
    project.woodlot("drop", "a", "auth.conf")
    a.write("login", "one\ntwo\n")
    a.write("auth.conf", "allow all\n")
    a.woodlot("ready")
    assert new_since_last_review(a) == ["auth.conf", "login"]


def test_a_dropped_file_that_comes_back_under_another_name_shows_its_lines(project):
    a = project.in_review("a", {"login": "one\n", "auth.conf": "allow all\n"})
    a.request()
    a.woodlot("revise", "-m", "Again")
    a.woodlot("ready")
    project.woodlot("drop", "a", "auth.conf")
    a.write("conf/auth.conf", "allow all\n")
    a.woodlot("ready")
    assert "+allow all" in project.woodlot("diff", "a", "--since-review").stdout


def test_an_abandoned_parents_lines_show_when_its_child_keeps_them_in_a_renamed_file(project):
    body = "".join(f"line {number}\n" for number in range(100))
    added = "".join(f"parent {number}\n" for number in range(20))
    project.commit({"old.py": body})
    project.in_review("parent", {"old.py": body + added})
    child = project.new("child", {"new.py": body + added + "child\n"}, "--base", "parent")
    (child.root / "old.py").unlink()
    child.woodlot("ready")
    child.request()
    child.woodlot("review", "child", "--viewed", "new.py")
    child.woodlot("revise", "-m", "More")

    project.woodlot("abandon", "parent")
    child.refuses("update")
    child.write("new.py", body + added + "child\n")
    child.git("add", "-A")
    child.woodlot("ready")

    assert "+parent 10" in child.output("diff", "--since-review")
    assert child.request()["viewed"] == []


def test_a_revert_that_was_interrupted_does_not_land_with_merge_all(project, world):
    project.configure(validation_command="test ! -e ~/slow || { touch ~/began; sleep 60; }")
    project.approved("login", {"form.py": "v1\n"}).woodlot("merge")
    (world.home / "slow").touch()
    revert = project.start("revert", "login", "-m", "It leaks")
    until((world.home / "began").exists)
    revert.send_signal(signal.SIGINT)
    revert.communicate()
    (world.home / "slow").unlink()
    project.approved("cart", {"cart.py": "v1\n"})

    assert "a revert that was interrupted" in project.refuses("merge", "--all")
    assert project.has("form.py") and project.has("cart.py")
