"""`pr` and CI tracking, with the real gh."""

import pytest

from support.github import check_run, commit_status


@pytest.fixture
def login(project, github):
    return project.approved("login", {"form.py": "v1\n"})


@pytest.fixture
def opened(login):
    login.woodlot("pr")
    return login


def fix_and_push(feature, text):
    feature.write("form.py", text)
    feature.woodlot("ready")
    feature.approve()
    feature.woodlot("pr")


def test_it_starts_from_the_fetched_remote_and_fills_in_the_template(project, github):
    colleague = github.colleague()
    colleague.commit({".github/PULL_REQUEST_TEMPLATE.md": "## Summary\r\n\r\n## Checklist\r\n- [ ] Docs\r\n"})
    colleague.git("push", "-q")
    project.configure(land="pr", validation_command="echo '3 passed in 1s'")
    project.woodlot("new", "login", "Let people log in")
    login = project.feature("login")
    login.write("form.py", "v1\n")
    login.woodlot("ready", "-m", "--Add a form\n\nIt has two fields.")
    assert "approve and open a pull request" in login.woodlot("review").stdout
    assert "not approved" in login.refuses("pr")
    login.approve()

    assert (
        login.woodlot("pr", "--draft", "--with-task").stdout == "http://github.localhost/acme/shop/pull/1\n"
    )

    [pull] = github.pulls
    assert (pull["title"], pull["baseRefName"], pull["draft"]) == ("--Add a form", "main", True)
    order = ["## Summary", "It has two fields.", "Let people log in", "3 tests passed", "- [ ] Docs"]
    assert sorted(order, key=pull["body"].index) == order
    assert github.head() == login.record["approval"]["commit"] and login.record["phase"] == "pr_monitoring"
    assert {"number": 1, "url": pull["url"], "ciStatus": "pending"}.items() <= login.record["pr"].items()

    pull["body"] += "\nA person's note"
    login.woodlot("revise")
    login.write("form.py", "v2\n")
    login.woodlot("ready", "-m", "Again\n\nNow with three.")
    login.approve()
    login.woodlot("pr")
    assert (
        len(github.pulls) == 1
        and "Now with three." in pull["body"]
        and pull["body"].endswith("A person's note")
    )


def test_a_fork_is_pushed_to_and_a_strangers_pull_request_is_not_taken_for_ours(project, github, login):
    project.git("remote", "rename", "origin", "upstream")
    fork = github.add_remote("origin", "me")
    github.create({"headRefName": "stranger:worktree-login", "baseRefName": "main", "body": ""})
    login.woodlot("pr")
    assert login.record["pr"]["number"] == 2 and github.pulls[1]["headRepositoryOwner"]["login"] == "me"
    assert "worktree-login" in fork.git("branch") and "worktree-login" not in github.origin.git("branch")


def test_nothing_unapproved_is_pushed(project, github, login):
    login.write("form.py", "v2\n")
    assert "changed after you approved it" in login.refuses("pr")
    project.commit({"private.py": "not pushed yet\n"})
    assert "would be pushed too" in project.approved("cache", {"cache.py": "x\n"}).refuses("pr")
    assert github.origin.git("branch") == "* main" and github.pulls == []


def test_someone_elses_commit_is_never_overwritten_and_is_reviewed_when_brought_in(github, opened):
    colleague = github.colleague("worktree-login")
    theirs = colleague.commit({"theirs.py": "x\n"})
    colleague.git("push", "-q")
    assert "someone else has pushed" in opened.refuses("pr") and github.head() == theirs

    opened.woodlot("update")
    assert "not approved" in opened.refuses("pr")
    assert [file["path"] for file in opened.request()["sinceLastReview"]] == ["theirs.py"]
    opened.approve()
    opened.woodlot("pr")
    github.origin.git("merge-base", "--is-ancestor", theirs, "worktree-login")

    opened.woodlot("revise")
    opened.git("reset", "-q", "--hard", "main")
    opened.write("form.py", "started over\n")
    opened.woodlot("ready")
    opened.approve()
    assert "someone else has pushed" in opened.refuses("pr")


def test_one_into_another_branch_or_just_merged_is_not_followed_by_a_second(github, login):
    pull = github.create({"headRefName": "worktree-login", "baseRefName": "release", "body": ""})
    assert "goes into release" in login.refuses("pr")
    pull["baseRefName"] = "main"
    login.woodlot("pr")
    github.squash_merge()
    assert "merged" in login.refuses("pr") and len(github.pulls) == 1


def test_a_log_that_cannot_be_fetched_now_is_fetched_at_the_next_look(project, github, opened):
    github.checks[github.head()], github.logs["1"] = [check_run("test", "FAILURE")], "\x1b[31mIt broke"
    github.faults = {"log": (502, "Bad Gateway")}
    project.woodlot("sync")
    assert opened.unsent_messages() == []
    github.faults = {}
    project.woodlot("sync")
    assert "]\nIt broke" in opened.unsent_messages()[0]


def test_all_pages_count_and_a_failure_goes_back_once_per_commit_and_check(project, github, opened):
    checks = github.checks[github.head()] = [check_run(f"job {number}", "SUCCESS") for number in range(220)]
    checks += [
        check_run("lint", "FAILURE", app="other", summary="Line too long"),
        commit_status("deploy", "PENDING"),
    ]
    for _ in range(2):
        project.woodlot("sync")
    [message] = opened.unsent_messages()
    assert "Line too long" in message and (opened.phase, opened.record["pr"]["ciStatus"]) == (
        "implementing",
        "failing",
    )

    checks[-1] = commit_status("deploy", "ERROR")
    project.woodlot("sync")
    assert "deploy says so" in opened.unsent_messages()[1] and "lint" not in opened.unsent_messages()[1]


def test_after_three_rounds_it_is_blocked(project, github, opened):
    for attempt in range(4):
        github.checks[github.head()] = [check_run("test", "FAILURE")]
        project.woodlot("sync")
        if attempt < 3:
            fix_and_push(opened, f"fix {attempt}\n")
    assert (len(opened.unsent_messages()), opened.record["status"], opened.phase) == (
        3,
        "blocked",
        "human-manual-review",
    )
    assert "after 3 rounds" in opened.show()["reason"]


def test_pull_requests_of_one_repository_share_a_request_and_end_as_github_says(project, github, opened):
    cache = project.approved("cache", {"cache.py": "x\n"})
    cache.woodlot("pr")
    colleague = github.colleague("worktree-login")
    colleague.commit({"theirs.py": "x\n"})
    colleague.git("push", "-q")
    opened.write("left-over.py", "x\n")
    github.squash_merge(1)
    github.pulls[1]["state"] = "CLOSED"
    github.queries.clear()

    project.woodlot("sync")

    assert (opened.record["status"], cache.record["status"], cache.show()["state"]) == (
        "done",
        "blocked",
        "PR closed",
    )
    assert (
        "nobody approved" in opened.show()["reason"] and "not in the pull request" in opened.show()["reason"]
    )
    assert "pull1: " in github.queries[0] and "pull2: " in github.queries[0]


def test_unresolved_comments_are_shown_and_then_passed_on(github, opened):
    def thread(body, line, resolved=False):
        said = [{"author": {"__typename": "User", "login": "reviewer"}, "body": body}]
        return {
            "isResolved": resolved,
            "path": "form.py",
            "line": line,
            "originalLine": 9,
            "comments": {"nodes": said},
        }

    assert "no unresolved comments" in opened.refuses("revise", "--from-pr")
    github.threads += [thread("Settled", 1, resolved=True)] * 100 + [
        thread("Rename this\x1b[8m", 3),
        thread("Outdated", None),
    ]

    github.pulls[0]["latestOpinionatedReviews"] = {
        "nodes": [{"state": "CHANGES_REQUESTED", "body": "Add tests"}]
    }

    shown = opened.woodlot("revise", "--from-pr").stdout
    assert "The whole change (ghost)\nAdd tests" in shown

    for text in (shown, *opened.unsent_messages()):
        assert (
            "form.py:3 (reviewer)\nRename this" in text
            and "\x1b" not in text
            and "form.py:9" in text
            and "Settled" not in text
        )
    assert opened.phase == "implementing" and len(opened.unsent_messages()) == 1


def test_each_failure_is_named_keeps_the_approval_and_a_repeat_opens_one_pull_request(
    project, github, world, login
):
    def refused(said, **env):
        assert said in login.refuses("pr", env=env)
        assert login.show()["state"] == "approved"

    url = project.git("config", "remote.origin.url")
    project.git("remote", "remove", "origin")
    refused("has no remote")
    project.git("remote", "add", "origin", world.root / "acme.git")
    refused("not on GitHub")
    project.git("remote", "set-url", "origin", "http://gitlab.localhost/acme/shop.git")
    refused("which is not GitHub")
    project.git("remote", "set-url", "origin", url)
    refused("not logged in", GH_TOKEN="")
    (world.bin / "gh").rename(world.root / "gh")
    refused("gh is not installed", PATH=str(world.bin))
    (world.root / "gh").rename(world.bin / "gh")
    hook = github.origin.write("hooks/pre-receive", "#!/bin/sh\necho protected; exit 1\n", executable=True)
    refused("protected")
    hook.unlink()
    for fault, said in [
        ((403, "API rate limit exceeded"), "rate limit is used up"),
        ((403, "geoff/connect-db is closed to you"), "GitHub refused the request"),
        ("hang", "did not answer within 3 s"),
    ]:
        github.faults = {"WoodlotOpenPulls": fault}
        refused(said, WOODLOT_GITHUB_TIMEOUT="3")
    refused("not a positive number of seconds", WOODLOT_GITHUB_TIMEOUT="3s")
    github.faults = {"PullRequestCreate": "lose the reply"}
    refused("server error")

    github.faults = {}
    login.woodlot("pr")
    assert len(github.pulls) == 1 and [
        event["pr"] for event in world.events() if event["event"] == "pr_created"
    ] == [1]


def test_when_github_cannot_be_asked_the_status_is_unknown_and_it_backs_off(project, github, world, opened):
    github.checks[github.head()] = [check_run("test", "SUCCESS")]
    project.woodlot("sync")
    github.faults = {"WoodlotPulls": (502, "Bad Gateway")}
    next(world.fleet.glob("repos/*/next-poll")).write_text("\0\0\0")  # as a power cut can leave it
    project.woodlot("sync")
    assert (opened.record["pr"]["ciStatus"], opened.show()["reason"]) == (
        "unknown",
        "GitHub had a server error",
    )
    assert float(next(world.fleet.glob("repos/*/next-poll")).read_text()) >= 60

    github.faults = {}
    project.woodlot("sync")
    assert opened.record["pr"]["ciStatus"] == "passing"
    assert opened.record["pr"]["lastChecked"] >= opened.record["startedAt"]
    assert [event["event"] for event in world.events()].count("ci_passed") == 1


@pytest.mark.parametrize("hook", ["pre-push", "pre-receive"])
def test_a_secret_for_which_the_push_was_declined_can_be_dropped_from_the_commits(project, github, hook):
    login = project.approved("login", {"form.py": "v1\n", "secret": "hunter2\n"})
    repository = project if hook == "pre-push" else github.origin
    script = repository.root / repository.git("rev-parse", "--git-path", f"hooks/{hook}")
    script.parent.mkdir(exist_ok=True)
    script.write_text("#!/bin/sh\nexit 1\n")
    script.chmod(0o755)
    login.refuses("pr")

    script.unlink()
    login.woodlot("drop", "login", "secret")
    login.approve()
    login.woodlot("pr")
    assert "hunter2" not in github.origin.git("log", "-p", "worktree-login")


def test_what_a_colleague_removes_by_rewriting_the_branch_is_not_pushed_again(project, github):
    login = project.approved("login", {"form.py": "v1\n", "secret": "hunter2\n"})
    login.woodlot("pr")
    colleague = github.colleague()
    colleague.git("switch", "-q", "worktree-login")
    colleague.git("rm", "-q", "secret")
    colleague.git("commit", "-q", "--amend", "--no-edit")
    colleague.git("push", "-qf")

    assert "rewritten" in login.output("update")
    fix_and_push(login, "v2\n")
    assert "hunter2" not in github.origin.git("log", "-p", "worktree-login")


def test_a_round_that_a_colleague_has_reset_away_is_not_pushed_again(project, github, opened):
    opened.woodlot("revise")
    opened.write("secret", "hunter2\n")
    fix_and_push(opened, "v1\n")
    github.origin.git("update-ref", "refs/heads/worktree-login", "worktree-login~")

    assert "someone else has pushed" in opened.refuses("pr")
    assert "rewritten" in opened.output("update")
    fix_and_push(opened, "v2\n")
    assert "hunter2" not in github.origin.git("log", "-p", "worktree-login")
