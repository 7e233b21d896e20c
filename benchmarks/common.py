"""What the benchmarks share: the tests' throwaway world, and paired timing."""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.world import World


@contextmanager
def scratch_world():
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        try:
            yield world
        finally:
            world.close()


def project_of(world, name, files):
    project = world.project(name)
    for number in range(files):
        project.write(f"src/package{number // 50}/module{number}.py", f"value = {number}\n" * 150)
    project.git("add", ".")
    project.git("-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "-qm", "Add the code")
    project.git("gc", "-q")
    return project


def fleet_of_200(world):
    project = project_of(world, "fleet", 200)
    session = lambda n: {"CLAUDE_CODE_SESSION_ID": f"s{n}"}
    in_parallel(lambda n: project.new(f"f{n}", {"new.py": "x\n"}, env=session(n)), range(200))
    return project


def in_parallel(function, items):
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(function, items))


def timed(folder, *args, stdin="", env=None):
    """Seconds for one whole process."""
    env = folder.world.env | (env or {})
    started = time.perf_counter()
    subprocess.run(
        list(map(str, args)), cwd=folder.root, env=env, input=stdin.encode(), capture_output=True, check=True
    )
    return time.perf_counter() - started


def paired(ours, theirs, pairs):
    """The median of each side and of their ratios. Each pair runs in random order; the first only warms up."""
    chance, times = random.Random(1), []
    for turn in range(pairs + 1):
        taken = {side: side(turn) for side in chance.sample([ours, theirs], 2)}
        times.append((taken[ours], taken[theirs], taken[ours] / taken[theirs]))
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def row(work, against, limit, ours, theirs, pairs):
    mine, other, ratio = paired(ours, theirs, pairs)
    verdict = "" if limit is None else f"at most {limit}: {'met' if ratio <= limit else 'MISSED'}"
    print(
        f"{work:34}{mine * 1000:7.0f} ms   {against:22}{other * 1000:7.0f} ms {ratio:7.2f}  {verdict}",
        flush=True,
    )
