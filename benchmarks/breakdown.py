"""Where the time of `new`, `merge`, `list` and `spawn` goes: Python's start, imports, other programs, and the rest.

Each figure is a median. The imports are timed in a process that does nothing else, and the programs by `--verbose`.
"""

import re
import statistics
import sys
import time

from common import fleet_of_200, project_of, scratch_world, timed

from support.project import Folder

TURNS = 7


def run(project, *args):
    """Run Python with these arguments. Return the seconds that it took, and its error output."""
    began = time.perf_counter()
    result = project.world.run(sys.executable, *args, cwd=project.root)
    return time.perf_counter() - began, result.stderr


def import_time(project, modules):
    """Return the seconds of a Python that only imports these modules."""
    script = f"import os\nfor name in {modules!r}: __import__(name)\nos._exit(0)"
    return statistics.median(timed(project, sys.executable, "-c", script) for _ in range(TURNS))


def break_down(label, project, command):
    """Print the parts of a command's time. `command` gives its arguments for each turn."""
    _, imports = run(project, "-X", "importtime", "-m", "woodlot", *command(0))
    modules = re.findall(r"\| +(woodlot\.\S+)", imports)

    totals, program_times = [], []
    for turn in range(1, TURNS + 1):
        seconds, output = run(project, "-m", "woodlot", "--verbose", *command(turn))
        programs = [int(ms) / 1000 for ms in re.findall(r"(?m)^ *(\d+) ms  ", output)]
        totals.append(seconds)
        program_times.append(sum(programs))

    total, in_programs = statistics.median(totals), statistics.median(program_times)
    start = import_time(project, [])
    with_libraries = import_time(project, ["click", "msgspec"])
    with_own = import_time(project, modules)
    parts = {
        "in all": total,
        "Python's start": start,
        "click and msgspec": with_libraries - start,
        f"{len(modules)} own modules": with_own - with_libraries,
        "the work": total - with_own,
        f"waiting for {len(programs)} programs, summed": in_programs,
    }
    print(
        f"{label}:",
        ", ".join(f"{name} {seconds * 1000:.0f} ms" for name, seconds in parts.items()),
        flush=True,
    )


def new(world):
    break_down("new, 7,000 files", project_of(world, "large", 7000), lambda turn: ["new", f"n{turn}"])


def merge(world):
    project = project_of(world, "merging", 200)

    def command(turn):
        project.approved(f"m{turn}", {f"m{turn}": "x\n"})
        return ["merge", f"m{turn}"]

    break_down("merge", project, command)


def listing(world):
    project = fleet_of_200(world)
    time.sleep(2)  # the indexes settle
    break_down("list --json, 200 worktrees", project, lambda _: ["list", "--json"])


def spawn(world):
    """Only the command. The agent's runner is a second Python, which then imports about as much again."""
    project = project_of(world, "spawning", 200)
    Folder(world, world.bin).write("claude", "#!/bin/sh\necho 9.9.9\n", executable=True)

    def command(turn):
        world.kill_everything()
        return ["spawn", f"s{turn}", "A task"]

    break_down("spawn", project, command)


if __name__ == "__main__":
    sections = {"new": new, "merge": merge, "list": listing, "spawn": spawn}
    for name in sys.argv[1:] or sections:
        with scratch_world() as world:
            sections[name](world)
