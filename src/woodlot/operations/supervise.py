"""The supervisor: observe, decide, act. It keeps nothing that matters in memory, so it may be killed."""

import os
import subprocess
import time

from msgspec.structs import replace

from woodlot.model import prompts, transitions
from woodlot.model.activity import Pulse
from woodlot.model.feature import Feature
from woodlot.model.problem import Problem
from woodlot.model.supervision import Action, Observation, needs_watching, next_actions
from woodlot.operations.caller import agent_running, live_holder
from woodlot.operations.fleet import Fleet
from woodlot.operations.send import queue_message
from woodlot.store.launchers import background_command
from woodlot.store.requests import RequestFile
from woodlot.system import clock, environment, files, locks

_PASS_INTERVAL = 0.4
_LINGER = 10  # seconds of idleness before it exits
_JOB_RETRY = 5  # seconds before a job that failed is started again


def supervise(fleet: Fleet) -> None:
    supervisor = Supervisor(fleet)
    while True:
        with locks.try_lock(fleet.home.lock("supervisor"), "supervising") as held:
            if held is None:
                return
            busy_at = time.monotonic()
            while time.monotonic() - busy_at < _LINGER and fleet.home.registry.exists():
                if supervisor.make_pass():
                    busy_at = time.monotonic()
                time.sleep(_PASS_INTERVAL)
        # A command may have seen the lock held just now, and left its work to us.
        if not any(needs_watching(supervisor.observe(feature)) for feature in supervisor.features()):
            return


class Supervisor:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._features: list[Feature] = []
        self._stamp: object = None
        self._pulses: dict[str, tuple[float, Pulse]] = {}
        self._jobs: dict[tuple[str, Action], tuple[subprocess.Popen[bytes], float]] = {}

    def features(self) -> list[Feature]:
        try:
            stat = self.fleet.home.registry.stat()
        except FileNotFoundError:
            return []
        if (stamp := (stat.st_ino, stat.st_ctime_ns, stat.st_size)) != self._stamp:
            self._features, self._stamp = self.fleet.registry.read().unfinished(), stamp
        return self._features

    def make_pass(self) -> bool:
        """Returns whether anything still needs watching."""
        self._jobs = {key: job for key, job in self._jobs.items() if _holds_its_place(*job)}
        watching = False
        for feature in self.features():
            try:
                seen = self.observe(feature)
                watching |= needs_watching(seen)
                for action in next_actions(feature, seen):
                    self._act(action, feature)
            except (Problem, OSError) as problem:  # one feature's trouble must not stop the rest
                self.fleet.report.warn(f"{feature.name}: {problem}")
        return watching

    def observe(self, feature: Feature) -> Observation:
        file = RequestFile(feature.worktree_path)
        request = file.read()
        running = agent_running(feature)
        return Observation(
            run_alive=running,
            holder_alive=not running and feature.open and live_holder(feature) is not None,
            request=request.id if request else "",
            request_silence=file.silence() if request else 0,
            pulse=self._pulse(feature),
            checkpointed_at=files.modified_at(self.fleet.files(feature).checkpointed),
            now=time.time(),
        )

    def _pulse(self, feature: Feature) -> Pulse:
        own = self.fleet.files(feature)
        changed_at = files.modified_at(own.activity)
        if self._pulses.get(feature.id, (None,))[0] != changed_at or time.time() - changed_at < 1:
            self._pulses[feature.id] = changed_at, own.pulse()
        return self._pulses[feature.id][1]

    def _act(self, action: Action, feature: Feature) -> None:
        if action is Action.END_RUN:
            self.fleet.files(feature).signal("end")  # which makes a checkpoint due
            self.fleet.update(
                feature,
                lambda now: (
                    transitions.end_run(now, None, clock.now()) if now.agent == feature.agent else now
                ),
            )
        elif action is Action.FORWARD_ANSWER:
            self._forward_answer(feature)
        elif (feature.id, action) not in self._jobs:
            # Slow work gets a process of its own, so that it never holds up a pass.
            args = background_command(self.fleet.home, action, feature.id)
            env = os.environ | {environment.OWNER: feature.id}
            job = subprocess.Popen(args, env=env, stdin=subprocess.DEVNULL, start_new_session=True)
            self._jobs[feature.id, action] = job, time.monotonic()

    def _forward_answer(self, feature: Feature) -> None:
        assert feature.answer is not None
        answer = feature.answer
        if not answer.forwarded:
            post = queue_message(self.fleet.files(feature), prompts.late_answer(answer.text))
            self.fleet.update(feature, lambda now: replace(post(now), answer=replace(answer, forwarded=True)))
        RequestFile(feature.worktree_path).remove()


def _holds_its_place(job: subprocess.Popen[bytes], started: float) -> bool:
    code = job.poll()
    return code is None or (code != 0 and time.monotonic() - started < _JOB_RETRY)
