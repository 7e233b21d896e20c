"""Writers take features through their whole lives at once, while commands are killed at random moments."""

import json
import os
import random
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

_AGENT = """
mkdir -p $WOODLOT_FEATURE
for part in a b c; do echo "$WOODLOT_FEATURE $part" > $WOODLOT_FEATURE/$part.py; sleep 0.3; done
woodlot ready
"""


@dataclass
class Report:
    operations: int = 0
    kills: int = 0
    killed: Counter = field(default_factory=Counter)
    losses: list = field(default_factory=list)


class Stress:
    def __init__(self, world, *, seed, writers, kill_chance):
        self.world, self.seed, self.writers, self.kill_chance = world, seed, writers, kill_chance
        self.project = world.project("shop", {".gitignore": "*.local\n"})
        self.project.configure(
            validation_command="test -e installed.local && { ! ls */needs.py || test -e notes.local; }",
            setup_script="touch installed.local",
            check_ahead=True,
            spares=2,
            agents={"scripted": {"command": ["sh", "-c", _AGENT]}},
        )
        self.project.write("mine.txt", "the user's own edit\n")
        self.report = Report()
        self.landed = {}  # path -> text, of every approved change that was merged
        self.expected_events = Counter()
        self._durations = {}
        self._lock = threading.Lock()

    def run(self, operations, seconds=3600):
        deadline = time.monotonic() + seconds

        def write(number):
            chance = random.Random(f"{self.seed}-{number}")
            for turn in range(operations):
                if self.report.operations >= operations or time.monotonic() > deadline:
                    return
                try:
                    self._live_one_life(f"w{number}-{turn}", chance)
                except AssertionError as loss:
                    self.report.losses.append(f"w{number}-{turn}: {loss}")

        with ThreadPoolExecutor(self.writers) as pool:
            list(pool.map(write, range(self.writers)))
        self._audit()
        return self.report

    def _live_one_life(self, name, chance):
        def do(*args, done=""):
            self._until_done(args, chance, done)

        if chance.random() < 0.15:
            do("spawn", name, "--agent", "scripted", done="is taken")
            self._see_agent_through(name, chance, do)
        else:
            do("new", name, done="is taken")
        self._expect(name, "spawned")
        feature = self.project.feature(name)
        work = {f"{name}/{part}.py": f"{name} {part}\n" for part in "abc"}
        everything = work | {"notes.local": name}
        if feature.record["agent"]:
            assert {path: feature.read(path) for path in work} == work, "the agent's files are gone"
        for path, text in everything.items():
            feature.write(path, text)
        if chance.random() < 0.4:
            do("abandon", name)
            do("restore", name, done="there already")
            self._expect(name, "abandoned", "spawned")
            assert {path: feature.has(path) and feature.read(path) for path in everything} == everything, (
                "files are gone"
            )
        if chance.random() < 0.1:
            self._fail_in_a_train(feature, do)
            return
        do("ready", name)
        do("approve", name, "--tree", feature.record["review"]["tree"])
        if chance.random() < 0.3:
            do("update", name)
        if chance.random() < 0.2:
            feature.write(f"{name}/unapproved.py", "must never land\n")
            assert self.project.woodlot("merge", name, code=None).returncode == 1, (
                "an unapproved change was merged"
            )
            do("abandon", name)
            self._expect(name, "abandoned")
            return
        if chance.random() < 0.1:
            self._spoil_what_is_kept(chance)
        do("merge", name)
        with self._lock:
            self.landed |= work
        do("clean", name)
        self._expect(name, "done")

    def _fail_in_a_train(self, feature, do):
        """It passes only in its worktree, which has an ignored file that it needs."""
        name = feature.name
        feature.write(f"{name}/needs.py", "")
        do("ready", name)
        do("approve", name, "--tree", feature.record["review"]["tree"])
        assert self.project.woodlot("merge", name, code=None).returncode == 1, "a failing change was merged"
        do("abandon", name)
        self._expect(name, "abandoned")

    def _spoil_what_is_kept(self, chance):
        for file in self.world.fleet.glob(f"repos/*/{chance.choice(['results/*.json', 'shelves/*/index'])}"):
            with suppress(OSError):
                file.write_text("spoilt")

    def _see_agent_through(self, name, chance, do):
        """Kill the agent, its runner or the supervisor, and resume until the work is in review."""
        feature, deadline = self.project.feature(name), time.monotonic() + 900
        victims = chance.sample(["agent", "runner", "supervisor"], 2)
        while (record := feature.record)["lifecycle"] != "human-manual-review" or record["agent"]["runner"]:
            assert time.monotonic() < deadline, f"stuck: {feature.explain()}"
            agent = record["agent"]
            if not agent["runner"]:
                do("resume", name, done="running")
            elif victims and agent["process"]:
                self._kill_background(victims.pop(), agent)
            time.sleep(chance.uniform(0.2, 0.8))

    def _kill_background(self, victim, agent):
        with suppress(ValueError, OSError, psutil.Error):
            lock = self.world.fleet / "locks/supervisor.lock"
            recorded = (
                json.loads(lock.read_text())["process"]
                if victim == "supervisor"
                else agent[{"agent": "process"}.get(victim, victim)]
            )
            process = psutil.Process(recorded["pid"])
            if process.environ().get("HOME") == str(self.world.home):  # and not a stranger with a reused pid
                process.kill()
                with self._lock:
                    self.report.kills += 1
                    self.report.killed[victim] += 1
        self.project.woodlot("list")  # as a person would, which also wakes the supervisor

    def _expect(self, name, *events):
        with self._lock:
            self.expected_events.update((name, event) for event in events)

    def _until_done(self, args, chance, done):
        """`done` is how a repeat is refused when the killed command had in fact finished."""
        for attempt in range(4):
            started, process = time.monotonic(), self.project.start(*args)
            victim = None
            if attempt < 3 and chance.random() < self.kill_chance:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(chance.uniform(0.2, 1) * self._durations.get(args[0], 0.5))
                victim = self._kill(process, chance) if process.poll() is None else None
            _, error = process.communicate()
            with self._lock:
                self.report.operations += 1
                self.report.kills += bool(victim)
                self.report.killed.update(filter(None, [victim]))
            assert "Traceback" not in error, error
            if not victim:
                self._durations[args[0]] = time.monotonic() - started
            if process.returncode == 0 or (attempt and done and done in error):
                return
            assert victim, f"{' '.join(args)} failed: {error}"

    def _kill(self, process, chance):
        """The command with its children, the command alone, or only the git that it is waiting for."""
        victim = chance.choice(["command and children", "command", "git"])
        with suppress(psutil.Error, ProcessLookupError):
            while victim == "git" and process.poll() is None:
                for child in psutil.Process(process.pid).children():
                    with suppress(psutil.Error):
                        if child.name() == "git":
                            child.kill()
                            return victim
                time.sleep(0.02)
            if process.poll() is None:
                (os.kill if victim == "command" else os.killpg)(process.pid, signal.SIGKILL)
                return victim
        return None

    def _audit(self):
        project, losses = self.project, self.report.losses
        on_main = project.files_on("main") - {"README.md", ".gitignore", ".agents/.worktree-config.toml"}
        losses += [f"{path} is on main unapproved" for path in on_main - self.landed.keys()]
        losses += [
            f"{path} is gone"
            for path, text in self.landed.items()
            if path not in on_main or project.read(path) != text
        ]
        subjects = Counter(project.git("log", "--no-merges", "--format=%s", "main").split("\n"))
        losses += [f"the commit {subject} is doubled" for subject, count in subjects.items() if count > 1]
        project.woodlot("list")
        logged = Counter((event["feature"], event["event"]) for event in self.world.events())
        logged = Counter(
            {key: count for key, count in logged.items() if key[1] in ("spawned", "abandoned", "done")}
        )
        losses += [f"event {key} is missing" for key in self.expected_events - logged]
        losses += [f"event {key} is doubled" for key in logged - self.expected_events]
        recorded = {record["name"] for record in self.world.archive()} | self.world.registry()[
            "features"
        ].keys()
        losses += [
            f"the record of {name} is gone" for name in {name for name, _ in self.expected_events} - recorded
        ]
        if (status := project.status()) != "?? mine.txt":
            losses.append(f"the main checkout has changed: {status}")
        if (fsck := self.world.run("git", "fsck", "--no-dangling", cwd=project.root, code=None)).returncode:
            losses.append(f"git fsck: {fsck.stdout}{fsck.stderr}")
