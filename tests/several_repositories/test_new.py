"""Making a feature across repositories."""

import pytest

from support.project import CONFIG, Folder


def test_each_repository_gets_its_own_branch_set_up_and_ports_and_the_worktrees_lie_as_the_checkouts_do(
    pair, world
):
    sdk = world.project("libraries/my-sdk", branch="trunk")
    report = 'echo "$WOODLOT_API_PATH $WOODLOT_MY_SDK_SERVER_PORT $(cat ../api/built)" > seen'
    pair.configure(shop={"setup_script": report}, api={"setup_script": "echo yes > built"})

    pair.shop.woodlot("new", "paging", "--also", "../api", "--also", sdk.root)

    shop, api = pair.feature()
    repositories = shop.show()["repositories"]
    assert [(each["name"], each["target"]) for each in repositories] == [
        ("shop", "main"),
        ("api", "main"),
        ("my-sdk", "trunk"),
    ]
    assert (shop.root / "../api").resolve() == api.root != pair.api.root
    assert (
        Folder(world, shop.root / "../libraries/my-sdk").git("branch", "--show-current")
        == repositories[2]["branch"]
    )
    assert len({each["ports"]["server"] for each in repositories}) == 3
    assert shop.read("seen") == f"{api.root} {repositories[2]['ports']['server']} yes\n"

    for folder in (pair.shop, pair.api, sdk, api):
        assert [row["name"] for row in folder.json("list")] == ["paging"]
    assert pair.shop.woodlot("path", "api:paging").stdout == f"{api.root}\n"
    assert [checkout.status() for checkout in (pair.shop, pair.api, sdk)] == ["", "", ""]


def test_the_setting_is_the_default_once_it_is_accepted_and_alone_overrides_it(pair):
    pair.shop.commit({CONFIG: 'also = ["../api"]\n'})
    assert "../api" in pair.shop.refuses("new", "paging")
    pair.shop.woodlot("trust")

    assert len(pair.shop.new("paging").show()["repositories"]) == 2
    assert pair.shop.new("typo", {}, "--alone").show()["repositories"] == []
    assert pair.api.branches() == ["main", pair.shop.feature("paging").record["branch"]]


def test_bad_input_is_refused_and_leaves_nothing_in_any_repository(pair, world):
    shop, api = pair.shop, pair.api
    (world.root / "plain").mkdir()
    (api.root / "source").mkdir()
    world.project("api/vendored")
    (world.root / "link").symlink_to(api.root)
    world.project("unaccepted", {CONFIG: 'setup_script = "touch ~/ran"\n'})
    world.project("by-pr", {CONFIG: 'land = "pr"\n'})
    world.project("taken").git("branch", "worktree-paging")

    refusals = {
        ("--also", "../missing"): "there is no folder ../missing",
        ("--also", "../plain"): "not in a git repository",
        ("--also", "../api/source"): "is only a folder in the repository",
        ("--also", "../link"): "would be in the feature twice",
        ("--also", "."): "would be in the feature twice",
        ("--also", "../api/vendored"): "is inside",
        ("--also", "../taken"): "in taken: the branch worktree-paging exists already",
        ("--also", "../unaccepted"): "nobody has accepted",
        ("--also", "../by-pr"): "lands in one way",
    }
    for flags, cause in refusals.items():
        assert cause in shop.refuses("new", "paging", "--also", "../api", *flags)
    assert "cannot run on a host" in shop.refuses(
        "spawn", "paging", "Do it", "--also", "../api", "--host", "box"
    )

    assert shop.json("list", "--all") == [] and not (world.home / "ran").exists()
    assert shop.branches() == api.branches() == ["main"]
    assert not list(world.root.glob("*.worktrees"))


def test_a_failed_set_up_in_one_repository_names_it_and_can_be_tried_again(pair, world):
    pair.api.configure(setup_script="test -e ~/mended")
    assert "api: " in pair.shop.refuses("new", "paging", "--also", "../api")

    (world.home / "mended").touch()
    pair.shop.woodlot("advance", "paging")
    assert [member.phase for member in pair.feature()] == ["implementing", "implementing"]


@pytest.mark.parametrize(
    "arguments", [("child", "--base", "paging"), ("child", "--base", "solo", "--also", "../api")]
)
def test_it_cannot_be_part_of_a_stack(pair, arguments):
    if "solo" in arguments:
        pair.shop.in_review("solo", {"solo.py": "x\n"})
    else:
        pair.in_review()
    assert "across repositories" in pair.shop.refuses("new", *arguments)


def test_repositories_whose_folders_have_one_name_are_told_apart_by_their_paths(world):
    first, second = world.project("x/app"), world.project("y/app")
    first.woodlot("new", "paging", "--also", second.root)
    assert first.woodlot("path", "y/app:paging").stdout.endswith("/paging/y/app\n")
