"""Which of the jobs that serve the whole fleet keep dying: the queue's, and those that follow the hosts.

The supervisor marks such a job with a file, which is empty so that it cannot be damaged.
"""

from contextlib import suppress
from pathlib import Path

from woodlot.model.supervisor.decisions import Action
from woodlot.operations.core.fleet import Fleet
from woodlot.store.home import Home


def job_for_host(host: str) -> str:
    """Return the job name of the thread that follows this host."""
    return f"{Action.WATCH_HOSTS}-{host}"


def queue_trouble(fleet: Fleet) -> str:
    """Return a message if the job that starts queued work keeps dying, or else ""."""
    if not is_dying(fleet.home, Action.START):
        return ""
    return f"the job that starts queued work keeps dying; see {fleet.home.supervisor_log}"


def host_trouble(fleet: Fleet, host: str) -> str:
    """Return a message if the job that follows this host keeps dying, or else ""."""
    jobs = (Action.WATCH_HOSTS, job_for_host(host))
    if not any(is_dying(fleet.home, job) for job in jobs):
        return ""
    return f"the job that follows {host} keeps dying; see {fleet.home.supervisor_log}"


def is_dying(home: Home, job: str) -> bool:
    return _marker_file(home, job).exists()


def mark_dying(home: Home, job: str) -> bool:
    """Mark the job as dying. Return False if it was marked already."""
    try:
        _marker_file(home, job).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def mark_recovered(home: Home, job: str) -> None:
    with suppress(OSError):
        _marker_file(home, job).unlink()


def _marker_file(home: Home, job: str) -> Path:
    return home.path / f"dying-{job}"
