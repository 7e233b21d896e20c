"""A merge across repositories that is killed between its moves."""

import itertools
import shutil

import pytest

from support import faults
from support.thorough import THOROUGH, cases


def outcome(pair):
    """Everything that must be the same however the merge got to its end."""
    checkouts = [pair.shop, pair.api]
    return {
        "versions": pair.versions(),
        "phases": [member.phase for member in pair.feature()],
        "history": [checkout.git("log", "--format=%T %s", "main") for checkout in checkouts],
        "status": [checkout.status() for checkout in checkouts],
        "worktrees": [checkout.git("worktree", "list").count("\n") for checkout in checkouts],
        "locks": list(pair.world.root.glob("*/.git/**/*.lock")),
    }


@pytest.mark.parametrize("fault", cases("kill", also=["full"]))
def test_after_a_fault_at_any_step_list_says_so_and_a_repeat_finishes_it(pair, world, fault):
    pair.approved()
    pair.api.commit({"upstream.py": "x\n"})
    before = pair.tips()
    saved = world.scratch / "saved"
    shutil.copytree(world.root, saved, symlinks=True)
    pair.shop.woodlot("merge", "paging")
    expected = outcome(pair)

    half_merged_steps = 0
    for step in itertools.count(step=1 if THOROUGH else 4):
        world.kill_everything()  # a supervisor would write to the folder while it is replaced
        shutil.rmtree(world.root)
        shutil.copytree(saved, world.root, symlinks=True)
        hit = world.run("faults", fault, step, "merge", "paging", cwd=pair.shop.root, code=None)
        if hit.returncode == faults.PAST_THE_END:
            break

        moved = [tip != old for tip, old in zip(pair.tips(), before, strict=True)]
        is_half_merged = any(moved) and not all(moved)
        if is_half_merged:
            half_merged_steps += 1
            [row] = pair.api.json("list")
            assert (row["state"], row["next"]) == ("half merged", "woodlot merge paging")
        pair.api.woodlot("merge", "paging")
        assert outcome(pair) == expected, f"after a fault at step {step}"
    assert half_merged_steps or not THOROUGH
    assert step >= 8


def kill_between_the_moves(pair, *command, target="main"):
    """Run a command that lands, and kill it once api's target has moved and before shop's has."""
    before = pair.api.git("rev-parse", target)
    pair.shop.git_hook("reference-transaction", f'! grep -q "refs/heads/{target}$" || kill -9 0')
    pair.shop.woodlot(*command, code=-9)
    (pair.shop.root / ".git/hooks/reference-transaction").unlink()
    assert pair.api.git("rev-parse", target) != before


def half_merge(pair, target="main"):
    shop, api = pair.approved()
    kill_between_the_moves(pair, "merge", "paging", "--into", target, target=target)
    return shop, api


def clear_up_by_hand(checkout):
    for lock in checkout.root.glob(".git/**/*.lock"):
        lock.unlink()  # as git's error tells a person to
    checkout.git("reset", "-q", "--hard")


def test_doctor_finishes_a_killed_merge(pair):
    half_merge(pair)
    assert [row["state"] for row in pair.shop.json("list")] == ["half merged"]
    assert "paging" in pair.api.woodlot("doctor", code=1).stdout

    assert pair.api.json("doctor", "--fix", "--yes")["findings"] == []
    assert pair.versions() == ["2"] * 4 and pair.shop.status() == ""


@pytest.mark.thorough
def test_what_is_left_of_a_killed_merge_is_checked_anew_if_its_target_has_moved(pair, world):
    pair.configure(shop={"validation_command": "ls >> ~/checked"})
    shop, _ = half_merge(pair)
    clear_up_by_hand(pair.shop)
    pair.shop.commit({"upstream.py": "x\n"})

    pair.shop.woodlot("merge", "paging")

    assert pair.versions() == ["2"] * 4 and "upstream.py" in (world.home / "checked").read_text()
    assert pair.api.git("log", "--format=%s").count("Add paging") == 1
    assert [each["landedCommit"] for each in shop.show()["repositories"]] == pair.tips()


def test_abandon_lands_nothing_more_of_a_killed_merge_and_says_what_has_landed(pair):
    half_merge(pair)
    before = pair.tips()
    assert "its change to api has landed already" in pair.shop.refuses("abandon", "paging")

    pair.shop.woodlot("abandon", "paging")
    assert pair.tips() == before and pair.shop.status() == ""


def test_the_rest_goes_to_the_branch_that_the_killed_merge_named(pair):
    for checkout in (pair.shop, pair.api):
        checkout.git("branch", "release")
    before = pair.tips()
    half_merge(pair, "release")
    pair.shop.refuses("abandon", "paging")

    pair.shop.woodlot("merge", "paging")
    assert pair.tips() == before and pair.shop.git("show", "release:wants") == "2"


def test_the_rest_waits_for_a_rebase_of_its_target(pair):
    half_merge(pair)
    clear_up_by_hand(pair.shop)
    pair.shop.git("-c", "sequence.editor=sed -i s/^pick/edit/", "rebase", "-i", "HEAD~1")

    assert "a rebase of main is in progress" in pair.shop.refuses("merge", "paging")
    pair.shop.git("rebase", "--abort")
    pair.shop.woodlot("merge", "paging")
    assert pair.versions() == ["2"] * 4


def test_a_part_that_landed_and_was_reset_away_is_reviewed_and_landed_again(pair):
    shop, _ = half_merge(pair)
    pair.shop.refuses("abandon", "paging")
    pair.api.git("reset", "-q", "--hard", "HEAD~")

    assert "in api: main no longer has the change" in shop.refuses("merge")
    shop.woodlot("update")
    assert shop.record["approval"] is None
    shop.woodlot("ready")
    assert shop.shown_files() == ["wants", "../api/version"]
    shop.approve()
    shop.woodlot("merge")
    assert pair.versions() == ["2"] * 4


def test_a_revert_that_has_landed_in_part_is_kept_until_it_is_finished(pair):
    shop, _ = pair.approved()
    shop.woodlot("merge")
    kill_between_the_moves(pair, "revert", "paging", "-m", "Too slow")
    clear_up_by_hand(pair.shop)
    pair.shop.commit({"wants": "3\n"})

    assert "nothing has changed" not in pair.shop.refuses("revert", "paging", "-m", "Too slow")
    assert "api has landed" in pair.shop.json("show", "revert-paging")["reason"]
    assert "reverting paging already" in pair.shop.refuses("revert", "paging", "-m", "Too slow")


def merge_until_only_api_has_moved(pair):
    pair.shop.git_hook("reference-transaction", '! grep -q "refs/heads/main$" || kill -9 0')
    pair.shop.woodlot("merge", "paging", code=-9)
    (pair.shop.root / ".git/hooks/reference-transaction").unlink()


def test_the_rest_is_checked_anew_once_the_repository_that_has_landed_moves_on(pair):
    pair.configure()
    pair.approved()
    merge_until_only_api_has_moved(pair)
    (pair.api.root / ".git/index.lock").unlink()
    pair.api.git("reset", "-q", "--hard")
    pair.api.commit({"version": "3\n"})
    before = pair.tips()

    pair.shop.refuses("merge", "paging")

    assert pair.tips() == before


def test_the_rest_does_not_land_once_the_part_that_had_is_reset_away(pair):
    shop, _ = pair.approved()
    before = pair.api.commit({"other": ""})
    shop.woodlot("update")
    merge_until_only_api_has_moved(pair)
    pair.shop.refuses("abandon", "paging")  # which records how far the merge got
    pair.api.git("reset", "-q", "--hard", before)

    assert "no longer has the change" in shop.refuses("merge")

    shop.woodlot("update")
    shop.submit_and_approve()
    shop.woodlot("merge")
    assert pair.shop.read("wants") == pair.api.read("version") == "2\n"


def test_abandon_settles_a_killed_merge_although_a_repository_is_missing(pair, world):
    pair.approved()
    merge_until_only_api_has_moved(pair)
    pair.shop.root.rename(world.root / "moved")

    assert "has landed in api" in pair.api.refuses("abandon", "paging")
    pair.api.woodlot("abandon", "paging")

    assert pair.api.read("version") == "2\n" and pair.api.status() == ""
    assert not list(pair.api.root.glob(".git/*.lock"))
