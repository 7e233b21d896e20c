"""Telling the person that a feature needs them: once per need, through every available channel.

That a job for the whole fleet keeps dying is announced the same way, under the name of the first feature or queued
task that waits for the job, and through that one's channels.
"""

from woodlot.model.features.record import Feature
from woodlot.model.guard.permissions import JOB
from woodlot.model.sandbox.secrets import masked
from woodlot.model.spawning.queue import QueuedTask
from woodlot.model.supervisor.decisions import Action, notification_reasons
from woodlot.model.text import first_line, printable, shortened
from woodlot.model.transitions import blocks
from woodlot.operations.core.failing_jobs import host_trouble, job_for_host, queue_trouble
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.operation import operation
from woodlot.operations.core.queue import current_plan
from woodlot.operations.core.workspace import Workspace, saved_environment
from woodlot.operations.sessions.notifications import (
    announce_queued,
    notify_by_urls,
    notify_in_tmux,
    notify_on_desktop,
    notify_through,
)
from woodlot.operations.worktree import scripts
from woodlot.operations.worktree.secrets import known_secrets
from woodlot.system import environment
from woodlot.system.tmux import current_socket


@operation(JOB)
def notify(fleet: Fleet, feature: Feature) -> None:
    """Send a notification for each need of the feature that has not been announced yet."""
    # Recorded first: after a kill, a missed notification is better than a doubled one, as `list` still shows it.
    with fleet.registry.transaction() as registry:
        feature = registry.current(feature)
        all_needs = notification_reasons(feature)
        new_needs = {key: text for key, text in all_needs.items() if key not in feature.notified}
        workspace = Workspace(fleet, registry.put(blocks.record_notified(feature, all_needs)))
    for key, need in new_needs.items():
        announce_need(workspace, need, of_review=key == "review")


def announce_need(workspace: Workspace, need: str, *, of_review: bool) -> None:
    """Send one need through every channel, with secrets masked. `of_review` adds the commit's subject."""
    fleet, feature = workspace.fleet, workspace.feature
    subject = f": {first_line(feature.review.message)}" if of_review and feature.review else ""
    secrets = known_secrets(workspace)
    need = masked(need, secrets)
    long_message = printable(shortened(need + masked(subject, secrets), 1000))
    page = "review" if subject else "feature"
    message = printable(f"{feature.name}: {shortened(first_line(need), 200)}")
    own_socket = feature.agent.tmux_socket if feature.agent else ""
    socket = current_socket(fleet.env) if feature.host else own_socket
    notify_through(
        fleet,
        feature.name,
        lambda: notify_by_urls(fleet, feature.name, long_message, page),
        lambda: notify_on_desktop(fleet, message),
        lambda: notify_in_tmux(fleet, socket, message) if socket else None,
        lambda: _run_notify_command(workspace, message),
    )


def _run_notify_command(workspace: Workspace, message: str) -> None:
    variables = {"NOTIFY_FEATURE": workspace.feature.name, "NOTIFY_MESSAGE": message}
    command = workspace.config.notify_command
    scripts.run_if_present(
        workspace, "notify_command", command, site=scripts.in_main_checkout(workspace), variables=variables
    )


@operation(JOB)
def announce_dying(fleet: Fleet, job: str) -> None:
    """Notify the person that a job for the whole fleet keeps dying, if any work waits for it."""
    waiting = _waiting_for(fleet, job)
    if not waiting:
        return

    first = waiting[0]
    trouble = queue_trouble(fleet) if job == Action.START else host_trouble(fleet, first.host or "")
    if not trouble:
        return
    if isinstance(first, Feature):
        env = saved_environment(fleet, first, for_forge=False)
        fleet_with_env = Fleet(fleet.context._replace(env=env), fleet.report)
        announce_need(Workspace(fleet_with_env, first), trouble, of_review=False)
    else:
        env = environment.with_stale_paths_replaced(fleet.backlog.environment(first), fleet.env)
        fleet_with_env = Fleet(fleet.context._replace(env=env), fleet.report)
        announce_queued(fleet_with_env, first, trouble)


def _waiting_for(fleet: Fleet, job: str) -> list[Feature | QueuedTask]:
    """Return the features and queued tasks that depend on this job."""
    if job == Action.START:
        plan = current_plan(fleet)
        return [*plan.go_on, *plan.start, *plan.announce]
    watched = [feature for feature in fleet.registry.read().unfinished() if feature.watched]
    queued = [item for item in fleet.queued_items() if item.host]
    on_hosts: list[Feature | QueuedTask] = [*watched, *queued]
    if job == Action.WATCH_HOSTS:
        return on_hosts
    return [work for work in on_hosts if job == job_for_host(work.host or "")]
