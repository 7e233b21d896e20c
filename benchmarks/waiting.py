"""How long a person waits: `waiting.py [start|confined|train|culprit|ahead|spare|conflicts|queue]...`"""

import sys
import time

from common import in_parallel, paired, project_of, row, scratch_world, timed

from support.clients import enable_claude
from support.counting import CountedProject
from support.scripted_model import ScriptedModel
from support.waiting import until


def clear_away(project, name):
    """Left as a crash, it would have the next start share the cores with its checkpoint and its notice."""
    project.world.kill_everything()
    project.woodlot("abandon", name)
    project.world.kill_everything()


def start(world):
    project = project_of(world, "slow", 200)
    project.configure(setup_script="sleep 10", validation_command="sleep 20")
    with ScriptedModel() as model:
        enable_claude(world, model, trusted=[project.root])

        def until_asked(launch):
            cue, began = model.cue("Hello."), time.perf_counter()
            launch(cue)
            while not model.times_received(cue):
                time.sleep(0.01)
            seconds = time.perf_counter() - began
            world.kill_everything()
            return seconds

        def ours(turn):
            seconds = until_asked(lambda cue: timed(project, "woodlot", "spawn", f"s{turn}", cue))
            clear_away(project, f"s{turn}")
            return seconds

        theirs = lambda turn: until_asked(
            lambda cue: world.terminal(f"claude --worktree c{turn} {cue}", project.root)
        )
        row("spawn, to the first request", "claude --worktree", 1.3, ours, theirs, 9)
        model.shutdown()


def confined(world):
    """A stand-in for the client notes when it was started, so that the client's own start-up adds no noise."""
    project, started = project_of(world, "shop", 200), world.root / "started"
    (world.bin / "claude").write_text(f'#!/bin/sh\n[ "$1" = --version ] || date +%s.%N > {started}\n')
    (world.bin / "claude").chmod(0o755)
    in_parallel(lambda n: project.new(f"other{n}"), range(20))

    def start(name, *flags):
        started.write_text("")
        began = time.time()
        timed(project, "woodlot", "spawn", name, *flags)
        seconds = float(until(started.read_text)) - began
        assert project.feature(name).record["agent"].get("confined", False) == (not flags)
        clear_away(project, name)
        return seconds

    walled, free, _ = paired(
        lambda turn: start(f"w{turn}"), lambda turn: start(f"f{turn}", "--no-confine"), 31
    )
    count("ms that confinement adds to a start", round((walled - free) * 1000), 50)


def count(work, found, limit):
    print(f"{work:34}{found:7}      at most {limit}: {'met' if found <= limit else 'MISSED'}", flush=True)


def train(world):
    counted = CountedProject(world.project())
    counted.project.woodlot("merge", *counted.approved(8))
    count("runs to land 8", counted.runs(), 1)


def culprit(world):
    runs = []
    for bad in range(8):
        counted = CountedProject(world.project(f"shop{bad}"))
        names = counted.approved(8, lambda at, bad=bad: {"app.needs": "second"} if at == bad else {})
        counted.project.commit({"deps.txt": "first\n"})
        counted.project.woodlot("merge", *names, code=1)
        runs.append(counted.runs())
        world.fleet.rename(world.root / f"fleet{bad}")  # so that the next eight can have the same names
    count("the same, with one bad, at worst", max(runs), 6)


def ahead(world):
    counted = CountedProject(world.project(), check_ahead=True)
    [name] = counted.approved(1)
    counted.wait_for_background_checks()
    counted.runs()
    counted.project.woodlot("merge", name)
    count("runs after a check ahead", counted.runs(), 0)


def spare(world):
    project = project_of(world, "large", 7000)
    project.configure(spares=1)

    def settled(*args):
        project.woodlot("warm")
        until(lambda: not list(world.processes()))
        return timed(project, *args)

    ours = lambda turn: settled("woodlot", "new", f"n{turn}")
    add = lambda turn: settled("git", "worktree", "add", "-q", f".claude/worktrees/git{turn}")
    row("new from a spare, 7,000 files", "git worktree add", 1.0, ours, add, 11)


def conflicts(world):
    project = project_of(world, "fleet", 20)
    in_parallel(lambda n: project.new(f"f{n}", {f"f{n}.py": "x\n"}), range(1000))
    timed(project, "woodlot", "conflicts")

    def again(turn):
        project.feature(f"f{turn}").write("more.py", str(turn))
        return timed(project, "woodlot", "conflicts")

    row("conflicts again, 1,000 features", "list", 1.5, again, lambda _: timed(project, "woodlot", "list"), 3)


def queue(world):
    """Two fleets, each with one feature at work. In one, 1,000 tasks wait behind it."""
    project = project_of(world, "shop", 200)
    (world.bin / "claude").symlink_to("/bin/true")
    tasks = project.write(
        "../TASKS.md", "".join(f"- Mend page {n} of the shop (after: first)\n" for n in range(1000))
    )
    other, empty = project_of(world, "other", 200), {"WOODLOT_HOME": str(world.root / "empty")}
    project.new("first"), other.woodlot("new", "first", env=empty)
    project.woodlot("spawn", "--from", tasks)
    for flags in ([], ["--json"]):
        ours = lambda _, flags=flags: timed(project, "woodlot", "list", *flags)
        none = lambda _, flags=flags: timed(other, "woodlot", "list", *flags, env=empty)
        row(" ".join(["list", *flags]) + ", 1,000 queued", "none queued", 2.0, ours, none, 21)


if __name__ == "__main__":
    sections = {
        each.__name__: each for each in (start, confined, train, culprit, ahead, spare, conflicts, queue)
    }
    for name in sys.argv[1:] or sections:
        with scratch_world() as world:
            sections[name](world)
