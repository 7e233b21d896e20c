"""Telling the person that a job for the whole fleet keeps dying: the queue's, or the one that follows the hosts."""

from contextlib import suppress
from pathlib import Path

from woodlot.model.supervisor.decisions import Action
from woodlot.model.supervisor.jobs import Job
from woodlot.operations.core.fleet import Fleet
from woodlot.store.home import Home
from woodlot.store.launchers import job_command
from woodlot.system import environment, programs

DEATHS_BEFORE_REPORT = 3  # in a row


def job_for_host(host: str) -> str:
    """The name of the part of the hosts' watcher that follows this host."""
    return f"{Action.WATCH_HOSTS}-{host}"


def report_dying(fleet: Fleet, job: str) -> None:
    """Show it on whatever waits for the job, and send one notification for as long as it lasts."""
    if mark_dying(fleet.home, job):
        command = job_command(fleet.home, Job.REPORT_FAILING_JOB)
        programs.detach([*command, job], env=environment.minimal(fleet.env), log=fleet.home.supervisor_log)


def queue_trouble(fleet: Fleet) -> str:
    """Why nothing starts from the queue, or "" if its job is sound."""
    if not is_dying(fleet.home, Action.START):
        return ""
    return f"the job that starts queued work keeps dying; see {fleet.home.supervisor_log}"


def host_trouble(fleet: Fleet, host: str) -> str:
    """Why no news comes from this host, or "" if its job is sound."""
    jobs = (Action.WATCH_HOSTS, job_for_host(host))
    if not any(is_dying(fleet.home, job) for job in jobs):
        return ""
    return f"the job that follows {host} keeps dying; see {fleet.home.supervisor_log}"


# FOLDED IN: Which of the jobs that serve the whole fleet keep dying. Each has an empty file, so none can be
# damaged.


def is_dying(home: Home, job: str) -> bool:
    return _file(home, job).exists()


def mark_dying(home: Home, job: str) -> bool:
    """Return False if it was marked already."""
    try:
        _file(home, job).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def mark_recovered(home: Home, job: str) -> None:
    with suppress(OSError):
        _file(home, job).unlink()


def _file(home: Home, job: str) -> Path:
    return home.path / f"dying-{job}"
