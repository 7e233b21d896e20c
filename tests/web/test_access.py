"""Whoever reaches the page can approve code."""

import json
import re
import sys
import time

import pytest

from support.waiting import until
from support.web import Web
from woodlot.model.errors import NotPermitted
from woodlot.operations.core.context import Context, Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.pairing import Pairing
from woodlot.store.home import Home
from woodlot.web.all_routes import ROUTES


@pytest.mark.quick
def test_every_route_needs_a_token_and_a_known_host_and_origin(project, world):
    login = project.in_review("login", {"form.py": "v1\n"})
    web, before = Web(project, "--allow-host", "desk.example"), world.registry()
    body = json.dumps({"name": "login", "request": login.record["review"]["tree"]})
    everything = [
        *ROUTES,
        ("GET", "stream"),
        ("POST", "dev-link"),
        ("GET", "nothing"),
        ("DELETE", "list"),
        ("GET", "pair/../list"),
    ]
    assert len(everything) > 35
    for method, route in everything:
        for header in (
            {},
            {"Authorization": "Bearer wrong"},
            {"Authorization": f"Bearer {web.started['pairing']}"},
        ):
            assert web.call(method, f"/api/{route}?name=login", body, **header).status == 401, route

    web.paired()
    foreign = [
        {"Host": f"evil.example:{web.port}"},
        {"Host": f"127.0.0.1:{web.port + 1}"},
        *(
            {"Origin": origin}
            for origin in ("https://evil.example", f"http://127.0.0.1:{web.port + 1}", "null")
        ),
    ]
    for method, path in [
        ("GET", "/"),
        ("POST", "/api/pair"),
        *((method, f"/api/{route}") for method, route in everything),
    ]:
        assert {web.call(method, path, body, **headers).status for headers in foreign} == {403}, path
    assert world.registry() == before
    for headers in ({"Origin": web.url}, {"Host": "desk.example", "Origin": "https://desk.example"}):
        assert web.call("GET", "/api/list", **headers).status == 200

    for path in ("/", "/page/main.js", "/api/list", "/nothing"):
        headers = web.call("GET", path).headers
        assert "default-src 'none'" in headers["content-security-policy"] and "unsafe-" not in str(headers)
        assert not re.search("(?i)set-cookie|access-control", str(headers))
    assert web.call("GET", "/page/../app.py").status == 404


@pytest.mark.quick
def test_a_code_works_once_and_its_token_until_it_expires_or_is_forgotten(project, world):
    web = Web(project)
    code = web.started["pairing"]
    web.token = web.post("pair", code=code.lower().replace("-", " "))["token"]
    web.post("pair", 401, code=code)
    stored = world.fleet / "web-tokens.json"
    secrets = (web.token.encode(), code.encode())
    assert not any(
        secret in file.read_bytes() for file in world.home.rglob("*") if file.is_file() for secret in secrets
    )
    [expiry] = json.loads(stored.read_text()).values()
    assert 29.9 < (expiry - time.time()) / 86400 <= 30 and stored.stat().st_mode & 0o077 == 0
    web.stop()

    again = Web(project, port=web.port)
    assert "running already" in project.refuses("web", "--port", web.port)
    again.token = web.token
    stream = again.call("GET", "/api/stream")
    assert stream.readline().startswith(b"data: ")
    assert project.json("web", "--forget") == {"forgotten": 1}
    again.get("list", 401)
    assert b"data" not in stream.read()

    again.paired().get("list")
    stored.write_text(json.dumps(dict.fromkeys(json.loads(stored.read_text()), time.time() - 1)))
    again.get("list", 401)


def test_guesses_are_limited_and_a_new_or_old_code_ends_the_last(project, world):
    web = Web(project)
    latest = web.another_code()["pairing"]
    for wrong in (web.started["pairing"], "", "A" * 12, 7, None):
        web.post("pair", 401, code=wrong)
    web.post("pair", 429, code=latest)
    door = Pairing(Fleet(Context(Origin.PERSON, "web", Home(world.fleet), world.env, None)))
    with pytest.raises(NotPermitted):
        door.pair(door.new_code(seconds=-1))


def test_only_a_person_starts_it_and_only_loopback_goes_without_a_warning(project, world):
    for args in (["web"], ["web", "--forget"], ["demo", "--web"]):
        assert "needs a person" in project.refuses(*args, env={"CLAUDECODE": "1"})
    call = {
        "home": str(world.fleet),
        "cwd": None,
        "route": "approve",
        "arguments": {"name": "login", "request": "x"},
        "key": "",
    }
    project.in_review("login", {"form.py": "v1\n"})
    said = world.run(
        sys.executable, "-m", "woodlot.web.worker", stdin=json.dumps(call), env={"CLAUDECODE": "1"}
    ).stdout
    assert "needs a person" in said
    web = Web(project, "--host", "0.0.0.0")
    web.process.terminate()
    assert "nothing here is encrypted" in web.process.stderr.read()


def test_at_a_terminal_it_shows_a_link_and_a_qr_code_and_opens_the_browser_with_another_code(project, world):
    opener = project.write(
        world.bin / "opener", f'#!/bin/sh\necho "$1" > {world.root}/opened', executable=True
    )
    terminal = world.terminal(f"env BROWSER={opener} woodlot web --port 0", project.root)
    screen = terminal.shows("Enter makes another")
    [link] = re.findall(r"http://127.0.0.1:\d+/#pair=[\w-]+", screen)
    opened = until(lambda: (world.root / "opened").exists() and (world.root / "opened").read_text().strip())
    assert "▄" in screen and opened != link and opened.partition("#")[0] == link.partition("#")[0]
    terminal.press("Enter")
    terminal.shows("Enter makes another", times=2)
    terminal.press("C-c")
    terminal.shows("[exit 0]")


def test_it_grants_nothing_more_and_refuses_bad_input_in_the_commands_words(project, world, model):
    web = Web(project).paired()
    stranger = world.project("stranger")
    for more in ({"unattended": True}, {"args": ["--yolo"]}, {"yes": True}, {"noConfine": True}):
        assert web.post("spawn", 400, text="A task", **more)["kind"] == "bad_input"
    web.post("spawn", 404, text="A task", repo=str(stranger.root))
    project.write(".agents/.worktree-config.toml", 'setup_script = "touch ran"')
    assert "nobody has accepted" in web.post("spawn", 403, text="A task")["error"]
    for route in ("run", "trust", "attach", "edit"):
        web.post(route, 404, name="login")

    assert web.get("show", 404, name="nothing") == project.json("show", "nothing", code=1)
    web.get("approve", 405, name="login")
    web.get("files", 400, name="login", old="--output=x", new="a" * 40)
    web.get("show", 400, name="a\0b")
    for body in ("", "[]", "{", "[" * 100_000, b"\xff"):
        assert web.call("POST", "/api/comment", body).status == 400
    assert web.call("POST", "/api/comment", json.dumps({"text": "x" * 1_000_000})).status == 413
    assert project.json("list") == []
