"""Hosts that are away, lines that drop, and hosts that are not fit."""

import json

import pytest
from playwright.sync_api import expect

import woodlot
from support.releases import FIRST_RELEASE, install_release
from support.waiting import until
from support.web import Web, chromium, paired_page
from woodlot.system import locks


def test_a_frozen_host_is_unreachable_with_its_last_state_and_never_crashed(controller, project, host, world):
    controller.spawn("login"), project.new("here")
    assert project.json("show", "login")["state"] == "running"
    host.network.freeze()
    rows = {row["name"]: row for row in project.json("list")}
    assert (rows["login"]["state"], rows["login"]["lastState"]) == ("unreachable", "running")
    assert "did not answer within 1.8 s" in rows["login"]["reason"] and rows["here"]["state"] == "in progress"
    host.network.restore()
    assert project.json("show", "login")["state"] == "running"
    assert "crashed" not in {event["event"] for event in world.events()}

    host.world.run("kill", "-9", host.record("login")["agent"]["process"]["pid"])
    until(lambda: controller.local_record("login")["status"] == "crashed")  # only the host says so


def test_a_spawn_that_is_cut_off_is_finished_by_a_repeat(controller, project, host, world):
    controller.configure(hooks={"post_created": "touch ~/made; until test -e ~/go; do sleep 0.1; done"})
    spawn = ["spawn", "Add a login form", "--host", "box", "--agent", "sh"]
    host.network.cut()
    assert "box cannot be reached" in project.refuses(*spawn) and project.json("list") == []
    host.network.restore()

    spawning = project.start(*spawn)
    until(lambda: host.home.has("made"))
    host.network.cut()
    assert "run the same command again" in spawning.communicate()[1]
    assert "is taken" in project.refuses("new", "add-login-form")  # or the host's agent would be orphaned
    host.home.write("go", "")
    until(lambda: host.record("add-login-form")["lifecycle"] in ("created", "implementing"))
    host.network.restore()
    project.woodlot(*spawn)

    assert list(world.registry()["features"]) == list(host.world.registry()["features"]) == ["add-login-form"]
    until(lambda: project.json("show", "add-login-form")["state"] == "running")
    assert project.json(*spawn)["name"] == "add-login-form-2"


def test_feedback_and_a_removal_wait_for_the_host_and_arrive_once(controller, project, host):
    controller.in_review("login", {"form.py": "v1"})
    cart = controller.approved("cart", {"cart.py": "v1"})
    project.json("review", "login")
    host.network.cut()
    assert "it will hear of this" in project.output("revise", "login", "-m", "Call it v2")
    assert "once box confirms" in project.output("abandon", "cart")
    assert "half removed" in project.refuses("merge", "cart")
    assert [controller.row(name)["lastState"] for name in ("login", "cart")] == ["sent back", "being removed"]
    assert "box cannot be reached" in project.woodlot("doctor", code=1).stdout
    host.network.restore()

    assert controller.wait_for_message("login", "Call it v2").count("Call it v2") == 1
    until(
        lambda: (
            controller.local_record("cart")["status"] == "abandoned"
            and not controller.local_record("login")["owed"]
        )
    )
    assert host.record("login")["lifecycle"] == "implementing" and not cart.root.exists()


def test_a_message_that_is_cut_off_is_not_doubled_by_a_repeat(controller, project, host):
    controller.spawn("login")
    lock = host.world.fleet / "features" / host.record("login")["woodlotId"] / "deliver.lock"
    with locks.lock(lock, "keeping the message from its agent"):
        sending = project.start("send", "login", "Hello")
        until(lambda: host.record("login")["outbox"])
        host.network.cut()
        assert sending.wait() == 1
    controller.wait_for_message("login", "Hello")
    host.network.restore()
    for text in ("Hello", "Bye"):
        project.woodlot("send", "login", text)
    assert controller.wait_for_message("login", "Bye").count("Hello") == 1

    host.network.cut()
    project.woodlot("abandon", "login")
    host.network.restore()
    assert project.json("restore", "login")["status"] == host.record("login")["status"] == "active"


@pytest.mark.browser
def test_a_review_without_the_host_shows_the_last_request_and_says_so(controller, project, host, world):
    there = controller.in_review("login", {"form.py": "v1", "stray": "x"})
    project.json("review", "login")
    (there.root / "stray").unlink()  # as a drop that was killed there leaves it
    host.network.cut()
    earlier = project.json("review", "login")
    assert len(earlier["files"]) == 2 and "the request that was last fetched" in earlier["warnings"][0]
    web = Web(project)
    with chromium(world.root) as browser, paired_page(browser, web) as page:
        page.goto(f"{web.url}/review?name=login")
        expect(page.get_by_text("the request that was last fetched")).to_be_visible()
    host.network.restore()
    latest = project.json("review", "login")
    assert [file["path"] for file in latest["files"]] == ["form.py"] and not latest.get("warnings")


def test_a_host_that_is_gone_for_good_can_be_removed(controller, project, host):
    controller.spawn("login")
    host.network.cut()
    assert "woodlot host list" in project.output("spawn", "cart", "--host", "auto", "--agent", "sh")
    project.woodlot("abandon", "cart")
    assert "woodlot abandon login" in project.refuses("host", "remove", "box")
    project.woodlot("abandon", "login")
    assert "never confirmed removing login" in project.output("host", "remove", "box")
    assert project.json("list") == [] and "woodlot host add box" in project.refuses("restore", "login")


def test_add_says_what_is_missing_and_how_to_install_it(project, host, world, tmp_path):
    add = ["host", "add", "box", "box"]
    (host.world.bin / "woodlot").rename(host.world.home / "my woodlot")
    error = project.refuses(*add, "--max-agents", "2")
    assert f"PATH is {host.world.bin}:" in error and "--max-agents=2 --woodlot PATH" in error
    old = install_release(FIRST_RELEASE, tmp_path / "release") / "woodlot"
    assert f"cannot work with the woodlot {woodlot.__version__} here" in project.refuses(
        *add, "--woodlot", old
    )
    assert json.loads(project.woodlot("host", "list", "--json").stdout) == []

    assert "no built-in agent is installed" in project.output(*add, "--woodlot", "~/my woodlot")
    error = project.refuses("spawn", "login", "--host", "box")
    assert "on box: claude is not installed" in error and f"PATH is {host.world.bin}:" in error
    assert project.json("list") == [] and project.git("for-each-ref", "refs/woodlot") == ""


def test_an_unknown_host_key_is_the_persons_to_accept(project, host, world):
    (host.world.root / "known").write_text("")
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
def test_a_fetch_outlasts_a_worktree_that_is_being_made(controller, project, world, source):
    origin = project.remote("origin")
    controller.spawn("login", {"form.py": "v1\n"}, "--base", "origin/main")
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
            "warning" not in project.output("update", "login")
            and project.git("rev-parse", "origin/main") == newer
        )
    assert not half.exists()


def test_a_push_outlasts_one_that_a_killed_command_left_under_way(controller, project, host):
    controller.spawn("login")
    late, clone = project.git("rev-parse", "main"), host.clone("login")
    project.commit({"newer": "x\n"})
    project.woodlot("update", "login")
    project.commit({"newest": "x\n"})
    # A push sends its first byte once it has heard where the host's branches are.
    arrive = f"mkdir ~/arrived && $git -C {clone.root} update-ref refs/heads/main {late}"
    relay = f'{{ dd bs=1 count=1 status=none; {arrive}; cat; }} | $git "$@"; exit'
    host.world.wrap_git(f'case "$*" in *receive-pack*) test -e ~/arrived || {{ {relay}; }};; esac')
    project.woodlot("update", "login")
    assert host.home.has("arrived") and clone.git("rev-parse", "main") == project.git("rev-parse", "main")


def test_a_git_that_is_killed_just_after_a_merge_leaves_no_lock_in_the_way(controller, project, world):
    controller.spawn("login", {"form.py": "v1\n"})
    project.woodlot("ready", "login")
    project.woodlot("approve", "login", "--request", project.json("review", "login")["request"])
    approved = controller.local_record("login")["approval"]["commit"]
    world.kill_git_once(f"update-ref*given/{approved}*", first='touch "$GIT_DIR/$2.lock"')

    assert "was killed" in project.output("merge", "login")
    project.woodlot("clean", "login")

    assert not list(project.root.glob(".git/refs/**/*.lock"))
