"""One feature's lifecycle, with a choice by chance at each step."""

import json
import time
from contextlib import suppress

from support.project import Folder

LIBRARY = "../library"  # the second repository, from a checkout or a worktree of the first
_IN_REVIEW = "human-manual-review"


class Lifecycle:
    """Takes one feature from its creation to a merge or a refusal. `chance` is the writer's random generator."""

    def __init__(self, stress, name, chance):
        self.project = stress.project
        self.killer = stress.killer
        self.report = stress.report
        self.host = stress.host
        self.name = name
        self.chance = chance
        self.on_host = self.host is not None and chance.random() < 0.12
        self.by_web = bool(self.killer.web) and not self.on_host and chance.random() < 0.12
        self.in_library = not self.on_host and chance.random() < 0.25  # it spans both repositories

    def run(self):
        follower = None
        self._begin()
        if not self.on_host and self._maybe(0.08):
            follower = f"{self.name}after"
            self.do(
                "spawn", follower, "--agent", "scripted", "--after", self.name, *self._also, done=["is taken"]
            )
        landed = self._take_to_the_end()
        if follower and landed:
            self.name = follower
            self._wait_for_agent()
            self._expect("spawned")
            self._take_to_the_end()
        elif follower:
            self.do("abandon", follower)

    def do(self, *args, **how):
        """Run a woodlot command until it gets through. The options are those of `Killer.command`."""
        return self.killer.command(args, self.chance, on_host=self.on_host, **how)

    def _maybe(self, odds):
        return self.chance.random() < odds

    @property
    def _also(self):
        return ["--also", LIBRARY] if self.in_library else []

    @property
    def _world(self):
        """The world that has the feature's worktree."""
        return self.host.world if self.on_host else self.project.world

    @property
    def _record(self):
        return self._world.registry()["features"].get(self.name)

    @property
    def _worktree(self):
        return Folder(self._world, self._record["worktreePath"])

    def _expect(self, *events, name=None):
        """Note that the event log must have these events in the end."""
        with self.report.lock:
            self.report.events.update((name or self.name, event) for event in events)

    def _begin(self):
        """Create the feature in one of the possible ways."""
        name = self.name
        agent = ["--agent", "scripted", *self._also]
        if self.on_host:
            self.report.on_the_host.add(name)
            self.do("spawn", name, *agent, "--host", "box", done=["is taken"])
        elif self._maybe(0.04):
            self.do("spawn", name, "A task", *agent, "--attempts", "2", done=["attempts at", "is taken"])
            for attempt in (f"{name}-2", f"{name}-1"):
                self.name = attempt
                self._wait_for_agent()
            self.do("pick", self.name)
            self._expect("spawned", "abandoned", name=f"{name}-2")
        elif self._maybe(0.1):
            self.do("spawn", name, *agent, done=["is taken"])
        else:
            self.do("new", name, *self._also, done=["is taken"])
        if self._record["agent"]:
            self._wait_for_agent()
        self._expect("spawned")

    def _wait_for_agent(self):
        """Kill the agent, its runner or the supervisor, and resume until the work is in review."""
        victims = self.chance.sample(["agent", "runner", "supervisor"], 2)
        deadline = time.monotonic() + 900
        while True:
            record = self._record
            if record and record["lifecycle"] == _IN_REVIEW and not record["agent"]["runner"]:
                return
            assert time.monotonic() < deadline, f"stuck: {self.project.output('show', self.name)}"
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
            self.killer.kill_holder(victim, "supervisor.lock", self._world)
        else:
            self.killer.kill_recorded(victim, agent["process" if victim == "agent" else victim], self._world)
        self.project.woodlot("list")  # as a person would, which also wakes the supervisor

    def _take_to_the_end(self):
        """Write the feature's files, review it and try to merge it. Return whether it has landed."""
        name = self.name
        work = {f"{name}/{part}.py": f"{name} {part}\n" for part in "abc"}
        if self._record["agent"]:
            self._assert_files(work, "the agent's files are gone")
        if self.in_library:
            work[f"{LIBRARY}/{name}/part.py"] = f"{name} library\n"
        everything = work | {"notes.local": name}
        for path, text in everything.items():
            self._worktree.write(path, text)
        if self._maybe(0.3):
            self.do("abandon", name)
            self.do("restore", name, done=["there already"])
            self._expect("abandoned", "spawned")
            self._assert_files(everything, "files are gone")
        if self._maybe(0.08):  # it passes only in its worktree, which has an ignored file that it needs
            self._worktree.write(f"{name}/needs.py", "")
            self._review()
            return self._expect_refusal("did not land")
        self._review()
        if self._maybe(0.25):
            self._update()
        if (
            self._maybe(0.15) and not self.on_host
        ):  # were the connection cut just then, the approved change would land
            self._worktree.write(f"{name}/unapproved.py", "must never land\n")
            return self._expect_refusal("changed after you approved it")
        if self._maybe(0.1):
            self._damage_a_cache()
        self._command_or_web_call("merge")
        with self.report.lock:
            self.report.landed |= work
        if not (self.on_host or self._record["agent"]) and self._maybe(0.1):
            self._revert_and_land_again(work)
        self._command_or_web_call("clean")
        self._expect("done")
        return True

    def _revert_and_land_again(self, work):
        self.do("revert", self.name, "-m", "By chance", done=["not a merged change now"])
        with self.report.lock:
            self.report.reverted.update(work)
        assert f"{self.name}/a.py" not in self.project.files_on("main"), "the revert took nothing out"
        self._assert_files(work, "the revert took the files from the worktree")
        self._expect("done", "spawned")
        self._review()
        self._command_or_web_call("merge")

    def _assert_files(self, files, message):
        worktree = self._worktree
        for path, text in files.items():
            assert worktree.has(path) and worktree.read(path) == text, message

    def _command_or_web_call(self, verb, *args, done=(), **body):
        if self.by_web:
            return self.killer.call(verb, self.chance, done=done, name=self.name, **body)
        return self.do(verb, self.name, *args, done=done)

    def _request(self):
        """Return the request. Ask again while the host cannot be reached, as an earlier request is then shown."""
        for _ in range(30):
            request = json.loads(self._command_or_web_call("review", "--json"))
            if not any("last fetched" in warning for warning in request.get("warnings", ())):
                return request
        raise AssertionError("its host never answered")

    def _review(self):
        """Submit the feature, perhaps comment on it or drop a file, and approve it."""
        name = self.name
        unwanted = f"{LIBRARY}/{name}/stray.py" if self.in_library else f"{name}/stray.py"
        commented = self._maybe(0.15) and not self._record["agent"]
        dropping = self._maybe(0.2)

        if dropping:
            self._worktree.write(unwanted, "must never land\n")
        self.do("ready", name)
        if commented:
            self._command_or_web_call(
                "comment", f"{name}/a.py:1", "Why?", path=f"{name}/a.py", line=1, text="Why?"
            )
            self._command_or_web_call("revise", done=["not in review"])
            self.do("ready", name)
        if dropping:
            self._command_or_web_call(
                "drop",
                unwanted,
                paths=[unwanted],
                done=["does not change", "since it was checked", "since you looked"],
            )
        request = self._request()
        assert unwanted not in [file["path"] for file in request["files"]], "what was dropped is back"
        assert not commented or request["comments"][0]["sent"], "a comment is gone"
        self._command_or_web_call("approve", "--request", request["request"], request=request["request"])

    def _update(self):
        self._command_or_web_call("update")
        if self.on_host:
            request = self._request()
            if not request["approved"]:  # an update that was cut off costs the approval
                self.do("approve", self.name, "--request", request["request"])

    def _expect_refusal(self, why):
        """Check that the merge is refused with these words, and abandon the feature. Return False, for not landed."""
        self.do("merge", self.name, refused=why, done=["not ready for review"])
        self.do("abandon", self.name)
        while self.project.world.registry()["features"].get(self.name, {}).get("removing"):
            self.do("abandon", self.name)
        self._expect("abandoned")
        return False

    def _damage_a_cache(self):
        pattern = self.chance.choice(["repos/*/results/*.json", "repos/*/shelves/*/index", "hosts/*.json"])
        for file in self.project.world.fleet.glob(pattern):
            with suppress(OSError):
                file.write_text("spoilt")
