"""Many writers at once, with random kills. Stops by itself, and exits 1 if anything was lost."""

import argparse
import sys
import time

from common import scratch_world

from support.stress import Stress


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--writers", type=int, default=32)
    parser.add_argument("--operations", type=int, default=5000)
    parser.add_argument("--seconds", type=int, default=3600)
    parser.add_argument("--kill-chance", type=float, default=0.15)
    options = parser.parse_args()
    started = time.monotonic()
    with scratch_world() as world:
        stress = Stress(world, seed=options.seed, writers=options.writers, kill_chance=options.kill_chance)
        report = stress.run(options.operations, options.seconds)
    print(*report.losses, sep="\n")
    print(f"{report.operations} operations in {time.monotonic() - started:.0f} s")
    print(f"{report.kills} kills: {dict(report.killed)}")
    print(f"{len(report.losses)} losses")
    sys.exit(bool(report.losses))


if __name__ == "__main__":
    main()
