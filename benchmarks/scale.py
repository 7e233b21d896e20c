"""Time and peak memory at the usual size and at ten times it: `scale.py [features|files|events]...`"""

import json
import os
import statistics
import sys
import time

from common import in_parallel, project_of, scratch_world

from support.hook import HookSession

_RUNS = 3
# A child's peak starts at its parent's size, so a small process does the measuring.
_METER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(status, time.perf_counter() - started, usage.ru_maxrss / 1024)
"""


def cost(folder, *args, stdin=""):
    """Seconds, and the megabytes of the largest process, git included."""
    done = folder.world.run(sys.executable, "-I", "-S", "-c", _METER, *args, cwd=folder.root, stdin=stdin)
    status, seconds, megabytes = map(float, done.stdout.splitlines()[-1].split())
    assert status == 0, done.stderr
    return seconds, megabytes


def costs_of_a_life(project, name):
    """Of each command that takes one feature from its creation to the emptied trash."""

    def step(*args):
        return args[0], cost(project, "woodlot", *args)

    yield step("new", name)
    feature = project.feature(name)
    feature.write(f"{name}.py", "x\n")
    yield "hook", hook_cost(feature)
    yield step("list", "--json")
    yield step("conflicts")
    yield step("abandon", name)
    yield step("restore", name)
    yield step("ready", name)
    yield step("approve", name, "--request", feature.request_id)
    yield step("merge", name)
    yield step("events")
    yield "events NAME", cost(project, "woodlot", "events", name)
    yield step("clean", name)
    os.sync()  # files that have not reached the disk yet are deleted far faster
    yield step("gc", "--all")


def hook_cost(feature):
    call = {
        "hook_event_name": "PreToolUse",
        "session_id": "other",
        "cwd": str(feature.root),
        "tool_name": "Write",
    }
    payload = json.dumps(call | {"tool_input": {"file_path": str(feature.world.root / "notes")}})
    return cost(feature, "sh", "-c", HookSession(feature.project).command, stdin=payload)


def typical_costs(project):
    lives = [dict(costs_of_a_life(project, f"life{time.monotonic_ns()}")) for _ in range(_RUNS)]
    return {
        work: (statistics.median(life[work][0] for life in lives), max(life[work][1] for life in lives))
        for work in lives[0]
    }


def features(world):
    project, made = project_of(world, "fleet", 20), 0
    for size in (100, 1000):
        in_parallel(lambda n: project.new(f"f{n}", {f"f{n}.py": "x\n"}), range(made, size))
        made = size
        yield size, typical_costs(project)


def files(world):
    for size in (7000, 70_000):
        yield size, typical_costs(project_of(world, f"of{size}", size))


def events(world):
    project, made = project_of(world, "logged", 20), 0
    project.new("first")
    for size in (100_000, 1_000_000):
        with (world.fleet / "events.jsonl").open("a") as log:
            for number in range(made, size):
                event = {
                    "ts": "2026-01-01T00:00:00Z",
                    "feature": f"old{number // 20}",
                    "event": "phase_start",
                }
                print(json.dumps(event | {"lifecycle": "implementing"}), file=log)
        made = size
        yield size, typical_costs(project)


if __name__ == "__main__":
    axes = {"features": features, "files": files, "events": events}
    for axis in sys.argv[1:] or axes:
        with scratch_world() as world:
            (small, usual), (large, tenfold) = axes[axis](world)
        print(f"{axis:12}{small:>18,}{large:>18,}   growth")
        for work in usual:
            cells = (f"{seconds:8.2f} s{size:5.0f} MB" for seconds, size in (usual[work], tenfold[work]))
            print(f"{work:12}{''.join(cells)}{tenfold[work][0] / usual[work][0]:9.1f}", flush=True)
