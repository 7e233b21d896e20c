"""One feature's life, with a choice by chance at each step."""

import json
import time
from contextlib import suppress

from support.project import Folder

_IN_REVIEW = "human-manual-review"


class Life:
    def __init__(self, stress, name, chance):
        self.project, self.mishaps, self.report, self.box = (
            stress.project,
            stress.mishaps,
            stress.report,
            stress.box,
        )
        self.name, self.chance = name, chance
        self.far = self.box is not None and chance.random() < 0.12
        self.by_web = bool(self.mishaps.web) and not self.far and chance.random() < 0.12

    def live(self):
        follower = None
        self._begin()
        if not self.far and self._maybe(0.08):
            follower = f"{self.name}after"
            self.do("spawn", follower, "--agent", "scripted", "--after", self.name, done=["is taken"])
        landed = self._go_through()
        if follower and landed:
            self.name = follower
            self._see_agent_through()
            self._expect("spawned")
            self._go_through()
        elif follower:
            self.do("abandon", follower)

    def do(self, *args, **how):
        return self.mishaps.command(args, self.chance, far=self.far, **how)

    def _maybe(self, odds):
        return self.chance.random() < odds

    @property
    def _world(self):
        """The one that has its worktree."""
        return self.box.world if self.far else self.project.world

    @property
    def _record(self):
        return self._world.registry()["features"].get(self.name)

    @property
    def _worktree(self):
        return Folder(self._world, self._record["worktreePath"])

    def _expect(self, *events, name=None):
        with self.report.lock:
            self.report.events.update((name or self.name, event) for event in events)

    def _begin(self):
        name, agent = self.name, ["--agent", "scripted"]
        if self.far:
            self.report.on_the_host.add(name)
            self.do("spawn", name, *agent, "--host", "box", done=["is taken"])
        elif self._maybe(0.04):
            self.do("spawn", name, "A task", *agent, "--attempts", "2", done=["attempts at", "is taken"])
            for self.name in (f"{name}-2", f"{name}-1"):
                self._see_agent_through()
            self.do("pick", self.name)
            self._expect("spawned", "abandoned", name=f"{name}-2")
        elif self._maybe(0.1):
            self.do("spawn", name, *agent, done=["is taken"])
        else:
            self.do("new", name, done=["is taken"])
        if self._record["agent"]:
            self._see_agent_through()
        self._expect("spawned")

    def _see_agent_through(self):
        """Kill the agent, its runner or the supervisor, and resume until the work is in review."""
        victims, deadline = self.chance.sample(["agent", "runner", "supervisor"], 2), time.monotonic() + 900
        while not (record := self._record) or record["lifecycle"] != _IN_REVIEW or record["agent"]["runner"]:
            assert time.monotonic() < deadline, f"stuck: {self.project.said('show', self.name)}"
            agent = record["agent"] if record and record["holder"] else None
            if agent and not agent["runner"]:
                self.do("resume", self.name, also_fine="running")  # one from the queue may go on by itself
            elif agent and victims and agent["process"]:
                self._kill_background(victims.pop(), agent)
            elif self._maybe(0.05):
                self.project.woodlot("list")
            time.sleep(self.chance.uniform(0.2, 0.8))

    def _kill_background(self, victim, agent):
        if victim == "supervisor":
            self.mishaps.kill_holder(victim, "supervisor.lock", self._world)
        else:
            self.mishaps.kill_recorded(victim, agent["process" if victim == "agent" else victim], self._world)
        self.project.woodlot("list")  # as a person would, which also wakes the supervisor

    def _go_through(self):
        """Returns whether it has landed."""
        name = self.name
        work = {f"{name}/{part}.py": f"{name} {part}\n" for part in "abc"}
        if self._record["agent"]:
            self._require(work, "the agent's files are gone")
        for path, text in (everything := work | {"notes.local": name}).items():
            self._worktree.write(path, text)
        if self._maybe(0.3):
            self.do("abandon", name)
            self.do("restore", name, done=["there already"])
            self._expect("abandoned", "spawned")
            self._require(everything, "files are gone")
        if self._maybe(0.08):  # it passes only in its worktree, which has an ignored file that it needs
            self._worktree.write(f"{name}/needs.py", "")
            self._review()
            return self._turned_away("did not land")
        self._review()
        if self._maybe(0.25):
            self._update()
        if self._maybe(0.15) and not self.far:  # were the line cut just then, the approved change would land
            self._worktree.write(f"{name}/unapproved.py", "must never land\n")
            return self._turned_away("changed after you approved it")
        if self._maybe(0.1):
            self._spoil_what_is_kept()
        self._either("merge")
        with self.report.lock:
            self.report.landed |= work
        self._either("clean")
        self._expect("done")
        return True

    def _require(self, files, otherwise):
        worktree = self._worktree
        assert {path: worktree.has(path) and worktree.read(path) for path in files} == files, otherwise

    def _either(self, verb, *args, done=(), **body):
        if self.by_web:
            return self.mishaps.call(verb, self.chance, done=done, name=self.name, **body)
        return self.do(verb, self.name, *args, done=done)

    def _request(self):
        """Asks again if it warns that the host could not be reached, and so shows an earlier one."""
        for _ in range(30):
            request = json.loads(self._either("review", "--json"))
            if not any("last fetched" in warning for warning in request.get("warnings", ())):
                return request
        raise AssertionError("its host never answered")

    def _review(self):
        name, stray, commented = (
            self.name,
            f"{self.name}/stray.py",
            self._maybe(0.15) and not self._record["agent"],
        )
        if dropping := self._maybe(0.2):
            self._worktree.write(stray, "must never land\n")
        self.do("ready", name)
        if commented:
            self._either("comment", f"{name}/a.py:1", "Why?", path=f"{name}/a.py", line=1, text="Why?")
            self._either("revise", done=["not in review"])
            self.do("ready", name)
        if dropping:
            self._either(
                "drop",
                stray,
                paths=[stray],
                done=["does not change", "since it was checked", "since you looked"],
            )
        request = self._request()
        assert stray not in [file["path"] for file in request["files"]], "what was dropped is back"
        assert not commented or request["comments"][0]["sent"], "a comment is gone"
        self._either("approve", "--request", request["request"], request=request["request"])

    def _update(self):
        self._either("update")
        if (
            self.far and not (request := self._request())["approved"]
        ):  # an update that was cut off costs the approval
            self.do("approve", self.name, "--request", request["request"])

    def _turned_away(self, why):
        self.do("merge", self.name, refused=why, done=["not ready for review"])
        self.do("abandon", self.name)
        while self.project.world.registry()["features"].get(self.name, {}).get("removing"):
            self.do("abandon", self.name)
        self._expect("abandoned")
        return False

    def _spoil_what_is_kept(self):
        kept = self.chance.choice(["repos/*/results/*.json", "repos/*/shelves/*/index", "hosts/*.json"])
        for file in self.project.world.fleet.glob(kept):
            with suppress(OSError):
                file.write_text("spoilt")
