"""Telling a host what was decided here. It is recorded first, so a host that is away hears it when it is back."""

from woodlot.model.errors import Unreachable, WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.hosts.messages import CloneSettings, Notice, Report
from woodlot.model.transitions import hosted
from woodlot.operations.core.wake import wake_supervisor
from woodlot.operations.core.workspace import Workspace
from woodlot.operations.hosts import clones
from woodlot.operations.hosts.connection import connection_to
from woodlot.operations.hosts.reports import take_in


def tell_host(workspace: Workspace) -> None:
    """Whatever is owed, with the latest base and settings."""
    twin, link = workspace.reload(), connection_to(workspace.fleet, workspace.feature.host)
    owed, has_repository = twin.owed, workspace.repository.git_dir.is_dir()
    abandoned = owed and owed.verb == hosted.REMOVE and not twin.merged_at
    if has_repository and not abandoned:
        clones.push(link, workspace, clones.latest_base(workspace), approved=owed.approved if owed else "")
    with_settings = has_repository and not twin.removing
    notice = Notice(
        clones.supplies(workspace) if with_settings else CloneSettings(clones.clone_of(workspace), None),
        twin.id,
        owed,
        {id: workspace.files.message(id).read() for id in twin.outbox},
        twin.sent_comments,
        twin.landed_tree,
        twin.pushed,
    )
    with clones.supplying(link, notice.supplies):
        report = link.guest("heed", notice, Report)
    link.pass_on_warnings(report)

    def paid(now: Feature) -> Feature:
        return hosted.paid(now, owed, twin.outbox) if owed else now

    take_in(link, report, "detail", paid)
    workspace.reload()


def tell_host_if_there(workspace: Workspace) -> None:
    """What was decided stands, whatever the host says. The supervisor goes on trying."""
    fleet, twin = workspace.fleet, workspace.feature
    try:
        if connection_to(fleet, twin.host).found_silent():
            raise Unreachable(f"{twin.host} cannot be reached")
        tell_host(workspace)
    except WoodlotError as problem:
        fleet.warn(f"{problem.message}; it will hear of this when it answers")
    wake_supervisor(fleet)
