"""One run: its project, its writers and what they expect."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from support.stress.audit import audit
from support.stress.lives import Life
from support.stress.mishaps import Mishaps

_AGENT = """
mkdir -p $WOODLOT_FEATURE
for part in a b c; do echo "$WOODLOT_FEATURE $part" > $WOODLOT_FEATURE/$part.py; sleep 0.3; done
woodlot ready
"""


@dataclass
class Report:
    operations: Counter = field(default_factory=Counter)
    killed: Counter = field(default_factory=Counter)
    losses: list = field(default_factory=list)
    landed: dict = field(default_factory=dict)  # path -> text, of every approved change that was merged
    events: Counter = field(default_factory=Counter)  # those that the log must have
    on_the_host: set = field(default_factory=set)  # names
    lock: threading.Lock = field(default_factory=threading.Lock)


class Stress:
    def __init__(self, world, *, seed, writers, kill_chance, box=None, web=False):
        self.seed, self.writers, self.box = seed, writers, box
        self.project = world.project("stressed", {".gitignore": "*.local\n"})
        self.project.configure(
            validation_command="test -e installed.local && { ! ls */needs.py || test -e notes.local; }",
            setup_script="touch installed.local",
            check_ahead=True,
            spares=2,
            agents={"scripted": {"command": ["sh", "-c", _AGENT]}},
        )
        self.project.write("mine.txt", "the user's own edit\n")
        if box:
            self.project.woodlot("host", "add", "box", box.name)
        self.report = Report()
        self.mishaps = Mishaps(self.project, self.report, kill_chance, box, web)

    def run(self, operations, seconds=3600):
        deadline = time.monotonic() + seconds

        def write(number):
            chance = random.Random(f"{self.seed}-{number}")
            for turn in range(operations):
                if self.report.operations.total() >= operations or time.monotonic() > deadline:
                    return
                try:
                    Life(self, f"w{number}x{turn}", chance).live()
                except AssertionError as loss:
                    self.report.losses.append(f"w{number}x{turn}: {loss}")

        with ThreadPoolExecutor(self.writers) as pool:
            list(pool.map(write, range(self.writers)))
        self.report.losses += audit(self.project, self.report)
        return self.report
