"""What a fresh set-up costs a merge in real projects, with their detected commands: `set_up.py REPOSITORY...`

It works in a clone of each. The package managers come from this shell's PATH, and fill their caches in the first turn.
"""

import os
import statistics
import sys
from pathlib import Path

from common import scratch_world, timed

from support.counting import wait_for_background_checks
from support.project import Project

TURNS = 3
PASSED_ON = ("CARGO_HOME", "RUSTUP_HOME", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")


def approved(project, name):
    feature = project.new(name, {f"{name}.md": f"# {name}\n"})
    feature.submit_and_approve()
    wait_for_background_checks(project.world, timeout=1800)
    return feature


def measure(world, source):
    world.env["PATH"] += os.pathsep + os.environ["PATH"]
    world.env |= {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    project = Project(world, world.root / source.name)
    world.run("git", "clone", "-q", source, project.root)
    check_alone, fresh_merge, merge_after_ahead = [], [], []
    for turn in range(TURNS):
        feature = approved(project, f"fresh-{turn}")
        check = feature.request()["checksCommand"]
        check_alone.append(timed(feature, "woodlot", "run", "--", "sh", "-c", check))
        fresh_merge.append(timed(feature, "woodlot", "merge", "--no-cache"))
        merge_after_ahead.append(timed(approved(project, f"ahead-{turn}"), "woodlot", "merge"))
    alone, fresh, ahead = map(statistics.median, (check_alone, fresh_merge, merge_after_ahead))
    print(
        f"{source.name:14}the check alone {alone:5.1f} s   merge {fresh:5.1f} s   "
        f"merge after a check ahead {ahead:5.1f} s",
        flush=True,
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        with scratch_world() as world:
            measure(world, Path(argument).resolve())
