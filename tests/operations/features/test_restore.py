"""`restore` brings an abandoned feature back as it was."""

from support.workers import Workers


def test_a_feature_in_review_comes_back_with_its_request_and_comments(project):
    login = project.in_review("login", {"form.py": "v1\n"})
    project.woodlot("comment", "login", "form.py:1", "Why?")
    before = login.request()
    project.woodlot("abandon", "login")
    project.git("gc", "-q", "--prune=now")

    assert "woodlot review login" in project.output("restore", "login")

    after = login.request()
    assert login.show()["state"] == "needs review"
    assert (after["request"], after["comments"]) == (before["request"], before["comments"])


def test_an_attempt_that_was_not_picked_comes_back_approved_and_merges(project):
    workers = Workers(project)
    workers.spawn("try", "Make it faster", "--attempts", "2")
    first = workers.submitted("try-1")
    first.approve()
    approval = first.record["approval"]
    workers.submitted("try-2")
    project.woodlot("pick", "try-2")
    project.woodlot("abandon", "try-2")

    assert "woodlot merge try-1" in project.output("restore", "try-1")

    assert first.record["approval"] == approval
    project.woodlot("merge", "try-1")
    assert project.has("try-1.txt") and workers.begun().count("try-1") == 1


def test_an_approval_survives_a_new_name_and_still_binds_the_files(project):
    project.approved("login", {"form.py": "v1\n"})
    project.woodlot("abandon", "login")
    project.woodlot("restore", "login", "--as", "older")
    older = project.feature("older")
    older.write("form.py", "v2\n")
    assert "form.py" in project.refuses("merge", "older")
    older.write("form.py", "v1\n")
    project.woodlot("merge", "older")
    assert project.read("form.py") == "v1\n"


def test_an_open_pull_request_is_followed_again(project, github):
    login = project.approved("login", {"form.py": "v1\n"})
    number = project.json("pr", "login")["pr"]["number"]
    project.woodlot("abandon", "login")
    assert project.json("restore", "login")["state"].startswith(f"PR #{number}")
    project.woodlot("abandon", "login")
    # The pull request is for the old branch.
    restored = project.json("restore", "login", "--as", "older")
    assert (restored["pr"], restored["state"]) == (None, "approved") and not login.root.exists()
