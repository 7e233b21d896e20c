"""The API mirrors the commands."""

import json
import socket
import subprocess
import urllib.request
from contextlib import suppress

import pytest
import tomli_w

from support.requirements import find_server
from support.scripted_model import bash
from support.waiting import until
from support.web import Web
from support.world import CHECKOUT


def test_it_gives_what_the_commands_give_and_a_get_changes_nothing(project, world):
    project.configure(validation_command="true")
    login = project.in_review("login", {"form.py": "v1\n", "caf\udce9.txt": "x\n"})
    web, before = Web(project).paired(), world.registry()
    got = {
        route: web.get(route, name="login")
        for route in ("show", "diff", "log", "history", "comment", "review")
    }
    assert web.get("list") == project.json("list") and world.registry() == before
    assert got == {route: project.json(route, "login") for route in got}

    login.write("form.py", "v2\n")
    assert web.post("review", name="login")["request"] != got["review"]["request"]
    assert web.post("approve", 409, name="login", request=got["review"]["request"])["kind"] == "conflict"
    assert web.post("merge", 409, name="login") == project.json("merge", "login", code=1)
    assert web.post("approve", name="login", request=login.request()["request"])["state"] == "approved"
    assert [row["state"] for row in web.post("merge", name="login", clean=True)] == ["cleaned"]
    ways = {deed["action"]: deed["actor"] for deed in project.json("history", "login")}
    assert {(ways[action]["kind"], ways[action]["via"]) for action in ("approve", "merge", "clean")} == {
        ("person", "web")
    }


def test_a_file_that_is_named_like_a_line_of_another_is_dropped_itself(project):
    login = project.in_review("login", {"form.py": "v1\n", "form.py:1": "a stray copy\n"})
    Web(project).paired().post("drop", name="login", path="form.py:1")
    assert login.has("form.py") and not login.has("form.py:1")


def test_a_merge_shows_its_progress_and_outlives_the_server(project, world):
    project.configure(validation_command="echo at it; while [ -e ~/hold ]; do sleep 0.1; done; echo done")
    project.approved("login", {"form.py": "v1\n"})
    (world.home / "hold").touch()
    web = Web(project).paired()
    with socket.create_connection(("127.0.0.1", web.port)) as line:
        head = (
            f"POST /api/merge HTTP/1.1\r\nHost: 127.0.0.1:{web.port}\r\nAuthorization: Bearer {web.token}\r\n"
        )
        line.sendall(f'{head}Content-Length: 17\r\n\r\n{{"name": "login"}}'.encode())
        stream = web.call("GET", "/api/stream")
        until(lambda: b"\\nat it" in stream.readline())
    web.process.terminate()
    web.process.wait(30)
    (world.home / "hold").unlink()
    project.woodlot("wait", "login", "--state", "merged", "--timeout", "60")


@pytest.mark.quick
def test_colours_and_marked_words_join_up_to_each_line(project):
    project.commit({"a.py": 'def f():\n    return "old 🦉"  # note\n'})
    request = project.in_review("login", {"a.py": 'def f():\n    return "new 🦉"  # note\u202e\n'}).request()
    web, between = (
        Web(project).paired(),
        {"name": "login", "old": request["baseCommit"], "new": request["tree"]},
    )
    [file] = web.get("files", **between)
    marks = web.get("marks", **between, file=0, start=0, stop=9)
    assert ["".join(text for text, _ in pieces) for pieces in marks] == [line[1] for line in file["lines"]]
    assert (
        ["def", "keyword"] in marks[0]
        and ["old", "string word"] in marks[1]
        and "\u202e" not in file["lines"][2][1]
    )


@pytest.mark.server
def test_a_real_ntfy_gets_the_question_and_a_link_past_a_service_that_hangs(project, world, model):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    ntfy = find_server("ntfy", f"{CHECKOUT}/.servers/bin:/usr/bin")
    unlimited = (
        "--visitor-request-limit-burst=100000"  # or the polling below would use up what a sender may ask
    )
    world.start(ntfy, "serve", "--listen-http", f"127.0.0.1:{port}", unlimited, stderr=subprocess.DEVNULL)

    def received():
        with (
            suppress(OSError),
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://127.0.0.1:{port}/desk/json?poll=1"
            ) as reply,
        ):
            return [*map(json.loads, reply), None]

    until(received)
    with socket.create_server(("127.0.0.1", 0)) as hanging:
        urls = [f"ntfy://127.0.0.1:{at}/desk?mode=private" for at in (hanging.getsockname()[1], port)]
        settings = {"notify_urls": urls, "web_url": "https://desk.example", "notify_command": "touch ~/told"}
        project.write(world.fleet / "config.toml", tomli_w.dumps(settings))
        project.spawn("login", model.cue(bash("python3 -c 'print()'")), "--", "--permission-mode", "default")
        message = until(
            lambda: next((one for one in (received() or [])[:-1] if "permission" in one["message"]), None)
        )
        assert (world.home / "told").exists()
    assert message["title"] == "woodlot: login" and "icon" not in message
    assert "python3 -c 'print()'" in message["message"]
    assert message["message"].endswith("https://desk.example/feature?name=login")


def test_a_repository_cannot_say_where_notifications_go(project):
    project.write(".agents/.worktree-config.toml", 'notify_urls = ["json://127.0.0.1:1"]')
    assert "may not set notify_urls" in project.refuses("new", "login")
