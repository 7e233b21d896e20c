"""Where GitHub does not behave as one would first assume."""

import pytest

from support.dashboard import pilot_dashboard
from support.github import HOST, check_run, check_suite, commit_status
from support.waiting import until
from support.web import Web
from support.workers import Workers
from woodlot.forges.catalog import forge_at
from woodlot.model.landing.ci import latest_runs
from woodlot.system.remotes import ForgeRepository


@pytest.fixture
def login(project, github):
    return project.approved("login", {"form.py": "v1\n"})


@pytest.fixture
def green(login, github):
    login.woodlot("pr")
    github.report(github.head(), "bot", "success")
    return login


def looked(feature):
    feature.woodlot("sync")
    shown = feature.show()
    return shown["pr"]["ciStatus"], shown["reason"]


def test_a_workflow_that_awaits_approval_is_not_passing(green, github):
    github.suites.append(check_suite("COMPLETED", "ACTION_REQUIRED", workflow=None))
    assert looked(green)[0] == "passing"
    github.suites.append(check_suite("COMPLETED", "ACTION_REQUIRED"))
    assert looked(green) == ("failing", "cancelled or waiting for approval on the forge: CI")


def test_a_workflow_without_jobs_is_pending_while_queued_and_goes_to_the_agent_if_invalid(green, github):
    github.suites += [check_suite("QUEUED", workflow=None)] * 100  # these never run, and fill the first page
    github.suites.append(check_suite("QUEUED"))
    assert looked(green)[0] == "pending"
    github.suites[-1] = check_suite("COMPLETED", "STARTUP_FAILURE")
    assert looked(green)[0] == "failing"
    [message] = (file.read_text() for file in green.folder.glob("messages/*"))
    assert "workflow's file" in message and "actions/runs/1" in message


def test_a_green_namesake_hides_no_failure_but_a_rerun_replaces_one(green, github, world):
    world.kill_everything()  # the supervisor would look too
    forge = forge_at(ForgeRepository(HOST, "acme", "shop"), "", world.env)

    def failed(jobs, suites):
        github.checks[github.head()], github.suites = jobs, suites
        checks = latest_runs(forge.pull_statuses([1])[1].checks)
        return [check.name for check in checks if check.conclusion != "SUCCESS"]

    red, green_later = check_run("test", "FAILURE"), check_run("test", "SUCCESS", run=2)
    red_suite = check_suite("COMPLETED", "FAILURE")
    assert failed([red, check_run("test", "SUCCESS", run=2, workflow=2)], [red_suite]) == ["CI / test"]
    assert failed([red, green_later], [red_suite]) == ["CI"]  # two jobs of one run share the name
    assert failed([red, green_later], [red_suite, check_suite("COMPLETED", "SUCCESS", run=2)]) == []


def test_a_conflict_is_said_until_github_knows_better(green, github):
    github.pulls[0]["mergeable"] = "CONFLICTING"
    assert looked(green) == ("unknown", "pull request #1 conflicts with main; run `woodlot update login`")
    github.pulls[0]["mergeable"] = "UNKNOWN"
    assert "conflicts" in looked(green)[1]
    github.pulls[0]["mergeable"] = "MERGEABLE"
    assert looked(green)[0] == "passing"


def test_a_reply_in_part_is_unknown(green, github):
    assert looked(green)[0] == "passing"
    github.answer = lambda *_: {"repository": {"pull1": {"state": "MERGED"}}}
    assert looked(green) == ("unknown", "the forge's reply is incomplete")


def test_a_restack_that_is_rejected_calls_the_person(project, github):
    project.configure(land="pr")
    project.git("push", "-q", "origin", "main")
    project.approved("api", {"api.py": "v1\n"}).woodlot("pr")
    ui = project.approved("ui", {"ui.py": "v1\n"}, "--base", "api")
    ui.woodlot("pr")
    pushed = github.head(2)
    project.git_hook("pre-push", "exit 1")
    github.squash_merge(1)
    until(lambda: "could not follow its parent" in looked(ui)[1], ui.explain)
    assert github.head(2) == pushed and ui.record["approval"]


def test_hidden_checks_are_unknown_and_do_not_hide_a_merge(green, github):
    path = [
        "repository",
        "pull1",
        "commits",
        "nodes",
        0,
        "commit",
        "statusCheckRollup",
        "contexts",
        "nodes",
        1,
    ]
    github.errors = [{"type": "FORBIDDEN", "path": path, "message": "Resource not accessible"}]
    assert looked(green) == ("unknown", "GitHub hides some checks: Resource not accessible")
    github.squash_merge()
    looked(green)
    assert green.phase == "merged"


def test_a_child_that_went_into_its_merged_parents_branch_has_not_landed(project, green, github):
    child = project.approved("ui", {"ui.py": "v1\n"}, "--base", "login")
    child.woodlot("pr")
    project.world.kill_everything()  # so that no look falls between the two merges
    github.pulls[1] |= {"state": "MERGED", "mergedHead": github.head(2)}
    github.squash_merge(1)
    until(lambda: "merged into worktree-login, not main" in looked(child)[1])  # it may be updating at first
    assert child.record["approval"]


def test_a_renamed_owner_is_followed(login, github):
    github.renamed["acme"], github.remotes["apex"] = "apex", github.origin
    login.woodlot("pr"), login.woodlot("pr")
    assert len(github.pulls) == 1 == login.record["pr"]["number"]


def test_a_default_repository_with_no_remote_is_not_passed_over(project, login, github):
    project.git("config", "remote.origin.gh-resolved", "parent/shop")
    assert f"git remote add upstream https://{HOST}/parent/shop.git" in login.refuses("pr")
    assert github.pulls == []


@pytest.mark.parametrize("scheme", ["git+ssh://git@", "git+https://"])
def test_a_scheme_of_two_words(project, login, github, scheme):
    url = f"{scheme}{HOST}/acme/shop.git"
    project.git("config", "--global", "--add", f"url.{github.origin.root}.insteadOf", url)
    project.git("remote", "set-url", "origin", url)
    login.woodlot("pr")
    assert login.record["pr"]["repository"] == f"{HOST}/acme/shop"


def test_a_change_that_was_merged_by_hand_upstream_of_a_fork_has_landed(project, login, github):
    upstream = github.add_remote("upstream", "parent")
    project.git("push", "-q", upstream.root, "worktree-login:main")
    project.git("fetch", "-q", "upstream")
    assert "Cleaned" in project.woodlot("clean", "login").stdout


def test_on_the_web_page_a_task_that_is_only_an_issues_number_means_that_issue(project, github):
    Workers(project)
    number, url = github.add_issue("Slow search")
    started = Web(project).paired().post("spawn", text=f"#{number}", agent="worker")
    assert (started["name"], started["issue"]) == ("slow-search", url)


def test_one_request_serves_fifty_pull_requests(login, github, world):
    login.woodlot("pr")
    github.pulls += [github.pulls[0] | {"number": number} for number in range(2, 51)]
    world.kill_everything()  # the supervisor would look too
    github.queries.clear()
    assert (
        len(forge_at(ForgeRepository(HOST, "acme", "shop"), "", world.env).pull_statuses(range(1, 51))) == 50
    )
    assert len(github.queries) == 1


@pytest.mark.parametrize("colleague_has_pushed", [False, True])
def test_a_restack_keeps_others_commits_and_unanswered_comments(project, login, github, colleague_has_pushed):
    login.woodlot("pr")  # these start from the local branch, as `land` is "merge"
    ui = project.approved("ui", {"ui.py": "v1\n"}, "--base", "login")
    ui.woodlot("pr")
    if colleague_has_pushed:
        colleague = github.colleague("worktree-ui")
        theirs = colleague.commit({"theirs.py": "x"})
        colleague.git("push", "-q")
    github.comment_on_line(2, "ui.py", 1, "Why?")
    looked(ui)
    github.squash_merge(1)
    until(lambda: looked(ui) and (ui.record["pr"]["stuck"] or ui.record["pr"]["base"] == "main"), ui.explain)
    assert ui.record["pr"]["unanswered"]
    if colleague_has_pushed:
        assert github.head(2) == theirs
    else:
        assert github.origin.git("diff", "--name-only", "main...worktree-ui") == "ui.py"


def test_so_does_one_in_the_dashboard(project, github):
    Workers(project)
    number, _ = github.add_issue("Slow search")

    async def story(ui):
        await ui.press("S", then="or #12 for an issue")
        await ui.press("enter", *f"#{number}", "tab", "tab", *"worker", "ctrl+s", then="slow-search")

    pilot_dashboard(project, story)


def test_required_checks_that_have_not_reported_are_named(github, world):
    github.create({"headRefName": "main", "baseRefName": "main"})
    github.checks[github.head()] = [check_run("test", "SUCCESS"), commit_status("bot", "SUCCESS")]
    github.protected_checks, github.ruleset_checks = ["bot", "deploy"], ["test", "deploy", "docs"]
    forge = forge_at(ForgeRepository(HOST, "acme", "shop"), "", world.env)
    assert forge.pull_statuses([1])[1].missing == ("deploy", "docs")

    path = ["repository", "pull1", "baseRef", "rules"]
    github.errors = [{"type": "FORBIDDEN", "path": path, "message": "Resource not accessible"}]
    assert forge.pull_statuses([1])[1].hidden == ""


def test_a_pull_request_is_not_moved_to_main_with_its_abandoned_parents_commit(project, github):
    project.approved("parent", {"form.py": "parent\n"}).woodlot("pr")
    child = project.approved("child", {"form.py": "parent\nchild\n"}, "--base", "parent")
    child.woodlot("pr")
    project.woodlot("abandon", "parent")
    github.origin.git("branch", "-D", "worktree-parent")
    project.git("fetch", "-q", "--prune")
    child.refuses("update")

    project.woodlot("sync")

    assert github.pulls[1]["baseRefName"] == "worktree-parent"
