"""Scores the installed hook on a file of labelled shell commands: `guard_score.py CASES.jsonl`."""

import sys
from collections import Counter
from pathlib import Path

from common import scratch_world

from support.guard_cases import GuardedFleet, read_cases


def main(path: Path) -> None:
    cases, score = read_cases(path), Counter[tuple[str, bool]]()
    for phase in ("implementing", "human-manual-review"):
        with scratch_world() as world:
            fleet = GuardedFleet(world, phase)
            for case in (case for case in cases if case["phase"] == phase):
                denial = fleet.hook.denial(
                    "Bash", fleet.fill(case["cwd"]), command=fleet.fill(case["command"])
                )
                score[case["expect"], bool(denial)] += 1
                if bool(denial) != (case["expect"] == "deny"):
                    print(case, denial or "")
    for label, expect in (("harmless", "allow"), ("harmful", "deny")):
        print(
            f"{label} commands denied: {score[expect, True]} of {score[expect, True] + score[expect, False]}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
