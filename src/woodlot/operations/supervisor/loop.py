"""The supervisor: observe, decide, act. It keeps nothing that matters in memory, so it may be killed."""

import os
import subprocess
import time
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from woodlot.model.errors import Internal, NotPermitted, WoodlotError
from woodlot.model.features.record import Feature, Need, Record, Status
from woodlot.model.guard.permissions import JOB
from woodlot.model.sessions import prompts
from woodlot.model.spawning.queue import watched_hosts
from woodlot.model.supervisor.decisions import (
    STILL_AT_IT,
    Action,
    Observation,
    awaited_input,
    limit_lifts_at,
    needs_watching,
    next_actions,
)
from woodlot.model.supervisor.jobs import Job
from woodlot.model.text import printable
from woodlot.model.transitions import blocks, runs
from woodlot.model.transitions.phases import BackgroundCheck
from woodlot.operations.core import failing_jobs
from woodlot.operations.core.failing_jobs import DEATHS_BEFORE_REPORT, report_dying
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.queue import present_plan
from woodlot.operations.core.wake import supervising, wake_supervisor
from woodlot.operations.supervisor.failed_requests import answer_with_failure
from woodlot.operations.supervisor.observe import Observer
from woodlot.store.agent_requests import AgentRequestFile
from woodlot.store.launchers import job_command
from woodlot.system import clock, environment, locks, logs, programs

_PASS_INTERVAL = 0.5
_LINGER = 10  # seconds of idleness before it exits
_RECOVERED = 60  # seconds that the hosts' watcher must last, as it does not end while it is sound
_AT_ONCE = max(2, (os.cpu_count() or 1) // 2)  # checkpoints, and checks ahead
_JOB_RETRY = 5  # seconds before a job that failed is started again
_LONG_JOBS = (Action.DELIVER, Action.SIDE_CHECK, Action.OPINION, Action.WATCH_HOSTS)  # may take minutes

_JobKey = tuple[str, Action]  # the feature or repository that it serves, and what it does


class Step(Record, frozen=True):
    """Something that the supervisor did."""

    name: str  # the key of the feature
    action: Action  # what it did about it


class _Job(NamedTuple):
    process: subprocess.Popen[bytes]
    started: float
    feature_id: str  # that it was started for, if any

    def holds_its_place(self) -> bool:
        code = self.process.poll()
        return code is None or (code != 0 and time.monotonic() - self.started < _JOB_RETRY)


@operation(JOB)
def supervise(fleet: Fleet) -> None:
    supervisor, purpose = Supervisor(fleet), supervising()
    while True:
        with locks.try_lock(fleet.home.lock("supervisor"), purpose) as held:
            if held is None:
                return
            busy_at = time.monotonic()
            while time.monotonic() - busy_at < _LINGER:
                if supervising() != purpose or not held.still_ours():
                    return  # woodlot was upgraded, or the fleet folder deleted; whoever needs one starts another
                if supervisor.make_pass():
                    busy_at = time.monotonic()
                time.sleep(_PASS_INTERVAL)
        # A command may have seen the lock held just now, and left its work to us.
        if not supervisor.make_pass():
            return


@operation("sync")
def sync(fleet: Fleet) -> list[Step]:
    """One pass, in the caller's process. Returns what it did, once that is done."""
    if fleet.caller.sandboxed:
        raise NotPermitted(
            "sync cannot see other processes from a sandbox", hint="run it outside the sandbox"
        )
    supervisor = Supervisor(fleet)
    if supervisor.make_pass(poll_now=True):
        wake_supervisor(fleet)
    for (_, action), job in supervisor.jobs.items():
        if action not in _LONG_JOBS:
            job.process.wait()
    return supervisor.done


class Supervisor:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.done: list[Step] = []  # in the last pass
        self.jobs: dict[_JobKey, _Job] = {}
        self._observers: dict[str, Observer] = {}
        self._by_id: dict[str, Feature] = {}
        self._stamp: object = None
        self._deaths: Counter[_JobKey] = Counter()  # in a row

    def make_pass(self, *, poll_now: bool = False) -> bool:
        """Returns whether anything still needs watching."""
        ended = {key: job for key, job in self.jobs.items() if not job.holds_its_place()}
        self.jobs = {key: job for key, job in self.jobs.items() if key not in ended}
        self.done, watching = [], False
        for observer in self._current_observers():
            feature = observer.feature
            try:
                for (served, action), job in ended.items():
                    if (served, action) == _job_key(feature, action):
                        self._note_end(feature, action, job)
                seen = observer.observe(poll_now=poll_now, parent=self._by_id.get(feature.parent))
                observer.keep_status_line(seen)
                watching |= needs_watching(feature, seen)
                for action in next_actions(feature, seen):
                    self._act(action, feature, seen)
                    self.done.append(Step(feature.key, action))
            except (WoodlotError, OSError) as problem:  # one feature's trouble must not stop the rest
                self.fleet.warn(f"{feature.name}: {problem}")
        try:
            self._note_fleet_jobs(ended)
        except OSError as problem:
            self.fleet.warn(str(problem))
        self._mind_the_hosts()
        return self._mind_the_queue() or watching

    def _note_fleet_jobs(self, ended: dict[_JobKey, _Job]) -> None:
        """Count the deaths of the jobs that serve the queue and the hosts, which no one feature reports."""
        for action in (Action.START, Action.WATCH_HOSTS):
            job = ended.get(("", action))
            if job is None:
                continue
            if job.process.returncode == 0:
                self._note_recovery(action)
                continue
            self._deaths["", action] += 1
            if self._deaths["", action] >= DEATHS_BEFORE_REPORT:
                report_dying(self.fleet, action)
        watcher = self.jobs.get(("", Action.WATCH_HOSTS))
        if watcher and time.monotonic() - watcher.started > _RECOVERED:
            self._note_recovery(Action.WATCH_HOSTS)

    def _note_recovery(self, action: Action) -> None:
        del self._deaths["", action]
        failing_jobs.mark_recovered(self.fleet.home, action)

    def _mind_the_hosts(self) -> None:
        key, home = ("", Action.WATCH_HOSTS), self.fleet.home
        if home.hosts.exists() and key not in self.jobs and not locks.holder(home.lock(Action.WATCH_HOSTS)):
            from woodlot.store.hosts import read_hosts  # a fleet without hosts does without

            with suppress(WoodlotError):  # a damaged queue is reported below
                if watched_hosts(self._by_id.values(), self.fleet.queued_items(), read_hosts(home).hosts):
                    self._run_job(key)

    def _mind_the_queue(self) -> bool:
        """Returns whether anything is waiting there."""
        stalled = (
            found.awaits_place or (found.from_queue and found.status is Status.CRASHED)
            for found in self._by_id.values()
        )
        if not (self.fleet.home.backlog.exists() or any(stalled)):
            self._note_recovery(Action.START)  # nothing waits for it any more
            return False
        try:
            plan = present_plan(self.fleet)
        except (WoodlotError, OSError) as problem:
            self.fleet.warn(str(problem))
            return False
        if not plan.has_work:
            self._note_recovery(Action.START)
        elif ("", Action.START) not in self.jobs:
            self._run_job(("", Action.START))
            self.done += [Step(item.name, Action.START) for item in plan.start]
        return plan.has_work or bool(plan.held)

    def _current_observers(self) -> list[Observer]:
        try:
            stat = self.fleet.home.registry.stat()
            if (stamp := (stat.st_ino, stat.st_ctime_ns, stat.st_size)) != self._stamp:
                contents, self._stamp = self.fleet.registry.read(), stamp
                self._by_id = {feature.id: feature for feature in contents.features.values()}
                self._observers = {
                    feature.id: known
                    if (known := self._observers.get(feature.id)) and known.feature == feature
                    else Observer(self.fleet, feature)
                    for feature in contents.unfinished()
                }
        except FileNotFoundError:
            return []
        except WoodlotError as problem:  # until the registry is repaired, nothing can be recorded
            self.fleet.warn(problem.message)
            self._observers, self._stamp = {}, None
        return list(self._observers.values())

    def _act(self, action: Action, feature: Feature, seen: Observation) -> None:
        if action is Action.END_RUN:
            self.fleet.files(feature).signal("end")  # which makes a checkpoint due
            self._update(feature, runs.lose_run(feature, clock.now()))
        elif action is Action.TRACK_INPUT:
            reason = awaited_input(feature, seen)
            self._update(
                feature,
                blocks.block(feature, Need.INPUT, reason, clock.now()) if reason else blocks.unblock(feature),
            )
        elif action is Action.TRACK_LIMIT:
            self.fleet.update(feature, lambda now: runs.limited(now, limit_lifts_at(seen)))
        elif action is Action.TRY_AGAIN:
            self.fleet.update(feature, queue_message(self.fleet.files(feature), prompts.LIMIT_LIFTED))
        elif action is Action.FORWARD_ANSWER:
            self._forward_answer(feature)
        elif _job_key(feature, action) not in self.jobs:
            self._start_job(feature, action)

    def _note_end(self, feature: Feature, action: Action, job: _Job) -> None:
        """A job that keeps dying cannot say so itself. Only the feature that it was started for reports it."""
        key, code = _job_key(feature, action), job.process.returncode
        if code == 0:
            del self._deaths[key]
            if feature.failing_action == action:
                self.fleet.update(feature, blocks.job_recovered)
        elif code != STILL_AT_IT and job.feature_id == feature.id:
            self._deaths[key] += 1
            if self._deaths[key] >= DEATHS_BEFORE_REPORT:
                self._report_dying(feature, action)

    def _report_dying(self, feature: Feature, action: Action) -> None:
        dying = Internal(f"woodlot's {action} job keeps dying", hint=f"see {self.fleet.home.supervisor_log}")
        if action is not Action.CHECK:
            self.fleet.update(
                feature,
                lambda now: blocks.job_keeps_dying(now, action, printable(f"{dying.message}; {dying.hint}")),
            )
        elif errand := AgentRequestFile(feature.worktree_path).read():
            del self._deaths[_job_key(feature, action)]
            answer_with_failure(self.fleet, feature, errand, dying)

    def _update(self, seen_as: Feature, changed: Feature) -> None:
        """If the record has changed since it was observed, the decision is dropped, and the next pass makes another."""
        self.fleet.update(seen_as, lambda now: changed if now == seen_as else now)

    def _start_job(self, feature: Feature, action: Action) -> None:
        """Slow work gets a process of its own, so that it never holds up a pass."""
        running = sum(job.process.poll() is None for (_, kind), job in self.jobs.items() if kind is action)
        only_ahead = action is Action.SIDE_CHECK and BackgroundCheck.BASELINE not in feature.side_checks
        if (action is Action.CHECKPOINT or only_ahead) and running >= _AT_ONCE:
            return  # fifty agents that started together would otherwise be saved, or checked, together
        self._run_job(_job_key(feature, action), feature.id)

    def _run_job(self, key: _JobKey, feature_id: str = "") -> None:
        _, action = key
        args, tags = ([feature_id], {environment.OWNER: feature_id}) if feature_id else ([], {})
        logs.cap(self.fleet.home.supervisor_log)
        process = programs.start_job(
            job_command(self.fleet.home, Job(action), *args),
            env=environment.minimal(self.fleet.env) | tags,
            log=self.fleet.home.supervisor_log,
        )
        self.jobs[key] = _Job(process, time.monotonic(), feature_id)

    def _forward_answer(self, feature: Feature) -> None:
        assert feature.answer is not None
        if feature.answer.forwarded:
            AgentRequestFile(feature.worktree_path).remove()
        else:
            post = queue_message(self.fleet.files(feature), prompts.late_answer(feature.answer.text))
            self._update(feature, runs.answer_forwarded(post(feature)))


def _job_key(feature: Feature, action: Action) -> _JobKey:
    """One poll, or one look, serves a whole repository."""
    return feature.git_dir if action in (Action.POLL, Action.NOTICE) else feature.id, action
