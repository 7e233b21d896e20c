"""When the job that serves the queue or the hosts keeps dying, the person is told."""

import json
from unittest.mock import Mock

import pytest

from support.waiting import until
from woodlot.operations.core.context import Context, Origin
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.wake import lock_purpose
from woodlot.operations.spawning import start
from woodlot.operations.supervisor import loop, watch_hosts
from woodlot.store.home import Home
from woodlot.system import locks


@pytest.fixture
def notices(project, world):
    file = world.root / "notices"
    file.touch()
    agents = {"sleeper": {"command": ["sleep", "600"]}}
    project.configure(agents=agents, notify_command=f'echo "$NOTIFY_MESSAGE" >> {file}')
    return lambda: file.read_text().splitlines()


@pytest.fixture
def fleet(world):
    return Fleet(Context(Origin.WOODLOT, "supervisor", Home(world.fleet), world.env, None))


@pytest.fixture
def supervise(fleet, monkeypatch):
    """Makes passes of a supervisor whose jobs are the given program. It holds the lock, so no other starts."""
    supervisor = loop.Supervisor(fleet)
    monkeypatch.setattr(loop, "_JOB_RETRY", 0)

    def passes_with(program):
        monkeypatch.setattr(loop, "job_command", lambda *_: [program])
        for _ in range(6):
            supervisor.make_pass()
            for job in supervisor.jobs.values():
                job.process.wait()

    with locks.lock(fleet.home.lock("supervisor"), lock_purpose()):
        yield passes_with


@pytest.mark.quick
def test_a_queue_whose_job_keeps_dying_says_so_once_until_it_recovers(project, notices, supervise):
    project.write("tasks.md", "- login: Add a form\n- cart: Add a cart\n")
    project.woodlot("spawn", "--from", "tasks.md", "--agent", "sleeper")

    supervise("false")

    for row in project.json("list"):
        assert row["needsPerson"] and "the job that starts queued work keeps dying" in row["reason"]
    [notice] = until(notices)
    assert notice.startswith("login: the job that starts queued work keeps dying")

    supervise("true")
    assert [row["needsPerson"] for row in project.json("list")] == [False, False]


@pytest.mark.quick
def test_a_bug_that_one_task_meets_holds_up_no_other(project, world, notices, fleet, supervise, monkeypatch):
    project.write("tasks.md", "- login: Add a form\n- cart: Add a cart\n")
    project.woodlot("spawn", "--from", "tasks.md", "--agent", "sleeper")
    world.expects_bug = True
    sound_start = start.start

    def start_with_a_bug(fleet, item):
        if item.name == "login":
            raise KeyError("oops")
        return sound_start(fleet, item)

    monkeypatch.setattr(start, "start", start_with_a_bug)
    start.work_the_queue(fleet)

    assert list(world.registry()["features"]) == ["cart"]
    assert "it could not start: a bug in woodlot" in project.json("show", "login")["reason"]
    assert "a bug in woodlot" in notices()[0]


@pytest.fixture
def on_a_host(project, world, notices):
    project.new("login")
    registry = world.registry()
    registry["features"]["login"]["host"] = "box"
    (world.fleet / "registry.json").write_text(json.dumps(registry))
    roster = {"deskId": "d", "hosts": {"box": {"name": "box", "destination": "box"}}}
    (world.fleet / "hosts.json").write_text(json.dumps(roster))
    project.write(world.bin / "ssh", "#!/bin/sh\nexit 255\n", executable=True)  # no host is called


def test_a_feature_on_a_host_says_when_the_job_that_follows_it_keeps_dying(
    project, notices, supervise, on_a_host
):
    supervise("false")

    [row] = project.json("list")
    assert row["needsPerson"] and "the job that follows box keeps dying" in row["reason"]
    [notice] = until(notices)
    assert notice.startswith("login: the job that follows box keeps dying")


def test_a_bug_in_following_one_host_is_reported_too(
    project, world, notices, fleet, supervise, on_a_host, monkeypatch
):
    world.expects_bug = True
    failures = [KeyError("oops")] * 3 + [KeyboardInterrupt]
    monkeypatch.setattr(watch_hosts, "connection_to", Mock(side_effect=failures))
    monkeypatch.setattr(watch_hosts, "_REST", 0)

    with pytest.raises(KeyboardInterrupt):
        watch_hosts._Watch(fleet, "box").run()

    assert "the job that follows box keeps dying" in project.json("list")[0]["reason"]
    assert len(until(notices)) == 1
