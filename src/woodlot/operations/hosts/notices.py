"""Telling a host what was decided here.

A decision is first written into the local record as pending, so that a host that is away hears it when it is back.
"""

from woodlot.model.errors import Unreachable, WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.hosts.messages import CloneSettings, Notice, Report
from woodlot.model.transitions import hosted
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts import clones
from woodlot.operations.hosts.connection import connection_to
from woodlot.operations.hosts.reports import apply_report


def tell_host(workspace: Workspace) -> None:
    """Send the feature's host any pending decision, with the latest base and settings."""
    feature = workspace.reload()
    connection = connection_to(workspace.fleet, feature.host)
    pending = feature.pending_decision
    has_repository = workspace.repository.git_dir.is_dir()

    is_abandoned = pending and pending.verb == hosted.REMOVE and not feature.merged_at
    if has_repository and not is_abandoned:
        approved = pending.approved if pending else ""
        clones.push(connection, workspace, clones.latest_base(workspace), approved=approved)

    if has_repository and not feature.removing:
        settings = clones.clone_settings(workspace)
    else:
        settings = CloneSettings(clones.clone_path(workspace), None)
    messages = {message_id: workspace.files.message(message_id).read() for message_id in feature.outbox}
    notice = Notice(
        settings, feature.id, pending, messages, feature.sent_comments, feature.landed_tree, feature.pushed
    )
    with clones.sending_settings(connection, settings):
        report = connection.call_operation("heed", notice, Report)
    connection.pass_on_warnings(report)

    def clear_pending(current: Feature) -> Feature:
        if pending is None:
            return current
        return hosted.clear_pending_decision(current, pending, feature.outbox)

    apply_report(connection, report, "detail", clear_pending)
    workspace.reload()


def tell_host_if_reachable(workspace: Workspace) -> None:
    """Try `tell_host`, and only warn if it fails. The decision stands, and the supervisor goes on trying."""
    fleet = workspace.fleet
    host = workspace.feature.host
    try:
        if connection_to(fleet, host).failed_during_this_command():
            raise Unreachable(f"{host} cannot be reached")
        tell_host(workspace)
    except WoodlotError as error:
        fleet.warn(f"{error.message}; it will hear of this when it answers")
    wake_supervisor(fleet)
