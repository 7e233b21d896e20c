"""The supervisor and its jobs."""

import sys

from woodlot.background.environment import in_environment_of
from woodlot.model.features.record import Feature
from woodlot.model.supervisor.decisions import STILL_AT_IT, Action
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.supervisor.jobs import do_job


def watch(fleet: Fleet) -> None:
    from woodlot.operations.supervisor.loop import supervise

    supervise(fleet)


def start_queued(fleet: Fleet) -> None:
    from woodlot.operations.spawning.start import work_the_queue

    work_the_queue(fleet)


def follow_hosts(fleet: Fleet) -> None:
    from woodlot.operations.supervisor.watch_hosts import watch_hosts

    watch_hosts(fleet)


def push_notification(fleet: Fleet) -> None:
    from woodlot.operations.sessions.notifications import push

    push(fleet)


def announce_dying_job(fleet: Fleet, name: str) -> None:
    from woodlot.operations.supervisor.notify import announce_dying

    announce_dying(fleet, name)


def job(fleet: Fleet, feature: Feature, name: str) -> None:
    action = Action(name)
    if not do_job(in_environment_of(fleet, feature, for_forge=action is Action.POLL), feature, action):
        sys.exit(STILL_AT_IT)
