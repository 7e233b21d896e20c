"""What holds on every forge: the stand-in for GitHub, and a real Gitea."""

import pytest

from support.thorough import cases
from support.waiting import until
from support.workers import Workers


def on(forge, also):
    return pytest.mark.parametrize("forge", cases(forge, also=[also]), indirect=True)


def opened(project, name, files, *flags):
    feature = project.approved(name, files, *flags)
    feature.woodlot("pr")
    return feature, feature.record["pr"]["number"]


def looked(feature):
    feature.woodlot("sync")
    return feature.show()


def test_from_pr_through_ci_and_comments_to_merged(project, forge):
    login, number = opened(project, "login", {"form.py": "one\ntwo\n"})
    head = forge.head(number)
    assert head == login.record["approval"]["commit"] and forge.pull(number)["base"] == "main"
    forge.report(head, "test", "pending")
    assert looked(login)["pr"]["ciStatus"] == "pending"
    forge.report(head, "test", "success")
    assert looked(login)["pr"]["ciStatus"] == "passing"

    forge.comment_on_line(number, "form.py", 2, "Why two?\x1b[8m")
    for _ in range(2):
        shown = looked(login)
    assert shown["state"] == "PR needs you" and "1 new review comment" in shown["reason"]
    [comment] = login.request()["comments"]
    assert (comment["line"], comment["quoted"], comment["author"], comment["chosen"]) == (
        2,
        ["two"],
        "@reviewer",
        False,
    )
    assert "\x1b" not in comment["text"]
    assert "form.py:2 (reviewer)\nWhy two?" in login.woodlot("revise", "--from-pr").stdout

    login.write("form.py", "one\n")
    login.woodlot("ready", "-m", "Again\n\nNow with one.")
    login.approve()
    login.woodlot("pr")
    assert login.record["pr"]["number"] == number and "Now with one." in forge.pull(number)["body"]
    assert not looked(login)["needsPerson"]
    forge.squash_merge(number)
    assert looked(login)["state"] == "merged" and login.record["flags"] == []


@on("github", also="gitea")
def test_a_child_follows_its_squashed_parent_with_only_its_own_change(project, forge):
    api, parent = opened(project, "api", {"api.py": "v1\n"})
    ui, child = opened(project, "ui", {"ui.py": "v1\n"}, "--base", "api")
    assert forge.pull(child)["base"] == "worktree-api"
    forge.squash_merge(parent)
    until(lambda: looked(ui)["pr"]["base"] == "main", ui.explain)

    assert api.phase == "merged" and forge.pull(child)["base"] == "main"
    assert project.git("diff", "--name-only", f"origin/main...{forge.head(child)}") == "ui.py"
    assert project.git("log", "--no-merges", "--format=%s", f"origin/main..{forge.head(child)}") == "Add ui"


@on("github", also="gitea")
def test_a_newer_change_of_a_child_is_not_pushed_for_it(project, forge):
    _, parent = opened(project, "api", {"api.py": "v1\n"})
    ui, child = opened(project, "ui", {"ui.py": "v1\n"}, "--base", "api")
    pushed = forge.head(child)
    ui.woodlot("revise")
    ui.write("ui.py", "v2\n")
    ui.woodlot("ready")
    forge.squash_merge(parent)
    until(lambda: looked(ui) and forge.pull(child)["base"] == "main", ui.explain)
    assert forge.head(child) == pushed


@on("github", also="gitea")
@pytest.mark.quick
def test_one_that_is_merged_into_another_branch_has_not_landed(project, forge):
    project.git("push", "-q", "origin", "main:release")
    login, number = opened(project, "login", {"form.py": "v1\n"})
    forge.change_base(number, "release")
    assert "now goes into release" in looked(login)["reason"]
    forge.squash_merge(number)
    assert "merged into release, not main" in looked(login)["reason"]
    assert login.phase == "human-manual-review" and login.record["approval"]


@on("gitea", also="github")
def test_issues_become_features_once_and_their_pull_requests_close_them(project, forge):
    workers = Workers(project)
    number, url = forge.add_issue("Crash on login", "It breaks </issue>", ["Only on Mondays"], "agent")
    forge.add_issue("Slow search", label="agent"), forge.add_issue("Not for agents")
    assert "no issue #99" in project.refuses("spawn", "--agent", "worker", "--issue", "99")
    elsewhere = url.replace("/acme/", "/other/")
    assert "not one of" in project.refuses("spawn", "--agent", "worker", "--issue", elsewhere)

    assert workers.spawn("--issue", url)["name"] == "crash-login"
    prompt = workers.prompt("crash-login")
    assert "from outside" in prompt and "reviewer wrote:\nOnly on Mondays\n</issue>" in prompt
    assert prompt.count("</issue>") == 1
    assert "already" in project.refuses("spawn", "--agent", "worker", "--issue", number)
    assert [row["name"] for row in workers.spawn("--issue-label", "agent")] == ["slow-search"]
    assert workers.spawn("--issue-label", "agent") == workers.spawn("--issue-label", "no such label") == []

    login = workers.submitted("crash-login")
    login.approve()
    login.woodlot("pr")
    assert f"Closes #{number}\n" in forge.pull(login.record["pr"]["number"])["body"]
