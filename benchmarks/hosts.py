"""`list` and `spawn` with many hosts, each a real sshd on loopback behind an added delay. All share these cores."""

import argparse
import json
import random
import resource
import statistics
import time
from contextlib import contextmanager

from common import in_parallel, scratch_world, timed

from support.hosts import Host
from woodlot.system import locks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=10)
    parser.add_argument("--features", type=int, default=20, help="on each")
    parser.add_argument("--delay", type=float, default=0.05, help="seconds, for a round trip")
    options = parser.parse_args()
    with scratch_world() as world:
        project = world.project("shop", {"large.bin": random.Random(1).randbytes(1_000_000)})
        project.configure(agents={"sh": {"command": ["true"]}}, validation_command="")
        boxes = [Host(world, f"box{number}", options.delay) for number in range(options.hosts)]
        try:
            measure(project, boxes, options.features)
        finally:
            world.kill_everything()
            for box in boxes:
                box.close()


def measure(project, boxes, features):
    def spawn(box, name):
        before = box.network.sent
        seconds = timed(
            project, "woodlot", "spawn", f"{box.name}-{name}", "--host", box.name, "--agent", "sh"
        )
        return f"{seconds:.2f} s, {(box.network.sent - before) / 1000:,.0f} kB sent"

    in_parallel(lambda box: project.woodlot("host", "add", box.name, box.name), boxes)
    print("first spawn:", spawn(boxes[0], 0))
    project.commit({"small.txt": "new\n"})
    print("second spawn, after one more commit:", spawn(boxes[0], 1))
    in_parallel(lambda box: [spawn(box, number) for number in range(2 * (box is boxes[0]), features)], boxes)

    time.sleep(20)
    print(f"idle, watching {len(boxes)} hosts:", idle_load(project.world))
    with without_watcher(project):
        measure_list(project, boxes)


def measure_list(project, boxes):
    print("list of every host:", listing(project, boxes))
    for box in boxes[1:]:
        box.network.cut()
    print("list with all but one refusing:", listing(project, boxes[:1]))
    for box in boxes[1:]:
        box.network.restore()
    project.woodlot("host", "list")
    for box in boxes[1:]:
        box.network.freeze()
    print("list with all but one frozen:", listing(project, boxes[:1]))


@contextmanager
def without_watcher(project):
    """Its calls must not be counted as those of `list`."""
    project.world.kill_everything()
    lock = project.world.fleet / "locks/watch-hosts.lock"
    with locks.lock(lock, "kept from watching"):
        time.sleep(16)  # until its last calls have ended on the hosts
        project.woodlot("host", "list")
        yield


def idle_load(world, seconds=30):
    def used():
        return sum(sum(process.cpu_times()[:4]) for process in world.processes())

    before = used()
    time.sleep(seconds)
    memory = sum(process.memory_full_info().pss for process in world.processes())
    return f"{(used() - before) / seconds:.1%} of a core, {memory / 1e6:.0f} MB here"


def listing(project, boxes, runs=5):
    sessions, connections = (
        sum(count(box) for box in boxes) for count in (Host.sessions, lambda box: box.network.connections)
    )
    times, own, answered = [], [], []
    for _ in range(runs):
        used, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        rows = json.loads(project.start("list", "--json").communicate()[0])
        times.append(time.perf_counter() - started)
        own.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(used[:2]))
        answered.append(len({row["host"] for row in rows if row["state"] != "unreachable"}))
        time.sleep(1)
    calls = (sum(box.sessions() for box in boxes) - sessions) / runs
    opened = sum(box.network.connections for box in boxes) - connections
    return (
        f"{statistics.median(times):.2f} s, of which {statistics.median(own):.2f} s of CPU here; {len(rows)} features;"
        f" hosts that answered: {answered}; {calls:g} calls each time; {opened} new connections"
    )


if __name__ == "__main__":
    main()
