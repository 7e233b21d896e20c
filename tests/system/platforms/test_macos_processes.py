"""On macOS psutil fails for some processes, hides others' environments, and may be forbidden altogether."""

import os
import signal
import sys

import psutil
import pytest

from support.waiting import until


@pytest.fixture
def forks_jobs():
    return False


def inject(world, faults):
    (world.home / "psutil-faults").write_text(faults)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def last_pid(file):
    return int(file.read_text().split()[-1])


def test_the_main_job_goes_on_and_leaves_nothing_running(project, world, as_macos):
    inject(world, "strangers environments")
    servers, strays = world.root / "servers", world.root / "strays"
    project.configure(
        confine="never",
        setup_script=f"sleep 301 >/dev/null 2>&1 & echo $! >> {servers}",
        validation_command=f"sleep 302 >/dev/null 2>&1 & echo $! >> {strays}",
    )
    login = project.new("login", {"form.py": "v1\n"})
    server = last_pid(servers)

    login.woodlot("ready")
    assert has_ended(last_pid(strays))
    assert login.show()["processes"] == [{"pid": server, "command": "sleep 301"}]

    login.approve()
    project.woodlot("merge", "login")
    assert "form.py" in project.files_on("main")
    assert "not started by woodlot" not in project.output("clean", "login")
    pids = [int(pid) for file in (servers, strays) for pid in file.read_text().split()]
    assert [pid for pid in pids if not has_ended(pid)] == []


def test_abandon_ends_what_an_agent_left_in_the_background(project, world, as_macos):
    inject(world, "strangers environments")
    file = world.root / "pid"
    script = f"(nohup sleep 303 >/dev/null 2>&1 & echo $! > {file}); exec sleep 304"
    project.agent("login", script, settings={"confine": "never"})
    until(lambda: file.exists() and file.read_text())
    assert "not started by woodlot" not in project.output("abandon", "login")
    assert has_ended(last_pid(file))


@pytest.mark.skipif(sys.platform == "darwin", reason="on a Mac, no fault is injected")
def test_a_process_that_cannot_be_inspected_is_not_gone(project, world, as_macos):
    project.configure(confine="never", agents={"idle": {"command": ["sleep", "305"]}})
    login = project.spawn("login", "--agent", "idle")
    crashed = project.spawn("crashed", "--agent", "idle")
    project.woodlot("spawn", "next", "--agent", "idle", "--after", "login")
    until(lambda: crashed.record["agent"].get("process") and login.record["agent"].get("process"))
    os.kill(crashed.record["agent"]["process"]["pid"], signal.SIGKILL)
    until(lambda: crashed.record["status"] == "crashed")
    lock = project.root / ".git/worktrees/login/index.lock"
    lock.touch()
    os.utime(lock, (1, 1))

    inject(world, "sandbox")
    states = {row["name"]: row["state"] for row in project.json("list")}
    assert states == {"login": "running", "crashed": "crashed", "next": "queued"}
    project.woodlot("doctor", "--fix", "--yes", code=None)
    assert lock.exists()
