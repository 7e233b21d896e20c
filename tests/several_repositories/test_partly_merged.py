"""Once one repository's pull request is merged, the rest is checked only beside what has really landed."""

import pytest

from support.project import Folder


@pytest.fixture
def backend(pair, github):
    """The remote of api. Both repositories have checks."""
    pair.configure()
    pair.shop.git("push", "-q", "origin", "main")
    return github.add_repository(pair.api, "backend")


@pytest.fixture
def pushed(pair, backend):
    shop, api = pair.approved()
    shop.woodlot("pr")
    return shop, api


def merge_on_forge(github, feature):
    github.squash_merge(feature.record["pr"]["number"])
    feature.woodlot("sync")


def colleagues_clone(remote):
    remote.world.run("git", "clone", "-q", remote.root, remote.world.root / "colleague")
    return Folder(remote.world, remote.world.root / "colleague")


def test_what_a_later_round_took_back_is_reviewed_once_it_has_landed(github, pushed):
    shop, api = pushed
    shop.woodlot("revise")
    shop.write("wants", "1\n")
    api.write("version", "1\n")
    api.write("notes", "")
    shop.submit_and_approve()

    merge_on_forge(github, api)

    assert not shop.record["approval"]
    assert shop.shown_files() == ["../api/notes", "../api/version"]


def test_a_merge_of_an_earlier_round_leaves_the_later_one_to_land(github, backend, pushed):
    shop, api = pushed
    first_round = api.record["pr"]["pushed"]
    shop.woodlot("revise")
    shop.write("wants", "3\n")
    api.write("version", "3\n")
    shop.submit_and_approve()
    shop.woodlot("pr")
    backend.git("update-ref", "refs/heads/worktree-paging", first_round)

    merge_on_forge(github, api)

    assert "../api/version" in shop.shown_files()


def test_the_rest_is_not_pushed_beside_a_part_that_was_reverted(github, backend, pushed):
    shop, api = pushed
    merge_on_forge(github, api)
    colleague = colleagues_clone(backend)
    colleague.git("revert", "--no-edit", "HEAD")
    colleague.git("push", "-q")

    assert "lacks the change of" in shop.refuses("pr")


@pytest.mark.thorough
def test_the_rest_is_not_pushed_beside_commits_that_only_this_machine_has(pair, github, pushed):
    shop, api = pushed
    merge_on_forge(github, api)
    pair.api.git("pull", "-q", "origin", "main")
    pair.api.commit({"version": "3\n"})
    shop.woodlot("revise")
    shop.woodlot("update")
    api.git("merge", "--no-edit", "main")
    shop.write("wants", "3\n")
    shop.submit_and_approve()

    assert "push main first" in shop.refuses("pr")


def test_a_local_merge_of_the_rest_waits_for_a_pull_and_keeps_its_approval(pair, github, pushed):
    shop, api = pushed
    merge_on_forge(github, api)
    assert "pull main in" in shop.refuses("merge")

    pair.api.git("pull", "-q", "origin", "main")
    shop.woodlot("merge")

    assert pair.versions() == ["2"] * 4


@pytest.mark.thorough
def test_a_colleagues_change_to_a_merged_part_shows_in_the_list(github, backend, pushed):
    shop, api = pushed
    colleague = colleagues_clone(backend)
    colleague.git("switch", "-q", "worktree-paging")
    colleague.commit({"version": "3\n"})
    colleague.git("push", "-q")

    merge_on_forge(github, api)

    assert "which nobody approved" in shop.show()["reason"]


@pytest.mark.thorough
def test_an_emptied_pull_request_that_is_closed_holds_nothing_up(pair, github):
    shop, api = pair.pushed(github)
    shop.woodlot("revise")
    api.write("version", "1\n")
    shop.submit_and_approve()
    shop.woodlot("pr")
    github.pulls[api.record["pr"]["number"] - 1]["state"] = "CLOSED"
    shop.woodlot("sync")

    merge_on_forge(github, shop)

    assert shop.phase == "merged"


def test_a_revert_needs_no_remote_in_a_repository_that_did_not_change(pair, github):
    shop = pair.shop.new("paging", {"page.py": ""}, "--also", "../api")
    pair.shop.git("push", "-q", "origin", "main")
    shop.submit_and_approve()
    shop.woodlot("pr")
    merge_on_forge(github, shop)

    assert "is reopened once that is merged" in pair.shop.output("revert", "paging", "-m", "It leaks")
