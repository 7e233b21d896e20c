"""Trying a feature."""

import json
import re
import socket
from urllib.request import ProxyHandler, build_opener

import pytest

from support.waiting import until

SERVE = 'exec python3 -m http.server --bind 127.0.0.1 "$PORT"'
BIND = 'import os, socket; socket.socket().bind(("127.0.0.1", int(os.environ["PORT"])))'


def fetch(url):
    with build_opener(ProxyHandler({})).open(url, timeout=10) as response:
        return response.read().decode()


def listening(feature):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", feature.record["ports"]["server"])) == 0


def servers(world):
    return [found for found, words in world.command_lines().items() if "http.server" in words]


def test_it_serves_the_features_files_until_it_is_stopped_or_removed(project, world):
    project.configure(
        dev_command=SERVE,
        validation_command=f"python3 -c '{BIND}'",
    )
    login = project.in_review("login", {"page.txt": "hello\n", "stray": "x\n"})
    project.lease_port("login")
    url = project.json("dev", "login")["url"]
    assert (
        url == f"http://localhost:{login.record['ports']['server']}" and fetch(f"{url}/page.txt") == "hello\n"
    )
    assert project.woodlot("dev", "login").stdout == f"{url}\n" and len(servers(world)) == 1
    assert login.show()["devUrl"] == login.request()["devUrl"] == url
    assert project.json("drop", "login", "stray")["review"]["passed"]  # though the server has its port

    assert project.json("dev", "login", "--stop")["url"] is None and not listening(login)
    assert "no dev server" in project.output("dev", "login", "--stop") and login.show()["devUrl"] is None
    project.woodlot("dev", "login")
    project.woodlot("abandon", "login")
    assert not servers(world)


@pytest.mark.toolchain
def test_a_dev_script_is_detected_and_an_agent_in_a_sandbox_may_start_its_own(project, world):
    for program in ("node", "npm"):
        world.provide(program)
    project.configure(setup_script="")
    holder = {"CLAUDE_CODE_SESSION_ID": "one"}
    server = "require('http').createServer((_, out) => out.end('up')).listen(process.env.PORT, 'localhost')"
    manifest = json.dumps({"scripts": {"dev": "node server.js"}})
    login = project.new("login", {"package.json": manifest, "server.js": server}, env=holder)
    project.new("other")
    project.lease_port("login")
    assert "holds login" in project.refuses("dev", "other", env=holder)
    confined = holder | {"WOODLOT_CONFINED": "1"}
    asking = project.start("dev", "login", env=confined)
    until(lambda: project.woodlot("sync") and asking.poll() is not None)
    assert fetch(asking.stdout.read().strip()) == "up"
    project.woodlot("dev", "login", "--stop", env=holder)
    assert not listening(login)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("printf 'no \\033[31mmodule'; exit 3", "exited before it answered\n.*no module.*code 3"),
        (
            "exec python3 -m http.server --bind 127.0.0.1 0",
            r"did not listen on port \d+ within 3 s, but on \d+",
        ),
        (None, "set dev_command"),
    ],
)
@pytest.mark.parametrize("forks_jobs", [False])  # the script must descend from its command
def test_a_server_that_does_not_come_up_is_an_error_and_leaves_nothing(project, world, command, cause):
    project.configure(**{"dev_command": command} if command else {})
    project.new("login")
    project.lease_port("login")
    assert re.search(cause, project.refuses("dev", "login", "--timeout", "3"), re.DOTALL)
    assert not servers(world)


def test_another_program_on_its_port_is_not_taken_for_it(project):
    project.configure(dev_command=SERVE)
    project.new("login")
    with socket.create_server(("127.0.0.1", project.lease_port("login"))):
        assert "something else is listening" in project.refuses("dev", "login")


def test_a_dev_command_that_nobody_has_accepted_does_not_run(project):
    project.new("login")
    project.write(".agents/.worktree-config.toml", 'dev_command = "touch ~/ran"\n')
    assert "woodlot trust" in project.refuses("dev", "login") and not (project.world.home / "ran").exists()


def test_show_has_the_server_of_each_repository(project, world):
    api = world.project("api")
    api.configure(dev_command=SERVE)
    project.new("paging", None, "--also", "../api")
    project.lease_port("api:paging")
    url = project.json("dev", "api:paging")["url"]

    assert [each["devUrl"] for each in project.json("show", "paging")["repositories"]] == [None, url]
    assert url in project.output("show", "paging")
