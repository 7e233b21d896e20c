"""Telling the person that a feature needs them: once per need, through every available channel."""

from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.sandbox.secrets import masked
from woodlot.model.spawning.queue import QueuedTask
from woodlot.model.supervisor.decisions import Action, needs
from woodlot.model.text import first_line, printable, shortened
from woodlot.model.transitions import blocks
from woodlot.operations.core.failing_jobs import host_trouble, job_for_host, queue_trouble
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.queue import present_plan
from woodlot.operations.core.workspace import Workspace, saved_environment
from woodlot.operations.sessions.notifications import (
    announce_queued,
    in_tmux,
    on_desktop,
    through_each,
    to_notify_urls,
)
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.secrets import known_secrets
from woodlot.system import environment
from woodlot.system.tmux import current_socket


@operation(JOB)
def notify(fleet: Fleet, feature: Feature) -> None:
    # Recorded first: after a kill, a missed notification is better than a doubled one, as `list` still shows it.
    with fleet.registry.transaction() as registry:
        feature = registry.current(feature)
        fresh = {key: text for key, text in needs(feature).items() if key not in feature.notified}
        workspace = Workspace(fleet, registry.put(blocks.announced(feature, needs(feature))))
    for key, need in fresh.items():
        announce_need(workspace, need, of_review=key == "review")


def announce_need(workspace: Workspace, need: str, *, of_review: bool) -> None:
    fleet, feature = workspace.fleet, workspace.feature
    about = f": {first_line(feature.review.message)}" if of_review and feature.review else ""
    secrets = known_secrets(workspace)
    need = masked(need, secrets)
    in_full = printable(shortened(need + masked(about, secrets), 1000))
    page = "review" if about else "feature"
    message = printable(f"{feature.name}: {shortened(first_line(need), 200)}")
    own_socket = feature.agent.tmux_socket if feature.agent else ""
    socket = current_socket(fleet.env) if feature.host else own_socket
    through_each(
        fleet,
        feature.name,
        lambda: to_notify_urls(fleet, feature.name, in_full, page),
        lambda: on_desktop(fleet, message),
        lambda: in_tmux(fleet, socket, message) if socket else None,
        lambda: _by_command(workspace, message),
    )


def _by_command(workspace: Workspace, message: str) -> None:
    variables = {"NOTIFY_FEATURE": workspace.feature.name, "NOTIFY_MESSAGE": message}
    command = workspace.config.notify_command
    scripts.run_if_present(
        workspace, "notify_command", command, site=scripts.in_main_checkout(workspace), variables=variables
    )


# FOLDED IN: The notification that a job for the whole fleet keeps dying. It goes out under the name of the
# first thing that waits for the job, through that one's channels.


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


def _waiting_for(fleet: Fleet, job: str) -> list[Feature | QueuedTask]:
    if job == Action.START:
        plan = present_plan(fleet)
        return [*plan.go_on, *plan.start, *plan.announce]
    watched = [feature for feature in fleet.registry.read().unfinished() if feature.watched]
    queued = [item for item in fleet.queued_items() if item.host]
    on_hosts: list[Feature | QueuedTask] = [*watched, *queued]
    if job == Action.WATCH_HOSTS:
        return on_hosts
    return [work for work in on_hosts if job == job_for_host(work.host or "")]
