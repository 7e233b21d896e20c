"""Each changed repository of a feature gets a pull request, and the feature is merged when all are."""

import pytest

from support.github import check_run


@pytest.fixture
def pushed(pair, github):
    """A feature whose pull requests are open. Its result is its worktrees, and each one's number."""
    shop, api = pair.pushed(github)
    return shop, api, shop.record["pr"]["number"], api.record["pr"]["number"]


def test_they_link_to_each_other_and_the_feature_is_merged_with_the_last(pair, github, pushed):
    shop, api, shop_number, api_number = pushed
    assert github.pull(api_number)["url"] in github.pull(shop_number)["body"]
    assert github.pull(shop_number)["url"] in github.pull(api_number)["body"]

    github.squash_merge(api_number)
    shop.woodlot("sync")
    assert shop.phase == api.phase == "human-manual-review" and "api has landed" in shop.show()["reason"]

    github.squash_merge(shop_number)
    shop.woodlot("sync")
    assert [shop.phase, api.phase] == ["merged", "merged"]
    milestones = [
        (event["feature"], event["event"], event.get("repository"))
        for event in pair.world.events()
        if not event["event"].startswith("phase")
    ]
    assert milestones == [
        ("paging", "spawned", None),
        ("paging", "pr_created", "api"),
        ("paging", "pr_created", None),
        ("paging", "done", None),
    ]
    pair.shop.woodlot("clean", "paging")
    assert pair.shop.branches() == pair.api.branches() == ["main"]


@pytest.mark.thorough
def test_a_ci_failure_in_any_sends_the_feature_back_and_the_fix_is_reviewed_before_it_is_pushed(
    github, pushed
):
    shop, api, _, api_number = pushed
    failing = github.head(api_number)
    github.checks[failing] = [check_run("contract", "FAILURE", app="other", summary="The version is wrong")]

    shop.woodlot("sync")

    assert [shop.phase, api.phase] == ["implementing", "implementing"]
    [message] = shop.unsent_messages()
    assert "pull request in api" in message and "The version is wrong" in message

    api.write("version", "2.0\n")
    shop.woodlot("ready", "-m", "Fix the version")
    shop.refuses("pr")
    assert github.head(api_number) == failing

    shop.approve()
    shop.woodlot("pr")
    assert len(github.pulls) == 2
    assert github.remotes["backend"].git("show", f"{github.head(api_number)}:version") == "2.0"


def test_a_reviewers_comment_on_any_reaches_the_agent(github, pushed):
    shop, _, _, api_number = pushed
    github.comment_on_line(api_number, "version", 1, "Why 2?")
    github.threads[0]["pull"] = api_number

    shop.woodlot("revise", "--from-pr")

    [message] = shop.unsent_messages()
    assert "../api/version" in message and "Why 2?" in message


def test_neither_an_update_nor_a_stray_file_keeps_it_open_once_all_are_merged(pair, github, pushed):
    shop, api, shop_number, api_number = pushed
    pair.api.commit({"upstream.py": "x\n"})
    pair.api.git("push", "-q", "origin", "main")
    shop.woodlot("update")
    github.squash_merge(api_number)
    shop.woodlot("sync")
    api.write("scratch.txt", "x\n")

    github.squash_merge(shop_number)
    shop.woodlot("sync")

    assert shop.phase == "merged" and "in api: the worktree has changes" in shop.show()["reason"]


def test_it_stays_open_while_any_pull_request_does(github, pushed):
    shop, _, _, api_number = pushed
    shop.woodlot("revise", "-m", "Leave the shop alone")
    shop.git("reset", "-q", "--hard", "HEAD~")

    github.squash_merge(api_number)
    shop.woodlot("sync")
    assert shop.phase == "implementing"


def test_nothing_is_pushed_that_needs_unpushed_commits_of_an_unchanged_repository(pair, github):
    pair.shop.git("push", "-q", "origin", "main")
    github.add_repository(pair.api, "backend")
    pair.api.commit({"version": "2\n"}, "Only on this machine")
    shop, _ = pair.new()
    shop.write("wants", "2\n")
    shop.submit_and_approve()

    assert "beside commits that origin/main lacks" in shop.refuses("pr")
    assert "worktree-paging" not in pair.shop.git("ls-remote", "origin")


@pytest.mark.thorough
def test_a_part_that_was_taken_back_and_then_merged_on_the_forge_is_reviewed_again(pair, github):
    shop, api = pair.pushed(github)
    shop.woodlot("revise")
    api.write("version", "1\n")
    shop.submit_and_approve()
    github.squash_merge(api.record["pr"]["number"])
    shop.woodlot("sync")

    shop.refuses("pr")
    shop.woodlot("update")
    shop.woodlot("ready")
    assert "../api/version" in [file["path"] for file in shop.request()["files"]]
    shop.approve()
    shop.woodlot("pr")
    assert len(github.pulls) == 3
