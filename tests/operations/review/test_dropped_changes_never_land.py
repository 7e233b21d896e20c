"""What a person drops does not land: not in the files, not in the history, and nothing in its place."""

import pytest

LINES = "".join(f"line {number}\n" for number in range(1, 31))


def undo(project, said):
    project.woodlot("restore", "login", "--checkpoint", said.partition("--checkpoint ")[2].partition("`")[0])


def history(project, branch="main"):
    return project.git("log", "--patch", "--cc", "--format=%an: %B", branch)


def second_round(project, first, second, *flags):
    login = project.approved("login", first, *flags)
    login.woodlot("revise", "-m", "More")
    for path, text in second.items():
        login.write(path, text)
    login.woodlot("ready", "-m", "Address the comments")
    return login


def land(project, login):
    login.approve()
    project.woodlot("merge", "login")


@pytest.mark.parametrize("strategy", ["merge", "rebase"])
def test_a_file_that_an_earlier_round_committed_leaves_the_history(project, strategy):
    project.configure(merge_strategy=strategy)
    login = second_round(project, {"form.py": "v1\n", "key.pem": "hush\n"}, {"form.py": "v2\n"})
    project.commit({"later": "x\n"})
    login.woodlot("update")
    login.woodlot("ready")
    assert "from its commits" in project.output("drop", "login", "key.pem")
    assert login.request()["historyOnly"] == []
    land(project, login)
    assert "hush" not in history(project) and project.read("form.py") == "v2\n"
    assert (
        project.git("log", "--format=%s", "--no-merges", "--", "form.py") == "Address the comments\nAdd login"
    )


def test_a_hunk_leaves_each_commit_and_the_rest_of_them_stays(project):
    project.commit({"app.py": LINES})
    login = project.new("login")
    first = LINES.replace("line 2\n", "two\n")
    untouched = login.commit({"app.py": first}, "Spell two")
    login.commit({"app.py": first.replace("line 15\n", "hush one\n")}, "Try a key")
    login.write("app.py", first.replace("line 15\n", "hush two\n").replace("line 29\n", "end\n"))
    login.git("commit", "-qam", "End it\n\nBecause.", "--author", "Ann <ann@example.com>")
    login.woodlot("ready")
    project.woodlot("drop", "login", "app.py:15")
    land(project, login)
    assert "hush" not in history(project) and project.read("app.py") == first.replace("line 29\n", "end\n")
    assert project.git("log", "-1", "--format=%an %P %B") == f"Ann {untouched} End it\n\nBecause."


def test_a_dropped_file_leaves_under_its_old_name_too_and_one_that_only_commits_hold_can_be_dropped(project):
    login = project.new("login", {"form.py": "v1\n"})
    login.commit({"old.pem": "hush one\n", "gone.pem": "hush two\n"}, "Add keys")
    login.git("mv", "old.pem", "new.pem")
    login.git("rm", "-q", "gone.pem")
    login.woodlot("ready")
    project.woodlot("drop", "login", "new.pem")
    assert login.request()["historyOnly"] == ["gone.pem"]
    project.woodlot("drop", "login", "gone.pem")
    land(project, login)
    assert "hush" not in history(project) and "Add keys" not in history(project)


def test_undoing_a_drop_brings_back_the_commits(project):
    login = second_round(project, {"form.py": "v1\n", "key.pem": "hush\n"}, {"form.py": "v2\n"})
    before = login.request()["request"]
    undo(project, project.output("drop", "login", "key.pem"))
    assert login.request()["request"] == before


def test_commits_that_were_pushed_stay_and_the_review_says_so(project):
    project.remote("origin")
    login = second_round(project, {"form.py": "v1\n", "key.pem": "hush\n"}, {"form.py": "v2\n"})
    login.git("push", "-q", "origin", "HEAD")
    pushed = login.git("rev-parse", "HEAD")
    assert "key.pem stays in the history" in project.output("drop", "login", "key.pem")
    assert login.git("rev-parse", "HEAD") == pushed
    assert "Already pushed, so they stay in the branch's history: key.pem" in login.notes()
    assert "pushed" in project.refuses("drop", "login", "key.pem")


def test_a_feature_built_on_the_old_commits_does_not_bring_a_dropped_file_back(project):
    login = project.approved("login", {"form.py": "v1\n", "key.pem": "hush\n"})
    cart = project.approved("cart", {"cart.py": "v1\n"}, "--base", "login")
    project.woodlot("drop", "login", "key.pem")
    land(project, login)
    cart.woodlot("update")
    cart.approve()
    project.woodlot("merge", "cart")
    assert project.has("cart.py") and "hush" not in history(project)


def test_dropping_an_ignore_rule_does_not_add_what_it_hid(project):
    login = project.in_review("login", {"form.py": "v1\n", ".gitignore": "key.pem\n", "key.pem": "hush\n"})
    said = project.output("drop", "login", ".gitignore")
    assert "key.pem" in said and login.shown_files() == ["form.py"]
    assert "as git ignored them before a drop (see `ready --include`): key.pem" in login.notes()
    undo(project, said)
    assert login.shown_files() == [".gitignore", "form.py"] and login.read("key.pem") == "hush\n"

    project.woodlot("drop", "login", ".gitignore")
    login.woodlot("ready", "--include", "key.pem")
    assert login.shown_files() == ["form.py", "key.pem"]


def test_a_drop_names_whatever_else_joins_the_request(project):
    login = project.in_review("login", {"form.py": "v1\n", "stray": "x\n"})
    login.write("unseen.py", "x\n")
    assert "also differs from the one before in unseen.py" in project.output("drop", "login", "stray")


def test_undoing_a_drop_puts_a_force_added_file_back_in_the_request(project):
    project.commit({".gitignore": "*.lock\n"})
    login = project.new("login", {"form.py": "v1\n", "deps.lock": "x\n"})
    login.git("add", "--force", "deps.lock")
    login.woodlot("ready")
    undo(project, project.output("drop", "login", "deps.lock"))
    assert login.shown_files() == ["deps.lock", "form.py"]
