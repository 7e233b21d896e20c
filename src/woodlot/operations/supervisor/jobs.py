"""Keeping two processes from doing the same job for one feature."""

from collections.abc import Callable
from pathlib import Path

from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.supervisor.jobs import Job
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.system import locks


@operation(JOB)
def run_exclusively(fleet: Fleet, feature: Feature, job: Job, work: Callable[[Fleet, Feature], None]) -> bool:
    """Do the work and return True, unless another process is doing this job."""
    if job is Job.POLL:  # `sync` waits for the lock, so that what it reports is fresh
        with locks.lock(fleet.home.repository(Path(feature.git_dir)) / "polling.lock", job):
            work(fleet, feature)
        return True
    with locks.try_lock(fleet.home.job_lock(job, feature.id), job) as held:
        if held is None:
            return False
        work(fleet, feature)
        return True
