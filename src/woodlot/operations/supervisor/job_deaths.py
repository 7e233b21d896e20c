"""Counting how often each background job has died in a row, and reporting those that keep dying.

A job that dies cannot say so itself, so whatever started it tells `JobDeaths` how it ended.
"""

from collections import Counter

from woodlot.model.errors import Internal
from woodlot.model.features.record import Feature
from woodlot.model.supervisor.decisions import Action
from woodlot.model.supervisor.jobs import Job
from woodlot.model.text import printable
from woodlot.model.transitions import blocks
from woodlot.operations.core import failing_jobs
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.supervisor.failed_requests import answer_with_failure
from woodlot.store.agent_requests import AgentRequestFile
from woodlot.store.launchers import job_command
from woodlot.system import environment, programs

_DEATHS_BEFORE_REPORT = 3  # in a row

JobKey = tuple[
    str, Action
]  # the feature or repository that a job serves ("" for the fleet), and what it does


def job_key(feature: Feature, action: Action) -> JobKey:
    """Return the key of the job that does this action for this feature."""
    serves_whole_repository = action in (Action.POLL, Action.NOTICE)
    if serves_whole_repository:
        return feature.git_dir, action
    return feature.id, action


class JobDeaths:
    """The consecutive deaths of each job, and the one place that reports them.

    A feature's job is reported in that feature's record. A job for the whole fleet (the queue's, the hosts'
    watcher, or its thread for one host) is shown on whatever waits for it.
    """

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._of_feature_jobs: Counter[JobKey] = Counter()
        self._of_fleet_jobs: Counter[str] = Counter()

    def feature_job_died(self, feature: Feature, action: Action) -> None:
        """Count a death of a feature's job, and report the job if it keeps dying."""
        key = job_key(feature, action)
        self._of_feature_jobs[key] += 1
        if self._of_feature_jobs[key] >= _DEATHS_BEFORE_REPORT:
            self._report_feature_job(feature, action)

    def feature_job_succeeded(self, feature: Feature, action: Action) -> None:
        """Reset the job's count, and take any report of it out of the feature's record."""
        del self._of_feature_jobs[job_key(feature, action)]
        if feature.failing_action == action:
            self._fleet.update(feature, blocks.clear_failing_job)

    def fleet_job_died(self, job: str) -> None:
        """Count a death of a job that serves the whole fleet, and report the job if it keeps dying."""
        self._of_fleet_jobs[job] += 1
        if self._of_fleet_jobs[job] >= _DEATHS_BEFORE_REPORT:
            self._report_fleet_job(job)

    def fleet_job_recovered(self, job: str) -> None:
        """Reset the job's count, and stop showing it as dying."""
        del self._of_fleet_jobs[job]
        failing_jobs.mark_recovered(self._fleet.home, job)

    def _report_feature_job(self, feature: Feature, action: Action) -> None:
        """Record the failure on the feature or, if the job was to answer its agent, answer with the failure."""
        log = self._fleet.home.supervisor_log
        error = Internal(f"woodlot's {action} job keeps dying", hint=f"see {log}")
        if action is not Action.CHECK:
            reason = printable(f"{error.message}; {error.hint}")
            self._fleet.update(feature, lambda current: blocks.record_failing_job(current, action, reason))
            return

        request = AgentRequestFile(feature.worktree_path).read()
        if request:
            del self._of_feature_jobs[job_key(feature, action)]
            answer_with_failure(self._fleet, feature, request, error)

    def _report_fleet_job(self, job: str) -> None:
        """Mark the job as dying, and send one notification for as long as it stays so."""
        home = self._fleet.home
        is_new = failing_jobs.mark_dying(home, job)
        if is_new:
            command = job_command(home, Job.REPORT_FAILING_JOB)
            programs.detach(
                [*command, job], env=environment.minimal(self._fleet.env), log=home.supervisor_log
            )
