"""Hosts that are away, lines that drop, and hosts that are not fit."""

import json

import pytest
from playwright.sync_api import expect

import woodlot
from support.releases import FIRST_RELEASE, install_release
from support.waiting import until
from support.web import Web, chromium, paired_page
from woodlot.system import locks


def test_a_frozen_host_is_unreachable_with_its_last_state_and_never_crashed(desk, project, box, world):
    desk.spawn("login"), project.new("here")
    assert project.json("show", "login")["state"] == "running"
    box.line.freeze()
    rows = {row["name"]: row for row in project.json("list")}
    assert (rows["login"]["state"], rows["login"]["lastState"]) == ("unreachable", "running")
    assert "did not answer within 1.8 s" in rows["login"]["reason"] and rows["here"]["state"] == "in progress"
    box.line.restore()
    assert project.json("show", "login")["state"] == "running"
    assert "crashed" not in {event["event"] for event in world.events()}

    box.world.run("kill", "-9", box.record("login")["agent"]["process"]["pid"])
    until(lambda: desk.twin("login")["status"] == "crashed")  # only the host says so


def test_a_spawn_that_is_cut_off_is_finished_by_a_repeat(desk, project, box, world):
    desk.configure(hooks={"post_created": "touch ~/made; until test -e ~/go; do sleep 0.1; done"})
    spawn = ["spawn", "Add a login form", "--host", "box", "--agent", "sh"]
    box.line.cut()
    assert "box cannot be reached" in project.refuses(*spawn) and project.json("list") == []
    box.line.restore()

    spawning = project.start(*spawn)
    until(lambda: box.home.has("made"))
    box.line.cut()
    assert "run the same command again" in spawning.communicate()[1]
    assert "is taken" in project.refuses("new", "add-login-form")  # or the host's agent would be orphaned
    box.home.write("go", "")
    until(lambda: box.record("add-login-form")["lifecycle"] in ("created", "implementing"))
    box.line.restore()
    project.woodlot(*spawn)

    assert list(world.registry()["features"]) == list(box.world.registry()["features"]) == ["add-login-form"]
    until(lambda: project.json("show", "add-login-form")["state"] == "running")
    assert project.json(*spawn)["name"] == "add-login-form-2"


def test_feedback_and_a_removal_wait_for_the_host_and_arrive_once(desk, project, box):
    desk.in_review("login", {"form.py": "v1"})
    cart = desk.approved("cart", {"cart.py": "v1"})
    project.json("review", "login")
    box.line.cut()
    assert "it will hear of this" in project.said("revise", "login", "-m", "Call it v2")
    assert "once box confirms" in project.said("abandon", "cart")
    assert "half removed" in project.refuses("merge", "cart")
    assert [desk.row(name)["lastState"] for name in ("login", "cart")] == ["sent back", "being removed"]
    assert "box cannot be reached" in project.woodlot("doctor", code=1).stdout
    box.line.restore()

    assert desk.heard("login", "Call it v2").count("Call it v2") == 1
    until(lambda: desk.twin("cart")["status"] == "abandoned" and not desk.twin("login")["owed"])
    assert box.record("login")["lifecycle"] == "implementing" and not cart.root.exists()


def test_a_message_that_is_cut_off_is_not_doubled_by_a_repeat(desk, project, box):
    desk.spawn("login")
    lock = box.world.fleet / "features" / box.record("login")["woodlotId"] / "deliver.lock"
    with locks.lock(lock, "keeping the message from its agent"):
        sending = project.start("send", "login", "Hello")
        until(lambda: box.record("login")["outbox"])
        box.line.cut()
        assert sending.wait() == 1
    desk.heard("login", "Hello")
    box.line.restore()
    for text in ("Hello", "Bye"):
        project.woodlot("send", "login", text)
    assert desk.heard("login", "Bye").count("Hello") == 1

    box.line.cut()
    project.woodlot("abandon", "login")
    box.line.restore()
    assert project.json("restore", "login")["status"] == box.record("login")["status"] == "active"


@pytest.mark.browser
def test_a_review_without_the_host_shows_the_last_request_and_says_so(desk, project, box, world):
    there = desk.in_review("login", {"form.py": "v1", "stray": "x"})
    project.json("review", "login")
    (there.root / "stray").unlink()  # as a drop that was killed there leaves it
    box.line.cut()
    earlier = project.json("review", "login")
    assert len(earlier["files"]) == 2 and "the request that was last fetched" in earlier["warnings"][0]
    web = Web(project)
    with chromium(world.root) as browser, paired_page(browser, web) as page:
        page.goto(f"{web.url}/review?name=login")
        expect(page.get_by_text("the request that was last fetched")).to_be_visible()
    box.line.restore()
    latest = project.json("review", "login")
    assert [file["path"] for file in latest["files"]] == ["form.py"] and not latest.get("warnings")


def test_a_host_that_is_gone_for_good_can_be_removed(desk, project, box):
    desk.spawn("login")
    box.line.cut()
    assert "woodlot host list" in project.said("spawn", "cart", "--host", "auto", "--agent", "sh")
    project.woodlot("abandon", "cart")
    assert "woodlot abandon login" in project.refuses("host", "remove", "box")
    project.woodlot("abandon", "login")
    assert "never confirmed removing login" in project.said("host", "remove", "box")
    assert project.json("list") == [] and "woodlot host add box" in project.refuses("restore", "login")


def test_add_says_what_is_missing_and_how_to_install_it(project, box, world, tmp_path):
    add = ["host", "add", "box", "box"]
    (box.world.bin / "woodlot").rename(box.world.home / "my woodlot")
    error = project.refuses(*add, "--max-agents", "2")
    assert f"PATH is {box.world.bin}:" in error and "--max-agents=2 --woodlot PATH" in error
    old = install_release(FIRST_RELEASE, tmp_path / "release") / "woodlot"
    assert f"cannot work with the woodlot {woodlot.__version__} here" in project.refuses(
        *add, "--woodlot", old
    )
    assert json.loads(project.woodlot("host", "list", "--json").stdout) == []

    assert "no built-in agent is installed" in project.said(*add, "--woodlot", "~/my woodlot")
    error = project.refuses("spawn", "login", "--host", "box")
    assert "on box: claude is not installed" in error and f"PATH is {box.world.bin}:" in error
    assert project.json("list") == [] and project.git("for-each-ref", "refs/woodlot") == ""


def test_an_unknown_host_key_is_the_persons_to_accept(project, box, world):
    (box.world.root / "known").write_text("")
    (config := world.root / "ssh.conf").write_text(config.read_text().replace("Checking yes", "Checking ask"))
    assert "Host key verification failed" in project.refuses("host", "add", "box", "box")
    terminal = world.terminal("woodlot host add box box", project.root)
    terminal.shows("continue connecting")
    terminal.answer("yes")
    terminal.shows("Added box")


@pytest.mark.quick
def test_bad_names_and_destinations_are_refused(project):
    for args in (["auto", "x"], ["a/b", "x"], ["--", "box", "-oProxyCommand=x"], ["box", "-p 22 x"]):
        project.refuses("host", "add", *args)
    assert "woodlot host add" in project.refuses("spawn", "login", "--host", "auto")
    assert "woodlot host list" in project.refuses("host", "remove", "box")


@pytest.mark.parametrize("source", ["host", "remote"])
def test_a_fetch_outlasts_a_worktree_that_is_being_made(desk, project, world, source):
    origin = project.remote("origin")
    desk.spawn("login", {"form.py": "v1\n"}, "--base", "origin/main")
    newer = origin.git("commit-tree", "main^{tree}", "-p", "main", "-m", "Newer")
    origin.git("update-ref", "refs/heads/main", newer)
    half = project.root / ".git/worktrees/half"
    for name, text in (("HEAD", "0" * 40), ("gitdir", f"{world.root}/half/.git"), ("commondir", "../..")):
        project.write(half / name, f"{text}\n")
    finish = f'case "$*" in *fetch*) rm -r {half};; esac'
    world.wrap_git(f'$git "$@" && exit; code=$?; {finish}; exit $code')
    if source == "host":
        assert "+v1" in project.woodlot("diff", "login").stdout
    else:
        assert (
            "warning" not in project.said("update", "login")
            and project.git("rev-parse", "origin/main") == newer
        )
    assert not half.exists()


def test_a_push_outlasts_one_that_a_killed_command_left_under_way(desk, project, box):
    desk.spawn("login")
    late, clone = project.git("rev-parse", "main"), box.clone("login")
    project.commit({"newer": "x\n"})
    project.woodlot("update", "login")
    project.commit({"newest": "x\n"})
    # A push sends its first byte once it has heard where the host's branches are.
    arrive = f"mkdir ~/arrived && $git -C {clone.root} update-ref refs/heads/main {late}"
    relay = f'{{ dd bs=1 count=1 status=none; {arrive}; cat; }} | $git "$@"; exit'
    box.world.wrap_git(f'case "$*" in *receive-pack*) test -e ~/arrived || {{ {relay}; }};; esac')
    project.woodlot("update", "login")
    assert box.home.has("arrived") and clone.git("rev-parse", "main") == project.git("rev-parse", "main")
