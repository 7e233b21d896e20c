"""The supervisor: observe, decide, act. It keeps nothing that matters in memory, so it may be killed."""

import os
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

from woodlot.model.errors import NotPermitted, WoodlotError
from woodlot.model.features.record import Feature, Need, Record, Status
from woodlot.model.guard.permissions import JOB
from woodlot.model.sessions import prompts
from woodlot.model.spawning.queue import awaited_ids, watched_hosts
from woodlot.model.supervisor.decisions import (
    ALREADY_RUNNING,
    Action,
    Observation,
    awaited_input,
    limit_lifts_at,
    needs_watching,
    next_actions,
)
from woodlot.model.supervisor.jobs import Job
from woodlot.model.transitions import blocks, runs
from woodlot.model.transitions.phases import BackgroundCheck
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.outbox import queue_message
from woodlot.operations.core.queue import current_plan
from woodlot.operations.core.wake import lock_purpose, wake_supervisor
from woodlot.operations.supervisor.job_deaths import JobDeaths, JobKey, job_key
from woodlot.operations.supervisor.observe import Observer
from woodlot.store.agent_requests import AgentRequestFile
from woodlot.store.launchers import job_command
from woodlot.system import clock, environment, locks, logs, programs

_PASS_INTERVAL = 0.5
_IDLE_SECONDS = 10  # seconds of idleness before it exits
_RECOVERY_SECONDS = 60  # seconds that the hosts' watcher must last, as it does not end while it is sound
_MAX_PARALLEL_JOBS = max(2, (os.cpu_count() or 1) // 2)  # of checks ahead, and of each of these
_LIMITED_JOBS = (Action.CHECKPOINT, Action.MEASURE, Action.SEND_BACK_CONFLICTS, Action.LOOK_FOR_MERGE)
_JOB_RETRY = 5  # seconds before a job that failed is started again
# These may take minutes.
_LONG_JOBS = (Action.DELIVER, Action.SIDE_CHECK, Action.MEASURE, Action.OPINION, Action.WATCH_HOSTS)


class Step(Record, frozen=True):
    """Something that the supervisor did."""

    name: str  # the key of the feature
    action: Action  # what it did about it


class _Job(NamedTuple):
    """A job's process that the supervisor has started."""

    process: subprocess.Popen[bytes]
    started: float
    feature_id: str  # the feature that it was started for, or ""

    def blocks_restart(self) -> bool:
        """Whether the job is still running, or failed too recently to be started again."""
        code = self.process.poll()
        return code is None or (code != 0 and time.monotonic() - self.started < _JOB_RETRY)


@operation(JOB)
def supervise(fleet: Fleet) -> None:
    """Run the supervisor until it has been idle for a while. Return at once if another one is running."""
    supervisor = Supervisor(fleet)
    purpose = lock_purpose()
    while True:
        with locks.try_lock(fleet.home.lock("supervisor"), purpose) as held:
            if held is None:
                return
            busy_at = time.monotonic()
            while time.monotonic() - busy_at < _IDLE_SECONDS:
                if lock_purpose() != purpose or not held.file_still_exists():
                    return  # woodlot was upgraded, or the fleet folder deleted; whoever needs one starts another
                if supervisor.make_pass():
                    busy_at = time.monotonic()
                time.sleep(_PASS_INTERVAL)
        # A command may have seen the lock held just now, and left its work to us.
        if not supervisor.make_pass():
            return


@operation("sync")
def sync(fleet: Fleet) -> list[Step]:
    """Make one pass in the caller's process, wait for its short jobs, and return the steps that it took."""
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
    return supervisor.steps


class Supervisor:
    """Makes passes over the fleet, and keeps track of the jobs that it has started."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.steps: list[Step] = []  # in the last pass
        self.jobs: dict[JobKey, _Job] = {}
        self._observers: dict[str, Observer] = {}
        self._features_by_id: dict[str, Feature] = {}
        self._registry_stamp: object = None
        self._deaths = JobDeaths(fleet)

    def make_pass(self, *, poll_now: bool = False) -> bool:
        """Act once on every feature, the hosts and the queue. Return whether anything still needs watching."""
        ended = {key: job for key, job in self.jobs.items() if not job.blocks_restart()}
        self.jobs = {key: job for key, job in self.jobs.items() if key not in ended}
        self.steps = []

        watching = False
        awaited = self._awaited_ids()
        for observer in self._current_observers():
            feature = observer.feature
            try:
                self._note_feature_jobs(feature, ended)
                parent = self._features_by_id.get(feature.parent)
                observation = observer.observe(
                    poll_now=poll_now, parent=parent, is_awaited=feature.id in awaited
                )
                observer.update_status_line(observation)
                watching |= needs_watching(feature, observation)
                for action in next_actions(feature, observation):
                    self._act(action, feature, observation)
                    self.steps.append(Step(feature.key, action))
            except (WoodlotError, OSError) as error:  # one feature's error must not stop the rest
                self.fleet.warn(f"{feature.name}: {error}")

        try:
            self._note_fleet_jobs(ended)
        except OSError as error:
            self.fleet.warn(str(error))
        self._start_host_watcher()
        queue_is_waiting = self._serve_queue()
        return queue_is_waiting or watching

    def _awaited_ids(self) -> set[str]:
        """Return the ids of the features that queued tasks wait for."""
        try:
            return awaited_ids(item for item in self.fleet.backlog.read().items if not item.abandoned_at)
        except (WoodlotError, OSError):  # `_serve_queue` reports a damaged queue
            return set()

    def _note_feature_jobs(self, feature: Feature, ended: dict[JobKey, _Job]) -> None:
        """Tell `JobDeaths` how the jobs that served this feature have ended."""
        for key, job in ended.items():
            _, action = key
            if key != job_key(feature, action):
                continue
            code = job.process.returncode
            if code == 0:
                self._deaths.feature_job_succeeded(feature, action)
            # A job may serve a whole repository, but only the feature that it was started for reports it.
            elif code != ALREADY_RUNNING and job.feature_id == feature.id:
                self._deaths.feature_job_died(feature, action)

    def _note_fleet_jobs(self, ended: dict[JobKey, _Job]) -> None:
        """Tell `JobDeaths` how the jobs that serve the queue and the hosts have ended, or that they last."""
        for action in (Action.START, Action.WATCH_HOSTS):
            job = ended.get(("", action))
            if job is None:
                continue
            if job.process.returncode == 0:
                self._deaths.fleet_job_recovered(action)
            else:
                self._deaths.fleet_job_died(action)
        watcher = self.jobs.get(("", Action.WATCH_HOSTS))
        if watcher and time.monotonic() - watcher.started > _RECOVERY_SECONDS:
            self._deaths.fleet_job_recovered(Action.WATCH_HOSTS)

    def _start_host_watcher(self) -> None:
        """Start the hosts' watcher, if some host has work to follow and no watcher is running."""
        key = ("", Action.WATCH_HOSTS)
        home = self.fleet.home
        if not home.hosts.exists() or key in self.jobs or locks.holder(home.lock(Action.WATCH_HOSTS)):
            return
        from woodlot.store.hosts import read_hosts  # slow, and most fleets have no hosts

        with suppress(WoodlotError):  # `_serve_queue` reports a damaged queue
            if watched_hosts(
                self._features_by_id.values(), self.fleet.queued_items(), read_hosts(home).hosts
            ):
                self._run_job(key)

    def _serve_queue(self) -> bool:
        """Start the queue's job if it has something to do. Return whether any work is waiting in the queue."""
        stalled = (
            feature.awaits_slot or (feature.from_queue and feature.status is Status.CRASHED)
            for feature in self._features_by_id.values()
        )
        if not (self.fleet.home.backlog.exists() or any(stalled)):
            self._deaths.fleet_job_recovered(Action.START)  # nothing waits for it any more
            return False

        try:
            plan = current_plan(self.fleet)
        except (WoodlotError, OSError) as error:
            self.fleet.warn(str(error))
            return False

        if not plan.has_work:
            self._deaths.fleet_job_recovered(Action.START)
        elif ("", Action.START) not in self.jobs:
            self._run_job(("", Action.START))
            self.steps += [Step(item.name, Action.START) for item in plan.start]
        return plan.has_work or bool(plan.held)

    def _current_observers(self) -> list[Observer]:
        """Return an observer for each unfinished feature, reading the registry only if it has changed."""
        try:
            stat = self.fleet.home.registry.stat()
            stamp = (stat.st_ino, stat.st_ctime_ns, stat.st_size)
            if stamp != self._registry_stamp:
                contents = self.fleet.registry.read()
                self._registry_stamp = stamp
                self._features_by_id = {feature.id: feature for feature in contents.features.values()}
                self._observers = {
                    feature.id: self._observer_for(feature) for feature in contents.unfinished()
                }
        except FileNotFoundError:
            return []
        except WoodlotError as error:  # until the registry is repaired, nothing can be recorded
            self.fleet.warn(error.message)
            self._observers = {}
            self._registry_stamp = None
        return list(self._observers.values())

    def _observer_for(self, feature: Feature) -> Observer:
        """Return the feature's observer, or a new one if its record has changed."""
        observer = self._observers.get(feature.id)
        if observer and observer.feature == feature:
            return observer
        return Observer(self.fleet, feature)

    def _act(self, action: Action, feature: Feature, observation: Observation) -> None:
        """Do a quick action now, or start the job for a slow one unless it is running."""
        if action is Action.END_RUN:
            self.fleet.files(feature).signal("end")  # which makes a checkpoint due
            self._update_if_unchanged(feature, runs.lose_run(feature, clock.now()))
        elif action is Action.TRACK_INPUT:
            reason = awaited_input(feature, observation)
            if reason:
                self._update_if_unchanged(feature, blocks.block(feature, Need.INPUT, reason, clock.now()))
            else:
                self._update_if_unchanged(feature, blocks.unblock(feature))
        elif action is Action.DROP_REPLY:
            self._update_if_unchanged(feature, runs.set_awaiting_slot(feature, False))
        elif action is Action.TRACK_LIMIT:
            self.fleet.update(
                feature, lambda current: runs.set_usage_limit(current, limit_lifts_at(observation))
            )
        elif action is Action.TRY_AGAIN:
            self.fleet.update(feature, queue_message(self.fleet.files(feature), prompts.LIMIT_LIFTED))
        elif action is Action.FORWARD_ANSWER:
            self._forward_answer(feature)
        elif job_key(feature, action) not in self.jobs:
            self._start_job(feature, action)

    def _update_if_unchanged(self, observed: Feature, changed: Feature) -> None:
        """Replace the record with `changed`, unless it has changed since it was observed.

        The next pass then decides again.
        """
        self.fleet.update(observed, lambda current: changed if current == observed else current)

    def _start_job(self, feature: Feature, action: Action) -> None:
        """Start the feature's job for this action, unless too many of its kind are running.

        A job has a process of its own, so that slow work never holds up a pass.
        """
        running = sum(job.process.poll() is None for (_, kind), job in self.jobs.items() if kind is action)
        only_ahead = action is Action.SIDE_CHECK and BackgroundCheck.BASELINE not in feature.background_checks
        if (action in _LIMITED_JOBS or only_ahead) and running >= _MAX_PARALLEL_JOBS:
            return  # fifty agents that started together would otherwise be saved, or checked, together
        self._run_job(job_key(feature, action), feature.id)

    def _run_job(self, key: JobKey, feature_id: str = "") -> None:
        """Start a job's process, for that feature or else for the fleet."""
        _, action = key
        args = []
        env = environment.minimal(self.fleet.env)
        if feature_id:
            args.append(feature_id)
            env = env | {environment.OWNER: feature_id}

        logs.cap(self.fleet.home.supervisor_log)
        process = programs.start_job(
            job_command(self.fleet.home, Job(action), *args),
            env=env,
            log=self.fleet.home.supervisor_log,
        )
        self.jobs[key] = _Job(process, time.monotonic(), feature_id)

    def _forward_answer(self, feature: Feature) -> None:
        """Send an answer as a message to an agent that stopped waiting for it, or remove the request once sent."""
        assert feature.answer is not None
        if feature.answer.forwarded:
            AgentRequestFile(feature.worktree_path).remove()
        else:
            lead = self.fleet.lead(feature)
            post = queue_message(self.fleet.files(lead), prompts.late_answer(feature.answer.text))
            with self.fleet.registry.transaction() as registry:
                if registry.current(feature) == feature:  # otherwise the next pass decides again
                    registry.put(runs.answer_forwarded(feature))
                    registry.put(post(registry.current(lead)))
