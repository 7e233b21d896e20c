"""One run: its project, its writers and what they expect."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from support.stress.audit import audit
from support.stress.killer import Killer
from support.stress.lifecycle import Lifecycle

_AGENT = """
mkdir -p $WOODLOT_FEATURE
for part in a b c; do echo "$WOODLOT_FEATURE $part" > $WOODLOT_FEATURE/$part.py; sleep 0.3; done
woodlot ready
"""


@dataclass
class Report:
    """What a run has done, what it expects to find afterwards, and the `losses` that it found."""

    operations: Counter = field(default_factory=Counter)
    killed: Counter = field(default_factory=Counter)
    losses: list = field(default_factory=list)
    landed: dict = field(default_factory=dict)  # path -> text, of every approved change that was merged
    reverted: set = field(default_factory=set)  # those of the paths that were reverted, and landed again
    events: Counter = field(default_factory=Counter)  # those that the log must have
    on_the_host: set = field(default_factory=set)  # names
    lock: threading.Lock = field(default_factory=threading.Lock)


class Stress:
    """A project in which `writers` threads work at once. `kill_chance` is how often a command meets a kill."""

    def __init__(self, world, *, seed, writers, kill_chance, host=None, web=False):
        self.seed = seed
        self.writers = writers
        self.host = host
        self.project = world.project("stressed", {".gitignore": "*.local\n"})
        self.project.configure(
            validation_command="test -e installed.local && { ! ls */needs.py || test -e notes.local; }",
            setup_script="touch installed.local",
            check_ahead=True,
            spares=2,
            agents={"scripted": {"command": ["sh", "-c", _AGENT]}},
        )
        self.project.write("mine.txt", "the user's own edit\n")
        self.library = world.project("library", {".gitignore": "*.local\n"})
        self.library.configure(validation_command="test -e ../stressed/README.md", check_ahead=True)
        self.library.write("mine.txt", "the user's own edit\n")
        if host:
            self.project.woodlot("host", "add", "box", host.name)
        self.report = Report()
        self.killer = Killer(self.project, self.report, kill_chance, host, web)

    def run(self, operations, seconds=3600):
        """Work until this many operations have run or the time is up, and return the audited report."""
        deadline = time.monotonic() + seconds

        def run_writer(number):
            chance = random.Random(f"{self.seed}-{number}")
            for turn in range(operations):
                if self.report.operations.total() >= operations or time.monotonic() > deadline:
                    return
                try:
                    Lifecycle(self, f"w{number}x{turn}", chance).run()
                except AssertionError as loss:
                    self.report.losses.append(f"w{number}x{turn}: {loss}")

        with ThreadPoolExecutor(self.writers) as pool:
            list(pool.map(run_writer, range(self.writers)))
        self.report.losses += audit(self.project, self.library, self.report)
        return self.report
