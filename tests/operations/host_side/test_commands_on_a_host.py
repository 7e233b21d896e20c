"""A feature on a host, by its name."""

import json
import random
import sys
import urllib.request

import pytest

from support.hosts import Host
from support.waiting import until
from support.web import Web


def test_the_daily_commands_work_by_name(controller, project, host):
    there = controller.spawn("login", {"form.py": "v1\n", "stray": "x\n"})
    project.new("here")
    assert {row["name"]: row["host"] for row in project.json("list")} == {"login": "box", "here": None}
    assert "HOST" in project.output("list") and str(there.root) in project.output("show", "login")
    assert "+v1" in project.woodlot("diff", "login").stdout and project.json("show", "login")["dirty"]
    words = ["it's", '"$HOME"', "a\\b\nc", "-x"]
    ran = project.woodlot(
        "run",
        "login",
        "--",
        "sh",
        "-c",
        'cat >in; printf "%s|" "$@" | tee out; exit 3',
        "sh",
        *words,
        stdin="hi",
        code=3,
    )
    assert (there.read("in"), ran.stdout) == ("hi", "|".join(words) + "|")
    project.woodlot("send", "login", "--", '- it\'s "quoted" $(x)')
    controller.wait_for_message("login", '- it\'s "quoted" $(x)')
    for verb in ("path", "open"):
        assert "is on box" in project.refuses(verb, "login")

    assert project.json("stop", "login")["state"] == "stopped"
    assert "woodlot resume login" in project.refuses("send", "login", "Hello")
    project.woodlot("resume", "--all")
    project.woodlot("ready", "login", "-m", "Add a form")
    dropped = project.output("drop", "login", "stray", "in", "out")
    assert [file["path"] for file in project.json("review", "login")["files"]] == [
        "form.py"
    ] and not there.has("stray")
    project.woodlot(*dropped.split("`woodlot ")[1].split("`")[0].split())
    assert there.has("stray") and project.json("checkpoints", "login")

    assert "has work that has not landed" in project.refuses("clean", "login")
    assert project.json("abandon", "login")["state"] == "abandoned" and not there.root.exists()
    assert project.json("restore", "login")["host"] == "box" and there.read("form.py") == "v1\n"
    assert project.json("doctor")["findings"] == []
    (there.root / there.git("rev-parse", "--git-path", "index")).write_text("damaged")
    assert project.json("show", "login")["next"] == "ssh box, and there: woodlot doctor --fix"


@pytest.mark.quick
def test_an_approved_feature_is_restored_with_its_approval(controller, project, host):
    controller.in_review("login", {"form.py": "v1\n"})
    project.woodlot("approve", "login", "--request", project.json("review", "login")["request"])
    project.woodlot("abandon", "login")
    assert project.json("restore", "login")["state"] == "approved"
    project.woodlot("merge", "login")
    assert project.read("form.py") == "v1\n"


def test_dev_forwards_its_port(controller, project, host):
    controller.configure(dev_command=f"exec {sys.executable} -m http.server --bind 127.0.0.1 $PORT")
    controller.spawn("login", {"page.txt": "from the box"})
    port = host.clone("login").lease_port("login")
    project.lease_port("login")
    url = project.json("dev", "login")["url"]
    assert str(port) not in url and project.json("show", "login")["devUrl"] == url
    assert (
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/page.txt").read()
        == b"from the box"
    )
    project.woodlot("dev", "login", "--stop")
    assert project.json("show", "login")["devUrl"] is None


def test_the_dashboard_and_the_web_page_show_it(controller, project, world):
    there = controller.in_review("login", {"form.py": "v1\n"})
    project.woodlot("send", "login", "On its screen")
    terminal = world.terminal("woodlot", project.root)
    assert "box" in terminal.shows("needs review")
    terminal.shows("On its screen")
    terminal.press("q")

    web = Web(project).paired()
    assert (
        web.get("repositories")[0]["hosts"] == ["box"]
        and "On its screen" in web.get("screen", name="login")["text"]
    )
    request = web.post("review", name="login")
    assert (
        web.get("files", name="login", old=request["baseCommit"], new=request["tree"])[0]["path"] == "form.py"
    )
    assert web.post("approve", name="login", request=request["request"], land=True)["state"] == "merged"
    assert project.read("form.py") == "v1\n" and there.status() == ""


def test_settings_travel_as_accepted_and_ignored_files_only_by_choice(controller, project, host, world):
    project.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    project.write(".env", "KEY=hunter2\n").chmod(0o600)
    (world.fleet / "config.toml").write_text(
        'notify_urls = ["json://hunter2"]\nsetup_script = "touch set-up"\n'
    )
    assert "without --copy-ignored" in project.output("spawn", "one", "--host", "box", "--agent", "sh")
    until(lambda: host.worktree("one").has("set-up"))
    assert world.run("grep", "-rl", "hunter2", host.world.home, code=1).stdout == ""
    (world.fleet / "config.toml").write_text("")

    project.woodlot("host", "add", "box", "box", "--copy-ignored")
    there = controller.spawn("two", {"form.py": "v1"})
    assert there.read(".env") == "KEY=hunter2\n" and (there.root / ".env").stat().st_mode & 0o777 == 0o600

    project.commit({".agents/.worktree-config.toml": 'validation_command = "touch ~/unaccepted"\n'})
    project.woodlot("update", "two"), there.woodlot("ready")
    assert not host.home.has("unaccepted")
    assert "nobody has accepted" in project.refuses("spawn", "three", "--host", "box")


def test_auto_takes_the_host_with_most_room_and_the_rest_wait(controller, project, host, world):
    other = Host(world, "other")
    try:
        project.woodlot("host", "add", "box", "box", "--max-agents", "1")
        project.woodlot("host", "add", "other", "other", "--max-agents", "2")
        assert project.json("spawn", "a", "--host", "auto", "--agent", "sh")["host"] == "other"
        project.write("TASKS.md", "- b: B (host: box)\n- c: C\n- d: D (host: box)\n- e: E (host: nowhere)\n")
        spawn = ["spawn", "--from", "TASKS.md", "--host", "auto", "--agent", "sh"]
        assert "line 4: there is no host called nowhere" in project.refuses(*spawn)
        project.write("TASKS.md", project.read("TASKS.md").rpartition("- e")[0])
        project.woodlot(*spawn)
        until(lambda: world.registry()["features"].get("c", {}).get("lifecycle"))
        assert [controller.local_record(name)["host"] for name in "bc"] == ["box", "other"]
        assert "waits for a place on box" in controller.row("d")["reason"]
        assert "box still has b, d" in project.refuses("host", "remove", "box")

        until(lambda: host.record("b")["lifecycle"] == "implementing")
        host.worktree("b").write("b.py", "x"), host.worktree("b").woodlot("ready")
        until(lambda: "d" in host.world.registry()["features"])
        assert "cannot be part of a stack" in project.refuses(
            "new", "child", "--base", "b"
        ) + project.refuses("spawn", "child", "--base", "b", "--agent", "sh")
        assert [row["maxAgents"] for row in json.loads(project.woodlot("host", "list", "--json").stdout)] == [
            1,
            2,
        ]
    finally:
        world.kill_everything()
        other.close()


def test_a_second_spawn_pushes_only_what_is_new(controller, project, host):
    project.commit({"large.bin": random.Random(1).randbytes(2_000_000)})
    controller.spawn("one")
    first = host.network.sent
    project.commit({"small.txt": "x"})
    assert controller.spawn("two").has("small.txt")
    assert first > 2_000_000 and host.network.sent - first < 100_000 and host.network.connections == 1
