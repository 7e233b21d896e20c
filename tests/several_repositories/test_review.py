"""One request and one approval cover every repository of a feature."""

import pytest

from support import evidence


def test_one_ready_checks_every_repository_and_a_failure_in_one_submits_none(pair):
    pair.configure()
    shop, api = pair.new()
    api.write("broken", "")
    assert "api: " in shop.refuses("ready", "-m", "Add paging")
    assert [shop.phase, api.phase] == ["implementing", "implementing"]

    (api.root / "broken").unlink()
    api.woodlot("ready", "-m", "Add paging")  # it is the same feature from either worktree

    request = pair.api.json("review", "paging")
    assert [file["path"] for file in request["files"]] == ["wants", "../api/version"]
    assert [(each["name"], each["checksCommand"] != "") for each in request["repositories"]] == [
        ("shop", True),
        ("api", True),
    ]
    shown = pair.shop.output("review", "paging")
    assert "shop: 1 file" in shown and "api: 1 file" in shown


def test_an_edit_in_one_repository_voids_the_approval_of_all(pair):
    shop, api = pair.in_review()
    first_request = shop.request()["request"]
    shop.woodlot("revise", "-m", "Say more")
    api.write("notes.md", "more\n")
    shop.woodlot("ready")

    assert "not the request under review" in shop.refuses("approve", "--request", first_request)
    assert [file["path"] for file in shop.request()["sinceLastReview"]] == ["../api/notes.md"]

    shop.approve()
    before = pair.tips()
    api.write("notes.md", "unapproved\n")
    assert "notes.md" in shop.refuses("merge")
    assert pair.tips() == before


def test_comments_and_drops_reach_the_repository_that_the_path_names(pair):
    shop, api = pair.new()
    for member in (shop, api):
        member.write("debug.py", f"print('{member.root.name}')\n")
    shop.woodlot("ready", "-m", "Add paging")
    shop.request()

    api.woodlot("drop", "paging", "../api/debug.py")
    api.woodlot("comment", "paging", "debug.py", "A path means what the review shows, from any folder")
    assert shop.shown_files() == ["debug.py", "wants", "../api/version"]

    shop.woodlot("comment", "paging", "../api/version:1", "Why 2?")
    on_file, comment = shop.request()["comments"]
    assert on_file["path"] == "debug.py"
    assert (comment["path"], comment["quoted"]) == ("../api/version", ["2"])

    shop.approve()
    shop.woodlot("merge")
    assert "debug.py" in pair.shop.files_on("main") - pair.api.files_on("main")


def test_a_change_in_another_repository_alone_is_a_request_and_no_change_at_all_is_none(pair):
    pair.shop.woodlot("new", "paging", "--also", "../api")
    shop, api = pair.feature()
    assert "nothing has changed" in shop.refuses("ready", "-m", "Add paging")

    api.write("notes.md", "x\n")
    shop.woodlot("ready", "-m", "Add notes")
    assert [each["changed"] for each in shop.request()["repositories"]] == [False, True]

    shop_before, _ = pair.tips()
    shop.approve()
    shop.woodlot("merge", "--clean")
    assert pair.tips()[0] == shop_before and pair.api.read("notes.md") == "x\n"
    assert pair.shop.branches() == pair.api.branches() == ["main"]


def test_the_evidence_covers_every_repository(pair):
    evidence.shop(pair.api)
    shop, api = pair.new()
    api.write("tests/test_prices.py", evidence.TESTS.replace("test_discount", "discount"))
    shop.woodlot("ready", "-m", "Add paging")

    findings = evidence.findings(shop.json("evidence"))
    assert ("tests-no-longer-run", "../api/tests/test_prices.py") in [finding[:2] for finding in findings]
    assert shop.show()["findings"] == len(findings)


@pytest.mark.parametrize("where", ["worktree", "main checkout"])
def test_the_absolute_path_of_another_repository_is_refused(pair, where):
    shop, api = pair.new()
    folder = api.root if where == "worktree" else pair.api.root
    (shop.root / "version").symlink_to(folder / "version")
    assert f"the path of the {where} of api" in shop.refuses("ready", "-m", "Add paging")
