"""The repositories of a feature are checked together, and land whole or not at all."""

import itertools
import shutil

import pytest

from support import faults
from support.pairs import API_CHECK
from support.project import Feature
from support.thorough import cases
from support.waiting import until


def versions(pair):
    """Return what each target, and then each main checkout, has."""
    committed = [pair.shop.git("show", "main:wants"), pair.api.git("show", "main:version")]
    return [*committed, pair.shop.read("wants").strip(), pair.api.read("version").strip()]


def test_both_land_after_each_check_has_seen_what_lands_in_the_other(pair, world):
    pair.configure(api={"validation_command": f"{API_CHECK} && ls ../shop >> ~/seen-by-api"})
    shop, api = pair.approved()
    pair.shop.commit({"upstream.py": "x\n"})

    shop.woodlot("merge")

    assert versions(pair) == ["2"] * 4 and [shop.phase, api.phase] == ["merged", "merged"]
    assert (world.home / "seen-by-api").read_text().count("upstream.py") == 1
    landed = [each["landedCommit"] for each in shop.show()["repositories"]]
    assert landed == pair.tips()

    pair.api.woodlot("clean", "paging")
    assert pair.shop.branches() == pair.api.branches() == ["main"] and not shop.root.parent.exists()
    assert pair.shop.json("doctor")["findings"] == []


@pytest.mark.parametrize(
    ("repository", "upstream", "cause"),
    [
        ("api", {"version": "3\n"}, "conflict"),
        ("api", {"checked": "1\n"}, "failed"),
        ("shop", {"wants": "3\n"}, "conflict"),
    ],
)
def test_a_conflict_or_a_failure_in_one_moves_none(pair, repository, upstream, cause):
    pair.configure(api={"validation_command": "test ! -e checked || cmp checked version"})
    shop, api = pair.approved()
    getattr(pair, repository).commit(upstream)
    before = pair.tips()

    error = shop.refuses("merge")

    assert f"{repository}: " in error and cause in error
    assert pair.tips() == before and [shop.phase, api.phase] == ["implementing", "implementing"]
    assert shop.record["approval"] is api.record["approval"] is None


def test_a_repository_without_a_change_is_checked_against_what_lands(pair):
    pair.configure()
    pair.shop.woodlot("new", "paging", "--also", "../api")
    shop, api = pair.feature()
    api.write("version", "2\n")
    assert "shop: " in shop.refuses("ready", "-m", "Break the shop")

    api.write("version", "1\n")
    api.write("notes.md", "x\n")
    shop.submit_and_approve()
    pair.api.commit({"version": "2\n"})
    before = pair.tips()
    assert "shop: " in shop.refuses("merge") and pair.tips() == before


def test_a_persons_edit_in_one_main_checkout_stops_both(pair):
    shop, _ = pair.approved()
    before = pair.tips()
    pair.shop.write("wants", "mine\n")

    assert "wants" in shop.refuses("merge")
    assert pair.tips() == before and pair.shop.read("wants") == "mine\n" and pair.api.status() == ""

    pair.shop.git("checkout", "wants")
    shop.woodlot("merge")
    assert versions(pair) == ["2"] * 4


def outcome(pair):
    """Everything that must be the same however the merge got to its end."""
    checkouts = [pair.shop, pair.api]
    return {
        "versions": versions(pair),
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
    for step in itertools.count():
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
    assert half_merged_steps


def half_merge(pair):
    """Kill a merge once api has moved and before shop has."""
    shop, api = pair.approved()
    before = pair.tips()
    is_moving_shop = '[ "$1" = committed ] || ! grep -q refs/heads/main || kill -9 0'
    pair.shop.git_hook("reference-transaction", is_moving_shop)
    pair.shop.woodlot("merge", "paging", code=None)
    (pair.shop.root / ".git/hooks/reference-transaction").unlink()
    assert pair.tips()[0] == before[0] and pair.tips()[1] != before[1]
    return shop, api


def test_doctor_finishes_a_killed_merge(pair):
    half_merge(pair)
    assert "paging" in pair.api.woodlot("doctor", code=1).stdout

    assert pair.api.json("doctor", "--fix", "--yes")["findings"] == []
    assert versions(pair) == ["2"] * 4 and pair.shop.status() == ""


def test_what_is_left_of_a_killed_merge_is_checked_anew_if_its_target_has_moved(pair, world):
    pair.configure(shop={"validation_command": "ls >> ~/checked"})
    shop, _ = half_merge(pair)
    for lock in pair.shop.root.glob(".git/**/*.lock"):
        lock.unlink()  # as git's error tells a person to
    pair.shop.git("reset", "-q", "--hard")
    pair.shop.commit({"upstream.py": "x\n"})

    pair.shop.woodlot("merge", "paging")

    assert versions(pair) == ["2"] * 4 and "upstream.py" in (world.home / "checked").read_text()
    assert pair.api.git("log", "--format=%s").count("Add paging") == 1
    assert [each["landedCommit"] for each in shop.show()["repositories"]] == pair.tips()


def test_abandon_lands_nothing_more_of_a_killed_merge_and_says_what_has_landed(pair):
    half_merge(pair)
    before = pair.tips()
    assert "its change to api has landed already" in pair.shop.refuses("abandon", "paging")

    pair.shop.woodlot("abandon", "paging")
    assert pair.tips() == before and pair.shop.status() == ""


def test_merges_that_name_the_repositories_in_opposite_orders_both_land(pair, world):
    pair.shop.woodlot("new", "forward", "--also", "../api")
    pair.api.woodlot("new", "backward", "--also", "../shop")
    features = [Feature(pair.shop, "forward"), Feature(pair.api, "backward")]
    for feature in features:
        feature.write(f"../shop/{feature.name}.py", "x\n")
        feature.write(f"../api/{feature.name}.py", "x\n")
        feature.submit_and_approve()

    pair.api.approved("slow", {"slow": ""})
    pair.shop.approved("quick", {"quick": ""})

    # While a merge in api is under way, both wait. Neither may hold shop meanwhile, as a deadlock would need.
    pair.api.git_hook("reference-transaction", "touch ~/merging; until [ -e ~/go ]; do sleep 0.1; done")
    slow = pair.api.start("merge", "slow")
    until((world.home / "merging").exists)
    merges = [feature.start("merge") for feature in features]
    for merge in merges:
        assert "Waiting" in merge.stderr.readline()
    pair.shop.woodlot("merge", "quick")
    (world.home / "go").touch()

    assert [merge.wait() for merge in (slow, *merges)] == [0, 0, 0]
    for checkout in (pair.shop, pair.api):
        assert {"forward.py", "backward.py"} <= checkout.files_on("main")


def test_the_check_ahead_makes_the_merge_run_no_check(pair, world):
    pair.configure(check_ahead=True, validation_command="echo ran >> ~/runs")
    shop, _ = pair.in_review()
    until(lambda: shop.request()["checkStatus"]["state"] == "checks passed", shop.explain)
    shop.approve()
    runs = (world.home / "runs").read_text()

    shop.woodlot("merge")
    assert (world.home / "runs").read_text() == runs and versions(pair) == ["2"] * 4


def test_merge_all_lands_it_among_features_in_one_repository(pair):
    pair.shop.approved("first", {"first.py": "x\n"})
    pair.approved()
    pair.shop.approved("last", {"last.py": "x\n"})

    pair.shop.woodlot("merge", "--all")

    assert versions(pair) == ["2"] * 4 and {"first.py", "last.py"} <= pair.shop.files_on("main")
