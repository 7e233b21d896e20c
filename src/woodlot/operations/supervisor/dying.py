"""The notification that a job for the whole fleet keeps dying.

It goes out under the name of the first thing that waits for the job, through that one's channels.
"""

from woodlot.model.authority import JOB
from woodlot.model.backlog import Item
from woodlot.model.feature import Feature
from woodlot.model.supervision import Action
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.fleet_jobs import host_trouble, job_for_host, queue_trouble
from woodlot.operations.core.operation import operation
from woodlot.operations.core.queue import present_plan
from woodlot.operations.core.saved_environment import saved_environment
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.sessions.announce import announce_queued
from woodlot.operations.supervisor.notify import announce_need
from woodlot.system import environment


@operation(JOB)
def announce_dying(fleet: Fleet, job: str) -> None:
    waiting = _waiting_for(fleet, job)
    if not waiting:
        return
    first = waiting[0]
    trouble = queue_trouble(fleet) if job == Action.START else host_trouble(fleet, first.host or "")
    if not trouble:
        return
    if isinstance(first, Feature):
        env = saved_environment(fleet, first, for_forge=False)
        theirs = Fleet(fleet.context._replace(env=env), fleet.report)
        announce_need(Workspace(theirs, first), trouble, of_review=False)
    else:
        env = environment.revived(fleet.backlog.environment(first), fleet.env)
        theirs = Fleet(fleet.context._replace(env=env), fleet.report)
        announce_queued(theirs, first, trouble)


def _waiting_for(fleet: Fleet, job: str) -> list[Feature | Item]:
    if job == Action.START:
        plan = present_plan(fleet)
        return [*plan.go_on, *plan.start, *plan.announce]
    watched = [feature for feature in fleet.registry.read().unfinished() if feature.watched]
    queued = [item for item in fleet.queued_items() if item.host]
    on_hosts: list[Feature | Item] = [*watched, *queued]
    if job == Action.WATCH_HOSTS:
        return on_hosts
    return [work for work in on_hosts if job == job_for_host(work.host or "")]
