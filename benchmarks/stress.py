"""Many writers at once, with random kills. Stops by itself, and exits 1 if anything was lost."""

import argparse
import sys
import threading
import time

from common import scratch_world

from support.hosts import Host
from support.stress.run import Stress


def show_progress(report) -> None:
    while True:
        time.sleep(300)
        print(
            f"So far: {report.operations.total()} operations, {report.killed.total()} kills",
            *report.losses,
            sep="\n",
            file=sys.stderr,
        )


def show_result(report, seconds) -> None:
    print(f"{report.operations.total()} operations in {seconds:.0f} s: {dict(report.operations)}")
    print(f"{report.killed.total()} kills: {dict(report.killed)}")
    print(f"{len(report.losses)} losses", *report.losses, sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--writers", type=int, default=8)
    parser.add_argument("--operations", type=int, default=10_000)
    parser.add_argument("--seconds", type=int, default=7200)
    parser.add_argument("--kill-chance", type=float, default=0.2)
    options = parser.parse_args()
    started = time.monotonic()
    with scratch_world() as world:
        host = Host(world)
        try:
            stress = Stress(
                world,
                seed=options.seed,
                writers=options.writers,
                kill_chance=options.kill_chance,
                host=host,
                web=True,
            )
            threading.Thread(target=show_progress, args=[stress.report], daemon=True).start()
            report = stress.run(options.operations, options.seconds)
            show_result(report, time.monotonic() - started)
        finally:
            world.kill_everything()
            host.close()
    sys.exit(bool(report.losses))


if __name__ == "__main__":
    main()
