"""The other commands act on all of a feature's repositories."""

import shutil

import pytest

from support.waiting import until


def test_conflicts_and_update_cover_every_repository(pair):
    shop, api = pair.new()
    pair.shop.commit({"upstream.py": "x\n"})
    pair.api.commit({"version": "3\n"})
    assert "version" in pair.shop.output("conflicts", code=None)

    assert "../api/version" in shop.output("update", code=None)
    assert shop.has("upstream.py") and "<<<<<<<" in api.read("version")
    assert "version" in shop.refuses("ready", "-m", "Add paging")

    api.write("version", "4\n")
    shop.submit_and_approve()
    shop.woodlot("merge")
    assert pair.api.read("version") == "4\n"


def test_one_checkpoint_takes_every_worktree_back(pair):
    shop, api = pair.in_review()
    shop.woodlot("revise", "-m", "Go on")
    number = pair.shop.json("checkpoints", "paging")[0]["number"]
    shop.write("wants", "5\n")
    api.write("version", "5\n")

    pair.shop.woodlot("restore", "paging", "--checkpoint", number)
    assert [shop.read("wants"), api.read("version")] == ["2\n", "2\n"]

    newest = max(checkpoint["number"] for checkpoint in pair.api.json("checkpoints", "paging"))
    pair.shop.woodlot("restore", "paging", "--checkpoint", newest)
    assert [shop.read("wants"), api.read("version")] == ["5\n", "5\n"]


def test_abandon_removes_every_worktree_and_restore_brings_all_the_work_back(pair):
    shop, api = pair.new()
    api.commit({"committed.py": "x\n"})

    pair.api.woodlot("abandon", "paging")
    assert not shop.root.parent.exists() and pair.shop.branches() == pair.api.branches() == ["main"]
    assert pair.shop.json("list") == []

    pair.api.woodlot("restore", "paging")
    assert [shop.read("wants"), api.read("version"), api.read("committed.py")] == ["2\n", "2\n", "x\n"]
    shop.submit_and_approve()
    shop.woodlot("merge")
    assert pair.api.read("version") == "2\n"


def test_the_loss_of_one_repository_costs_no_work_in_the_others(pair, world):
    shop, _ = pair.approved()
    shutil.rmtree(pair.api.root)

    pair.shop.woodlot("doctor", "--fix", "--yes", code=1)
    assert shop.read("wants") == "2\n"

    pair.shop.woodlot("abandon", "paging")
    assert "no worktree of api" in pair.shop.output("restore", "paging")
    assert (shop.read("wants"), shop.phase) == ("2\n", "implementing")
    shop.submit_and_approve()
    shop.woodlot("merge", "--clean")


def test_a_repository_that_comes_back_after_an_abandon_cannot_land_its_part_unreviewed(pair, world):
    _, api = pair.approved()
    before = pair.tips()
    pair.api.root.rename(world.home / "away")
    assert "only the other repositories" in pair.shop.output("abandon", "paging")
    (world.home / "away").rename(pair.api.root)
    pair.shop.woodlot("restore", "paging")

    assert pair.api.json("doctor", "--fix", "--yes")["findings"] == []
    assert [row["state"] for row in pair.shop.json("list")] == ["in progress", "in progress"]
    api.refuses("merge")
    assert pair.tips() == before and api.read("version") == "2\n"


def test_the_others_can_be_restored_when_the_first_repository_is_gone(pair):
    _, api = pair.new()
    shutil.rmtree(pair.shop.root)
    pair.api.woodlot("abandon", "paging")
    pair.api.woodlot("restore", "paging")
    assert api.read("version") == "2\n"


def test_a_revert_by_hand_in_one_repository_is_not_taken_for_one_of_the_whole_feature(pair):
    shop, _ = pair.approved()
    shop.woodlot("merge")
    pair.api.git("revert", "--no-edit", "HEAD")

    [row] = pair.shop.json("list")
    assert row["state"] == "merged" and "in api: a later commit on main has reverted it" in row["reason"]
    assert "in api: main no longer has the change" in shop.refuses("revert", "-m", "Too slow")


def test_clean_keeps_what_was_written_in_any_worktree_after_the_merge(pair):
    shop, api = pair.approved()
    shop.woodlot("merge")
    api.write("late.py", "x\n")

    assert "../api/late.py" in pair.shop.output("clean", "paging")
    pair.shop.woodlot("restore", "paging")
    assert shop.has("wants") and api.has("late.py")


def test_revert_takes_the_change_out_of_every_repository_and_reopens_the_feature(pair):
    pair.configure()
    shop, api = pair.approved()
    pair.api.git("merge", "-q", "--ff-only", api.record["branch"])  # one that was merged by hand counts too
    shop.woodlot("merge", "--clean")

    pair.api.woodlot("revert", "paging", "-m", "Too slow")
    assert [pair.shop.read("wants"), pair.api.read("version")] == ["1\n", "1\n"]
    assert [shop.read("wants"), api.read("version")] == ["2\n", "2\n"]

    shop.submit_and_approve()
    shop.woodlot("merge")
    assert [pair.shop.read("wants"), pair.api.read("version")] == ["2\n", "2\n"]


@pytest.mark.thorough
def test_a_task_that_comes_after_it_starts_from_what_landed_in_every_repository(pair):
    pair.shop.configure(agents={"sh": {"command": ["sh", "-c", "sleep 600"]}})
    shop, _ = pair.approved()
    pair.shop.woodlot("spawn", "sorting", "Sort", "--agent", "sh", "--also", "../api", "--after", "paging")
    assert {row["name"]: row["state"] for row in pair.api.json("list")}["sorting"] == "queued"

    shop.woodlot("merge")

    until(lambda: pair.world.registry()["features"].get("sorting", {}).get("tmuxSessionId"))
    next_shop, next_api = pair.feature("sorting")
    assert [next_shop.read("wants"), next_api.read("version")] == ["2\n", "2\n"]


@pytest.mark.thorough
def test_each_attempt_has_every_repository_and_picking_one_removes_the_others_everywhere(pair):
    script = 'basename "$(dirname "$PWD")" > ../api/version && woodlot ready -m Try; sleep 600'
    pair.shop.configure(agents={"sh": {"command": ["sh", "-c", script]}})
    pair.shop.woodlot("spawn", "paging", "Page", "--agent", "sh", "--also", "../api", "--attempts", "2")
    names = [row["name"] for row in pair.shop.json("list")]
    for name in names:
        until(lambda name=name: pair.shop.json("show", name)["state"] == "needs review")

    patch = pair.shop.output("compare", *names)
    assert f"-{names[0]}" in patch and f"+{names[1]}" in patch

    pair.shop.woodlot("pick", names[1])
    assert len(pair.shop.branches()) == len(pair.api.branches()) == 2


def test_the_clean_up_of_one_repository_takes_no_work_of_another(pair):
    pair.api.commit({".gitignore": "notes.txt\n"})
    pair.configure(shop={"cleanup_script": "git -C ../api clean -fdxq"})
    _, api = pair.new()
    api.write("new.py", "x\n")
    api.write("notes.txt", "mine\n")

    pair.shop.woodlot("abandon", "paging")
    pair.shop.woodlot("restore", "paging")

    assert api.has("new.py") and api.has("notes.txt")
