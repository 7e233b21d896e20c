"""The repositories of a feature are checked together, and land whole or not at all."""

import pytest

from support.pairs import API_CHECK
from support.project import CONFIG, Feature
from support.waiting import until


def test_both_land_after_each_check_has_seen_what_lands_in_the_other(pair, world):
    pair.configure(api={"validation_command": f"{API_CHECK} && ls ../shop >> ~/seen-by-api"})
    shop, api = pair.approved()
    pair.shop.commit({"upstream.py": "x\n"})

    shop.woodlot("merge")

    assert pair.versions() == ["2"] * 4 and [shop.phase, api.phase] == ["merged", "merged"]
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
    assert pair.versions() == ["2"] * 4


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
    assert (world.home / "runs").read_text() == runs and pair.versions() == ["2"] * 4


def test_merge_all_lands_it_among_features_in_one_repository(pair):
    pair.shop.approved("first", {"first.py": "x\n"})
    pair.approved()
    pair.shop.approved("last", {"last.py": "x\n"})

    pair.shop.woodlot("merge", "--all")

    assert pair.versions() == ["2"] * 4 and {"first.py", "last.py"} <= pair.shop.files_on("main")


def test_a_repository_without_a_check_is_set_up_as_its_commit_says(pair):
    pair.api.commit({".gitignore": "built\ndist\n"})
    pair.api.configure(setup_script="cp version built")
    pair.shop.configure(validation_command="test -e ../api/built")
    shop, api = pair.new()
    api.write(CONFIG, api.read(CONFIG).replace("cp version built", "cp version dist"))
    shop.submit_and_approve()
    before = pair.tips()

    shop.refuses("merge")

    assert pair.tips() == before
