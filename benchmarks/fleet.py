"""The supervisor with 50 agents, then the dashboard with 200 features."""

import os
import signal
import statistics
import time

from common import in_parallel, scratch_world

from support.waiting import until


def seconds_until(condition):
    started = time.perf_counter()
    while not condition():
        assert time.perf_counter() - started < 60
        time.sleep(0.02)
    return time.perf_counter() - started


def report(what, times):
    print(f"{what}: median {statistics.median(times):.2f} s, at most {max(times):.2f} s", flush=True)


def supervisor(world, project):
    features = in_parallel(lambda number: project.spawn(f"agent{number}", "--agent", "sleeper"), range(50))
    until(lambda: all(record["agent"]["process"] for record in world.registry()["features"].values()))
    time.sleep(3)
    [process] = [found for found in world.processes() if found.cmdline()[-1:] == ["supervise"]]
    print(
        f"idle supervisor: {process.cpu_percent(20):.1f}% of a core, {process.memory_info().rss / 1e6:.0f} MB"
    )
    runners = [
        found
        for found in world.processes()
        if found.cmdline()[-2:-1] == ["pane"] and "python" in found.name()
    ]
    print(
        f"a pane's runner: {statistics.median(found.memory_full_info().pss for found in runners) / 1e6:.0f} MB"
    )
    recorded, listed = [], []
    for number, feature in enumerate(features[:10]):
        os.kill(feature.record["agent"]["process"]["pid"], signal.SIGKILL)
        if number % 2:
            recorded.append(seconds_until(lambda feature=feature: feature.record["status"] == "crashed"))
        else:
            crashed = lambda n=number: sum(row["state"] == "crashed" for row in project.json("list")) > n
            listed.append(seconds_until(crashed))
        time.sleep(1.5)
    report("a crash is recorded", recorded)
    report("a crash shows in list", listed)


def dashboard(world, project):
    in_parallel(lambda number: project.new(f"feature{number}", {"new.py": "x\n"}), range(150))
    first, change = [], []
    for number in range(5):
        started, terminal = time.perf_counter(), world.terminal("woodlot", project.root)
        seconds_until(lambda terminal=terminal: "crashed" in terminal.screen())
        first.append(time.perf_counter() - started)
        project.woodlot("ready", f"feature{number}")
        change.append(seconds_until(lambda t=terminal, n=number: t.screen().count("needs review") > n))
        terminal.press("q")
        terminal.shows("[exit 0]")
    report("the dashboard's first rows", first)
    report("a change shows in the dashboard", change)


if __name__ == "__main__":
    with scratch_world() as world:
        project = world.project()
        project.configure(agents={"sleeper": {"command": ["sleep", "3600"]}})
        supervisor(world, project)
        dashboard(world, project)
